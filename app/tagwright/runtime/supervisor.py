"""The one supervisor of child processes, which runs both jobs and parsers.

The usual pools do not fit: they pass on no progress, and their processes outlive a killed parent.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

import psutil

_T = TypeVar("_T")
_WATCH_EVERY_SECONDS = 0.1
_EXIT_WAIT_SECONDS = 2


class ProcessDiedError(Exception):
    def __init__(self, status: int | None) -> None:
        """`status` is negative for a signal, and None if the process had yet to end."""
        self.status = status


class Supervisor:
    """Runs one task at a time in another process, which it replaces when it has ended.

    With `preload`, a function's `module:name`, the process calls that once and forks for each task.
    With `idle_seconds`, it ends after that long without one.
    """

    def __init__(
        self,
        niceness: int,
        *,
        preload: str = "",
        idle_seconds: float = 0,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._arguments = [str(niceness), str(idle_seconds), preload]
        self._variables = variables or {}
        self._launcher: subprocess.Popen | None = None
        self._task_pid: int | None = None

    def start(self) -> None:
        """Call it ahead of need, and the imports are done when a task comes."""
        if self._launcher is not None and self._reaper.is_alive():
            return
        self.kill()
        self._connection, theirs = Pipe()
        # -P keeps the working directory, which may hold anyone's modules, off the import path.
        command = [sys.executable, "-P", "-m", "tagwright.runtime.launcher"]
        with theirs:
            launcher = subprocess.Popen(
                [*command, str(theirs.fileno()), *self._arguments],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env={**os.environ, **self._variables},
                # Not a session of its own: Linux would give that an equal share of the CPU.
                process_group=0,
            )
        self._reaper: threading.Thread = threading.Thread(target=launcher.wait, daemon=True)
        self._reaper.start()
        self._launcher = launcher

    def run(self, task: Callable[[Connection], None], watch: Callable[[Any], _T | None]) -> _T:
        """`watch` gets each message that the task sends, and None between them.

        Its first answer other than None is the result. If it raises an error, the task is killed.
        """
        # A process may have ended while it was idle, which is no fault of this task.
        may_retry = self._launcher is not None
        self.start()
        try:
            with suppress(OSError):  # `_receive` reports a process that has died.
                self._connection.send(task)
            while (result := watch(self._receive())) is None:
                pass
        except BaseException as error:
            self.kill()
            if may_retry and self._task_pid is None and isinstance(error, ProcessDiedError):
                return self.run(task, watch)
            raise
        finally:
            self._task_pid = None
        return result

    def memory_bytes(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self._task_pid).memory_info().rss if self._task_pid else 0
        return 0

    def kill(self) -> None:
        launcher, self._launcher = self._launcher, None
        if launcher is None or launcher.stdin is None:
            return
        if launcher.returncode is None or self._task_pid:  # Or the id may be another's by now.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(launcher.pid, signal.SIGKILL)
        launcher.stdin.close()
        self._connection.close()
        # Even dying takes CPU time, which a process of low priority may have to wait long for.
        self._reaper.join(_EXIT_WAIT_SECONDS)

    def _receive(self) -> Any:
        launcher, was_alive = self._launcher, self._reaper.is_alive()
        with suppress(EOFError, OSError):
            if self._connection.poll(_WATCH_EVERY_SECONDS):
                if self._task_pid:
                    return self._connection.recv()
                self._task_pid = self._connection.recv()  # A task's first message.
                return None
            if was_alive:
                return None
        self._reaper.join(_EXIT_WAIT_SECONDS)
        status = launcher.returncode if launcher else None
        # A signal to the launcher gives a negative status, and one to its fork more than 128.
        raise ProcessDiedError(128 - status if status and status > 128 else status)
