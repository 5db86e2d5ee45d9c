"""The labels of a request's rows: names, 0/1 rows, or some accepted and some rejected."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import is_unknown
from tagwright.readers.label_checks import NO_TAGS_YET
from tagwright.readers.requests.features import fill_masked, is_usable, plain_values
from tagwright.rows.judged import Judged
from tagwright.rows.labels import (
    Labels,
    check_label_count,
    from_matrix,
    from_tags,
    from_verdicts,
    label_key,
    move_columns,
    no_labels,
)
from tagwright.rows.values import as_text, count, show
from tagwright.schemas.base import suggest

_GAPS = ("nan",)
"""A null, and in Python a NaN or a masked entry, is a label that was not judged."""


def read_names(values: Any, place: str) -> list[str]:
    if not isinstance(values, list | tuple | set | frozenset | range | np.ndarray):
        if not hasattr(values, "__array__"):
            raise InvalidInputError(
                f'{place}: {show(values)} is not a list. Use a list of names, as in ["a", "b"], '
                "or [] for none."
            )
        values = plain_values(values)
    for value in values:
        if not isinstance(value, str) and not (is_usable(value) and value == int(value)):
            raise InvalidInputError(
                f"{place}: {show(value)} is not a name. Names are strings or integers."
            )
    return [as_text(value) for value in values]


def read_judgements(
    labels: Any,
    label_names: Any,
    verdicts: tuple[Any, Any],
    max_labels: int | None,
    required: bool,
    n_rows: int,
) -> Labels:
    """From `labels`, or from `verdicts`: the accepted and the rejected."""
    if any(field is not None for field in verdicts):
        if labels is not None:
            raise InvalidInputError("Send either labels, or accepted and rejected, and not both.")
        return _read_verdicts(*verdicts, n_rows, max_labels, required)
    if labels is None and not required:
        return no_labels(n_rows)
    return _read_labels(labels, label_names, max_labels, required)


def _read_labels(labels: Any, label_names: Any, max_labels: int | None, required: bool) -> Labels:
    names = None if label_names is None else read_names(label_names, "label_names")
    if hasattr(labels, "columns"):
        names = names or [str(name) for name in labels.columns]
        labels = np.array([plain_values(labels[name]) for name in labels.columns]).T
    if issparse(labels):
        return from_indicators(labels, names, max_labels)
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "biuf":
        return from_indicators(fill_masked(labels), names, max_labels, _GAPS)
    if hasattr(labels, "__array__"):
        labels = plain_values(labels)
    if not isinstance(labels, list | tuple) or not labels:
        raise InvalidInputError(
            'labels must have one list of names for each row, as in [["calm", "sad"], []]. '
            + NO_TAGS_YET
        )
    if _are_indicators(labels, names):
        return _indicator_rows(labels, names, max_labels)
    unlabelled = np.array([row is None and not required for row in labels])
    tag_sets = [
        [] if unlabelled[at] else read_names(row, f"labels, row {at}")
        for at, row in enumerate(labels)
    ]
    found = from_tags(tag_sets, max_labels)
    return (found if names is None else _among(found, names, max_labels)).with_unlabelled(
        unlabelled
    )


def _read_verdicts(
    accepted: Any, rejected: Any, n_rows: int, max_labels: int | None, required: bool
) -> Labels:
    def read(field: str, rows: Any) -> list[list[str]]:
        rows = [None] * n_rows if rows is None else rows
        if not isinstance(rows, list | tuple) or len(rows) != n_rows:
            raise InvalidInputError(
                f"{field} must have one list of names for each of the {count(n_rows, 'row')}."
            )
        return [
            read_names(() if row is None else row, f"{field}, row {at}")
            for at, row in enumerate(rows)
        ]

    yes, no = read("accepted", accepted), read("rejected", rejected)
    for row in range(n_rows if required else 0):
        if not any(map(label_key, yes[row] + no[row])):
            raise InvalidInputError(
                f"Row {row} accepts and rejects nothing. For a row with no label, send labels "
                "with []."
            )
    return from_verdicts(yes, no, max_labels)


def from_indicators(
    matrix: np.ndarray | csr_array,
    names: Sequence[str] | None,
    max_labels: int | None,
    unknown: Collection[str] = (),
) -> Labels:
    """Labels from a dense or sparse matrix of 0/1 or ±1. Unnamed ones are numbered from 0.

    Entries that `unknown` spells were not judged.
    """
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InvalidInputError("The label matrix must hold 0 and 1, with one column a label.")
    if names is None:
        check_label_count(matrix.shape[1], max_labels)
        names = [str(position) for position in range(matrix.shape[1])]
    if len(names) != matrix.shape[1]:
        raise InvalidInputError(
            f"The label matrix has {count(matrix.shape[1], 'column')}, but label_names has "
            f"{len(names):,}. Give one name a column."
        )
    entries = csr_array(matrix if issparse(matrix) else matrix.astype(np.float64)).tocoo(copy=True)
    # Beside 0 and 1, a -1 means "unknown" by convention, and that must never be read as "no".
    signed = np.count_nonzero(entries.data) == matrix.shape[0] * matrix.shape[1]
    values, of_entry = np.unique(entries.data, return_inverse=True)
    gaps = np.array([is_unknown(as_text(value), unknown) for value in values], bool)[of_entry]
    wrong = np.flatnonzero(~gaps & ~np.isin(entries.data, (-1, 1) if signed else (0, 1)))
    if wrong.size:
        at = wrong[0]
        value = show(entries.data[at]).removesuffix(".0")
        fix = f"If it means 'not judged', set unknown_labels={value} for a file, or send null."
        raise InvalidInputError(
            f"Label {show(names[entries.col[at]])} is {value} in row "
            f"{entries.row[at]} (counted from 0). Labels must be 0 and 1, or -1 and 1. "
            + ("Round shares of votes to those." if 0 < entries.data[at] < 1 else fix)
        )
    judged = None
    if gaps.any():
        places = (entries.row[gaps], entries.col[gaps])
        judged = Judged.all_but(csr_array((gaps[gaps], places), shape=matrix.shape))
        entries.data[gaps] = 0
    return from_matrix(entries > 0, names, max_labels, judged)


def _are_indicators(rows: Any, names: list[str] | None) -> bool:
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    try:
        values = set().union(*rows) - {None}
    except TypeError:
        return False
    if not values or any(isinstance(value, str) for value in values):
        return False
    if names is None:
        return values <= {0, 1} and len(set(map(len, rows))) == 1
    # Integers other than 0 and 1 can only be names, and then label_names must list them.
    return values <= {0, 1} or not {show(value) for value in values} <= set(names)


def _indicator_rows(rows: Any, names: list[str] | None, max_labels: int | None) -> Labels:
    if names is None:
        raise InvalidInputError(
            "labels is ambiguous: rows of only 0 and 1 could be indicators or names. Add "
            'label_names, or send names as strings, as in [["0"], ["1"]].'
        )
    for position, row in enumerate(rows):
        if len(row) != len(names):
            raise InvalidInputError(
                f"labels, row {position}: there are {count(len(row), 'value')}, but label_names "
                f"has {len(names):,}. Give a 0 or 1 for each name."
            )
        if not {-1, 0, 1, None}.issuperset(row):
            column = next(i for i, value in enumerate(row) if value not in (-1, 0, 1, None))
            raise InvalidInputError(
                f"labels, row {position}, column {column}: label {show(names[column])} is "
                f"{show(row[column])}. Beside label_names, labels must be 0, 1 or null."
            )
    return from_indicators(np.array(rows, np.float32), names, max_labels, _GAPS)


def _among(found: Labels, names: list[str], max_labels: int | None) -> Labels:
    """Labels in the order of `names`, which may list some that no row has."""
    positions = {label_key(name): position for position, name in enumerate(names)}
    for column, name in enumerate(found.names):
        if label_key(name) not in positions:
            row = found.matrix[:, [column]].nonzero()[0][0]
            raise InvalidInputError(
                f"labels, row {row}: {show(name)} is not in label_names.{suggest(name, names)}"
            )
    targets = [positions[label_key(name)] for name in found.names]
    matrix = move_columns(found.matrix, targets, len(names))
    listed = from_matrix(matrix, names, max_labels)
    return Labels(listed.matrix, listed.names, found.warnings or listed.warnings)
