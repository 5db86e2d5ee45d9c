"""The bundle: one zip file with a JSON manifest and `.npy` arrays, and no pickle.

A bundle may come from anyone. Reading checks sizes before it allocates and checksums before it
parses, and each part then checks its own shapes and indices.
"""

import hashlib
import io
import math
import mmap
import os
import struct
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import msgspec
import numpy as np

from tagwright import __version__
from tagwright.errors import BundleError

FORMAT = 3
_MANIFEST = "manifest.json"
_DEFAULT_MAX_BYTES = 16 * 2**30
_MAX_MANIFEST_BYTES = 256 * 2**20
_DTYPES = ("<f8", "<f4", "<i4")
# A larger array is mapped, so that the processes which serve a version share one copy of it.
_MAPPED_BYTES = 4 * 2**20
_ALIGNMENT = 64
_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends in the lengths of the name and the extra field.
_PADDING_FIELD = 0xD935  # The one that Android's zipalign uses.
_LONGEST_ARRAY_HEADER = 2**16 + 10

_Model = TypeVar("_Model")
_Content = TypeVar("_Content", bound=bytes | memoryview)


class _Head(msgspec.Struct):
    """All that every format's manifest is sure to have."""

    format: int


class _Manifest(_Head):
    written_by: str
    info: msgspec.Raw
    model: msgspec.Raw
    """Where the model has an array, this has the name of its file."""
    checksums: dict[str, str]
    """SHA-256 of each array's file, and of the text of `info` and of `model`."""


def write_bundle(path: Path, info: bytes, model: Any) -> None:
    checksums = {"info": _digest(info)}
    with path.open("wb") as file, zipfile.ZipFile(file, "w") as archive:

        def store(array: np.ndarray) -> str:
            name, buffer = f"arrays/{len(checksums)}.npy", io.BytesIO()
            np.lib.format.write_array(buffer, array, version=(1, 0), allow_pickle=False)
            checksums[name] = _digest(buffer.getbuffer())
            archive.writestr(_aligned_entry(name, file.tell()), buffer.getbuffer())
            return name

        described = msgspec.json.encode(model, enc_hook=store)
        checksums["model"] = _digest(described)
        manifest = _Manifest(
            FORMAT, __version__, msgspec.Raw(info), msgspec.Raw(described), checksums
        )
        archive.writestr(
            zipfile.ZipInfo(_MANIFEST), msgspec.json.encode(manifest), zipfile.ZIP_DEFLATED
        )


def _aligned_entry(name: str, position: int) -> zipfile.ZipInfo:
    """An entry whose content will start at a multiple of `_ALIGNMENT`."""
    entry = zipfile.ZipInfo(name)
    padding = -(position + _LOCAL_HEADER.size + len(name) + 4) % _ALIGNMENT
    entry.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
    return entry


def read_bundle(path: Path, kind: type[_Model], max_bytes: int | None) -> tuple[bytes, _Model, int]:
    """The JSON of the bundle's `info`, its model, and its size when unpacked."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, file, kind, max_bytes or _DEFAULT_MAX_BYTES)
        except BundleError:
            raise
        except msgspec.MsgspecError as error:
            raise BundleError(f"The bundle is not consistent: {error}.") from None
        # The zip module raises all of these for one kind of damage or another.
        except (
            zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, OSError,
            RuntimeError, OverflowError,
        ) as error:  # fmt: skip
            raise BundleError(
                f"The bundle is damaged, cut short or not a zip file ({error}). Export it again."
            ) from None


def _read(
    archive: zipfile.ZipFile, file: IO[bytes], kind: type[_Model], max_bytes: int
) -> tuple[bytes, _Model, int]:
    size = sum(entry.file_size for entry in archive.infolist())
    if size > max_bytes:
        raise BundleError(f"The bundle unpacks to {size:,} bytes, past the limit of {max_bytes:,}.")
    text = _read_entry(archive, _MANIFEST, _MAX_MANIFEST_BYTES)
    version = msgspec.json.decode(text, type=_Head).format
    if not 1 <= version <= FORMAT:
        raise BundleError(
            f"The bundle has format {version}, and this release reads 1 to {FORMAT}. If it comes "
            "from a newer release, upgrade Tagwright."
        )
    manifest = msgspec.json.decode(text, type=_Manifest)
    # Each checksum is used once, so that one large array cannot be loaded many times over.
    unused = dict(manifest.checksums)

    def verified(name: str, content: _Content) -> _Content:
        if unused.pop(name, None) != _digest(content):
            raise BundleError(f"The bundle is damaged: the checksum of {name[:80]} is wrong.")
        return content

    def fetch(_: type, name: Any) -> np.ndarray:
        content = _mapped(archive, file, str(name)) or _read_entry(archive, str(name), max_bytes)
        return _parse_array(verified(str(name), content))

    info, model = verified("info", bytes(manifest.info)), verified("model", bytes(manifest.model))
    if version == 1:
        model = _from_format_1(model)
    return info, msgspec.json.decode(model, type=kind, dec_hook=fetch), size


def is_whole(path: Path) -> bool:
    """Whether every entry is there, with its checksum and size. No array is held in memory."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                text = _read_entry(archive, _MANIFEST, _MAX_MANIFEST_BYTES)
                manifest = msgspec.json.decode(text, type=_Manifest)
                found = {each.filename: _read_through(archive, each) for each in archive.infolist()}
        except Exception:  # The zip module has a different error for each kind of damage.
            return False
    found |= {"info": _digest(bytes(manifest.info)), "model": _digest(bytes(manifest.model))}
    return manifest.checksums.items() <= found.items()


