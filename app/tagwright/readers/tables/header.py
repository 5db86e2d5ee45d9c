"""Which rows of a delimited file or a sheet are data: not titles, the header or totals."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pyarrow.compute as pc

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import (
    MISSING_NUMBERS,
    TAG_NAMES,
    as_list,
    as_name,
    as_truth,
    check_names,
)
from tagwright.readers.source import Source, no_rows
from tagwright.readers.tables.column_types import DATE, TEXT_NAMES
from tagwright.readers.tables.exports import find_export
from tagwright.readers.tables.named_columns import mentioned_names
from tagwright.readers.tables.table import Column, Table, check_column_count, is_string, mask
from tagwright.rows.values import count, show

Row = tuple[int, Sequence[str]]
"""A row that is not blank: its line number and its trimmed cells."""

SAMPLE_ROWS = 60
_LONGEST_PREAMBLE = 25
_VALUE = re.compile(
    rf"[-+−$€£]?[.,]?\d[\d.,;|\s]*(?:e[-+]?\d+)?%?|<?https?://.*|\[[^,]*+,.*\]|{DATE}"
)
_TOTAL = re.compile(r"(grand )?(totals?|totale|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    first_row: int
    """The position of the first data row in the sample."""
    has_header: bool
    unnamed: frozenset[int]
    warnings: list[str]


def known_names(source: Source) -> set[str]:
    """Names, in lower case, that mark a row as the header."""
    expected = {name.lower() for name in source.model_columns or () if not name.isdigit()}
    numbered = {f"{name}{gap}1" for name in TAG_NAMES for gap in ("", " ", "_")}
    return {*TAG_NAMES, *numbered, *expected, *mentioned_names(source.options)}


def find_layout(rows: Sequence[Row], source: Source, unit: str) -> Layout:
    """`unit` is what messages call a row: `line` or `row`."""
    if not rows:
        raise no_rows()
    check_column_count(max(len(row) for _, row in rows))
    known = known_names(source)
    # Only a header can show that the full-width rows above it are no data.
    for top in (_header_candidate(rows, known), _count_titles(rows)):
        number, first = rows[top]
        below = [row for _, row in rows[top + 1 :]]
        has_header, sure = source.options.header, True
        if has_header is None:
            has_header, sure = _is_header(first, below, known, f"{unit} {number}")
        if has_header:
            break
    has_header = bool(has_header)
    if top + has_header == len(rows):
        raise no_rows()
    warnings = []
    if top:
        warnings.append(
            f"Skipped {count(top, unit)} above the table, from "
            f"{show(next(filter(None, rows[0][1])))}."
        )
    if not has_header and source.options.header is None:
        warnings.append(
            f"{unit.title()} {number} was read as data, so columns are named by position from 1. "
            "If it is a header, set header=true."
        )
    elif not sure:
        warnings.append(
            f"{unit.title()} {number} was taken as the header. If it is data, set header=false."
        )
    given = [as_name(cell) if has_header else "" for cell in first]
    taken = set(given)
    names = [name or _by_position(i, taken) for i, name in enumerate(given)]
    names = _number_repeats(names, source)
    check_names(names)
    unnamed = frozenset(i for i, name in enumerate(given) if has_header and not name)
    return Layout(names, top + has_header, has_header, unnamed, warnings)


def _number_repeats(names: list[str], source: Source) -> list[str]:
    """Trackers repeat a name for each item of a list. Where that is no input, do as pandas does."""
    options = source.options
    allowed = {
        *TAG_NAMES,
        *map(str.lower, as_list(options.label_columns) + as_list(options.ignore_columns)),
    }
    inputs = source.model_columns or as_list(options.feature_columns)
    any_other = bool(inputs or find_export(names))
    uses: Counter[str] = Counter()
    numbered = []
    for name in names:
        may_repeat = name.lower() in allowed or (any_other and name not in inputs)
        if uses[name] and not may_repeat:
            raise InvalidInputError(
                f"The column name {show(name)} is repeated. Rename one, or list it in "
                f"ignore_columns. If those columns hold the tags, set label_columns={name[:200]}"
            )
        numbered.append(f"{name}.{uses[name]}" if uses[name] else name)
        uses[name] += 1
    return numbered


def _by_position(position: int, taken: set[str]) -> str:
    return f"Unnamed: {position}" if str(position + 1) in taken else str(position + 1)


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell.lower())) or as_truth(cell) is not None


def _header_candidate(rows: Sequence[Row], known: set[str]) -> int:
    """The first row below any titles, export details and group names."""
    fullest = _fullest(rows)
    # An index column has no name, and then the rows are fuller than their header.
    complete = [
        top
        for top, (_, row) in enumerate(rows[:_LONGEST_PREAMBLE])
        if _filled(row) + (not row[0]) >= fullest
    ]
    first = rows[0][1]
    if all(first) and len(first) > 1 and any(cell.lower() in known for cell in first):
        complete = sorted({0, *complete})
    for top in complete:
        # A title can be as wide as a narrow table. Only a known name shows the header below it.
        named = any(cell.lower() in known for cell in rows[top][1])
        if named and (top == complete[0] or _is_set_apart(rows, top) or top == 1):
            return top
    if complete and (_is_set_apart(rows, complete[0]) or _are_titles(rows[: complete[0]])):
        return complete[0]
    return _count_titles(rows)


def _fullest(rows: Sequence[Row]) -> int:
    """The most cells that a row of the usual width fills."""
    usual = Counter(len(row) for _, row in reversed(rows)).most_common(1)[0][0]
    return max(_filled(row) for _, row in rows if len(row) == usual)


def _is_set_apart(rows: Sequence[Row], top: int) -> bool:
    return top > 0 and rows[top][0] > rows[top - 1][0] + 1


def _are_titles(rows: Sequence[Row]) -> bool:
    return not any(_is_value(next(filter(None, row))) for _, row in rows)


def _count_titles(rows: Sequence[Row]) -> int:
    wide = _fullest(rows) > 2
    titles = (_filled(row) == 1 and (len(row) == 1 or wide) for _, row in rows)
    return next((i for i, title in enumerate(titles) if not title), 0)


def _is_header(
    first: Sequence[str], below: list[Sequence[str]], known: set[str], place: str
) -> tuple[bool, bool]:
    """Whether the first row is a header, and whether that is more than a guess."""
    words = [cell.lower() for cell in first if cell]
    if not known.isdisjoint(words):
        return True, True
    if len(words) > 3 and words == [str(i) for i in range(len(words))]:
        return True, False
    # Above a column of numbers, dates or links, a name stands out and a value does not.
    columns = list(zip(first, zip_longest(*below[:20], fillvalue=""), strict=False))
    names = values = 0
    for cell, column in columns:
        seen = [other for other in column if other.lower() not in MISSING_NUMBERS]
        typed = 2 * sum(map(_is_value, seen)) > len(seen)
        if typed and cell.lower() not in MISSING_NUMBERS:
            values += _is_value(cell)
            names += not _is_value(cell)
    if names and names < values:
        raise InvalidInputError(
            f"It is unclear whether {place} is a header: above columns of numbers it has both "
            "words and numbers. Correct it, or set header=true or header=false."
        )
    if names or values:
        return bool(names), not values
    if not {"id", *TEXT_NAMES}.isdisjoint(words):
        return True, True
    short = all(len(word) <= 30 and len(word.split()) <= 3 for word in words)
    recurs = any(
        cell and not set(re.split("[,;|] ?", cell)).isdisjoint(re.split("[,;|] ?", "|".join(rest)))
        for cell, rest in columns
    )
    return short and not recurs, False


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
