"""Helper processes that parse uploads and large bodies.

A thread would not do: parsers hold the interpreter lock for seconds, which would stall every
prediction, and a file that crashes a parser or exhausts memory would take the server with it.
"""

import asyncio
import math
import pickle
import signal
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from queue import LifoQueue
from typing import IO, Any, TypeVar

from tagwright.errors import InvalidInputError, TagwrightError, TooLargeError
from tagwright.rows.dataset import Dataset
from tagwright.runtime.supervisor import ProcessDiedError, Supervisor

_T = TypeVar("_T")

LARGE_DATASET_BYTES = 16 * 2**20

_PROCESSES = 2
_NICENESS = 10
_IDLE_SECONDS = 30  # a process stays this long after its task, since it takes a second to start
_NO_MEMORY = "There is too little memory to read this data. Send fewer rows or columns."


@dataclass(frozen=True)
class SpooledDataset:
    """Stands, in a task's result, for a dataset that is too large to come into the server."""

    path: Path

    def load(self) -> Dataset:
        return _load(self.path)


class ParserProcesses:
    def __init__(self, timeout_seconds: float) -> None:
        self._timeout = math.ceil(timeout_seconds)
        self._threads = ThreadPoolExecutor(_PROCESSES, "tagwright-parser")
        self._free: LifoQueue[Supervisor] = LifoQueue()  # the last used is still warm
        for _ in range(_PROCESSES):
            self._free.put(Supervisor(_NICENESS, idle_seconds=_IDLE_SECONDS))
        self._closed = False

    async def run(self, task: Callable[[], _T], scratch: Path) -> _T:
        """Run a picklable `task`, whose result passes through files in the folder `scratch`."""
        return await asyncio.wrap_future(self._threads.submit(self._run, task, scratch / "parsed"))

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(cancel_futures=True)
        while not self._free.empty():
            self._free.get().kill()

    def _run(self, task: Callable[[], _T], result: Path) -> _T:
        supervisor = self._free.get()
        try:
            outcome = supervisor.run(partial(_perform, task, result, self._timeout), self._watch)
        except ProcessDiedError as death:
            raise self._cause_of_death(death.status) from None
        finally:
            self._free.put(supervisor)
        if isinstance(outcome, Exception):
            try:
                raise outcome
            finally:
                del outcome  # or its traceback would form a cycle with this frame
        return _load(result)

    def _watch(self, message: object) -> object:
        if self._closed:
            raise asyncio.CancelledError
        return message

    def _cause_of_death(self, status: int | None) -> TagwrightError:
        if status == -signal.SIGALRM:
            return TooLargeError(
                f"Reading the data took more than {self._timeout} seconds. Send less, or raise "
                "TAGWRIGHT_READ_TIMEOUT_SECONDS."
            )
        if status == -signal.SIGKILL:
            return TooLargeError(_NO_MEMORY)
        return InvalidInputError(
            "The parser crashed on this data, which is probably damaged or too large for the "
            "server's memory. Save it again, or in another format."
        )


def _perform(task: Callable[[], object], result: Path, timeout: int, server: Connection) -> None:
    signal.alarm(timeout)  # with no handler, this ends even a loop in compiled code
    try:
        with result.open("wb") as file:
            _ResultPickler(file, result.parent).dump(task())
        server.send("done")
    except MemoryError:
        server.send(TooLargeError(_NO_MEMORY))
    except Exception as error:
        error.add_note("".join(traceback.format_tb(error.__traceback__)))  # a pickle has no frames
        server.send(error)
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
