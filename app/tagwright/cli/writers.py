"""Tables written as they come, in the format that a file's name says."""

import bz2
import csv
import gzip
import json
import lzma
import mimetypes
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, Self

from typer import BadParameter

from tagwright.cli.terminal import printable

Row = Mapping[str, object]
Write = Callable[[list[Row]], None]

_SEPARATOR = "|"
# A spreadsheet runs a cell that starts so, even after spaces, and in East Asian locales in the
# full-width forms too. Where `;` separates its cells, it also starts one after that character.
_FORMULA = re.compile(r"(^|;)(?=\s*[=+\-@＝＋－＠]|[\t\r])")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


@dataclass(frozen=True)
class Header:
    """The columns of a flat format. JSON has none, and takes each row whole."""

    types: dict[str, type]
    """By name: `str`, `int`, `float`, `bool`, or `list` for label names."""
    names_in_lists: tuple[str, ...] = ()
    """All that a list may hold, which settles how a cell spells one."""


def inert(cell: str) -> str:
    """`cell` in a form that no spreadsheet takes for a formula."""
    return cell if _NEGATIVE_NUMBER.fullmatch(cell) else _FORMULA.sub(r"\1'", cell)


@contextmanager
def _delimited(file: IO[bytes], header: Header, delimiter: str) -> Iterator[Write]:
    # The writer quotes a carriage return only while it is part of its own line ending.
    lines = SimpleNamespace(write=lambda line: _put(file, line[:-2] + "\n"))
    writer = csv.writer(lines, delimiter=delimiter)
    as_json = any(_SEPARATOR in name for name in header.names_in_lists)
    on_screen = file.isatty()

    def cell(value: object) -> object:
        if isinstance(value, bool):
            return json.dumps(value)
        if isinstance(value, list):
            value = json.dumps(value, ensure_ascii=False) if as_json else _SEPARATOR.join(value)
        if isinstance(value, str):
            return inert(printable(value) if on_screen else value)
        return value

    def write(rows: list[Row]) -> None:
        for row in rows:
            writer.writerow(cell(row.get(name)) for name in header.types)

    writer.writerow(map(cell, header.types))
    yield write


@contextmanager
def _json_lines(file: IO[bytes], header: Header) -> Iterator[Write]:
    def write(rows: list[Row]) -> None:
        for row in rows:
            _put(file, json.dumps(row, ensure_ascii=file.isatty()) + "\n")

    yield write


@contextmanager
def _json_array(file: IO[bytes], header: Header) -> Iterator[Write]:
    before_row = "\n"

    def write(rows: list[Row]) -> None:
        nonlocal before_row
        for row in rows:
            _put(file, before_row + json.dumps(row, ensure_ascii=False))
            before_row = ",\n"

    _put(file, "[")
    yield write
    _put(file, "\n]\n")


@contextmanager
def _parquet(file: IO[bytes], header: Header) -> Iterator[Write]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    types[list] = pa.list_(pa.string())
    schema = pa.schema({name: types[kind] for name, kind in header.types.items()})
    with ParquetWriter(file, schema) as writer:
        yield lambda rows: writer.write_table(pa.Table.from_pylist(rows, schema))


def _put(file: IO[bytes], text: str) -> None:
    file.write(text.encode(errors="backslashreplace"))


_FORMATS: dict[str, Callable[[IO[bytes], Header], AbstractContextManager[Write]]] = {
    ".csv": partial(_delimited, delimiter=","),
    ".tsv": partial(_delimited, delimiter="\t"),
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json_array,
    ".parquet": _parquet,
}
_COMPRESSIONS: dict[str, Callable[[IO[bytes]], Any]] = {
    # With no name in its header, which would be the draft's.
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file),
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb"),
}
# Formats of data that the standard library's table of types lacks.
_NOT_WRITTEN = re.compile(
    r"\.(xls[xmb]|ods|zstd?|lz4|br|7z|tgz|rar|feather|arrow|orc|avro|pq|np[yz]|mat|arff|pkl"
    r"|pickle|db|sqlite3?|ya?ml)"
)


@dataclass(frozen=True)
class Output:
    path: Path | None
    """None for standard output."""
    format: str
    compression: str | None = None

    @classmethod
    def named(cls, path: Path | None, *, flag: str, json_lines: bool = False) -> Self:
        """A name that says nothing, such as `out.txt`, gets CSV or else JSON Lines."""
        default = ".jsonl" if json_lines else ".csv"
        if path is None or str(path) == "-":
            return cls(None, default)
        name, compression = Path(path.name.lower()), None
        if name.suffix in _COMPRESSIONS:
            name, compression = Path(name.stem), name.suffix
        suffix = name.suffix
        if suffix not in _FORMATS:
            is_known = mimetypes.types_map.get(suffix, "text/plain") != "text/plain"
            if is_known or _NOT_WRITTEN.fullmatch(suffix):
                raise BadParameter(
                    f"A {suffix} file cannot be written. Use one of {', '.join(_FORMATS)}, "
                    f"and add one of {', '.join(_COMPRESSIONS)} to compress it.",
                    param_hint=flag,
                )
            suffix = default
        output = cls(path, suffix, compression)
        if json_lines and not output.is_json:
            raise BadParameter(f"--json writes JSON Lines, not {suffix}.", param_hint=flag)
        return cls(path, default, compression) if json_lines else output

    @property
    def is_json(self) -> bool:
        return self.format in (".json", ".jsonl", ".ndjson")

    @property
    def is_file(self) -> bool:
        """A pipe or a device can be neither replaced nor resumed."""
        return self.path is not None and (self.path.is_file() or not self.path.exists())

    def beside(self, suffix: str) -> Path:
        assert self.path is not None
        target = (self.path.parent.resolve(strict=True) / self.path.name).resolve()
        return target.with_name(target.name + suffix)

    @contextmanager
    def open(self, header: Header) -> Iterator[Write]:
        with ExitStack() as stack:
            file = stack.enter_context(self._bytes())
            if self.compression:
                file = stack.enter_context(_COMPRESSIONS[self.compression](file))
            yield stack.enter_context(_FORMATS[self.format](file, header))

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        """A file takes the place of `path` only once it is whole."""
        if self.path is None:
            yield sys.stdout.buffer
            sys.stdout.flush()  # A closed pipe must show here, where it ends the command quietly.
        elif not self.is_file:
            with self.path.open("wb") as file:
                yield file
        else:
            draft = self.beside(".part")
            try:
                with draft.open("wb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self.beside(""))
            finally:
                draft.unlink(missing_ok=True)
