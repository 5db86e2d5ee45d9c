"""Rows that people and spreadsheets leave in a table, and that are no data."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from tagwright.readers.tables.table import Column, Table, is_string, mask
from tagwright.rows.values import count

_TOTAL = re.compile(r"(grand )?(totals?|totale|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


def without_blank_rows(table: Table) -> Table:
    blank = _rows_where(table, lambda _, column: column.is_null())
    return table.without(blank) if blank.any() else table


def without_stray_rows(table: Table, *, is_last: bool = True) -> Table:
    """Drop repeats of the header, as joined files have, and a last row of totals."""
    if table.has_header and all(map(is_string, table.columns)):
        repeats = _rows_where(
            table,
            lambda i, column: (
                column.is_null() if i in table.unnamed else pc.equal(column, table.names[i])
            ),
        )
        if repeats.any():
            table.warnings.append(f"Left out {count(repeats.sum(), 'repeat')} of the header.")
            table = table.without(repeats)
    if is_last and len(table) > 1 and _ends_in_totals(table):
        table.warnings.append(f"{table.place(len(table) - 1)} holds totals and was left out.")
        table = table.without(np.arange(len(table)) == len(table) - 1)
    return table


def _rows_where(table: Table, condition: Callable[[int, Column], Column]) -> np.ndarray:
    """The rows whose every cell meets the condition."""
    rows = np.ones(len(table), bool)
    for position, column in enumerate(table.columns):
        rows &= mask(condition(position, column))
        if not rows.any():
            break
    return rows


def _ends_in_totals(table: Table) -> bool:
    last = [(column, column[-1].as_py()) for column in table.columns if is_string(column)]
    words = [(column, cell) for column, cell in last if cell and re.search(r"[^\W\de]", cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0][1]):
        return False
    if sum(column[-1].is_valid for column in table.columns) < 2:
        return False
    column, word = words[0]
    first = next(other for other in table.columns if other[-1].is_valid)
    return column is first and mask(pc.equal(column, word)).sum() == 1
