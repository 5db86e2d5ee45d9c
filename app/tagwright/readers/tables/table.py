"""The form that every tabular format is read into."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import MISSING_NUMBERS
from tagwright.rows.values import as_text, show
from tagwright.schemas.datasets import ColumnType

Column: TypeAlias = pa.ChunkedArray
"""Trimmed strings, int64, float64, booleans, or lists of strings or numbers. Blank is null."""

MAX_COLUMNS = 100_000


class CellError(InvalidInputError):
    """A fault of one row, without which the table may be fine."""

    row: int


@dataclass(frozen=True)
class Table:
    format: str
    names: list[str]
    columns: Sequence[Column]
    place: Callable[[int], str]
    """Where a row is in the file, as in `Line 7`. It may be slow: it is for messages."""
    has_header: bool = True
    unnamed: frozenset[int] = frozenset()
    """Columns whose cell in the header was blank. They are named by position."""
    categorical: frozenset[int] = frozenset()
    """Columns that the file itself declares to be categories."""
    partial: frozenset[str] = frozenset()
    """Keys that some records lack."""
    types: Mapping[int, ColumnType] = field(default_factory=dict)
    """The types that the format has settled, which need no guess."""
    label_positions: list[int] | None = None
    """The labels, in a format that has its own way of marking them."""
    matrix: Callable[[list[int]], np.ndarray | csr_array] | None = None
    """Gives columns whose type in `types` is a number all at once, and keeps them sparse."""
    objects: Mapping[str, Callable[[], list[object]]] = field(default_factory=dict)
    """By name, a column as the file has it, where that tells null from blank or keeps objects."""
    warnings: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def without(self, dropped: np.ndarray) -> Self:
        kept = np.flatnonzero(~dropped)
        columns = [column.filter(pa.array(~dropped)) for column in self.columns]
        return replace(
            self,
            columns=columns,
            place=lambda row: self.place(int(kept[row])),
            matrix=None,
            objects={name: partial(_taken, get, kept) for name, get in self.objects.items()},
        )

    def values(self, position: int) -> list[object]:
        """A column as the file has it. In a file of text, an empty cell is "" and not None."""
        objects = self.objects.get(self.names[position])
        return objects() if objects else [cell or "" for cell in as_strings(self.columns[position])]

    def with_values(self, position: int, values: list[object]) -> Self:
        return replace(self, objects={**self.objects, self.names[position]: values.copy})

    def cells(self, row: int) -> dict[str, str | None]:
        cells = (as_strings(column[row : row + 1])[0] for column in self.columns)
        return dict(zip(self.names, cells, strict=True))

    def refuse(self, row: int, position: int, problem: str) -> CellError:
        """An error about one cell. `problem` continues a sentence that starts with its value."""
        value = self.columns[position][row].as_py()
        shown = "an empty cell" if value is None else show(value)
        place = f"{self.place(row)}, column {show(self.names[position])}"
        error = CellError(f"{place}: {shown} {problem}")
        error.row = row
        return error


def _taken(get: Callable[[], list[object]], rows: np.ndarray) -> list[object]:
    values = get()
    return [values[row] for row in rows]


class LazyColumns(Sequence[Column]):
    """Columns that are made when asked for, since a sparse matrix's would not all fit at once."""

    def __init__(self, n_columns: int, make: Callable[[int], Column]) -> None:
        self._positions, self._make = range(n_columns), make

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, position: int) -> Column:  # type: ignore[override]
        return self._make(self._positions[position])


def check_column_count(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InvalidInputError(
            f"There are {n_columns:,} columns, and a table may have {MAX_COLUMNS:,}. "
            "Use a sparse format, such as svmlight."
        )


def trimmed(strings: Column) -> Column:
    strings = pc.utf8_trim_whitespace(strings)
    blank = pc.equal(pc.binary_length(strings), 0)
    return pc.if_else(blank, None, strings) if pc.any(blank).as_py() else strings


def without_gaps(strings: Column) -> Column:
    """Null for each way of writing a missing number."""
    gaps = pc.is_in(pc.ascii_lower(strings), value_set=pa.array(sorted(MISSING_NUMBERS)))
    return pc.if_else(gaps, None, strings)


def is_string(column: Column) -> bool:
    return column.type == pa.string()


def is_list(column: Column) -> bool:
    return pa.types.is_list(column.type)


def is_vector(column: Column) -> bool:
    return is_list(column) and column.type.value_type != pa.string()


def mask(condition: Column) -> np.ndarray:
    """A condition as a NumPy array, false where it is null."""
    return condition.fill_null(False).to_numpy()


def distinct(column: Column) -> tuple[list[str], np.ndarray]:
    """A column's different values as text, with "" for null, and each row's position in them.

    Rules that are written in Python then run once a value rather than once a row.
    """
    if is_list(column):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), ", ")
    values = pc.unique(column)
    rows = pc.index_in(column, value_set=values).to_numpy()
    return ["" if value is None else as_text(value) for value in values.to_pylist()], rows


def as_strings(column: Column) -> list[str | None]:
    if is_string(column):
        return column.to_pylist()
    values, rows = distinct(column)
    return np.array([value or None for value in values], object)[rows].tolist()
