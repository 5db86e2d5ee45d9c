"""How the processes of one server tell each other that the models have changed."""

import secrets
from ctypes import c_uint64
from multiprocessing.sharedctypes import RawValue


class Siblings:
    """Two words of shared memory, which a process can read on every request for next to nothing.

    Each takes a new random value to signal. Unlike a counter that needs no lock, so a process
    that is killed while it signals cannot block the others.
    """

    def __init__(self) -> None:
        self.prepared = RawValue(c_uint64)
        self.committed = RawValue(c_uint64)

    def prepare(self) -> None:
        """Ask every process to start loading what has changed."""
        self.prepared.value = secrets.randbits(64)

    def commit(self) -> None:
        """Oblige every process to catch up before its next prediction."""
        self.committed.value = secrets.randbits(64)
