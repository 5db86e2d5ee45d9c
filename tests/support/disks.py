"""A real file system that is small enough to fill."""

import errno
import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def small_disk(folder, size="24m"):
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("This user may not mount a file system.")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    """Take every free byte, as another program would. Returns the file that holds them."""
    filler = disk / "filler"
    with filler.open("ab", buffering=0) as file, pytest.raises(OSError) as stopped:  # noqa: PT011, PT012
        while True:
            file.write(bytes(2**16))
    assert stopped.value.errno == errno.ENOSPC
    return filler


@contextmanager
def read_only(disk):
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    try:
        yield
    finally:
        subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
