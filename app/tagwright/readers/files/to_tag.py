"""A file's rows in batches, ready to send to a model."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.readers import formats
from tagwright.readers.conform import align
from tagwright.readers.files.reading import prepared
from tagwright.readers.files.source import DEFAULT_MAX_BYTES, Source, no_rows
from tagwright.readers.requests.rows import read_rows
from tagwright.rows.dataset import Columns, Rows
from tagwright.schemas.datasets import ReadOptions

if TYPE_CHECKING:
    from tagwright.readers.tables.table import Table


@dataclass(frozen=True)
class BadRow:
    number: int
    id: str | None
    reason: str
    cells: dict[str, str | None]
    """By column, or under `line` for a line that could not be cut into cells."""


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


@dataclass(frozen=True)
class _Part:
    rows: Rows | None
    ids: list[str] | None = None
    bad_rows: Sequence[BadRow] = ()
    """Numbered from 0 within the part."""
    warnings: Sequence[str] = ()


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
    path, options = Path(path), options or ReadOptions()
    name = (filename or path.name).lower()
    given = Source(path, name, options, max_unpacked_bytes, model_columns=frozenset(columns.names))
    done = 0
    said: set[str] = set()
    with prepared(replace(given, bad_lines={} if set_aside else None)) as source:
        for part in _parts(source, columns, batch_size, id_column or options.id_column):
            n_good = len(part.rows or ())
            places = np.arange(n_good + len(part.bad_rows)) + done + 1
            numbers = np.delete(places, [bad.number for bad in part.bad_rows]).tolist()
            bad_rows = [replace(bad, number=bad.number + done + 1) for bad in part.bad_rows]
            warnings = [note for note in (*source.warnings, *part.warnings) if note not in said]
            said.update(warnings)
            done += len(places)
            for start in range(0, max(n_good, 1), batch_size):
                stop = min(start + batch_size, n_good)
                body = (
                    as_request(part.rows.take(np.arange(start, stop)), columns) if part.rows else {}
                )
                ids = part.ids and part.ids[start:stop]
                yield RowsToTag(body, ids, numbers[start:stop], bad_rows, warnings)
                bad_rows, warnings = [], []
    if not done:
        raise no_rows()


def _parts(source: Source, columns: Columns, size: int, id_column: str | None) -> Iterator[_Part]:
    reader = formats.reader(source.format)
    if id_column is None and _is_plain_text(source, columns):
        with source.open_text() as file:
            # A blank line is a row too, so that answers stay level with their lines.
            lines = map(str.strip, file)
            while texts := list(islice(lines, size)):
                yield _Part(read_rows(columns, texts=texts))
    elif hasattr(reader, "read_tables"):
        for table in filter(len, reader.read_tables(source, size)):
            yield _table_part(table, source, columns, id_column)
    elif id_column is not None:
        raise InvalidInputError(f"Ids can be taken only from a table, not from {source.format}.")
    else:
        yield _Part(align(reader.read_dataset(source), columns))


def _table_part(table: "Table", source: Source, columns: Columns, id_column: str | None) -> _Part:
    from tagwright.readers.tables.matching import read_ids, table_for_model
    from tagwright.readers.tables.table import CellError

    bad_rows: dict[int, BadRow] = {}
    for row in range(len(table) if source.bad_lines else 0):
        if fault := (source.bad_lines or {}).pop(table.place(row), None):
            bad_rows[row] = BadRow(row, None, fault[0], {"line": fault[1]})
    rows = ids = None
    while rows is None and len(bad_rows) < len(table):
        dropped = np.isin(np.arange(len(table)), list(bad_rows))
        good = table.without(dropped) if bad_rows else table
        ids = read_ids(good, id_column)
        try:
            rows = table_for_model(good, columns, source.options)
        except CellError as error:
            if source.bad_lines is None:
                raise
            row = int(np.flatnonzero(~dropped)[error.row])
            bad_rows[row] = BadRow(
                row, ids[error.row] if ids else None, error.detail, table.cells(row)
            )
    in_order = [bad_rows[row] for row in sorted(bad_rows)]
    return _Part(rows, ids, in_order, list(dict.fromkeys(table.warnings)))


def _is_plain_text(source: Source, columns: Columns) -> bool:
    """Whether the file has one text a line, commas and all."""
    options = source.options
    if source.format != "csv" or options.format or options.delimiter or options.header:
        return False
    if not columns.is_one_text:
        return False
    with source.open_text() as file:
        first = file.readline().lower()
    if first.startswith("sep="):  # Excel's note of its delimiter
        return False
    cells = {cell.strip('" \r\n') for mark in ",;\t|" for cell in first.split(mark)}
    return columns.text[0].lower() not in cells and not source.name.endswith((".csv", ".tsv"))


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
