"""A file's rows in batches, ready to send to a model."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from os import PathLike
from types import ModuleType
from typing import Any

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.readers.combining import align
from tagwright.readers.formats import opened
from tagwright.readers.requests.rows import read_rows
from tagwright.readers.source import DEFAULT_MAX_BYTES, BadRow, Source, no_rows
from tagwright.rows.dataset import Columns, Rows
from tagwright.schemas.datasets import ReadOptions


@dataclass(frozen=True)
class RowsToTag:
    rows: dict[str, list[Any]]
    """One of `features`, `sparse`, `records` and `texts`, as JSON can carry it."""
    ids: list[str] | None
    numbers: list[int]
    """Each row's place among the file's data rows, from 1. Bad rows are counted too."""
    bad_rows: list[BadRow]
    warnings: list[str]

    def __len__(self) -> int:
        return len(self.numbers)


def stream_records(
    path: str | PathLike[str],
    columns: Columns,
    options: ReadOptions | None = None,
    *,
    batch_size: int = 1000,
    id_column: str | None = None,
    set_aside: bool = False,
    filename: str | None = None,
    max_unpacked_bytes: int = DEFAULT_MAX_BYTES,
) -> Generator[RowsToTag, None, None]:
    """The rows of a file in a model's `columns`. Any others, such as tags, are left out.

    CSV, TSV, JSON Lines, Parquet and plain text are read in bounded memory; the other formats
    are read whole. Ids come from `id_column`, or else from a column named `id`. With `set_aside`,
    a table's bad rows are handed over rather than raised, and a batch may have no other.
    """
    given = Source.of(path, filename, options, max_bytes=max_unpacked_bytes)
    given = replace(
        given, model_columns=frozenset(columns.names), bad_lines={} if set_aside else None
    )
    done = 0
    said: set[str] = set()
    with opened(given) as (source, reader):
        id_column = id_column or source.options.id_column
        for rows, ids, bad_rows, notes in _parts(source, reader, columns, batch_size, id_column):
            good = np.arange(len(rows or ()))
            places = np.arange(len(good) + len(bad_rows)) + done + 1
            numbers = np.delete(places, [bad.number for bad in bad_rows]).tolist()
            bad_rows = [replace(bad, number=bad.number + done + 1) for bad in bad_rows]
            warnings = [note for note in dict.fromkeys(source.warnings + notes) if note not in said]
            said.update(warnings)
            done += len(places)
            for start in range(0, max(len(good), 1), batch_size):
                batch = slice(start, start + batch_size)
                body = as_request(rows.take(good[batch]), columns) if rows else {}
                yield RowsToTag(body, ids and ids[batch], numbers[batch], bad_rows, warnings)
                bad_rows, warnings = [], []
    if not done:
        raise no_rows()


def _parts(
    source: Source, reader: ModuleType, columns: Columns, size: int, id_column: str | None
) -> Iterator[tuple[Rows | None, list[str] | None, list[BadRow], list[str]]]:
    """Rows, their ids, the bad rows among them numbered from 0, and warnings."""
    if id_column is None and columns.is_one_text and source.is_plain_text(columns.text):
        with source.open_text() as file:
            # A blank line is a row too, so that answers stay level with their lines.
            while texts := [line.strip() for line in islice(file, size)]:
                yield read_rows(columns, texts=texts), None, [], []
    elif hasattr(reader, "read_tables"):
        from tagwright.readers.tables.matching import good_rows

        for table in filter(len, reader.read_tables(source, size)):
            yield *good_rows(table, source, columns, id_column), table.warnings
    elif id_column is not None:
        raise InvalidInputError(f"Ids can be taken only from a table, not from {source.format}.")
    else:
        yield align(reader.read_dataset(source), columns), None, [], []


def as_request(rows: Rows, columns: Columns) -> dict[str, list[Any]]:
    """The rows as the one field of a request that suits the columns."""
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
