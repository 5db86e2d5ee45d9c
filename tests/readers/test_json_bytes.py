"""The kernel that reads rows of numbers, against the standard library."""

import json
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagwright.readers.requests.json_bytes import read_number_rows


def read_one(text):
    rows = read_number_rows(f"[[{text}]]".encode(), 1)
    return None if rows is None else rows.item()


@pytest.mark.parametrize("style", ["{!r}", "{:.6f}", "{:.17e}", "{:.3E}", "{:.0f}"])
def test_numbers_are_read_to_the_last_bit(style):
    generator = np.random.default_rng(0)
    most = 9 if "f" in style else 37
    values = generator.normal(size=20_000) * 10.0 ** generator.integers(-50, most, 20_000)
    texts = [style.format(value) for value in values.tolist()]
    read = {text: value for text in texts if (value := read_one(text)) is not None}
    assert len(read) > 0.99 * len(set(texts))
    assert read == {text: float(text) for text in read}


def test_a_number_near_halfway_between_two_floats_is_right_or_left_to_the_decoder():
    generator = np.random.default_rng(0)
    for low in (generator.random(5000) * 10.0 ** generator.integers(-30, 30, 5000)).tolist():
        halfway = (Decimal(low) + Decimal(np.nextafter(low, np.inf))) / 2
        assert read_one(text := f"{halfway:.17e}") in (None, float(text))
    assert read_one(2**53 + 1) is None


@pytest.mark.parametrize("layout", [{}, {"indent": "\t"}, {"separators": (",", ":")}])
def test_any_layout_is_read_and_null_is_a_gap(layout):
    rows = [[0, -1.5, None], [1e-7, 3e38, 7]]
    read = read_number_rows(json.dumps(rows, **layout).encode(), 3)
    assert np.array_equal(read, np.array(rows, float), equal_nan=True)


@pytest.mark.parametrize(
    "text",
    [
        *("", "-", "01", "1.", ".5", "+1", "1e", "1e+", "1 2", "nul", "NaN", "true", '"1"', "[1]"),
        *("1e39", "-4e38", "1e-999", "9" * 19, "0." + "1" * 19, "1e" + "9" * 30),
        *("1,", "1]", "1],[", "1\0"),
    ],
)
def test_anything_else_is_left_to_the_decoder(text):
    assert read_one(text) is None


@settings(derandomize=True, deadline=None, database=None, max_examples=500)
@given(st.integers(0, 29), st.integers(0, 2), st.text("[],.-+eE019 nul", max_size=2))
def test_a_damaged_list_is_read_only_if_it_is_still_rows_of_numbers(at, n_lost, added):
    text = "[[1.5, -20], [null, 0.3e-2]] "
    text = text[:at] + added + text[at + n_lost :]
    if (rows := read_number_rows(text.encode(), 2)) is not None:
        assert np.array_equal(rows, np.array(json.loads(text), float), equal_nan=True)
