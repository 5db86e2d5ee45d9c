"""Text files in whatever encoding they were saved, as UTF-8."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import charset_normalizer

from tagwright.errors import InvalidInputError
from tagwright.readers.files.source import Source, unreadable
from tagwright.rows.values import show

_LIKELY = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
"""Offered every code page, the library takes a short Western file for a Central European one."""
_MOST_MESS = 0.45
"""Its default refuses a short table of prices in € and £."""
_FIX = "Save it as UTF-8, or name its encoding in the option encoding, as in encoding=cp1251."


def to_utf8(source: Source, folder: Path) -> Source:
    encoding = source.options.encoding or _encoding(source)
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InvalidInputError(f"There is no encoding {show(encoding)}. {_FIX}") from None
    if encoding == "utf-8":
        for _ in _decode(source, encoding):
            pass
        return source
    target = folder / "utf-8"
    with target.open("w", encoding="utf-8", errors="replace", newline="") as out:
        out.writelines(_decode(source, encoding))
    return replace(source, path=target)


def _encoding(source: Source) -> str:
    # The library loads the whole file and would take damaged UTF-8 for Windows-1252, so it is
    # asked only if the first character past ASCII is no UTF-8, or if zeros abound as in UTF-16.
    with source.path.open(encoding="utf-8", errors="surrogateescape") as file:
        blocks = iter(lambda: file.read(2**18), "")
        block = next((block for block in blocks if not block.isascii()), "")
    head = source.head(4096)
    if not re.match("[\0-\x7f]*+[\udc80-\udcff]", block) and head.count(0) < len(head) / 8:
        return "utf-8"
    best = charset_normalizer.from_path(
        source.path, cp_isolation=_LIKELY, threshold=_MOST_MESS
    ).best()
    if best is None:
        raise unreadable()
    if best.encoding == "cp1252":
        source.warnings.append(
            "The file is not UTF-8 and was read as Windows-1252. If letters look wrong, set "
            "encoding."
        )
    return best.encoding


def _decode(source: Source, encoding: str) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)()
    with source.path.open("rb") as file:
        try:
            while block := file.read(2**18):
                yield decoder.decode(block)
            yield decoder.decode(b"", final=True)
        except UnicodeError as error:
            unread = len(error.object) - error.start if isinstance(error, UnicodeDecodeError) else 0
            line = 1 + source.head(max(file.tell() - unread, 0)).count(b"\n")
            raise InvalidInputError(f"Line {line} is not valid {encoding} text. {_FIX}") from None
