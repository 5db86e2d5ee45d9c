"""A file as its reader needs it: unpacked to disk within a limit and, if it is text, UTF-8."""

import bz2
import codecs
import gzip
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

import charset_normalizer

from tagwright.errors import InvalidInputError
from tagwright.readers.source import Source, refusing_damage, unreadable
from tagwright.rows.values import listing, show

_COMPRESSIONS = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\0", lzma.open),
}
_BLOCK = 2**20
_LIKELY = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
"""Offered every code page, the library takes a short Western file for a Central European one."""
_MOST_MESS = 0.45
"""Its default refuses a short table of prices in € and £."""
_FIX = "Save it as UTF-8, or name its encoding in the option encoding, as in encoding=cp1251."


def unpack(source: Source, folder: Path) -> Source:
    """The source itself, or what it holds if it is compressed."""
    head = source.head(16)
    target = folder / "unpacked"
    for kind, (signature, open_stream) in _COMPRESSIONS.items():
        if re.match(signature, head):
            with open_stream(source.path) as stream:  # type: ignore[operator]
                _copy(source, kind, stream, target)
            return replace(source, path=target, name=re.sub(r"\.(gz|bz2|xz)$", "", source.name))
    if not is_zip(head):
        return source
    members = zip_members(source)
    if any(
        name in ("[Content_Types].xml", "content.xml") or name.endswith(".npy") for name in members
    ):
        return source
    if len(members) != 1:
        raise InvalidInputError(
            f"The zip archive holds {listing(members) or 'nothing'}. Send one data file: a "
            "workbook as xlsx, or an archive of a single file."
        )
    with source.path.open("rb") as packed, ExitStack() as stack:
        with refusing_damage("zip"):
            member = stack.enter_context(zipfile.ZipFile(packed).open(members[0]))
        _copy(source, "zip", member, target)
    return replace(source, path=target, name=members[0].lower())


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def zip_members(source: Source) -> list[str]:
    """The names in a zip file, once its size is known to be within the limit."""
    with refusing_damage("zip, xlsx or npz"), zipfile.ZipFile(source.path) as archive:
        members = archive.infolist()
    # zipfile stops at the declared size, but only with these methods does it get there in steps.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise InvalidInputError("The zip archive uses an unusual compression. Use deflate.")
    source.check_size(sum(member.file_size for member in members))
    names = [member.filename for member in members]
    return [name for name in names if not re.search(r"/$|^__MACOSX/|\.DS_Store$", name)]


def _copy(source: Source, kind: str, stream: IO[bytes], target: Path) -> None:
    with target.open("wb") as out:
        while True:
            # Only the reading is guarded: a full disk is no fault of the file.
            with refusing_damage(kind):
                block = stream.read(_BLOCK)
            if not block:
                return
            source.check_size(out.tell() + len(block))
            out.write(block)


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
