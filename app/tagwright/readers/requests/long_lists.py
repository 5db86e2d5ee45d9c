"""JSON bodies whose lists of rows are decoded a run of items at a time.

Python's objects take up to twenty times the room of their JSON, and a decoder holds the
interpreter lock until it is done. So a large body's lists are cut out and left as bytes.
msgspec's `list[Raw]` could cut them, but it holds the lock throughout, makes an object for every
item before any limit is checked, and refuses NaN.
"""

import re
import secrets
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise, starmap

import numpy as np

from tagwright.errors import InvalidInputError, TooLargeError
from tagwright.readers.requests.decoding import check_depth, decode_json
from tagwright.readers.requests.json_bytes import measure_items, read_number_rows
from tagwright.settings import Settings

# A run of short rows is many objects, and nothing else runs while they are made.
RUN_BYTES = 2**16
# Numbers make no objects, so they are read in runs that are long enough to score well.
_RUNS_A_MATRIX = 16
# No run of short items holds as many, and one long row has no use for them.
_MAX_CONTAINERS = 2**19
_STRING_OR_KEY_OF_LIST = re.compile(rb'"((?:[^"\\]++|\\.)*+)"?(\s*+:\s*+\[)?', re.DOTALL)
_OPENS_A_LIST = re.compile(rb"\s*\[")


@dataclass(frozen=True)
class LongList:
    raw: bytes
    cuts: list[int]
    """The positions in `raw` of its two brackets, and of the commas between its runs."""
    settings: Settings

    def runs(self, width: int = 0) -> Iterator[list | np.ndarray]:
        """With a `width`, the runs that are plain rows of so many numbers come as matrices."""
        for first in range(0, len(self.cuts) - 1, _RUNS_A_MATRIX):
            cuts = self.cuts[first : first + _RUNS_A_MATRIX + 1]
            matrix = read_number_rows(self._items(cuts[0], cuts[-1]), width) if width else None
            yield from starmap(self._decoded, pairwise(cuts)) if matrix is None else [matrix]

    def __iter__(self) -> Iterator[object]:
        return chain.from_iterable(self.runs())

    def holds_lists(self) -> bool:
        return _OPENS_A_LIST.match(self.raw, self.cuts[0] + 1) is not None

    def as_one_row(self) -> list:
        if self.cuts[-1] - self.cuts[0] > self.settings.max_row_bytes:
            raise _too_long(self.cuts[0], self.settings)
        return list(self)

    def _items(self, start: int, stop: int) -> bytes:
        return b"".join([b"[", memoryview(self.raw)[start + 1 : stop], b"]"])

    def _decoded(self, start: int, stop: int) -> list:
        what, depth = f"The list at byte {start + 1:,}", self.settings.max_json_depth
        run = decode_json(self._items(start, stop), depth, what, _MAX_CONTAINERS)
        assert isinstance(run, list)
        if not run and len(self.cuts) > 2:
            raise _malformed(f"The comma near byte {start + 1:,} has no item beside it.")
        return run


def decode_request(
    raw: bytes, settings: Settings, keys: Collection[str] = (), run_bytes: int = RUN_BYTES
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
    cuts, most = [opening], settings.max_row_bytes + 1
    while raw[cuts[-1]] != ord("]"):
        start = cuts[-1] + 1
        end, depth, _ = measure_items(raw, start, run_bytes, most)
        check_depth(depth + 1, settings.max_json_depth)
        if end < 0 and start + most < len(raw):
            raise _too_long(start, settings)
        if end < 0 or raw[end] == ord("}"):
            fault = "not closed" if end < 0 else "closed by a brace"
            raise _malformed(f"The list at byte {opening + 1:,} is {fault}.")
        cuts.append(end)
    return cuts


def _put_back(value: object, lists: dict[str, LongList], *, is_row: bool = False) -> None:
    """An object in an object may be a lone record, whose column only has the name of a field."""
    if isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, str) and item in lists:
                value[key] = lists[item].as_one_row() if is_row else lists[item]
            _put_back(item, lists, is_row=isinstance(item, dict))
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
