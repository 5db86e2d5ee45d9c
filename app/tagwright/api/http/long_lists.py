"""JSON bodies whose lists of rows are decoded a run of items at a time.

Python's objects take up to twenty times the room of their JSON, and a decoder holds the
interpreter lock until it is done. So a large body's lists are cut out and left as bytes.
"""

import re
import secrets
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from tagwright.api.http.decoding import decode_json, nesting
from tagwright.errors import InvalidInputError, TooLargeError
from tagwright.settings import Settings

RUN_BYTES = 2**20
# A run of short rows is many objects, and nothing else runs while they are made.
_USUAL_RUN_BYTES = 2**17

# No run of short items holds more, and one long row has no use for so many.
_MAX_CONTAINERS = RUN_BYTES // 2
_STRING_OR_KEY_OF_LIST = re.compile(rb'"((?:[^"\\]++|\\.)*+)"?(\s*+:\s*+\[)?', re.DOTALL)
_OPENS_A_LIST = re.compile(rb"\s*\[")
_IS_MARK = bytes(byte in b'"[]{},' for byte in range(256))


@dataclass(frozen=True)
class LongList:
    raw: bytes
    cuts: list[int]
    """The positions in `raw` of its two brackets, and of the commas between its runs."""
    settings: Settings

    def runs(self) -> Iterator[list]:
        for start, stop in pairwise(self.cuts):
            what = f"The list at byte {start + 1:,}"
            text = b"[" + self.raw[start + 1 : stop] + b"]"
            run = decode_json(text, self.settings.max_json_depth, what, _MAX_CONTAINERS)
            assert isinstance(run, list)
            if not run and len(self.cuts) > 2:
                raise _malformed(f"The comma near byte {start + 1:,} has no item beside it.")
            yield run

    def __iter__(self) -> Iterator[object]:
        return chain.from_iterable(self.runs())

    def holds_lists(self) -> bool:
        return _OPENS_A_LIST.match(self.raw, self.cuts[0] + 1) is not None

    def as_one_row(self) -> list:
        if self.cuts[-1] - self.cuts[0] > self.settings.max_row_bytes:
            raise _too_long(self.cuts[0], self.settings)
        return list(self)


def decode_request(
    raw: bytes, settings: Settings, keys: Collection[str] = (), run_bytes: int = _USUAL_RUN_BYTES
) -> object:
    """The body's value. If it is large, each list under one of `keys` is a `LongList`."""
    if len(raw) <= RUN_BYTES and len(raw) <= settings.max_row_bytes:
        return decode_json(raw, settings.max_json_depth)
    token = secrets.token_hex(8)
    lists: dict[str, LongList] = {}  # by the string that stands for each
    rest, copied, position = bytearray(), 0, 0
    while found := _STRING_OR_KEY_OF_LIST.search(
        raw, position, copied + settings.max_row_bytes - len(rest)
    ):
        position = found.end()
        if found[2] and found[1].decode("latin-1") in keys:
            name = f"{token}{len(lists)}"
            lists[name] = LongList(raw, _cuts(raw, position - 1, settings, run_bytes), settings)
            rest += raw[copied : position - 1] + f'"{name}"'.encode()
            copied = position = lists[name].cuts[-1] + 1
    if len(rest) + len(raw) - copied > settings.max_row_bytes:
        raise _too_long(copied, settings)
    whole = bytes(rest) + raw[copied:]
    value = decode_json(whole, settings.max_json_depth, max_containers=_MAX_CONTAINERS)
    _put_back(value, lists)
    return value


def _cuts(raw: bytes, opening: int, settings: Settings, run_bytes: int) -> list[int]:
    cuts = [opening]
    while raw[cuts[-1]] != ord("]"):
        start, size = cuts[-1] + 1, min(run_bytes, settings.max_row_bytes)
        ends = _item_ends(raw[start : start + size])[-1:]
        while not len(ends):  # one long item, which is then a run alone
            if start + size >= len(raw):
                raise _malformed(f"The list at byte {opening + 1:,} is not closed.")
            if size > settings.max_row_bytes:
                raise _too_long(start, settings)
            size = min(4 * size, settings.max_row_bytes + 1)
            ends = _item_ends(raw[start : start + size])[:1]
        cuts.append(start + int(ends[0]))
        if raw[cuts[-1]] == ord("}"):
            raise _malformed(f"The list at byte {opening + 1:,} is closed by a brace.")
    return cuts


def _item_ends(text: bytes) -> np.ndarray:
    """The positions of a list's own commas and closing bracket, in text that starts at an item."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    positions = np.flatnonzero(np.frombuffer(text.translate(_IS_MARK), bool))
    marks = np.frombuffer(text, np.uint8)[positions]
    quoted, steps = nesting(marks, in_string=False)
    depths = np.cumsum(steps, dtype=np.int32)
    ends = (marks == ord(",")) & (depths == 0) & ~quoted
    if (closed := depths < 0).any():
        closing = closed.argmax()
        ends[closing], ends[closing + 1 :] = True, False
    return positions[ends]


def _put_back(value: object, lists: dict[str, LongList]) -> None:
    if isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, str) and item in lists:
                value[key] = lists[item]
            _put_back(item, lists)
    elif isinstance(value, list):
        for item in value:
            _put_back(item, lists)


def _too_long(position: int, settings: Settings) -> TooLargeError:
    return TooLargeError(
        f"From byte {position + 1:,}, one row, or all that is not rows, takes more than "
        f"{settings.max_row_bytes:,} bytes. Send less in it, or raise TAGWRIGHT_MAX_ROW_BYTES."
    )


def _malformed(cause: str) -> InvalidInputError:
    return InvalidInputError(f"The body is not valid JSON. {cause}", code="invalid_json")