def _read_through(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> str:
    """The entry's SHA-256. The zip module compares its CRC at the end, but not its size."""
    with archive.open(entry) as stream:
        digest = hashlib.file_digest(cast(zipfile.ZipExtFile, stream), "sha256")
        if stream.tell() != entry.file_size:
            raise zipfile.BadZipFile(f"{entry.filename} is not of its stated size")
    return digest.hexdigest()


def _from_format_1(text: bytes) -> bytes:
    """Format 1 kept one table of encoders for categories and one for texts, by column."""
    model = msgspec.json.decode(text)
    try:
        tables = model["ensemble"].pop("strings")
        model["ensemble"]["encoders"] = [
            {"type": tag, "column": column, **fields}
            for tag, table in (("categories", tables["categories"]), ("text", tables["texts"]))
            for column, fields in table.items()
        ]
    except (AttributeError, KeyError, TypeError):
        raise BundleError("The bundle is not consistent: its encoders are malformed.") from None
    return msgspec.json.encode(model)


def _read_entry(archive: zipfile.ZipFile, name: str, max_bytes: int) -> bytes:
    try:
        entry = archive.getinfo(name)
    except KeyError:
        raise BundleError(f"This is not a whole bundle: it has no {name[:80]}.") from None
    if entry.file_size > max_bytes:
        raise BundleError(f"The bundle's {name[:80]} is larger than {max_bytes:,} bytes.")
    # The other methods cannot be unpacked a bounded piece at a time.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BundleError(f"The bundle's {name[:80]} is compressed in a way that is not read.")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size)


def _mapped(archive: zipfile.ZipFile, file: IO[bytes], name: str) -> memoryview | None:
    """A large entry's content where it lies in the file, if it lies there as it is."""
    entry = archive.NameToInfo.get(name)
    # Windows could not replace or delete a file while it is mapped.
    if entry is None or entry.file_size < _MAPPED_BYTES or os.name != "posix":
        return None
    if entry.compress_type != zipfile.ZIP_STORED:
        return None
    lengths = _LOCAL_HEADER.unpack(os.pread(file.fileno(), _LOCAL_HEADER.size, entry.header_offset))
    start = entry.header_offset + _LOCAL_HEADER.size + sum(lengths)
    lead = start % mmap.ALLOCATIONGRANULARITY
    # Private and writable, since numba would compile every kernel again for read-only arrays.
    pages = mmap.mmap(
        file.fileno(), lead + entry.file_size, access=mmap.ACCESS_COPY, offset=start - lead
    )
    return memoryview(pages)[lead:]


def _parse_array(content: bytes | memoryview) -> np.ndarray:
    stream = io.BytesIO(content[:_LONGEST_ARRAY_HEADER])
    try:
        np.lib.format.read_magic(stream)
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(stream)
    except Exception as error:  # NumPy parses the header as Python source, which fails in many ways
        raise BundleError("An array in the bundle has no valid header.") from error
    if (
        dtype.str not in _DTYPES
        or math.prod(shape) * dtype.itemsize != len(content) - stream.tell()
    ):
        raise BundleError("An array in the bundle is not of the type or size that it should be.")
    array = np.frombuffer(content, dtype, offset=stream.tell())
    return np.require(
        array.reshape(shape, order="F" if by_column else "C"), requirements=["A", "W"]
    )


def _digest(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()
