"""Label columns that say yes or no for one label each."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.sparse import csc_array

from tagwright.readers.cells import NUMBER, as_truth, is_unknown
from tagwright.readers.source import Source
from tagwright.readers.tables.table import Table, distinct
from tagwright.rows.judged import Judged
from tagwright.rows.labels import Labels, check_label_count, from_matrix

_MARKS = frozenset("x✓✔☑")
_LETTERS = {"y": 1, "t": 1, "n": 0, "f": 0}
_NUMBER = re.compile(NUMBER)
_UNKNOWN = 2
_NO_INDICATOR = (
    "is not a yes or a no for this label. Label columns hold 0/1, -1/1, true/false, yes/no, or x "
    "and blank. "
)


def indicator(cell: str, threshold: float | None = None) -> int | None:
    """1 for yes, 0 or -1 for no, and None for anything else, such as a blank."""
    word = cell.strip().lower() if threshold is None else cell.strip(" %").lower()
    if _NUMBER.fullmatch(number := word.replace(",", ".")):
        if threshold is not None and float(number) >= 0:
            return int(float(number) >= threshold)
        return int(float(number)) if float(number) in (-1, 0, 1) else None
    truth = as_truth(word)
    if truth is not None:
        return int(truth)
    return 1 if word in _MARKS else _LETTERS.get(word)


def are_indicators(values: Sequence[str]) -> bool:
    known = [value for value in values if value not in ("", "?")]
    return bool(known) and all(indicator(value) is not None for value in known)


def read_indicators(table: Table, positions: list[int], source: Source) -> Labels:
    check_label_count(len(positions), source.max_labels)
    unknown, threshold = source.unknown_labels, source.options.label_threshold

    @cache
    def spellings() -> set[str]:
        """Of all the columns. Few files need them, and they take a second pass."""
        values = {value for i in positions for value in distinct(table.columns[i])[0]}
        return {value for value in values if value and not is_unknown(value, unknown)}

    rows_on, rows_unknown, warnings = [], [], []
    for position in positions:
        values, rows = distinct(table.columns[position])
        meanings = [
            _UNKNOWN if is_unknown(value, unknown) else indicator(value, threshold)
            for value in values
        ]
        ticked = any(values) and all(value.lower() in _MARKS for value in values if value)
        has_blank = "" in values and not is_unknown("", unknown)
        # A blank is "no" only where nobody wrote a no; beside 0 and 1 it is an unknown.
        if has_blank and (ticked or {0, -1}.isdisjoint(map(indicator, spellings()))):
            meanings[values.index("")] = 0
            if any(values) and not ticked:
                warnings = ["Blank cells in the label columns were read as 'no'."]
        # Beside a 0, in this column or another, a -1 means "unknown" by convention.
        no = -1 if -1 in meanings and 0 not in meanings and "0" not in spellings() else 0
        if wrong := [at for at, meaning in enumerate(meanings) if meaning not in (no, 1, _UNKNOWN)]:
            row = int(np.isin(rows, wrong).argmax())
            raise table.refuse(
                row, position, _NO_INDICATOR + advice(values[rows[row]], spellings())
            )
        rows_on.append(np.flatnonzero((np.array(meanings) == 1)[rows]))
        if unknown:
            rows_unknown.append(np.flatnonzero((np.array(meanings) == _UNKNOWN)[rows]))
    judged = Judged.all_but(_matrix(rows_unknown, len(table))) if unknown else None
    names = [table.names[i] for i in positions]
    labels = from_matrix(_matrix(rows_on, len(table)), names, source.max_labels, judged)
    return replace(labels, warnings=warnings + labels.warnings)


def _matrix(rows_by_label: list[np.ndarray], n_rows: int) -> csc_array:
    indices, ends = np.concatenate(rows_by_label), np.cumsum([0, *map(len, rows_by_label)])
    return csc_array((np.ones(len(indices), bool), indices, ends), (n_rows, len(rows_by_label)))


def is_share(cell: str) -> bool:
    return bool(re.fullmatch(r"0?[.,]\d*[1-9]\d*|[\d.,]+ ?%", cell[:40]))


def advice(value: str, spellings: Collection[str] = ()) -> str:
    """How to read a value that is no yes or no. `spellings` are all that its columns have."""
    others = [spelling for spelling in spellings if indicator(spelling) is None]
    if is_share(value) or (value.isdigit() and len(others) > 1 and "0" in spellings):
        half = 50 if "%" in value else 0.5 if is_share(value) else 2
        return (
            "If these are shares or counts of votes, round them to 0 and 1, or name the least that "
            f"means yes, as in label_threshold={half}"
        )
    if 2 * len(others) > len(spellings) + 1:
        return "If the columns hold the names of tags, set label_separator=comma"
    return f"If it means 'not judged', set unknown_labels={value[:60] or 'blank'}"
