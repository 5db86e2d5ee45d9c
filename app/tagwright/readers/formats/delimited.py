"""CSV and TSV.

Arrow parses a regular file in bulk. One that it refuses, or whose quotes it might misread, is
walked row by row, which either copes or finds the line at fault.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import NUMBER, TAG_NAMES
from tagwright.readers.formats.dialect import Dialect, sniff, walk
from tagwright.readers.pool_file import is_pool_file
from tagwright.readers.source import Source
from tagwright.readers.tables.header import (
    SAMPLE_ROWS,
    Layout,
    Row,
    find_layout,
    without_blank_rows,
    without_stray_rows,
)
from tagwright.readers.tables.named_columns import NamedColumns
from tagwright.readers.tables.table import Column, Table, is_string, trimmed
from tagwright.rows.values import count

_BLOCK = 2**20
_NUMBERS = re.compile(rf"(?:(?:{NUMBER}|NaN|)\n)*+")


@dataclass(frozen=True)
class _Body:
    """The data rows of a file."""

    source: Source
    dialect: Dialect
    layout: Layout
    first_line: int
    width: int
    """Cells in a row. The header may differ from it by a delimiter at the end of the line."""

    def rows(self) -> Iterator[Row]:
        n_named = len(self.layout.names)
        with self.source.open_text() as file:
            for number, row in walk(file, self.dialect):
                if number < self.first_line:
                    continue
                if len(row) != self.width or any(row[n_named:]):
                    norm = "the header" if self.layout.has_header else "the first row"
                    error = InvalidInputError(
                        f"Line {number} has {count(len(row), 'cell')}, but {norm} has {n_named}. "
                        f"Give every row every cell, and quote cells that hold "
                        f"{self.dialect.delimiter!r}; or set delimiter if that is not the one."
                    )
                    self.source.refuse_line(number, self.dialect.delimiter.join(row), error)
                    row = [""] * self.width
                yield number, row

    def table(self, columns: list[Column], lines: Sequence[int] | None) -> Table:
        """Without `lines`, a row's line is looked up only if a message needs it."""

        def place(row: int) -> str:
            number = lines[row] if lines else next(islice(self.rows(), row, None))[0]
            return f"Line {number}"

        layout = self.layout
        width = min(self.width, len(layout.names))
        return Table(
            "tsv" if self.dialect.delimiter == "\t" else "csv",
            layout.names[:width],
            [trimmed(column) if is_string(column) else column for column in columns[:width]],
            place,
            layout.has_header,
            layout.unnamed,
            warnings=list(layout.warnings),
        )


def read_tables(source: Source, batch_size: int | None) -> Iterator[Table]:
    dialect = sniff(source)
    with source.open_text() as file:
        sample = list(islice(walk(file, dialect), SAMPLE_ROWS))
    layout = find_layout(sample, source, "line")
    data = sample[layout.first_row :]
    if dialect.delimiter == ";" and source.options.decimal is None:
        layout.warnings.extend(_thousands_warning(data))
    body = _Body(source, dialect, layout, data[0][0], _row_width(layout, data))
    if batch_size is not None:
        rows = body.rows()
        batch = list(islice(rows, batch_size))
        while batch:
            ahead = list(islice(rows, 2))
            if len(ahead) < 2:
                # A row of totals is known only beside the rows above it.
                batch, ahead = batch + ahead, []
            columns = [pa.chunked_array([cells]) for cells in _transpose(batch)]
            table = body.table(columns, [number for number, _ in batch])
            yield without_stray_rows(table, is_last=not ahead)
            batch = ahead + list(islice(rows, max(batch_size - 2, 0)))
    else:
        yield without_stray_rows(_read_in_bulk(body, data) or _read_by_row(body))


def _thousands_warning(data: Sequence[Row]) -> list[str]:
    """Where semicolons separate cells, 1.234 is as likely to be a thousand as it is to be one."""
    marked = [cell for _, row in data for cell in row if re.fullmatch(r"-?\d*[.,][\d.,]+", cell)]
    if not marked or not all(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell) for cell in marked):
        return []
    return [
        f"{marked[0]} was read with a decimal point. If that marks thousands, set decimal to ','."
    ]


