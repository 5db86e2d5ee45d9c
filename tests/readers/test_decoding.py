import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagwright.errors import InvalidInputError, TooLargeError
from tagwright.readers.requests.decoding import MAX_CONTAINERS, decode_json

TRICKY_TEXT = st.text('[]{}"\\u,é😀\0')
VALUES = st.recursive(
    st.none() | st.integers() | TRICKY_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY_TEXT, inner, max_size=3),
)


def depth_of(value):
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value
        return 1 + max(map(depth_of, members), default=0)
    return 0


@settings(derandomize=True, deadline=None, database=None)
@given(VALUES, st.booleans())
def test_the_depth_limit_is_exact_whatever_strings_hold(value, escaped):
    raw = json.dumps([value], ensure_ascii=escaped).encode()
    assert decode_json(raw, depth_of(value) + 1) == [value]
    with pytest.raises(InvalidInputError, match="nested"):
        decode_json(raw, depth_of(value))


def test_a_string_may_span_the_pieces_of_the_scan():
    value = [["[" * 3_000_000], [[]]]
    assert decode_json(json.dumps(value).encode(), 3) == value


def test_countless_empty_lists_are_refused_before_they_are_built():
    with pytest.raises(TooLargeError):
        decode_json(b"[" + b"[]," * MAX_CONTAINERS + b"[]]", 32)


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "1e999", "9" * 5000], ids=lambda n: n[:9])
def test_numbers_out_of_range_are_left_for_the_row_validator(number):
    assert not math.isfinite(decode_json(f"[{number}]".encode(), 32)[0])


def test_a_byte_order_mark_and_whole_surrogate_pairs_are_read():
    assert decode_json(b'\xef\xbb\xbf["\\ud83d\\ude00", "\\\\ud83d"]', 32) == ["😀", "\\ud83d"]


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "empty"),
        (b'{"a": 1,\n}', "line 2|line 1"),
        (b'["caf\xe9"]', "Byte 6 is not UTF-8"),
        (b'["\\ud83d"]', "surrogate"),
        (b'{"\\uDE00": 1}', "surrogate"),
        (b'["\\ud83d\\\\ude00"]', "surrogate"),
        (b"\x1f\x8b\x08\x00", "Content-Encoding"),
    ],
)
def test_malformed_json_is_refused_with_the_cause(raw, cause):
    with pytest.raises(InvalidInputError, match=cause):
        decode_json(raw, 32)
