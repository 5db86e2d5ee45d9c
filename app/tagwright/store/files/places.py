"""Where bundles and datasets are kept, and the default place: a folder."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Protocol

from tagwright.store.files.scratch import disk_faults_reported

CHUNK_BYTES = 2**20


class MissingFileError(Exception):
    """The place answers, and has no such file."""


class Files(Protocol):
    """Whole files by key. A fault of the place is an UnavailableError or a StorageFullError."""

    location: str
    scratch_root: Path

    def put(self, key: str, source: Path) -> None:
        """Store `source`, a file under `scratch_root`, whole and durably. It may be moved."""

    def fetch(self, key: str) -> AbstractContextManager[Path]:
        """A local path at which the file can be read for the time being."""

    def stream(self, key: str) -> tuple[int, Iterator[bytes]]:
        """The file's size and its content."""

    def move(self, key: str, new_key: str) -> None:
        """Rename the file, which then counts as written now."""

    def delete(self, key: str) -> None:
        """Remove the file if it is there."""

    def modified(self, prefix: str) -> dict[str, float]:
        """When each file under `prefix` was written, by key."""


class Folder:
    """Plain file calls, since a file must be on the disk before its record is committed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.location = str(root)
        self.scratch_root = root / "scratch"

    def put(self, key: str, source: Path) -> None:
        target = self._root / key
        with disk_faults_reported():
            target.parent.mkdir(exist_ok=True)
            _sync(source)
            source.replace(target)
            _sync(target.parent)
            _sync(self._root)

    def fetch(self, key: str) -> AbstractContextManager[Path]:
        return nullcontext(self._existing(key))

    def stream(self, key: str) -> tuple[int, Iterator[bytes]]:
        return stream_file(self._existing(key))

    def move(self, key: str, new_key: str) -> None:
        source, target = self._existing(key), self._root / new_key
        with disk_faults_reported():
            target.parent.mkdir(exist_ok=True)
            try:
                os.utime(source)
                source.replace(target)
            except FileNotFoundError:
                raise MissingFileError(key) from None

    def delete(self, key: str) -> None:
        with disk_faults_reported():
            (self._root / key).unlink(missing_ok=True)

    def modified(self, prefix: str) -> dict[str, float]:
        times = {}
        with disk_faults_reported():
            for path in self._root.glob(f"{prefix}/*"):
                with suppress(FileNotFoundError):
                    times[f"{prefix}/{path.name}"] = path.stat().st_mtime
        return times

    def _existing(self, key: str) -> Path:
        path = self._root / key
        with disk_faults_reported():
            if not path.is_file():
                self._root.stat()  # A folder that went away is an outage, not a lost file.
                raise MissingFileError(key)
        return path


def stream_file(path: Path) -> tuple[int, Iterator[bytes]]:
    """The file's size and its content, which a deletion from here on does not cut short."""

    def chunks() -> Iterator[bytes]:
        with disk_faults_reported(), path.open("rb") as file:
            yield b""
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    with disk_faults_reported():
        size = path.stat().st_size
    content = chunks()
    next(content)  # This opens it.
    return size, content


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
