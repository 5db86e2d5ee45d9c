"""Labelled rows that arrive in a request or a Python call rather than in a file."""

from functools import partial
from typing import Any

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import as_name, as_tag, check_names
from tagwright.readers.conform import find_columns
from tagwright.readers.label_checks import check_labels, settle_empty_rows
from tagwright.readers.requests.features import plain_values, read_numbers
from tagwright.readers.requests.labels import read_judgements, read_names
from tagwright.readers.requests.rows import (
    as_records,
    is_named_frame,
    is_not_finite,
    read_rows,
    record_ids,
    require_one_form,
)
from tagwright.readers.row_facts import Cells, Refuse, with_facts, with_ids
from tagwright.rows.dataset import Columns, Dataset, Rows, assemble
from tagwright.rows.values import count, show
from tagwright.schemas.datasets import EmptyTags

_FORMAT = "inline"


def read_inline(
    columns: Columns | None = None,
    *,
    features: Any = None,
    sparse: Any = None,
    records: Any = None,
    texts: Any = None,
    labels: Any = None,
    label_names: Any = None,
    accepted: Any = None,
    rejected: Any = None,
    feature_names: Any = None,
    n_features: int | None = None,
    ids: Any = None,
    times: Any = None,
    groups: Any = None,
    empty_tags: EmptyTags | None = None,
    max_labels: int | None = None,
    labels_required: bool = True,
) -> Dataset:
    """Rows checked against a model's `columns`, or else in whatever columns they show."""
    judgements = partial(
        read_judgements, labels, label_names, (accepted, rejected), max_labels, labels_required
    )
    require_one_form(features, sparse, records, texts)
    if columns is not None:
        rows = read_rows(columns, features=features, sparse=sparse, records=records, texts=texts)
        dataset = assemble(_FORMAT, columns, rows, judgements(len(rows)))
        if ids is None and not find_columns(columns.names, ["id"]) and (own := record_ids(records)):
            dataset = with_ids(dataset, [as_tag(id).strip() or None for id in own], None)
    elif records is not None or (is_named_frame(features) and feature_names is None):
        if feature_names is not None or n_features is not None:
            raise InvalidInputError(
                "Records name their own columns. Leave out feature_names and n_features."
            )
        # Imported here, as Arrow is slow to load and a server may never need it.
        from tagwright.readers.tables.build import dataset_from_records

        records = as_records(features if records is None else records)
        dataset = dataset_from_records(_FORMAT, records, judgements(len(records)))
    else:
        shown, rows = _plain_rows(features, sparse, texts, feature_names, n_features)
        dataset = assemble(_FORMAT, shown, rows, judgements(len(rows)))
    # A matrix says of each label that it is absent, and in feedback [] is somebody's verdict.
    is_matrix = label_names is not None or getattr(labels, "ndim", 1) == 2
    if is_matrix or (columns is not None and labels_required):
        empty_tags = empty_tags or "none"
    given = {"ids": ids, "times": times, "groups": groups}
    facts = {k: _one_a_row(v, k, len(dataset.rows)) for k, v in given.items() if v is not None}
    dataset = settle_empty_rows(with_facts(dataset, facts), empty_tags)
    return dataset if columns else check_labels(dataset, required=labels_required)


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


def _plain_rows(
    features: Any, sparse: Any, texts: Any, feature_names: Any, n_features: int | None
) -> tuple[Columns, Rows]:
    names = None
    if feature_names is not None:
        names = tuple(map(as_name, read_names(feature_names, "feature_names")))
        check_names(names)
    if texts is not None:
        if names and len(names) != 1:
            raise InvalidInputError("texts is one column, so feature_names can hold only one name.")
        columns = Columns(0, (), text=names or ("text",))
        return columns, read_rows(columns, texts=texts)
    return read_numbers(features, sparse, names, n_features)
