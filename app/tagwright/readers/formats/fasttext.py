"""fastText's training file: one text a line, with its tags marked as in `__label__billing`."""

import re
from collections.abc import Iterator
from itertools import islice

from tagwright.readers.source import Source
from tagwright.readers.tables.objects import table_from_records
from tagwright.readers.tables.table import Table

_LABEL = re.compile(r"(?<![^\s,])__label__([^\s,]+)")


def read_tables(source: Source, batch_size: int | None) -> Iterator[Table]:
    with source.open_text() as file:
        lines = ((n, line) for n, line in enumerate(file, 1) if line.strip(" \t\r\n,;"))
        while batch := list(islice(lines, batch_size)):
            records = (_record(line.strip()) for _, line in batch)
            places = [f"Line {number}" for number, _ in batch]
            yield table_from_records("fasttext", records, places.__getitem__, source.max_bytes)


def _record(line: str) -> dict[str, object]:
    if re.fullmatch(r'"(?:[^"]|"")*+"', line):
        # A spreadsheet quotes a line that has a comma in it.
        line = line[1:-1].replace('""', '"')
    return {"text": _LABEL.sub("", line).lstrip(", \t"), "labels": _LABEL.findall(line) or None}
