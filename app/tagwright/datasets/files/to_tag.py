"""A file's rows in batches, ready to send to a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tagwright.datasets import formats
from tagwright.datasets.conform import align
from tagwright.datasets.dataset import Columns, Rows
from tagwright.datasets.files.reading import prepared
from tagwright.datasets.files.source import Source, no_rows
from tagwright.errors import InvalidInputError
from tagwright.schemas.datasets import ReadOptions


@dataclass(frozen=True)
class RowsToTag:
    rows: dict[str, list[Any]]
    """One of `features`, `sparse`, `records` and `texts`, as JSON can carry it."""
    ids: list[str] | None = None

    def __len__(self) -> int:
        return len(next(iter(self.rows.values())))


def stream_records(
    path: str | PathLike[str],
    columns: Columns,
    options: ReadOptions | None = None,
    *,
    batch_size: int = 1000,
    id_column: str | None = None,
) -> Iterator[RowsToTag]:
    """The rows of a file in a model's `columns`. Any others, such as tags, are left out.

    CSV, TSV, JSON Lines, Parquet and plain text are read in bounded memory; the other formats
    are read whole. Ids come from `id_column`, or else from a column named `id`.
    """
    path = Path(path)
    names = frozenset(columns.names)
    given = Source(path, path.name.lower(), options or ReadOptions(), model_columns=names)
    n_rows = 0
    with prepared(given) as source:
        for rows, ids in _parts(source, columns, batch_size, id_column):
            n_rows += len(rows)
            for start in range(0, len(rows), batch_size):
                stop = min(start + batch_size, len(rows))
                body = _as_json(rows.take(np.arange(start, stop)), columns)
                yield RowsToTag(body, ids and ids[start:stop])
    if not n_rows:
        raise no_rows()


def _parts(
    source: Source, columns: Columns, batch_size: int, id_column: str | None
) -> Iterator[tuple[Rows, list[str] | None]]:
    reader = formats.reader(source.format)
    if id_column is None and _is_plain_text(source, columns):
        with source.open_text() as file:
            lines = filter(None, map(str.strip, file))
            while texts := list[str | None](islice(lines, batch_size)):
                yield Rows(np.empty((len(texts), 0)), {columns.text[0]: texts}), None
    elif hasattr(reader, "read_tables"):
        from tagwright.datasets.tables.matching import read_ids, table_for_model

        for table in reader.read_tables(source, batch_size):
            if len(table):
                yield table_for_model(table, columns, source.options), read_ids(table, id_column)
    elif id_column is not None:
        raise InvalidInputError(f"Ids can be taken only from a table, not from {source.format}.")
    else:
        yield align(reader.read_dataset(source), columns), None


def _is_plain_text(source: Source, columns: Columns) -> bool:
    """Whether the file has one text a line, commas and all."""
    options = source.options
    if source.format != "csv" or options.format or options.delimiter or options.header:
        return False
    if not columns.is_one_text:
        return False
    with source.open_text() as file:
        first = file.readline().lower()
    cells = {cell.strip('" \r\n') for mark in ",;\t|" for cell in first.split(mark)}
    return columns.text[0].lower() not in cells and not source.name.endswith((".csv", ".tsv"))


def _as_json(rows: Rows, columns: Columns) -> dict[str, list[Any]]:
    numbers = rows.numbers
    if columns.is_one_text:
        return {"texts": [text or "" for text in rows.strings[columns.text[0]]]}
    if not isinstance(numbers, np.ndarray):
        if not rows.strings:
            indices = np.split(numbers.indices, numbers.indptr[1:-1])
            values = np.split(numbers.data, numbers.indptr[1:-1])
            pairs = zip(indices, values, strict=True)
            return {"sparse": [{"indices": i.tolist(), "values": _nullable(v)} for i, v in pairs]}
        numbers = numbers.toarray()
    if not rows.strings:
        return {"features": _nullable(numbers)}
    names = [*(columns.numeric or ()), *rows.strings]
    records = zip(_nullable(numbers), zip(*rows.strings.values(), strict=True), strict=True)
    return {"records": [dict(zip(names, (*a, *b), strict=True)) for a, b in records]}


def _nullable(numbers: np.ndarray) -> list[Any]:
    gaps = np.isnan(numbers)
    return (np.where(gaps, np.array(None), numbers) if gaps.any() else numbers).tolist()
