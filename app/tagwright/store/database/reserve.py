"""Room that is kept free for SQLite, since even a deletion must be written before it frees any."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from tagwright.store.files.scratch import disk_faults_reported

_STEP_BYTES = 2**18


class Reserve:
    """A file that does nothing but take up room."""

    def __init__(self, path: Path, size: int) -> None:
        self._path = path
        self._size = size

    def fill(self) -> None:
        """Take as much of the room as there is."""
        with suppress(OSError), self._locked() as file:
            self._fill(file)

    @contextmanager
    def released(self) -> Iterator[None]:
        """Free the room for the block, and take back what is left, before an upload can."""
        with disk_faults_reported(), self._locked() as file:
            file.truncate(0)
            try:
                yield
            finally:
                with suppress(OSError):
                    self._fill(file)

    def _fill(self, file: FileIO) -> None:
        while (missing := self._size - file.seek(0, os.SEEK_END)) > 0:
            # Zeros would take no room on a file system that compresses.
            file.write(os.urandom(min(missing, _STEP_BYTES)))

    @contextmanager
    def _locked(self) -> Iterator[FileIO]:
        """So that no other process takes back the room while this one is using it."""
        with FileIO(self._path, "a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file
