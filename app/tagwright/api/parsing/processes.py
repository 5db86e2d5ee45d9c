"""Helper processes that parse uploads and large bodies.

A thread would not do: parsers hold the interpreter lock for seconds, which would stall every
prediction, and a file that crashes a parser or exhausts memory would take the server with it.
"""

import asyncio
import math
import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from tagwright.errors import InvalidInputError, TagwrightError, TooLargeError

_T = TypeVar("_T")

_MAX_READERS = 2
_IDLE_SECONDS = 30
_NO_MEMORY = "There is too little memory to read this data. Send fewer rows or columns."


class ParserProcesses:
    """A reader stays for a short while after its task, since it takes a second to start."""

    def __init__(self, timeout_seconds: float) -> None:
        self._timeout = math.ceil(timeout_seconds)
        self._turns = asyncio.Semaphore(_MAX_READERS)
        self._threads = ThreadPoolExecutor(_MAX_READERS, "tagwright-read")
        self._all: set[_Reader] = set()
        self._idle: dict[_Reader, asyncio.TimerHandle] = {}

    async def run(self, task: Callable[[], _T]) -> _T:
        """Run a picklable `task` in a reader."""
        loop = asyncio.get_running_loop()
        async with self._turns:
            if self._idle:
                reader, retirement = self._idle.popitem()
                retirement.cancel()
            else:
                self._all.add(reader := _Reader())
            outcome = await loop.run_in_executor(self._threads, reader.ask, task, self._timeout)
            self._idle[reader] = loop.call_later(_IDLE_SECONDS, self._retire, reader)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def close(self) -> None:
        for reader in self._all:
            reader.stop()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _retire(self, reader: "_Reader") -> None:
        del self._idle[reader]
        self._all.remove(reader)
        self._threads.submit(reader.stop)


class _Reader:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, task: Callable[[], Any], timeout: int) -> Any:
        """The task's result, or the exception that stands for its failure."""
        if self._process is None or self._process.poll() is not None:
            self.stop()
            # -P keeps the working folder's modules out. In a session of its own, it outlives
            # the Ctrl-C that starts a drain.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            pickle.dump((task, timeout), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            return _death(process.wait(), timeout)
        except MemoryError:
            self.stop()
            return TooLargeError(_NO_MEMORY)

    def stop(self) -> None:
        if self._process is not None:
            with suppress(OSError), self._process as process:  # closes the pipes, and waits
                process.kill()


def _death(status: int, timeout: int) -> TagwrightError:
    if status == -signal.SIGALRM:
        return TooLargeError(
            f"Reading the data took more than {timeout} seconds. Send less, or raise "
            "TAGWRIGHT_READ_TIMEOUT_SECONDS."
        )
    if status == -signal.SIGKILL:
        return TooLargeError(_NO_MEMORY)
    return InvalidInputError(
        "The parser crashed on this data, which is probably damaged or too large for the "
        "server's memory. Save it again, or in another format."
    )


def _attempt(task: Callable[[], Any]) -> Any:
    try:
        return task()
    except TagwrightError as error:
        return error
    except MemoryError:
        return TooLargeError(_NO_MEMORY)
    except Exception:  # its type may not survive pickling, and its traceback would not
        return RuntimeError(traceback.format_exc())


def _serve_tasks() -> None:
    """A reader's life. It ends with the server, which holds the other end of its input."""
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library's print must not reach the pipe
    os.nice(10)
    with suppress(OSError):  # if memory runs out, Linux is to end this process, not the server
        Path("/proc/self/oom_score_adj").write_text("1000")
    with suppress(EOFError, BrokenPipeError), results:
        while True:
            task, timeout = pickle.load(sys.stdin.buffer)
            signal.alarm(timeout)
            pickle.dump(_attempt(task), results, pickle.HIGHEST_PROTOCOL)
            results.flush()
            signal.alarm(0)


if __name__ == "__main__":
    _serve_tasks()
