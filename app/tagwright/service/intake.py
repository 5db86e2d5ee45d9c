"""What every use case that is sent rows does with them first."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from sqlalchemy import Connection

from tagwright.errors import InvalidInputError
from tagwright.readers import align
from tagwright.rows.dataset import Columns, Dataset
from tagwright.rows.inputs import layout_of
from tagwright.rows.labels import check_label_count, label_key
from tagwright.rows.scheme import Scheme, amended
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.datasets import ColumnReading, DatasetInfo
from tagwright.schemas.requests import IdOptions
from tagwright.service.access import Call, Role, use_case
from tagwright.store import Store
from tagwright.store.models.catalog import check_model_name, read_entries
from tagwright.store.models.contents import Signature, read_signature
from tagwright.store.pool.labels import add_scheme, read_scheme
from tagwright.store.pool.reading import PoolReader
from tagwright.store.pool.snapshot import widened
from tagwright.store.pool.writing import Write, Written, write_rows

_T = TypeVar("_T")
_Options = TypeVar("_Options", covariant=True)

Data = Dataset | list[str]
"""The rows that a request holds, or else the uploads that it names."""


@dataclass(frozen=True)
class Received(Generic[_Options]):
    options: _Options
    """The request, without its rows."""
    data: Data
    filename: str | None = None
    idempotency_key: str | None = None


@dataclass(frozen=True)
class Destination:
    """What rows for a model are checked against."""

    version: int | None
    """`production`."""
    columns: Columns | None
    """None for a model that has neither that nor any row."""
    label_keys: frozenset[str]
    scheme: Scheme

    def new_labels(self, dataset: Dataset) -> list[str]:
        used = (name for name, count in dataset.summary.label_counts.items() if count)
        known = self.label_keys.union(map(label_key, self.scheme.labels))
        return sorted(
            {n for n in filter(None, map(self.scheme.canonical, used)) if label_key(n) not in known}
        )


@use_case(Role.FEEDBACK)
def find_destination(call: Call, model: str) -> Destination:
    check_model_name(model)
    with call.store.database.read() as connection:
        entry, scheme = read_entries(connection, [model]).get(model), read_scheme(connection, model)
        version = entry.aliases.get(PRODUCTION) if entry else None
        if entry is None or version is None:
            layouts = PoolReader(connection, model, scheme).layouts().values()
            return Destination(
                None, next((each.columns for each in layouts), None), frozenset(), scheme
            )
    return Destination(version, *read_signature(call.store.bundles, entry.bundles[version]), scheme)


def version_columns(store: Store, model: str, version: int | str) -> Columns:
    signature: Signature = read_signature(store.bundles, store.models.bundle_id(model, version)[1])
    return signature.columns


def named_uploads(call: Call, ids: list[str]) -> list[DatasetInfo]:
    """For the use case that was given their ids, whose own role decides who may."""
    return [call.store.datasets.get(each, models=call.caller.models) for each in ids]


def datasets_of(call: Call, received: Received[object]) -> list[Dataset]:
    data, names = received.data, getattr(received.options, "feature_names", None)
    if isinstance(data, Dataset):
        parts = [data]
    else:
        parts = [call.store.datasets.load(each.id) for each in named_uploads(call, data)]
    return parts if names is None else [_with_feature_names(part, names) for part in parts]


def admitted(call: Call, dataset: Dataset, to: Destination, options: IdOptions) -> Dataset:
    """In the model's columns and with its final ids, once the scheme and the limits allow it."""
    to.scheme.check_incoming(dataset.label_names)
    check_label_count(len(to.label_keys) + len(to.new_labels(dataset)), call.settings.max_labels)
    if options.id_prefix and dataset.ids:
        dataset = replace(dataset, ids=[each and options.id_prefix + each for each in dataset.ids])
    if to.columns is None or to.columns == dataset.columns:
        return dataset
    columns = widened(to.columns, [layout_of(dataset.columns, dataset.rows)])
    return replace(dataset, columns=columns, rows=align(dataset, columns))


def add_to_pool(call: Call, write: Write, then: Callable[[Connection, Written], _T]) -> _T:
    """With the parents that its file gives the labels."""

    def finish(connection: Connection, written: Written) -> _T:
        if write.dataset.parents:
            current = read_scheme(connection, write.model).described
            if (nested := amended(current, parents=write.dataset.parents)) != current:
                add_scheme(connection, write.model, write.who, Scheme.of(nested).described)
        return then(connection, written)

    return write_rows(call.store.database, write, finish)


def _with_feature_names(dataset: Dataset, names: object) -> Dataset:
    """For a file whose format has no place for names."""
    columns, summary = dataset.columns, dataset.summary
    if columns.n_features != columns.n_numeric:
        raise InvalidInputError(
            "feature_names is for data that is all numbers. Name the columns in the file's header."
        )
    if not (
        isinstance(names, list)
        and all(isinstance(name, str) and name for name in names)
        and len(names) == len(set(names)) == columns.n_numeric
    ):
        raise InvalidInputError(
            f"feature_names must be {columns.n_numeric:,} different names, one for each feature."
        )
    readings = [ColumnReading(name=name, role="feature", type="numeric") for name in names]
    readings += [reading for reading in summary.columns if reading.role != "feature"]
    taken = set(names)
    ignored = tuple(name for name in columns.ignored if name not in taken)
    return replace(
        dataset,
        columns=replace(columns, numeric=tuple(names), ignored=ignored),
        summary=summary.model_copy(update={"columns": readings}),
    )
