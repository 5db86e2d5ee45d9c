"""Tables from Python values, as JSON, workbooks and data frames give them."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import pyarrow as pa

from tagwright.datasets.files.source import check_size
from tagwright.datasets.requests.features import SEQUENCES
from tagwright.datasets.requests.records import Record, flatten
from tagwright.datasets.tables.indicators import indicator
from tagwright.datasets.tables.table import Column, Table, check_column_count, trimmed
from tagwright.datasets.values import (
    as_name,
    as_tag,
    as_text,
    as_valid,
    check_names,
    listing,
    show,
)
from tagwright.errors import InvalidInputError


def table_from_records(
    format: str, records: Iterable[Record], place: Callable[[int], str], max_bytes: int
) -> Table:
    """One column a key. The keys of nested objects are joined with dots."""
    values: dict[str, list[Any]] = {}
    partial: set[str] = set()
    for n_rows, record in enumerate(records):
        if dict in map(type, record.values()):
            record = _flatten(record, place(n_rows))
        if record.keys() != values.keys():
            odd = record.keys() ^ values.keys()
            partial |= odd if n_rows else set()
            check_column_count(len(values.keys() | odd))
            check_size(8 * len(values.keys() | odd) * n_rows, max_bytes)
            values |= {key: [None] * n_rows for key in record if key not in values}
        for key, column in values.items():
            column.append(record.get(key))
    names = [as_name(str(key)) or f"Unnamed: {i}" for i, key in enumerate(values)]
    check_names(names)
    absent = [name for name, key in zip(names, values, strict=True) if key in partial]
    columns = [to_column(values.pop(key)) for key in list(values)]
    table = Table(format, names, columns, place, partial=frozenset(absent))
    if absent:
        table.warnings.append(
            f"Some records lack {listing(absent)}, which counts as a blank there."
        )
    return table


def to_column(values: list[Any]) -> Column:
    """A typed column where the values agree on a type, and otherwise their text."""
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, SEQUENCES) for kind in types):
        return _list_column(values)
    for allowed, arrow_type in (
        ({bool}, pa.bool_()),
        ({int}, pa.int64()),
        ({int, float}, pa.float64()),
    ):
        if types and types <= allowed:
            with suppress(OverflowError, pa.ArrowInvalid):
                return pa.chunked_array([pa.array(values, arrow_type, from_pandas=True)])
    if types != {str}:
        values = [_text(value) for value in values]
    try:
        return trimmed(pa.chunked_array([values], pa.string()))
    except UnicodeEncodeError:
        return trimmed(
            pa.chunked_array([[value and as_valid(value) for value in values]], pa.string())
        )


def _text(value: Any) -> str | None:
    return None if value is None or value != value else as_text(value)


def _list_column(values: list[Any]) -> Column:
    lists = [list(value) if isinstance(value, SEQUENCES) else None for value in values]
    scalars = [
        value for value, items in zip(values, lists, strict=True) if items is None and _text(value)
    ]
    if any(isinstance(value, str) and not set(",;|").isdisjoint(value) for value in scalars):
        # Some rows write their list as a string, so all go the way that such strings go.
        return to_column(
            [
                value if items is None else json.dumps([as_tag(item) for item in items])
                for value, items in zip(values, lists, strict=True)
            ]
        )
    if scalars:
        lists = [
            [value] if items is None and _text(value) else items
            for value, items in zip(values, lists, strict=True)
        ]
    with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        array = pa.array(lists)
        kind = array.type.value_type
        if pa.types.is_integer(kind):
            return pa.chunked_array([array.cast(pa.list_(pa.int64()))])
        if pa.types.is_floating(kind) or pa.types.is_boolean(kind):
            return pa.chunked_array([array.cast(pa.list_(pa.float64()))])
    tags = [items and [as_tag(item) for item in items] for items in lists]
    return pa.chunked_array([tags], pa.list_(pa.string()))


def _flatten(record: Record, place: str) -> Record:
    flat = flatten(record, place)
    for key, value in flat.items():
        if isinstance(value, dict):
            flat[key] = _tags_that_apply(value, f"{place}, column {show(key)}")
    return flat


def _tags_that_apply(indicators: dict[str, Any], place: str) -> list[str]:
    meanings = {name: indicator(as_text(value)) for name, value in indicators.items()}
    for name, meaning in meanings.items():
        if meaning is None:
            raise InvalidInputError(
                f"{place}: label {show(name)} is {show(indicators[name])}. Use a list of tags, or "
                "true or false for each label."
            )
    return [name for name, meaning in meanings.items() if meaning == 1]
