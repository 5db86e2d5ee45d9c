"""Text files in whatever encoding they were saved, as UTF-8."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tagwright.datasets.cells import show
from tagwright.datasets.source import Source
from tagwright.errors import InvalidInputError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1e]")
_BLOCK = 2**18
_FIX = "Save it as UTF-8, or name its encoding in the option encoding, as in encoding=cp1251."


def to_utf8(source: Source, folder: Path) -> Source:
    encoding = _stated_encoding(source)
    if encoding in (None, "utf-8"):
        try:
            for _ in _decode(source, "utf-8"):
                pass
            return source
        except InvalidInputError:
            if encoding or not _is_western(source):
                raise
        encoding = "cp1252"
        source.warnings.append(
            "The file is not UTF-8 and was read as Windows-1252. If letters look wrong, set "
            "encoding."
        )
    target = folder / "utf-8"
    with target.open("w", encoding="utf-8", errors="replace", newline="") as out:
        out.writelines(_decode(source, encoding))
    return replace(source, path=target)


def _stated_encoding(source: Source) -> str | None:
    """What a byte-order mark, the option, or UTF-16's pattern of zeros says."""
    head = source.head(4096)
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    if name := source.options.encoding:
        try:
            "a".encode(name)
        except (LookupError, ValueError):
            raise InvalidInputError(f"There is no encoding {show(name)}. {_FIX}") from None
        return codecs.lookup(name).name
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) <= max(even, odd) / 10:
        return "utf-16-be" if even > odd else "utf-16-le"
    if len(_CONTROL.findall(head)) > 2 + len(head) / 20:
        raise InvalidInputError(
            "The file is binary, and of no format that can be read. Send CSV, TSV, xlsx, Parquet, "
            "JSON, JSON Lines, ARFF, svmlight, npz or mat."
        )
    return None


def _blocks(source: Source) -> Iterator[bytes]:
    with source.path.open("rb") as file:
        yield from iter(lambda: file.read(_BLOCK), b"")


def _decode(source: Source, encoding: str) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)()
    n_blocks = 0
    try:
        for block in _blocks(source):
            yield decoder.decode(block)
            n_blocks += 1
        yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        earlier = zip(range(n_blocks), _blocks(source), strict=False)
        line = 1 + sum(block.count(b"\n") for _, block in earlier)
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise InvalidInputError(f"Line {line} is not valid {encoding} text. {_FIX}") from None


def _is_western(source: Source) -> bool:
    """Whether non-ASCII bytes stand among ASCII letters, as accents do and other scripts don't."""
    high = in_runs = in_utf8 = 0
    for block in _blocks(source):
        if not block.isascii():
            runs = re.findall(rb"[\x80-\xff]+", block)
            high += sum(map(len, runs))
            in_runs += sum(len(run) for run in runs if len(run) > 3)
            in_utf8 += sum(len(run.decode(errors="ignore").encode()) for run in runs)
        if high > 100_000:
            break
    return in_runs <= high / 4 and in_utf8 <= high / 4
