"""Parquet. Structs become dotted columns, and lists of numbers become vectors."""

import json
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet, types

from tagwright.readers.cells import TAG_NAMES, as_list, as_name, check_names
from tagwright.readers.source import Source, refusing_damage
from tagwright.readers.tables.objects import TAG_OBJECTS, to_column
from tagwright.readers.tables.table import Column, Table, check_column_count, trimmed


def read_tables(source: Source, batch_size: int | None) -> Iterator[Table]:
    with refusing_damage("Parquet"), parquet.ParquetFile(source.path) as file:
        check_column_count(file.metadata.num_columns)
        if batch_size is None:
            _check_size(file.metadata, source)
            yield _table(_with_class_names(file.read(), source), 0)
            return
        start = 0
        for batch in file.iter_batches(batch_size):
            yield _table(pa.Table.from_batches([batch]), start)
            start += len(batch)


def _check_size(metadata: parquet.FileMetaData, source: Source) -> None:
    """Run lengths and dictionaries let a tiny file stand for any number of values."""
    size = 0
    strings = set()
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            size += max(8 * chunk.num_values, 8 * group.num_rows, chunk.total_uncompressed_size)
            if chunk.physical_type == "BYTE_ARRAY":
                strings.add(chunk.path_in_schema)
    source.check_size(size)
    if not strings:
        return
    size = 0
    with parquet.ParquetFile(source.path, read_dictionary=sorted(strings)) as file:
        for batch in file.iter_batches(columns=sorted(strings)):
            size += sum(map(_unpacked_size, batch.columns))
            source.check_size(size)


def _unpacked_size(array: pa.Array) -> int:
    if types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    return _unpacked_size(array.values) if types.is_nested(array.type) else array.nbytes


def _with_class_names(table: pa.Table, source: Source) -> pa.Table:
    """Hugging Face stores labels as numbers, and their names in the file's metadata."""
    metadata = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    wanted = as_list(source.options.label_columns) or TAG_NAMES
    for name, feature in metadata.get("info", {}).get("features", {}).items():
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        classes = feature.get("names")
        if not isinstance(classes, list) or name not in table.column_names:
            continue
        is_list = types.is_nested(table[name].type)
        # A column of two classes among several is one label's yes and no.
        if is_list or name.lower() in TAG_NAMES or list(wanted) == [name]:
            rows = [row if is_list else [row] for row in table[name].to_pylist()]
            if len(classes) > 2 and all(
                len(row or ()) == len(classes) and max(row) < 2 for row in rows
            ):
                rows = [[i for i, on in enumerate(row) if on == 1] for row in rows]
            # The rows of a test set, whose labels are withheld, have -1.
            known = [row is not None and None not in row and -1 not in row for row in rows]
            named = [
                [classes[i] for i in row] if ok else None
                for row, ok in zip(rows, known, strict=True)
            ]
            column = pa.array(named, pa.list_(pa.string()))
            table = table.set_column(table.column_names.index(name), name, column)
    return table


def _table(table: pa.Table, start: int) -> Table:
    table.validate(full=True)
    while nested := [
        f.name
        for f in table.schema
        if types.is_struct(f.type) and f.name.lower() not in TAG_OBJECTS
    ]:
        position = table.column_names.index(nested[0])
        inner = table.select([position]).flatten()
        table = table.remove_column(position)
        for offset, (field, column) in enumerate(zip(inner.schema, inner.columns, strict=True)):
            table = table.add_column(position + offset, field, column)
    names = [as_name(name) or f"Unnamed: {i}" for i, name in enumerate(table.column_names)]
    check_names(names)
    return Table(
        "parquet",
        names,
        [_column(column) for column in table.columns],
        lambda row: f"Row {start + row + 1}",
        categorical=frozenset(i for i, f in enumerate(table.schema) if types.is_dictionary(f.type)),
        objects={
            name: partial(column.to_pylist, maps_as_pydicts="strict")
            for name, column in zip(names, table.columns, strict=True)
        },
    )


def _column(column: Column) -> Column:
    if types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kind = column.type
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        item = _plain_type(kind.value_type)
        if item is not None:
            return column.cast(pa.list_(pa.float64() if item == pa.bool_() else item))
    elif (plain := _plain_type(kind)) is not None:
        column = column.cast(plain)
        if plain == pa.float64():
            return pc.if_else(pc.is_nan(column), None, column)
        return trimmed(column) if plain == pa.string() else column
    return to_column(column.to_pylist())


def _plain_type(kind: pa.DataType) -> pa.DataType | None:
    if types.is_boolean(kind):
        return kind
    if types.is_integer(kind) and kind != pa.uint64():
        return pa.int64()
    if types.is_floating(kind) or types.is_decimal(kind):
        return pa.float64()
    textual = (pa.string(), pa.large_string(), pa.string_view(), pa.uint64(), pa.null())
    if kind in textual or types.is_timestamp(kind) or types.is_date(kind):
        return pa.string()
    return None