def _row_width(layout: Layout, data: Sequence[Row]) -> int:
    n_names = len(layout.names)
    usual = Counter(len(row) for _, row in data).most_common(1)[0][0]
    surplus = any(any(row[n_names:]) for _, row in data)
    return n_names if surplus or not layout.unnamed.issuperset(range(usual, n_names)) else usual


def _transpose(rows: list[Row]) -> list[pa.Array]:
    return [pa.array(cells, pa.string()) for cells in zip(*(row for _, row in rows), strict=True)]


def _read_by_row(body: _Body) -> Table:
    rows, size = body.rows(), max(100, _BLOCK // body.width)
    batches = map(_transpose, iter(lambda: list(islice(rows, size)), []))
    return body.table([pa.chunked_array(parts) for parts in zip(*batches, strict=True)], None)


def _read_in_bulk(body: _Body, data: Sequence[Row]) -> Table | None:
    with body.source.path.open(encoding="utf-8", newline="") as file:
        offset = sum(len(line.encode()) for line in islice(file, body.first_line - 1))
    quotes = _count_regular_quotes(body, offset) if body.dialect.quoted else 0
    if quotes is None:
        return None
    numeric = _plain_number_columns(body, data)
    for floats in (numeric, set()) if numeric else (numeric,):
        with suppress(pa.ArrowInvalid):
            columns = _parse(body, offset, floats, quoted=quotes > 0)
            surplus = columns[len(body.layout.names) :]
            if any(trimmed(column).null_count < len(column) for column in surplus):
                return None
            table = body.table(columns, None)
            # The walk skips rows of bare delimiters, so they must not count when it finds a line.
            return replace(without_blank_rows(table), place=table.place)
    return None


def _parse(body: _Body, offset: int, floats: set[int], *, quoted: bool) -> list[Column]:
    types = {str(i): pa.float64() if i in floats else pa.string() for i in range(body.width)}
    with pa.OSFile(str(body.source.path)) as file:
        file.seek(offset)
        return csv.read_csv(
            file,
            csv.ReadOptions(column_names=list(types), block_size=max(_BLOCK, 4096 * body.width)),
            csv.ParseOptions(
                delimiter=body.dialect.delimiter,
                quote_char=quoted and '"',
                newlines_in_values=quoted,
            ),
            # Arrow's own list of nulls would make a row of NA look blank.
            csv.ConvertOptions(column_types=types, null_values=[""], check_utf8=False),
        ).columns


def _plain_number_columns(body: _Body, data: Sequence[Row]) -> set[int]:
    """Columns to parse straight to floats: those whose spelling cannot matter."""
    options, names = body.source.options, body.layout.names[: body.width]
    commas = any(re.fullmatch(r"-?[\d.]+,\d+", cell) for _, row in data[:10] for cell in row)
    if (
        options.decimal == ","
        or commas
        or is_pool_file(names)
        or any(len(row) != body.width for _, row in data)
    ):
        return set()
    try:
        named = NamedColumns.resolve(options, names)
    except InvalidInputError:
        # An option may name a key within printed objects, which are unpacked later.
        return set()
    spelled = {*named.text, *named.categorical, *named.facts}
    if len(named.labels) == 1 or options.label_separator:
        spelled.update(named.labels)
    elif not named.labels and not body.layout.has_header:
        return set()
    columns = zip(names, zip(*(row for _, row in data), strict=True), strict=False)
    return {
        position
        for position, (name, column) in enumerate(columns)
        if position not in spelled
        and name.lower() not in ("id", *TAG_NAMES)
        and any(column)
        and _NUMBERS.fullmatch("\n".join(column) + "\n")
    }


def _count_regular_quotes(body: _Body, offset: int) -> int | None:
    """The number of quotes, or None unless each opens a cell, closes it, or is doubled within."""
    borders = np.frombuffer(f'{body.dialect.delimiter}"\r\n'.encode(), np.uint8)
    seen = 0
    with body.source.path.open("rb") as file:
        file.seek(offset)
        while block := file.read(_BLOCK):
            block += file.readline()
            if b'"' in block:
                text = np.frombuffer(b"\n" + block + b"\n", np.uint8)
                quotes = np.flatnonzero(text == ord('"'))
                opening, closing = quotes[seen % 2 :: 2], quotes[1 - seen % 2 :: 2]
                if not np.isin(np.r_[text[opening - 1], text[closing + 1]], borders).all():
                    return None
                seen += len(quotes)
    return None if seen % 2 else seen
