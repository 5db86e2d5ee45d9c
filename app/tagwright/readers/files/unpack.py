"""Compressed files, unpacked to disk within a limit."""

import bz2
import gzip
import lzma
import re
import zipfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

from tagwright.errors import InvalidInputError
from tagwright.readers.files.source import Source, refusing_damage
from tagwright.rows.values import listing

_COMPRESSIONS = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\0", lzma.open),
}
_BLOCK = 2**20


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
