"""A table's inputs, for `conform`. A file has one way with decimals, so cells settle each other."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from tagwright.readers.cells import UNIT, as_truth, number_readings
from tagwright.readers.requests.features import first_too_large
from tagwright.readers.tables.table import (
    Column,
    Table,
    as_strings,
    distinct,
    is_list,
    is_string,
    without_gaps,
)
from tagwright.rows.dataset import Columns
from tagwright.rows.values import count, listing

_NOT_A_NUMBER = (
    "is not a number, but most of the column is. Correct it or leave it blank; or name the column "
    "in categorical_columns, text_columns or ignore_columns."
)
_AMBIGUOUS = "is ambiguous: the comma may mark decimals or thousands. Set decimal to ',' or '.'"


class TableCells:
    closed = False
    origin = "The file"

    def __init__(self, table: Table, decimal: str | None) -> None:
        self._table, self._decimal = table, decimal
        self.names: Sequence[str] = table.names
        self._with_units: list[str] = []
        self.marks: dict[str, str] = {}
        """The decimal mark of each column in which a request's `1,234` or `1.234` needs one."""

    def __len__(self) -> int:
        return len(self._table)

    def strings(self, position: int, *, is_text: bool) -> list[str | None]:
        return as_strings(self._table.columns[position])

    def numbers(self, positions: list[int | None], columns: Columns) -> np.ndarray | csr_array:
        table = self._table
        present = [position for position in positions if position is not None]
        stored = all(table.types.get(i) in ("numeric", "boolean") for i in present)
        if table.matrix and stored and present == positions:
            return table.matrix(present)
        usual = self._decimal or _usual_mark(table.columns[i] for i in present)
        parts = [
            pa.chunked_array([pa.nulls(len(table), pa.float64())])
            if at is None
            else self._read(at, usual or columns.decimal_mark(name), name in columns.boolean)
            for name, at in zip(columns.numeric or (), positions, strict=True)
        ]
        guessed = [name for name, mark in self.marks.items() if mark == "," and not self._decimal]
        notes = {
            "The comma was read as the decimal mark in": guessed,
            "Currency and percent signs were dropped, so 12% is 12, in": self._with_units,
        }
        table.warnings.extend(f"{note} {listing(names)}." for note, names in notes.items() if names)
        numbers = _matrix(parts, len(table))
        if (place := first_too_large(numbers)) is not None:
            problem = "is too large. Numbers must lie within ±3.4e38."
            raise table.refuse(place[0], positions[place[1]] or 0, problem)
        return numbers

    def _read(self, position: int, likely: str | None, is_boolean: bool) -> Column:
        """The column as float64, with null or NaN where a value is missing."""
        name, column = self._table.names[position], self._table.columns[position]
        if is_list(column):
            row = pc.index(column.is_valid(), pa.scalar(True)).as_py()
            raise self._table.refuse(row, position, "is not a number.")
        if not is_string(column):
            return column.cast(pa.float64(), safe=False)
        # Arrow reads plain numbers in bulk. Any other spelling is read a value at a time.
        with suppress(pa.ArrowInvalid):
            if likely != ",":
                return column.cast(pa.float64())
            if not _holds(column, "."):
                numbers = pc.replace_substring(without_gaps(column), ",", ".").cast(pa.float64())
                self.marks |= {name: ","} if _holds(column, ",") else {}
                return numbers
        cells, rows = distinct(column)
        readings = [number_readings(cell) for cell in cells]
        # A model's public description does not say which of its numbers were yes and no.
        numbers_seen = (value for reading in readings for value in reading.values())
        if is_boolean or all(value in (0, 1) or np.isnan(value) for value in numbers_seen):
            for at, truth in enumerate(map(as_truth, cells)):
                if truth is not None:
                    readings[at] = dict.fromkeys(".,", float(truth))
        mark = self._mark(position, cells, rows, readings, likely)
        if _holds(column, ",") or (mark == "," and _holds(column, ".")):
            self.marks[name] = mark
        if any(map(UNIT.search, cells)):
            self._with_units.append(name)
        return pa.chunked_array([np.array([reading[mark] for reading in readings])[rows]])

    def _mark(
        self,
        position: int,
        cells: list[str],
        rows: np.ndarray,
        readings: list[dict[str, float]],
        likely: str | None,
    ) -> str:
        def require(good: list[bool], problem: str) -> None:
            if not all(good):
                raise self._table.refuse(int(np.array(good)[rows].argmin()), position, problem)

        require([bool(reading) for reading in readings], _NOT_A_NUMBER)
        fits = {mark: [mark in reading for reading in readings] for mark in ".,"}
        if all(fits["."]) and all(fits[","]):
            require([bool(likely) or "," not in cell for cell in cells], _AMBIGUOUS)
            return likely or "."
        mark = self._decimal or max(fits, key=lambda mark: np.array(fits[mark])[rows].sum())
        problem = f"is not a number with the column's decimal mark, {mark!r}."
        require(fits[mark], f"{problem} Use one mark throughout.")
        return mark


def _usual_mark(columns: Iterable[Column]) -> str | None:
    """The decimal mark of the table's first rows, if they show one and only one."""
    cells = {
        c for column in filter(is_string, columns) for c in column[:200].drop_null().to_pylist()
    }
    marks = {mark for r in map(number_readings, cells) if len(r) == 1 for mark in r}
    return marks.pop() if len(marks) == 1 else None


def _holds(strings: Column, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(strings, mark)).as_py())


def with_vectors_spread(table: Table, positions: Collection[int]) -> tuple[Table, dict[int, range]]:
    """The table with a column `name[i]` added for each number of a vector, and where they are."""
    spans: dict[int, range] = {}
    for position in positions:
        column = table.columns[position]
        widths = pc.list_value_length(column).fill_null(0).to_numpy()
        usual = int(np.median(widths)) or int(widths.max())
        if (wrong := widths != usual).any():
            raise table.refuse(
                int(wrong.argmax()),
                position,
                f"has {count(widths[wrong][0], 'number')}, but other rows have {usual}. Make the "
                "vectors equally long, or name the column in label_columns or ignore_columns.",
            )
        flat = pc.list_flatten(column).cast(pa.float64(), safe=False).to_numpy()
        parts = [pa.chunked_array([part]) for part in flat.reshape(len(column), usual).T]
        names = [f"{table.names[position]}[{i}]" for i in range(usual)]
        spans[position] = range(len(table.names), len(table.names) + usual)
        table = replace(table, names=table.names + names, columns=[*table.columns, *parts])
    return table, spans


def _matrix(columns: list[Column], n_rows: int) -> np.ndarray:
    """Row-major, filled in blocks that stay in the processor's cache."""
    matrix = np.empty((n_rows, len(columns)))
    start = 0
    for batch in pa.table(columns, names=[""] * len(columns)).to_batches(max_chunksize=4096):
        if len(batch):
            block = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
            matrix[start : start + len(batch)] = block
            start += len(batch)
    return matrix
