"""Labelled rows that arrive in a request or a Python call rather than in a file."""

from typing import Any

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.readers.conform import find_columns
from tagwright.readers.requests.features import (
    check_width,
    plain_values,
    read_dense,
    read_sparse,
)
from tagwright.readers.requests.labels import read_labels, read_names, read_verdicts
from tagwright.readers.requests.records import as_records, is_not_finite, record_ids
from tagwright.readers.requests.rows import (
    is_named_frame,
    read_rows,
    require_one_form,
)
from tagwright.readers.row_facts import Cells, Refuse, with_groups, with_ids, with_times
from tagwright.rows.dataset import Columns, Dataset, Rows, assemble
from tagwright.rows.labels import accident_warnings
from tagwright.rows.values import as_name, as_tag, check_names, count, show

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
    ids: Any = None,
    times: Any = None,
    groups: Any = None,
    max_labels: int | None = None,
) -> Dataset:
    """Rows to train on. Their columns are whatever the rows show."""
    require_one_form(features, sparse, records, texts)
    known = read_labels(labels, label_names, max_labels)
    if not known.names:
        raise InvalidInputError("No row has a label, so there is nothing to learn.")
    known.warnings.extend(accident_warnings(known.counts()))
    if is_named_frame(features) and feature_names is None:
        records = features
    if records is not None:
        if feature_names is not None or n_features is not None:
            raise InvalidInputError(
                "Records name their own columns. Leave out feature_names and n_features."
            )
        from tagwright.readers.tables.build import dataset_from_records

        dataset = dataset_from_records(_FORMAT, as_records(records), known)
        return _with_facts(dataset, ids, times, groups)
    names = None
    if feature_names is not None:
        names = tuple(map(as_name, read_names(feature_names, "feature_names")))
        check_names(names)
    if texts is not None:
        if names and len(names) != 1:
            raise InvalidInputError("texts is one column, so feature_names can hold only one name.")
        columns = Columns(0, (), text=names or ("text",))
        rows = read_rows(columns, texts=texts)
    else:
        columns, rows = _numeric_rows(features, sparse, names, n_features)
    return _with_facts(assemble(_FORMAT, columns, rows, known), ids, times, groups)


def read_labelled(
    columns: Columns,
    *,
    features: Any = None,
    sparse: Any = None,
    records: Any = None,
    texts: Any = None,
    labels: Any = None,
    label_names: Any = None,
    accepted: Any = None,
    rejected: Any = None,
    ids: Any = None,
    max_labels: int | None = None,
) -> Dataset:
    """Rows to evaluate a model on or to correct it with, checked against its columns."""
    rows = read_rows(columns, features=features, sparse=sparse, records=records, texts=texts)
    if accepted is None and rejected is None:
        known = read_labels(labels, label_names, max_labels)
    elif labels is None:
        known = read_verdicts(accepted, rejected, len(rows), max_labels)
    else:
        raise InvalidInputError("Send either labels, or accepted and rejected, and not both.")
    dataset = assemble(_FORMAT, columns, rows, known)
    if ids is None and not find_columns(columns.names, ["id"]) and (found := record_ids(records)):
        return with_ids(dataset, [as_tag(id).strip() or None for id in found], None)
    return _with_facts(dataset, ids, None, None)


def _with_facts(dataset: Dataset, ids: Any, times: Any, groups: Any) -> Dataset:
    n_rows = len(dataset.rows)
    if ids is not None:
        dataset = with_ids(dataset, *_one_a_row(ids, "ids", n_rows))
    if groups is not None:
        dataset = with_groups(dataset, *_one_a_row(groups, "groups", n_rows))
    if times is not None:
        cells, refuse = _one_a_row(times, "times", n_rows)
        dataset = with_times(dataset, cells, None, refuse)
    return dataset


def _one_a_row(values: Any, field: str, n_rows: int) -> tuple[Cells, Refuse]:
    if hasattr(values, "__array__"):
        values = plain_values(values)
    if not isinstance(values, list | tuple | range) or len(values) != n_rows:
        raise InvalidInputError(
            f"{field} must be a list with one entry for each of the {count(n_rows, 'row')}."
        )

    def refuse(row: int, problem: str) -> InvalidInputError:
        # A request has no reading options to settle a date with.
        problem = problem.replace("Set day_first to true or false", "Write it as in 2024-01-31")
        return InvalidInputError(f"{field}, row {row}: {show(values[row])} {problem}")

    for row, value in enumerate(values):
        if isinstance(value, list | dict | bool) or is_not_finite(value):
            raise refuse(row, "cannot be used. Use a string, a number or null.")
    return [as_tag(value).strip() or None for value in values], refuse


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
