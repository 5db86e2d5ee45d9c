"""The delimiter and quoting of a delimited file, and a careful walk over its rows."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from tagwright.errors import InvalidInputError
from tagwright.readers.source import Source
from tagwright.readers.tables.header import SAMPLE_ROWS, Row, known_names

_DELIMITERS = "\t;,|"
"""In the order that breaks ties: commas also occur in decimals, text and tags."""
_EXCEL_HINT = re.compile(r'"?sep=([\t -!#-~])"?[\t,;]*\s*', re.IGNORECASE)
_QUOTED_TSV = re.compile(r'(?:(?:"(?:[^"\t]|"")*+"|[^"\t][^\t]*+|)(?:\t|\Z))*+')
_QUOTED_CELL = re.compile(r'(?<![^\t])"(?:[^"]|"")*+"(?![^\t\r\n])')
_SAMPLE_BYTES = 2**20
_LONGEST_RETRY = 200


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool = True
    """False where a quote is a character like any other, as in plain TSV."""
    lenient: bool = False
    """Whether a line with an open quote is passed on as one cell, to be set aside."""


def sniff(source: Source) -> Dialect:
    # The module's limit on a cell is for the whole process, and shorter than many documents.
    csv.field_size_limit(2**31 - 1)
    with source.open_text() as file:
        lines = list(islice(filter(str.strip, file.readlines(_SAMPLE_BYTES)), 3 * SAMPLE_ROWS))
        lines += islice(file, 3 if len(lines) < 3 else 0)
    hint = _EXCEL_HINT.fullmatch(lines[0]) if lines else None
    delimiter = source.options.delimiter or (hint and hint[1])
    if not delimiter and source.options.format == "tsv":
        delimiter = "\t"
    if not delimiter:
        known = known_names(source)
        candidates = [mark for mark in _DELIMITERS if any(mark in line for line in lines)]
        delimiter = max(candidates, key=lambda mark: _fit(lines, mark, known), default=",")
    quoted = delimiter != "\t" or _is_quoted_tsv(source, lines)
    return Dialect(delimiter, quoted, lenient=source.bad_lines is not None)


def walk(lines: Iterable[str], dialect: Dialect) -> Iterator[Row]:
    """Each row that is not blank, with the number of the line on which it starts."""
    for number, row in _records(iter(lines), dialect):
        row = [cell.strip() for cell in row]
        if any(row) and not (number == 1 and _EXCEL_HINT.fullmatch(dialect.delimiter.join(row))):
            yield number, row


def _records(lines: Iterator[str], dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    if not dialect.quoted:
        yield from enumerate((line.split(dialect.delimiter) for line in lines), 1)
        return
    again: deque[str] = deque()
    used: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            used.append(line)
            yield line

    number = 1
    while True:
        try:
            for row in _reader(feed(), dialect.delimiter):
                yield number, row
                number += len(used)
                used.clear()
            return
        except csv.Error:
            # The quote opened no quoted cell after all, so the lines that it took are read again.
            yield number, _split_stray_quotes(used, number, dialect)
            again.extendleft(reversed(used[1:]))
            number += 1
            used.clear()


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _split_stray_quotes(lines: list[str], number: int, dialect: Dialect) -> list[str]:
    line, delimiter = lines[0], dialect.delimiter
    if len(lines) > _LONGEST_RETRY or (line.count('"') % 2 and delimiter != "\t"):
        if dialect.lenient:
            return [line]
        raise InvalidInputError(
            f'Line {number}: a quote opens a cell and does not close it. End the cell with ", and '
            'write a quote within it as "".'
        )
    with suppress(csv.Error):
        return next(
            _reader([re.sub(rf'" ++(?={re.escape(delimiter)}|\s*$)', '"', line)], delimiter)
        )
    return line.split(delimiter)


def _fit(lines: list[str], delimiter: str, known: set[str]) -> tuple[float, bool]:
    """How well a delimiter cuts the lines into rows of one width."""
    rows: list[list[str]] = []
    plain = delimiter == "\t" and all("\t" in line for line in lines if '"' in line)
    quoted = not plain or _quotes_every_cell(lines)
    with suppress(InvalidInputError):
        for _, row in islice(walk(lines, Dialect(delimiter, quoted)), SAMPLE_ROWS):
            rows.append(list(row))
    split = [row for row in rows if len(row) > 1]
    if not split:
        return 0, False
    width, uses = Counter(map(len, split)).most_common(1)[0]
    named = any(cell.lower() in known for row in split[:1] for cell in row)
    return uses / max(len(rows), 2) + named / 2, len(rows[0]) == width


def _quotes_every_cell(sample: list[str]) -> bool:
    first = next((line for line in sample if "\t" in line), "")
    return all(re.fullmatch(r'"[^"]*+"\s*', cell) for cell in first.split("\t"))


def _is_quoted_tsv(source: Source, sample: list[str]) -> bool:
    """Spreadsheets quote cells in TSV as in CSV, while most programs write text as it is."""
    bare = (_QUOTED_CELL.sub("", line) for line in sample)
    tabs = Counter(line.count("\t") for line in bare if "\t" in line).most_common(1)
    if _quotes_every_cell(sample):
        return True
    well_quoted = True
    with source.open_text() as file:
        for line in file:
            if '"' in line:
                # A quoted cell with a line break or a tab in it leaves a line of another width.
                if tabs and line.count("\t") != tabs[0][0]:
                    return True
                well_quoted = well_quoted and bool(_QUOTED_TSV.fullmatch(line.rstrip("\r\n")))
    return well_quoted
