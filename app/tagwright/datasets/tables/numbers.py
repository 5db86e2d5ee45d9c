"""Columns of numbers, however their decimals, thousands and gaps are written."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagwright.datasets import cells
from tagwright.datasets.cells import listing
from tagwright.datasets.tables.table import Column, Table, is_string, mask

_STYLES = {
    ".": rf"^(?:{cells.NUMBER}|[+-]?[1-9]\d{{0,2}}(?:[, ']\d{{3}})+(?:\.\d*)?)$",
    ",": rf"^(?:{cells.NUMBER.replace(chr(92) + '.', ',')}"
    r"|[+-]?[1-9]\d{0,2}(?:[. ']\d{3})+(?:,\d*)?)$",
}
_UNIT = r"^([+-]?)[$€£¥] ?| ?[$€£¥%]$"
_ACCOUNTING_MINUS = r"^\((.+)\)$|^(.*\d)-$"
_NOT_A_NUMBER = (
    "is not a number, but most of the column is. Correct it or leave it blank; or name the column "
    "in categorical_columns, text_columns or ignore_columns."
)


def without_gaps(strings: Column) -> Column:
    """Null for each way of writing a missing number."""
    gaps = pc.is_in(pc.ascii_lower(strings), value_set=pa.array(sorted(cells.MISSING_NUMBERS)))
    return pc.if_else(gaps, None, strings)


def number_share(strings: Column) -> float:
    """How much of a column reads as numbers, leaving its gaps aside."""
    values = _plain(without_gaps(strings).drop_null())
    either = pc.match_substring_regex(values, "|".join(_STYLES.values()))
    return float(mask(either).mean()) if len(values) else 0


def _plain(strings: Column) -> Column:
    """Without currency signs, and with ASCII's digits and spaces and a leading minus."""
    if not pc.all(pc.string_is_ascii(strings)).as_py():
        strings = pc.replace_substring(pc.utf8_normalize(strings, "NFKC"), "−", "-")
        strings = pc.replace_substring(strings, "’", "'")
    strings = pc.replace_substring_regex(strings, _ACCOUNTING_MINUS, r"-\1\2")
    return pc.replace_substring_regex(strings, _UNIT, r"\1")


def _styles(strings: Column) -> dict[str, np.ndarray]:
    """For each decimal mark, the rows that do not read as a number with it."""
    return {
        mark: mask(pc.invert(pc.match_substring_regex(strings, pattern)))
        for mark, pattern in _STYLES.items()
    }


class NumberReader:
    """Reads a table's numeric columns. `1,234` is settled by the other numbers, or refused."""

    def __init__(self, table: Table, positions: Iterable[int], decimal: str | None) -> None:
        self._table = table
        self._positions = list(positions)
        self._decimal = decimal
        self._with_commas: list[str] = []
        self._with_units: list[str] = []

    def read(self, position: int) -> Column:
        """The column as float64, with null or NaN where a value is missing."""
        column = self._table.columns[position]
        if not is_string(column):
            return column.cast(pa.float64(), safe=False)
        if (self._decimal or self._usual_mark) != ",":
            with suppress(pa.ArrowInvalid):
                return column.cast(pa.float64())
        column = without_gaps(column)
        if pc.any(pc.match_substring_regex(column, _UNIT)).as_py():
            self._with_units.append(self._table.names[position])
        column = _plain(column)
        if self._mark(column, position) == ".":
            return pc.replace_substring_regex(column, "[, ']", "").cast(pa.float64())
        if not self._decimal and pc.any(pc.match_substring_regex(column, "[.,]")).as_py():
            self._with_commas.append(self._table.names[position])
        column = pc.replace_substring_regex(column, "[. ']", "")
        return pc.replace_substring(column, ",", ".").cast(pa.float64())

    def warnings(self) -> list[str]:
        notes = {
            "The comma was read as the decimal mark in": self._with_commas,
            "Currency and percent signs were dropped, so 12% is 12, in": self._with_units,
        }
        return [f"{note} {listing(names)}." for note, names in notes.items() if names]

    @cached_property
    def _usual_mark(self) -> str | None:
        """The decimal mark of the table's first rows, if they show one and only one."""
        columns = [self._table.columns[position] for position in self._positions]
        chunks = [chunk for c in columns if is_string(c) for chunk in c[:200].chunks]
        wrong = _styles(_plain(pa.chunked_array(chunks, pa.string())))
        point, comma = (wrong[","] & ~wrong["."]).any(), (wrong["."] & ~wrong[","]).any()
        return None if point == comma else "." if point else ","

    def _mark(self, column: Column, position: int) -> str:
        wrong = _styles(column)
        if (neither := wrong["."] & wrong[","]).any():
            raise self._table.refuse(int(neither.argmax()), position, _NOT_A_NUMBER)
        mark = self._decimal or min(wrong, key=lambda mark: int(wrong[mark].sum()))
        if wrong[mark].any():
            raise self._table.refuse(
                int(wrong[mark].argmax()),
                position,
                f"is not a number with the column's decimal mark, {mark!r}. Use one mark "
                "throughout.",
            )
        if self._decimal or wrong["."].any() or wrong[","].any():
            return mark
        commas = mask(pc.match_substring(column, ","))
        if self._usual_mark is None and commas.any():
            raise self._table.refuse(
                int(commas.argmax()),
                position,
                "is ambiguous: the comma may mark decimals or thousands. Set decimal to ',' or '.'",
            )
        return self._usual_mark or "."
