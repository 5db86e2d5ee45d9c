"""Helper processes that parse uploads and large bodies.

A thread would not do: parsers hold the interpreter lock for seconds, which would stall every
prediction, and a file that crashes a parser or exhausts memory would take the server with it.
"""

import asyncio
import math
import os
import pickle
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from loky import BrokenProcessPool, ProcessPoolExecutor

from tagwright.errors import InvalidInputError, TagwrightError, TooLargeError
from tagwright.rows.dataset import Dataset

_T = TypeVar("_T")

LARGE_DATASET_BYTES = 16 * 2**20

_PROCESSES = 2
_IDLE_SECONDS = 30  # a process stays this long after its task, since it takes a second to start
_NO_MEMORY = "There is too little memory to read this data. Send fewer rows or columns."


@dataclass(frozen=True)
class SpooledDataset:
    """Stands, in a task's result, for a dataset that is too large to come into the server."""

    path: Path

    def load(self) -> Dataset:
        return _load(self.path)


class ParserProcesses:
    """Each process is a pool of its own, because a death fails every task of its pool."""

    def __init__(self, timeout_seconds: float) -> None:
        self._timeout = math.ceil(timeout_seconds)
        self._pools = [_new_pool() for _ in range(_PROCESSES)]
        self._free: asyncio.LifoQueue[int] = asyncio.LifoQueue()  # the last used is still warm
        for place in range(_PROCESSES):
            self._free.put_nowait(place)

    async def run(self, task: Callable[[], _T], scratch: Path) -> _T:
        """Run a picklable `task`, whose result passes through a file in the folder `scratch`."""
        # A process killed halfway through a long message would leave its pool waiting for ever.
        result = scratch / "parsed"
        result.unlink(missing_ok=True)
        work = partial(_perform, task, result, self._timeout)
        place = await self._free.get()
        try:
            try:
                await asyncio.wrap_future(self._pools[place].submit(work))
            except BrokenProcessPool:
                self._pools[place] = _new_pool()
                if result.exists():
                    raise
                # The task never began: the process had died while it was idle.
                await asyncio.wrap_future(self._pools[place].submit(work))
        except BrokenProcessPool as error:
            raise self._cause_of_death(str(error)) from None
        except MemoryError:
            raise TooLargeError(_NO_MEMORY) from None
        finally:
            self._free.put_nowait(place)
        return await asyncio.to_thread(_load, result)

    def close(self) -> None:
        for pool in self._pools:
            pool.shutdown(kill_workers=True)

    def _cause_of_death(self, report: str) -> TagwrightError:
        if "SIGALRM" in report:
            return TooLargeError(
                f"Reading the data took more than {self._timeout} seconds. Send less, or raise "
                "TAGWRIGHT_READ_TIMEOUT_SECONDS."
            )
        if "SIGKILL" in report:
            return TooLargeError(_NO_MEMORY)
        return InvalidInputError(
            "The parser crashed on this data, which is probably damaged or too large for the "
            "server's memory. Save it again, or in another format."
        )


def _new_pool() -> ProcessPoolExecutor:
    safe_path = {"PYTHONSAFEPATH": "1"}  # the working folder may hold anyone's modules
    return ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, initializer=_give_way, env=safe_path)


def _give_way() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C starts a drain, which waits for the task
    os.nice(10)
    with suppress(OSError):  # if memory runs out, Linux is to end this process, not the server
        Path("/proc/self/oom_score_adj").write_text("1000")


def _perform(task: Callable[[], object], result: Path, timeout: int) -> None:
    signal.alarm(timeout)  # with no handler, this ends even a loop in compiled code
    try:
        with result.open("wb") as file:
            _ResultPickler(file, result.parent).dump(task())
    finally:
        signal.alarm(0)


class _ResultPickler(pickle.Pickler):
    def __init__(self, file: IO[bytes], folder: Path) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._folder = folder

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, Dataset):
            return NotImplemented
        path = self._folder / f"dataset-{id(value)}"
        with path.open("wb") as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
        if path.stat().st_size > LARGE_DATASET_BYTES:
            return SpooledDataset, (path,)
        return _load, (path,)


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)
