"""The table of file formats, and how each is recognised.

A tabular format's module has `read_tables(source, batch_size)`, which yields tables of about
that many rows, or a single one if it is None. One of bare matrices has `read_dataset(source)`.
Modules load on first use, as their libraries are slow to import.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from tagwright.errors import InvalidInputError
from tagwright.readers.formats.unpacking import is_zip, to_utf8, unpack, zip_members
from tagwright.readers.source import Source, unreadable


@dataclass(frozen=True)
class FileFormat:
    module: str
    binary: bool = False
    signature: bytes | None = None
    """A pattern that the start of the file matches."""
    member: str | None = None
    """For formats that are zip files, how the name of one member ends."""
    suffixes: tuple[str, ...] = ()


_SVMLIGHT = (
    rb"(?:\s*+#[^\r\n]*+)*+\s*+(?:\d+ \d+ \d+\s++)?(?:[\w.+-]++(?:, ?[\w.+-]++)*+\s++){0,50}"
    rb"(?:qid:\d+ +)?(?:\d++:[-+.\deE]++[ \t]*+)++(?:[#\r\n]|\d*+:?\Z)"
)
_FASTTEXT = rb'\s*+(?:[^\r\n,;\t]*+\s++)??"?(?:[^\r\n\t]*? )?__label__'
"""In the first line, or in the second if the first cannot be a table's header."""
_JSON_OBJECT = rb'\s*+(?://[^\n]*+\s*+)?\{\s*+"'
_JSON_PAIR = rb'\s*+\["(?:[^"\\]|\\.)*+", ?[{\[][^\r\n]*\]\s*[\r\n]\['

FORMATS = {
    "xlsx": FileFormat("workbook", True, member="workbook.xml", suffixes=(".xlsx", ".xlsm")),
    "ods": FileFormat("workbook", True, member="content.xml"),
    "xls": FileFormat("workbook", True, rb"\xd0\xcf\x11\xe0"),
    "npz": FileFormat("npz", binary=True, member=".npy", suffixes=(".npz",)),
    "parquet": FileFormat("parquet", True, rb"PAR1[\0\x15]", suffixes=(".parquet",)),
    "mat": FileFormat("mat", binary=True, signature=rb"MATLAB \d\.\d MAT", suffixes=(".mat",)),
    "arff": FileFormat(
        "arff",
        signature=rb"(?i)(?:\s*+%[^\r\n]*+)*+\s*+@(relation|attribute)",
        suffixes=(".arff",),
    ),
    "jsonl": FileFormat(
        "json_records",
        signature=_JSON_OBJECT + rb"[^\r\n]*\},?[ \t]*+[\r\n]\s*+\{|" + _JSON_PAIR,
        suffixes=(".jsonl", ".ndjson"),
    ),
    "json": FileFormat(
        "json_records", signature=_JSON_OBJECT + rb"|\s*+\[\s*+[\[{\]]", suffixes=(".json",)
    ),
    "fasttext": FileFormat("fasttext", signature=_FASTTEXT),
    "svmlight": FileFormat(
        "svmlight", signature=_SVMLIGHT, suffixes=(".svm", ".svmlight", ".libsvm")
    ),
    "tsv": FileFormat("delimited"),
    "csv": FileFormat("delimited"),
}


def _detect(source: Source, *, binary: bool) -> str | None:
    """The format among the binary ones, or among the others once the file is UTF-8."""
    head = source.head().removeprefix(b"\xef\xbb\xbf")
    members = zip_members(source) if is_zip(head) else []
    formats = {name: format for name, format in FORMATS.items() if format.binary == binary}
    for name, format in formats.items():
        if format.member and any(member.endswith(format.member) for member in members):
            return name
        if format.signature and re.match(format.signature, head):
            return name
    if re.match(rb"(?i)\s*+<(!doctype |html|\?xml|labels)", head):
        raise unreadable()
    # Text is often saved under a workbook's name, which therefore counts only beside zeros.
    if binary and b"\0\0" not in head[:512]:
        return None
    return next((name for name in formats if source.name.endswith(formats[name].suffixes)), None)


@contextmanager
def opened(given: Source) -> Iterator[tuple[Source, ModuleType]]:
    """The file, unpacked and decoded, and the module that reads its format."""
    with TemporaryDirectory(prefix="tagwright-") as folder:
        source = unpack(given, Path(folder))
        if not source.head(1):
            raise InvalidInputError("The file is empty. Check the export that made it.")
        format = source.options.format or _detect(source, binary=True)
        if format is None or not FORMATS[format].binary:
            source = to_utf8(source, Path(folder))
        format = format or _detect(source, binary=False) or "csv"
        yield replace(source, format=format), import_module(f"{__name__}.{FORMATS[format].module}")
