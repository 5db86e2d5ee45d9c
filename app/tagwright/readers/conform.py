"""The one way from named cells to a model's rows, for training, requests and files alike."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import as_category, name_key
from tagwright.rows.dataset import Columns, Rows
from tagwright.rows.values import listing, show
from tagwright.schemas.base import suggest


class Cells(Protocol):
    """Named columns: a file's, held by Arrow, or a few records', for which Arrow is too slow."""

    names: Sequence[str]
    origin: str
    """What a message calls them."""
    closed: bool
    """Whether an unknown name is refused. A file may hold more; in a record it is a slip."""

    def __len__(self) -> int: ...

    def numbers(self, positions: list[int | None], columns: Columns) -> np.ndarray | csr_array:
        """Shape (rows, positions), for `columns.numeric`. An absent column is None, and all NaN."""

    def strings(self, position: int, *, is_text: bool) -> list[str | None]: ...


def conform(table: Cells, columns: Columns) -> Rows:
    wanted = columns.names
    found = find_columns(table.names, wanted)
    if not len(found) == len(wanted) == len(table.names):
        _check_names(table, columns, found)
    numbers = table.numbers(list(map(found.get, columns.numeric or ())), columns)
    strings: dict[str, list[str | None]] = {}
    for name in (*columns.categorical, *columns.text):
        if name not in found:
            strings[name] = [None] * len(table)
        elif name in columns.text:
            strings[name] = table.strings(found[name], is_text=True)
        else:
            cells = table.strings(found[name], is_text=False)
            categories = {cell: as_category(cell or "") for cell in set(cells)}
            strings[name] = [categories[cell] for cell in cells]
    return Rows(numbers, strings)


def find_columns(names: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """The position in `names` of each wanted name that is there, if need be in another case."""
    spare = dict(zip(names, range(len(names)), strict=True))
    if len(spare) == len(wanted) and all(map(spare.__contains__, wanted)):
        return spare
    found = {name: spare.pop(name) for name in wanted if name in spare}
    if spare and len(found) < len(wanted):
        loose = {name_key(name): position for name, position in spare.items()}
        for name in wanted:
            if name not in found and name_key(name) in loose:
                found[name] = loose.pop(name_key(name))
    return found


def _check_names(table: Cells, columns: Columns, found: dict[str, int]) -> None:
    taken = set(found.values())
    spare = [name for position, name in enumerate(table.names) if position not in taken]
    absent = [name for name in columns.names if name not in found]
    if table.closed:
        ignored = ("id", *columns.ignored)
        for name in spare:
            if name not in ignored and not find_columns(ignored, [name]):
                hint = suggest(name, absent or columns.names)
                hint = hint or f" The columns are {listing(columns.names)}."
                raise InvalidInputError(f"{table.origin}: unknown key {show(name)}.{hint}")
    required = [name for name in absent if name not in columns.optional]
    if required and table.closed:
        raise InvalidInputError(
            f"{table.origin}: missing key {listing(required)}. Every training row had it, so "
            "send it, with null for a missing value."
        )
    if required:
        hint = suggest(required[0], spare) or f" It has {listing(table.names)}."
        raise InvalidInputError(
            f"{table.origin} lacks the model's columns {listing(required)}.{hint}"
        )
