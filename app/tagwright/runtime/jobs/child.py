"""The worker's handle on the launcher and on the child that it forks."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe

import psutil

from tagwright.runtime.jobs.tasks import Failed, Order, Outcome, Started
from tagwright.schemas.jobs import JobError, Progress

_EXIT_WAIT_SECONDS = 2
# A job spreads its own tasks over the cores. Thread pools would also be unsafe to fork.
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class Child:
    """Runs one order at a time. Once killed, it is done with.

    Create it in a thread that outlives it: Linux ties the launcher's life to that thread's.
    """

    def __init__(self, *, niceness: int) -> None:
        self._connection, theirs = Pipe()
        self._forked: psutil.Process | None = None
        # -P keeps the working directory, which may hold anyone's modules, off the import path.
        command = [sys.executable, "-P", "-m", "tagwright.runtime.jobs.launcher"]
        with theirs:
            self._launcher = subprocess.Popen(
                [*command, str(theirs.fileno()), str(niceness)],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=os.environ | dict.fromkeys(_THREAD_LIMITS, "1"),
                # Not a session of its own: Linux would give that an equal share of the CPU.
                process_group=0,
            )

    @property
    def usable(self) -> bool:
        return not self._connection.closed and self._launcher.poll() is None

    def start(self, order: Order) -> None:
        self._forked = None
        with suppress(OSError):  # `receive` reports a launcher that has died.
            self._connection.send(order)

    def receive(self, timeout: float) -> Progress | Outcome | None:
        try:
            if not self._connection.poll(timeout):
                return None if self.usable else self._crashed()
            message = self._connection.recv()
        except (EOFError, OSError):
            return self._crashed()
        if not isinstance(message, Started):
            return message
        with suppress(psutil.NoSuchProcess):
            self._forked = psutil.Process(message.pid)
        return None

    def memory_bytes(self) -> int:
        with suppress(psutil.Error):
            if self._forked is not None:
                return self._forked.memory_info().rss
        return 0

    def kill(self) -> None:
        if self._connection.closed:
            return
        if self._launcher.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._launcher.pid, signal.SIGKILL)
        elif self._forked is not None:
            with suppress(psutil.Error):
                self._forked.kill()
        self._connection.close()
        # Even dying takes CPU time, which a process of this priority may have to wait long for.
        reaper = threading.Thread(target=self._launcher.communicate, daemon=True)
        reaper.start()
        reaper.join(_EXIT_WAIT_SECONDS)

    def _crashed(self) -> Failed:
        with suppress(subprocess.TimeoutExpired):
            self._launcher.wait(_EXIT_WAIT_SECONDS)
        self.kill()
        detail = _describe_exit(self._launcher.returncode)
        return Failed(JobError(code="crashed", detail=detail), retry=True)


def _describe_exit(status: int | None) -> str:
    if status is None:
        return "The job's process stopped answering. See the worker's log."
    # A signal to the launcher gives a negative status, and one to its child 128 or more.
    number = -status if status < 0 else status - 128
    if number == signal.SIGKILL:
        return (
            "The job's process was killed (SIGKILL), which usually means that the machine or the "
            "container ran out of memory. Give it more, or train on fewer rows or labels."
        )
    if number in set(signal.Signals):
        return f"The job's process died of {signal.Signals(number).name}. See the worker's log."
    return f"The job's process ended with status {status}. See the worker's log."
