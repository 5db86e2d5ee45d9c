"""Tables from Python values, as JSON, workbooks and data frames give them."""

from collections import ChainMap
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa

from tagwright.readers.cells import (
    MISSING_NUMBERS,
    TAG_NAMES,
    as_name,
    as_tag,
    as_valid,
    check_names,
    name_key,
)
from tagwright.readers.conform import find_columns
from tagwright.readers.printed import parse_input
from tagwright.readers.requests.features import SEQUENCES
from tagwright.readers.requests.rows import Record, flatten
from tagwright.readers.source import DEFAULT_MAX_BYTES, check_size
from tagwright.readers.tables.table import Column, Table, check_column_count, is_string, trimmed
from tagwright.rows.values import as_text

TAG_OBJECTS = (*TAG_NAMES, "cats")
"""Under these keys an object is a row's labels, as in {"bug": true}, and is not flattened."""


def table_from_records(
    format: str, records: Iterable[Record], place: Callable[[int], str], max_bytes: int
) -> Table:
    """One column a key. The keys of nested objects are joined with dots."""
    values: dict[str, list[Any]] = {}
    partial: set[str] = set()
    for n_rows, record in enumerate(records):
        if dict in map(type, record.values()):
            record = flatten(record, place(n_rows), TAG_OBJECTS)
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
    columns = [to_column(column) for column in values.values()]
    objects = {name: column.copy for name, column in zip(names, values.values(), strict=True)}
    return Table(format, names, columns, place, partial=frozenset(absent), objects=objects)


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
    with suppress(UnicodeEncodeError):
        return trimmed(pa.chunked_array([values], pa.string()))
    return to_column([value and as_valid(value) for value in values])


def _text(value: Any) -> str | None:
    return None if value is None or value != value else as_text(value)


def _list_column(values: list[Any]) -> Column:
    lists: list[list[Any] | None] = []
    for value in values:
        if isinstance(value, SEQUENCES):
            lists.append(list(value))
        else:
            lists.append([value] if _text(value) else None)
    with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        array = pa.array(lists)
        kind = array.type.value_type
        if pa.types.is_integer(kind):
            return pa.chunked_array([array.cast(pa.list_(pa.int64()))])
        if pa.types.is_floating(kind) or pa.types.is_boolean(kind):
            return pa.chunked_array([array.cast(pa.list_(pa.float64()))])
    tags = [items and [as_tag(item) for item in items] for items in lists]
    return pa.chunked_array([tags], pa.list_(pa.string()))


def with_printed_inputs(table: Table, as_they_are: Collection[str]) -> Table:
    """Vectors and objects that were printed into cells, as a JSON file would have them."""
    kept = {*TAG_OBJECTS, *map(name_key, as_they_are)}
    parts = {}
    for position, name in enumerate(() if table.types else table.names):
        if name_key(name) not in kept and (values := _printed_values(table, position)):
            records = ({} if value is None else {name: value} for value in values)
            parts[name] = table_from_records("", records, table.place, DEFAULT_MAX_BYTES)
    if not parts:
        return table
    names: list[str] = []
    columns: list[Column] = []
    for name, column in zip(table.names, table.columns, strict=True):
        part = parts.get(name)
        names += part.names if part else [name]
        columns += part.columns if part else [column]
    check_names(names)

    def moved(positions: frozenset[int]) -> frozenset[int]:
        return frozenset(find_columns(names, [table.names[i] for i in positions]).values())

    return replace(
        table,
        names=names,
        columns=columns,
        unnamed=moved(table.unnamed),
        categorical=moved(table.categorical),
        partial=table.partial.union(*(part.partial for part in parts.values())),
        objects=ChainMap(*(dict(each.objects) for each in (*parts.values(), table))),
    )


def _printed_values(table: Table, position: int) -> list[object] | None:
    column = table.columns[position]
    cells = column[:1000].drop_null()[:20].to_pylist() if is_string(column) else []
    # NumPy shortens a long vector with dots, which must not pass for text.
    sample = [parse_input(cell.replace(" ...", "")) for cell in cells]
    structures = [value for value in sample if value is not None]
    vectors = [value for value in structures if isinstance(value, list)]
    whole = all(x is not None and x.is_integer() for vector in vectors for x in vector)
    # Whole numbers in lists of any length are codes of something, and no vector.
    if 2 * len(structures) <= len(sample) or (whole and len(set(map(len, vectors))) > 1):
        return None
    values: list[object] = []
    for row, cell in enumerate(column.to_pylist()):
        values.append(cell and parse_input(cell))
        if cell and values[-1] is None and cell.lower() not in MISSING_NUMBERS:
            if not any(structures):
                return None
            raise table.refuse(
                row,
                position,
                "is not a whole vector or object, as others in the column are. Export it in full, "
                "or name the column in text_columns or ignore_columns.",
            )
    return values
