"""Label columns that say yes or no for one label each."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csc_array

from tagwright.datasets.files.source import Source
from tagwright.datasets.labels import Labels, check_label_count, from_matrix
from tagwright.datasets.tables.table import Table, distinct
from tagwright.datasets.values import NUMBER, as_text, as_truth

_MARKS = frozenset("x✓✔☑")
_LETTERS = {"y": 1, "t": 1, "n": 0, "f": 0}
_NUMBER = re.compile(NUMBER)
_NO_INDICATOR = (
    "is not a yes or a no for this label. Label columns hold 0/1, -1/1, true/false, yes/no, or x "
    "and blank, and never unknowns. For columns of tags, set label_separator."
)


def indicator(cell: str) -> int | None:
    """1 for yes, 0 or -1 for no, and None for anything else, such as a blank."""
    word = cell.strip().lower()
    if _NUMBER.fullmatch(number := word.replace(",", ".")):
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
    # A blank is "no" only where nobody wrote a no; beside 0 and 1 it is an unknown.
    spellings = (pc.unique(table.columns[i]).drop_null().to_pylist() for i in positions)
    says_no = any(indicator(as_text(value)) in (0, -1) for values in spellings for value in values)
    rows_on, warnings = [], []
    for position in positions:
        values, rows = distinct(table.columns[position])
        meanings = [indicator(value) for value in values]
        ticked = any(values) and all(value.lower() in _MARKS for value in values if value)
        if "" in values and (ticked or not says_no):
            meanings[values.index("")] = 0
            if any(values) and not ticked:
                warnings = ["Blank cells in the label columns were read as 'no'."]
        # Beside a 0, a -1 means "unknown" by convention.
        allowed = (0, 1) if 0 in meanings else (-1, 1)
        if wrong := [at for at, meaning in enumerate(meanings) if meaning not in allowed]:
            raise table.refuse(int(np.isin(rows, wrong).argmax()), position, _NO_INDICATOR)
        rows_on.append(np.flatnonzero((np.array(meanings) == 1)[rows]))
    indices, ends = np.concatenate(rows_on), np.cumsum([0, *map(len, rows_on)])
    matrix = csc_array((np.ones(len(indices), bool), indices, ends), (len(table), len(positions)))
    labels = from_matrix(matrix, [table.names[i] for i in positions], source.max_labels)
    return replace(labels, warnings=warnings + labels.warnings)
