"""Temporary folders that a crash does not leave behind for good."""

import errno
import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tagwright.errors import StorageFullError, UnavailableError

_PREFIX = "tagwright-scratch-"
_PROBE_BYTES = 2**18
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def full_disk_reported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise StorageFullError(
            "The disk is full. Free some space, or delete versions or datasets, and try again."
        ) from error


@contextmanager
def disk_faults_reported() -> Iterator[None]:
    try:
        with full_disk_reported():
            yield
    except OSError as error:
        raise UnavailableError(
            f"The store's folder cannot be used ({error}). Check that it is there and writable."
        ) from error


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    """A new folder, locked while it is in use. The system drops the lock if the process dies."""
    with disk_faults_reported():
        root.mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=root))
    try:
        with _locked(folder), full_disk_reported():
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def check_writable(folder: Path) -> None:
    """Only a real write shows every fault: permissions, a read-only mount, a quota, a full disk."""
    with disk_faults_reported(), tempfile.TemporaryFile(dir=folder) as file:
        file.write(bytes(_PROBE_BYTES))


def collect_scratch(root: Path, grace_seconds: float) -> int:
    removed = 0
    for folder in root.glob(f"{_PREFIX}*"):
        # It may be in use, gone already, or another user's.
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - grace_seconds:
                with _locked(folder):
                    shutil.rmtree(folder)
                removed += 1
    return removed


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:
            pass  # Some network file systems cannot lock a folder. The grace period guards it.
        yield
    finally:
        os.close(descriptor)
