"""Tables from Python values, as JSON, workbooks and data frames give them."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from tagwright.datasets.cells import as_name, as_text, listing, show
from tagwright.datasets.selection import TAG_NAMES, check_names
from tagwright.datasets.source import check_size
from tagwright.datasets.tables.indicators import indicator
from tagwright.datasets.tables.table import Column, Table, check_column_count, trimmed
from tagwright.errors import InvalidInputError

_LISTS = (list, tuple, np.ndarray)
_TAG_KEYS = ("uri", "name", "label", "tag", "title", "value", "id")
"""Where an object in a list of tags keeps the tag's name."""


def table_from_records(
    format: str, records: Iterable[Mapping[str, Any]], place: Callable[[int], str], max_bytes: int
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
    absent = [key for key in values if key in partial]
    columns = [to_column(values.pop(key)) for key in list(values)]
    note = f"Some records lack {listing(absent)}, which counts as a blank there."
    return Table(format, names, columns, place, warnings=[note] if absent else [])


def to_column(values: list[Any]) -> Column:
    """A typed column where the values agree on a type, and otherwise their text."""
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, _LISTS) for kind in types):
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
        return trimmed(pa.chunked_array([[_valid(value) for value in values]], pa.string()))


def _text(value: Any) -> str | None:
    return None if value is None or value != value else as_text(value)


def _valid(text: str | None) -> str | None:
    """Text that was cut in the middle of an emoji holds half a surrogate pair."""
    return text and text.encode(errors="replace").decode()


def _list_column(values: list[Any]) -> Column:
    lists = [list(value) if isinstance(value, _LISTS) else None for value in values]
    scalars = [
        value for value, items in zip(values, lists, strict=True) if items is None and _text(value)
    ]
    if any(isinstance(value, str) and not set(",;|").isdisjoint(value) for value in scalars):
        # Some rows write their list as a string, so all go the way that such strings go.
        return to_column(
            [
                value if items is None else json.dumps([_tag(item) for item in items])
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
    tags = [items and [_valid(_tag(item)) for item in items] for items in lists]
    return pa.chunked_array([tags], pa.list_(pa.string()))


def _tag(item: Any) -> str:
    if isinstance(item, Mapping):
        item = next((item[key] for key in _TAG_KEYS if item.get(key) is not None), item)
    return "" if item is None else as_text(item)


def _flatten(record: Mapping[str, Any], place: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    pending = list(record.items())[::-1]
    while pending:
        key, value = pending.pop()
        if key in flat:
            raise InvalidInputError(f"{place}: the key {show(key)} is repeated. Rename one.")
        if not isinstance(value, dict):
            flat[key] = value
        elif str(key).lower() in TAG_NAMES:
            flat[key] = _tags_that_apply(value, f"{place}, column {show(key)}")
        else:
            pending += [(f"{key}.{inner}", item) for inner, item in reversed(value.items())]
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
