"""A pool's rows as a file, which `tables/pool_table.py` reads back whole.

Beside its inputs a row has `id`, `labels`, `rejected`, `complete` and perhaps `time` and `group`.
Where an input has such a name, the other gets a `_` before it. The column `_tagwright` marks the
file, and its first cell says what a guess could get wrong: the types of the inputs.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from tagwright.readers.cells import name_key
from tagwright.rows.dataset import Columns
from tagwright.schemas.rows import ExportFormat, Row

MARK = "_tagwright"
ROLES = ("id", "labels", "rejected", "complete", "time", "group")
SPARSE = ("sparse.indices", "sparse.values")
FORMULA = r"'*[=+@-]"
"""Spreadsheets run a cell that starts so. In CSV it gets one more `'`, which reading takes off."""

_Fields = dict[str, str]
"""Each column's name, and the kind of its values."""
_Batches = Iterable[list[list[Any]]]


def is_pool_file(names: Iterable[str]) -> bool:
    """The mark looks like clutter, and people delete it."""
    lower = set(map(str.lower, names))
    return MARK in lower or lower.issuperset(ROLES[1:4])


def write_rows(
    batches: Iterable[list[Row]],
    columns: Columns,
    format: ExportFormat,
    *,
    has_times: bool,
    has_groups: bool,
) -> Iterator[bytes]:
    """The file in pieces, one a batch."""
    batches = filter(None, batches)
    first = next(batches, [])
    inputs, described = _input_fields(columns, first[0].inputs if first else {})
    facts = {"labels": "names", "rejected": "names", "complete": "truth"}
    facts |= {"time": "number"} if has_times else {}
    facts |= {"group": "text"} if has_groups else {}
    taken = set(map(name_key, inputs))

    def free(name: str) -> str:
        return free(f"_{name}") if name in taken else name

    def values(row: Row) -> list[Any]:
        said = {name: getattr(row, name) for name in facts}
        if not (row.complete or row.labels or row.rejected):
            said |= dict.fromkeys(("labels", "rejected", "complete"))
        description = json.dumps(described) if row is first[0] else None
        return [row.id, *_input_values(row.inputs, inputs, columns), *said.values(), description]

    fields = {free("id"): "text", **inputs, **{free(name): facts[name] for name in facts}}
    write = {"csv": _csv, "jsonl": _jsonl, "parquet": _parquet}[format]
    lists = (list(map(values, batch)) for batch in chain([first], batches))
    yield from write(fields | {MARK: "text"}, lists)


def _input_fields(columns: Columns, example: dict[str, Any]) -> tuple[_Fields, dict[str, Any]]:
    if isinstance(example.get("sparse"), dict) or columns.numeric is None:
        sparse = dict(zip(SPARSE, ("indices", "numbers"), strict=True))
        fields = sparse if "sparse" in example else {"features": "numbers"}
        return fields, {"n_features": columns.n_numeric, "feature_names": columns.numeric}
    fields = dict.fromkeys(columns.names, "text") | dict.fromkeys(columns.numeric, "number")
    kinds = ("text", "categorical", "boolean", "optional")
    described = {kind: getattr(columns, kind) for kind in kinds}
    # Numbers may be thousands, so only those are listed that could be taken for something else.
    described["numeric"] = [name for name in columns.numeric if name.lstrip("_").lower() in ROLES]
    return fields, described


def _input_values(inputs: dict[str, Any], fields: _Fields, columns: Columns) -> list[Any]:
    """A pool of numbers may hold dense and sparse rows, and a file has one form."""
    sparse = inputs.get("sparse") if isinstance(inputs.get("sparse"), dict) else None
    if "indices" in fields.values():
        if sparse:
            return [sparse["indices"], sparse["values"]]
        dense = inputs["features"] if columns.numeric is None else map(inputs.get, columns.numeric)
        entries = {index: value for index, value in enumerate(dense) if value != 0}
        return [list(entries), list(entries.values())]
    if sparse:
        entries = dict(zip(sparse["indices"], sparse["values"], strict=True))
        dense = [entries.get(index, 0.0) for index in range(columns.n_numeric)]
        return [dense] if columns.numeric is None else dense
    return [inputs.get(name) for name in fields]


def _csv(fields: _Fields, batches: _Batches) -> Iterator[bytes]:
    def cell(value: object) -> str:
        if isinstance(value, str):
            return f"'{value.strip()}" if re.match(FORMULA, value.strip()) else value
        return "" if value is None else json.dumps(value, ensure_ascii=False)

    # Without its byte-order mark, Excel takes UTF-8 for the system's code page.
    yield "\ufeff".encode()
    for batch in chain([[list(fields)]], batches):
        csv.writer(text := io.StringIO()).writerows(map(cell, row) for row in batch)
        yield text.getvalue().encode(errors="replace")


def _jsonl(fields: _Fields, batches: _Batches) -> Iterator[bytes]:
    for batch in batches:
        records = (dict(zip(fields, row, strict=True)) for row in batch)
        lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        yield "".join(lines).encode(errors="replace")


def _parquet(fields: _Fields, batches: _Batches) -> Iterator[bytes]:
    import pyarrow as pa
    from pyarrow import parquet

    types = {"text": pa.string(), "number": pa.float64(), "truth": pa.bool_()}
    types |= {"names": pa.list_(pa.string()), "numbers": pa.list_(pa.float64())}
    types |= {"indices": pa.list_(pa.int32())}
    schema = pa.schema([(name, types[kind]) for name, kind in fields.items()])
    sink = io.BytesIO()
    with parquet.ParquetWriter(sink, schema) as writer:
        for batch in filter(None, batches):
            writer.write_table(pa.table(list(map(list, zip(*batch, strict=True))), schema=schema))
            yield sink.getvalue()
            # The writer counts its own offsets, so what was sent need not be kept.
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()
