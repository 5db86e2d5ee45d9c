"""The table of file formats, and how each is recognised.

A tabular format's module has `read_tables(source, batch_size)`, which yields tables of about
that many rows, or a single one if it is None. Any other has `read_dataset(source)`. Modules load
on first use, as their libraries are slow to import.
"""

import re
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from tagwright.datasets.archives import is_zip, zip_members
from tagwright.datasets.source import Source
from tagwright.errors import InvalidInputError


@dataclass(frozen=True)
class FileFormat:
    module: str
    tabular: bool = False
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
_JSON_OBJECT = rb'\s*+(?://[^\n]*+\s*+)?\{\s*+"'

FORMATS = {
    "xlsx": FileFormat("xlsx", True, True, member="workbook.xml", suffixes=(".xlsx", ".xlsm")),
    "npz": FileFormat("npz", binary=True, member=".npy", suffixes=(".npz",)),
    "parquet": FileFormat("parquet", True, True, rb"PAR1[\0\x15]", suffixes=(".parquet",)),
    "mat": FileFormat("mat", binary=True, signature=rb"MATLAB \d\.\d MAT", suffixes=(".mat",)),
    "arff": FileFormat(
        "arff", signature=rb"(?i)(?:\s*+%[^\r\n]*+)*+\s*+@(relation|attribute)", suffixes=(".arff",)
    ),
    "jsonl": FileFormat(
        "json_lines",
        True,
        signature=_JSON_OBJECT + rb"[^\r\n]*\},?[ \t]*+[\r\n]\s*+\{",
        suffixes=(".jsonl", ".ndjson"),
    ),
    "json": FileFormat(
        "json_document", True, signature=_JSON_OBJECT + rb"|\s*+\[\s*+[\[{\]]", suffixes=(".json",)
    ),
    "svmlight": FileFormat(
        "svmlight", signature=_SVMLIGHT, suffixes=(".svm", ".svmlight", ".libsvm")
    ),
    "tsv": FileFormat("delimited", True),
    "csv": FileFormat("delimited", True),
}

_FOREIGN = {
    rb"\x89PNG": "a PNG image",
    rb"\xff\xd8\xff": "a JPEG image",
    rb"GIF8[79]a": "a GIF image",
    rb"%PDF-": "a PDF document",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a single NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"SQLite format 3": "an SQLite database",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    rb"\x1f\x8b|BZh91AY": "compressed twice",
    rb"(?s).{257}ustar[\0 ]": "a tar archive",
    rb"(?i)\s*+<(!doctype html|html)": "a web page",
    rb"\s*+<(\?xml|labels)": "XML (Mulan's goes in label_file, beside the ARFF file)",
    rb"version https://git-lfs": "a Git LFS pointer and not the data itself",
}


def reader(format: str) -> ModuleType:
    return import_module(f"{__name__}.{FORMATS[format].module}")


def detect_binary(source: Source) -> str | None:
    """The format of a binary file, or None for what may be text."""
    head = source.head(512)
    members = zip_members(source) if is_zip(head) else []
    for name, format in FORMATS.items():
        if format.member and any(member.endswith(format.member) for member in members):
            return name
        if format.binary and format.signature and re.match(format.signature, head):
            return name
    foreign = _FOREIGN | {rb"PK\x03\x04": "a zip file of another kind"}
    for signature, kind in foreign.items():
        if re.match(signature, head):
            raise InvalidInputError(
                f"The file is {kind}, which cannot be read. Send one of the formats "
                f"{', '.join(sorted(FORMATS))}."
            )
    if b"\0\0" in head:
        return _by_suffix(source, binary=True)
    return None


def detect_text(source: Source) -> str:
    head = source.head().removeprefix(b"\xef\xbb\xbf")
    for name, format in FORMATS.items():
        if not format.binary and format.signature and re.match(format.signature, head):
            return name
    return _by_suffix(source, binary=False) or "csv"


def _by_suffix(source: Source, *, binary: bool) -> str | None:
    for name, format in FORMATS.items():
        if format.binary == binary and source.name.endswith(format.suffixes):
            return name
    return None
