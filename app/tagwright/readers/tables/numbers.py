"""Columns of numbers. A file has one way with decimals, so its cells settle each other's."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagwright.readers.tables.table import Column, Table, distinct, is_string
from tagwright.rows.values import MISSING_NUMBERS, UNIT, as_truth, listing, number_readings

_NOT_A_NUMBER = (
    "is not a number, but most of the column is. Correct it or leave it blank; or name the column "
    "in categorical_columns, text_columns or ignore_columns."
)
_AMBIGUOUS = "is ambiguous: the comma may mark decimals or thousands. Set decimal to ',' or '.'"


def without_gaps(strings: Column) -> Column:
    """Null for each way of writing a missing number."""
    gaps = pc.is_in(pc.ascii_lower(strings), value_set=pa.array(sorted(MISSING_NUMBERS)))
    return pc.if_else(gaps, None, strings)


class NumberReader:
    def __init__(self, table: Table, positions: Iterable[int], decimal: str | None) -> None:
        self._table = table
        self._positions = list(positions)
        self._decimal = decimal
        self._with_units: list[str] = []
        self.marks: dict[str, str] = {}
        """The decimal mark of each column in which a request's `1,234` or `1.234` needs one."""

    def read(self, position: int, trained_mark: str | None, is_boolean: bool) -> Column:
        """The column as float64, with null or NaN where a value is missing."""
        name, column = self._table.names[position], self._table.columns[position]
        if not is_string(column):
            return column.cast(pa.float64(), safe=False)
        likely = self._decimal or self._usual_mark or trained_mark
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

    def warnings(self) -> list[str]:
        guessed = [name for name, mark in self.marks.items() if mark == "," and not self._decimal]
        notes = {
            "The comma was read as the decimal mark in": guessed,
            "Currency and percent signs were dropped, so 12% is 12, in": self._with_units,
        }
        return [f"{note} {listing(names)}." for note, names in notes.items() if names]

    @cached_property
    def _usual_mark(self) -> str | None:
        """The decimal mark of the table's first rows, if they show one and only one."""
        columns = filter(is_string, (self._table.columns[i] for i in self._positions))
        cells = {cell for column in columns for cell in column[:200].drop_null().to_pylist()}
        marks = {mark for r in map(number_readings, cells) if len(r) == 1 for mark in r}
        return marks.pop() if len(marks) == 1 else None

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


def _holds(strings: Column, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(strings, mark)).as_py())
