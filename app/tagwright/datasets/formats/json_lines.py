"""JSON Lines: one object a line."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from tagwright.datasets.cells import show
from tagwright.datasets.source import Source
from tagwright.datasets.tables.objects import table_from_records, to_column
from tagwright.datasets.tables.table import Table
from tagwright.errors import InvalidInputError


def read_tables(source: Source, batch_size: int | None) -> Iterator[Table]:
    with source.open_text() as file:
        lines = ((n, line) for n, line in enumerate(file, 1) if not line.isspace())
        table = _table(islice(lines, batch_size), source)
        yield table
        while len(table := _with_columns(_table(islice(lines, batch_size), source), table.names)):
            yield table


def _with_columns(table: Table, names: list[str]) -> Table:
    """A key that earlier batches had is a blank in one where no record has it."""
    absent = [name for name in names if name not in table.names]
    blank = to_column([None] * len(table))
    return replace(table, names=table.names + absent, columns=table.columns + [blank] * len(absent))


def decode(text: str, first_line: int) -> Any:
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


def _table(lines: Iterator[tuple[int, str]], source: Source) -> Table:
    numbers: list[int] = []

    def records() -> Iterator[dict[str, Any]]:
        for number, line in lines:
            record = decode(line.rstrip().removesuffix(","), number)
            if not isinstance(record, dict) or not record:
                raise InvalidInputError(
                    f"Line {number} is not a record. Each line must be a JSON object with the "
                    "row's columns as keys."
                )
            numbers.append(number)
            yield record

    return table_from_records(
        "jsonl", records(), lambda row: f"Line {numbers[row]}", source.max_bytes
    )
