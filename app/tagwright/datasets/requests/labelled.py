"""Labelled rows that arrive in a request or a Python call rather than in a file."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from tagwright.datasets.dataset import Columns, Dataset, Rows, assemble
from tagwright.datasets.labels import (
    Labels,
    from_indicators,
    from_matrix,
    from_tags,
    label_key,
    move_columns,
)
from tagwright.datasets.requests.features import (
    check_width,
    fill_masked,
    is_usable,
    plain_values,
    read_dense,
    read_sparse,
)
from tagwright.datasets.requests.rows import (
    as_records,
    is_named_frame,
    read_rows,
    require_one_form,
)
from tagwright.datasets.values import as_name, as_text, check_names, count, show
from tagwright.errors import InvalidInputError
from tagwright.schemas.base import suggest

_FORMAT = "inline"


def read_inline(
    *,
    features: Any = None,
    sparse: Any = None,
    records: Any = None,
    texts: Any = None,
    labels: Any = None,
    label_names: Any = None,
    feature_names: Any = None,
    n_features: int | None = None,
    max_labels: int | None = None,
) -> Dataset:
    """Rows to train on. Their columns are whatever the rows show."""
    require_one_form(features, sparse, records, texts)
    known = _read_labels(labels, label_names, max_labels)
    if not known.names:
        raise InvalidInputError("No row has a label, so there is nothing to learn.")
    if is_named_frame(features) and feature_names is None:
        records = features
    if records is not None:
        if feature_names is not None or n_features is not None:
            raise InvalidInputError(
                "Records name their own columns. Leave out feature_names and n_features."
            )
        from tagwright.datasets.tables.build import dataset_from_records

        return dataset_from_records(_FORMAT, as_records(records), known)
    names = None
    if feature_names is not None:
        names = tuple(map(as_name, _names(feature_names, "feature_names")))
        check_names(names)
    if texts is not None:
        if names and len(names) != 1:
            raise InvalidInputError("texts is one column, so feature_names can hold only one name.")
        columns = Columns(0, (), text=names or ("text",))
        rows = read_rows(columns, texts=texts)
    else:
        columns, rows = _numeric_rows(features, sparse, names, n_features)
    return assemble(_FORMAT, columns, rows, known)


def read_labelled(
    columns: Columns,
    *,
    features: Any = None,
    sparse: Any = None,
    records: Any = None,
    texts: Any = None,
    labels: Any = None,
    label_names: Any = None,
    max_labels: int | None = None,
) -> Dataset:
    """Rows to evaluate a model on, checked against its columns."""
    rows = read_rows(columns, features=features, sparse=sparse, records=records, texts=texts)
    return assemble(_FORMAT, columns, rows, _read_labels(labels, label_names, max_labels))


def _numeric_rows(
    features: Any, sparse: Any, names: tuple[str, ...] | None, n_features: int | None
) -> tuple[Columns, Rows]:
    if n_features is not None:
        if not isinstance(n_features, int | np.integer) or n_features < 1:
            raise InvalidInputError("n_features must be a positive integer.")
        check_width(n_features)
    if sparse is None:
        numbers = read_dense(features, None)
    else:
        numbers = read_sparse(sparse, n_features or (len(names) if names else None))
    if n_features and n_features != numbers.shape[1]:
        raise _other_width("n_features", n_features, numbers.shape[1])
    return numeric_columns(numbers.shape[1], names), Rows(numbers)


def numeric_columns(width: int, names: tuple[str, ...] | None) -> Columns:
    check_names(names or ())
    if names is not None and len(names) != width:
        raise _other_width("feature_names", len(names), width)
    return Columns(int(width), names)


def _other_width(field: str, stated: int, width: int) -> InvalidInputError:
    return InvalidInputError(
        f"{field} gives {count(stated, 'column')}, but the rows have {width:,}."
    )


def _names(values: Any, place: str) -> list[str]:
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


def _read_labels(labels: Any, label_names: Any, max_labels: int | None) -> Labels:
    names = None if label_names is None else _names(label_names, "label_names")
    if hasattr(labels, "columns"):
        names = names or [str(name) for name in labels.columns]
        labels = np.array([plain_values(labels[name]) for name in labels.columns]).T
    if issparse(labels):
        return from_indicators(labels, names, max_labels)
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "biuf":
        return from_indicators(fill_masked(labels), names, max_labels)
    if hasattr(labels, "__array__"):
        labels = plain_values(labels)
    if not isinstance(labels, list | tuple) or not labels:
        raise InvalidInputError(
            'labels must have one list of names for each row, as in [["calm", "sad"], []].'
        )
    if _are_indicators(labels, names):
        return _indicator_rows(labels, names, max_labels)
    tag_sets = [_names(row, f"labels, row {position}") for position, row in enumerate(labels)]
    if names is None:
        return from_tags(tag_sets, max_labels)
    return _among(tag_sets, names, max_labels)


def _are_indicators(rows: Any, names: list[str] | None) -> bool:
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    try:
        values = set().union(*rows)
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
        if not {-1, 0, 1}.issuperset(row):
            column = next(i for i, value in enumerate(row) if value not in (-1, 0, 1))
            raise InvalidInputError(
                f"labels, row {position}, column {column}: label {show(names[column])} is "
                f"{show(row[column])}. Beside label_names, labels must be 0 or 1."
            )
    return from_indicators(np.array(rows, np.int8), names, max_labels)


def _among(tag_sets: list[list[str]], names: list[str], max_labels: int | None) -> Labels:
    """Labels in the order of `names`, which may list some that no row has."""
    positions = {label_key(name): position for position, name in enumerate(names)}
    found = from_tags(tag_sets, max_labels)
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
