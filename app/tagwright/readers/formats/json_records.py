"""JSON Lines, and JSON: a list of records, bare or wrapped, or a layout that pandas writes."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import TAG_NAMES, check_names
from tagwright.readers.source import Source
from tagwright.readers.tables.objects import table_from_records, to_column
from tagwright.readers.tables.table import Table
from tagwright.rows.values import count, listing, show


def read_tables(source: Source, batch_size: int | None) -> Iterator[Table]:
    with source.open_text() as file:
        first, second, *_ = [*islice(filter(None, map(str.strip, file)), 2), "", ""]
        file.seek(0)
        # A first record can be too long for the format to have been told from the file's start.
        if source.format == "json" and first[:1] + first[-1:] + second[:1] != "{}{":
            yield _document(_decode(file.read(), 1), source)
            return
        lines = ((n, line) for n, line in enumerate(file, 1) if not line.isspace())
        names: list[str] = []
        while len(table := _lines(islice(lines, batch_size), source)):
            # A key that earlier batches had is a blank in one where no record has it.
            absent = [name for name in names if name not in table.names]
            names = table.names + absent
            blanks = [to_column([None] * len(table))] * len(absent)
            yield replace(table, names=names, columns=[*table.columns, *blanks])


def _decode(text: str, first_line: int) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        raise InvalidInputError(
            f"Line {first_line + error.lineno - 1}, character {error.colno} is not valid JSON "
            f"({error.msg}). JSON has double quotes, no comments and no comma after a last item."
        ) from None
    except RecursionError:
        raise InvalidInputError(f"The JSON from line {first_line} is nested too deeply.") from None
    except ValueError as error:
        raise InvalidInputError(f"The JSON from line {first_line} is unusable: {error}") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"an object repeats the key {show(key)}. Rename one.")
    return members


def _lines(lines: Iterator[tuple[int, str]], source: Source) -> Table:
    numbers: list[int] = []

    def records() -> Iterator[dict[str, Any]]:
        for number, line in lines:
            try:
                record = _from_pair(_decode(line.rstrip().removesuffix(","), number))
                if not isinstance(record, dict) or not record:
                    raise InvalidInputError(
                        f"Line {number} is not a record. Each line must be a JSON object with the "
                        "row's columns as keys."
                    )
            except InvalidInputError as error:
                source.refuse_line(number, line.strip(), error)
                record = {"id": None}
            numbers.append(number)
            yield record

    return table_from_records(
        "jsonl", records(), lambda row: f"Line {numbers[row]}", source.max_bytes
    )


def _document(document: object, source: Source) -> Table:
    notes: list[str] = []
    records = _unwrap(document, notes) if isinstance(document, dict) else document
    if not isinstance(records, list):
        raise InvalidInputError("The JSON must be a list of objects, one a row.")
    records = list(map(_from_pair, records))
    for position, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InvalidInputError(
                f"Record {position} is {show(record)}. Each must be an object with the row's "
                "columns as keys."
            )
    table = table_from_records("json", records, lambda row: f"Record {row + 1}", source.max_bytes)
    table.warnings.extend(notes)
    return table


def _from_pair(record: Any) -> Any:
    """A text beside what is said of it, as spaCy's examples are written, as a record."""
    match record:
        case [str() as text, dict() as said]:
            flat = not any(isinstance(value, dict | list | str) for value in said.values())
            return {"text": text, **({"cats": said} if flat else said)}
        case [str() as text, list() as tags]:
            return {"text": text, "labels": tags}
    return record


def _unwrap(document: dict[str, Any], notes: list[str]) -> list[Any]:
    if _is_list_of(document.get("columns"), str) and _is_list_of(document.get("data"), list):
        return _zip_rows(document["columns"], document["data"], "data")
    if not {"features", "records", "texts", "sparse"}.isdisjoint(document) and _is_list_of(
        document.get("labels"), list
    ):
        return _request_body(document)
    values = list(document.values())
    if _is_list_of(values, dict) and all(value.keys() == values[0].keys() for value in values):
        if any(key.lower() in TAG_NAMES for key in values[0]):
            return values
        return [{name: document[name][row] for name in document} for row in values[0]]
    if len(values) > 1 and _is_list_of(values, list) and len(set(map(len, values))) == 1:
        nested = all(_is_list_of(value, dict) for value in values)
        if not nested:
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    tables = [k for k in document if _is_list_of(document[k], dict) and k.lower() not in TAG_NAMES]
    if len(tables) > 1:
        raise InvalidInputError(
            f"The JSON has several lists of records: {listing(tables)}. Keep one."
        )
    if not tables:
        return [document]
    if len(document) > 1:
        notes.append(f"The records under {show(tables[0])} were read, and the other keys were not.")
    return document[tables[0]]


def _request_body(body: dict[str, Any]) -> list[Any]:
    """The fields of a request to /train, saved as a file."""
    labels = body["labels"]
    if _is_list_of(body.get("label_names"), str) and not any(
        isinstance(value, str) for row in labels for value in row
    ):
        labels = _zip_rows(body["label_names"], labels, "labels")
    if _is_list_of(body.get("features"), list) and _is_list_of(body.get("feature_names"), str):
        rows = _zip_rows(body["feature_names"], body["features"], "features")
    elif _is_list_of(body.get("features"), list):
        rows = [{"features": row} for row in body["features"]]
    elif isinstance(body.get("texts"), list):
        rows = [{"text": text} for text in body["texts"]]
    elif _is_list_of(body.get("records"), dict):
        rows = body["records"]
    else:
        raise InvalidInputError("Post these rows to /train as the JSON body, not as a file.")
    if len(rows) != len(labels):
        raise InvalidInputError(
            f"There are {count(len(rows), 'row')} but labels for {len(labels):,}."
        )
    return [row | {"labels": tags} for row, tags in zip(rows, labels, strict=True)]


def _zip_rows(names: list[str], rows: list[list[Any]], field: str) -> list[dict[str, Any]]:
    check_names(names)
    for position, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InvalidInputError(
                f"Row {position} of {field} has {count(len(row), 'value')}, but there are "
                f"{count(len(names), 'name')}."
            )
    return [dict(zip(names, row, strict=True)) for row in rows]


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)
