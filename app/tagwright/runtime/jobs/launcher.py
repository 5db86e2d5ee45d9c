"""A process that imports the numerical stack once and forks a child for each job.

A job then starts in milliseconds, and still has a process of its own whose memory goes back to the
system. The launcher leads a process group, and the worker ends a job by killing that group.

Run by `child.Child` as `python -m tagwright.runtime.jobs.launcher DESCRIPTOR NICENESS`.
"""

import ctypes
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from tagwright.runtime.jobs.priority import give_way

_PR_SET_PDEATHSIG = 1


def main(descriptor: int, niceness: int) -> int:
    # A service manager signals every process at once. Only the worker may act on that, or the
    # job would seem to have crashed.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _die_with_parent()
    if niceness:
        give_way(niceness)

    from tagwright.runtime.jobs.tasks import perform, preload

    preload()
    worker = Connection(descriptor)
    while True:
        try:
            order = worker.recv()
        except (EOFError, OSError):
            return 0
        if status := _run_forked(perform, order, worker):
            # The child may have died in mid-message, so the connection is of no more use.
            return status


def _run_forked(function: Callable[..., None], *arguments: object) -> int:
    """The child's exit status, in the shell's form: 128 and over for a signal."""
    launcher = os.getpid()

    def run() -> None:
        _die_with_parent()
        if os.getppid() == launcher:
            with suppress(OSError):  # When memory runs out, the kernel is to pick this process.
                Path("/proc/self/oom_score_adj").write_text("1000")
            function(*arguments)

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    # Nothing is written to standard input: it becomes readable when the worker is gone.
    if sys.stdin.fileno() in wait([child.sentinel, sys.stdin.fileno()]):
        child.kill()
    child.join()
    status = child.exitcode or 0
    child.close()
    if status < 0:  # How Python reports a signal.
        return 128 - status
    return status


def _die_with_parent() -> None:
    """On Linux the kernel sees to it, even in the middle of an import or a compiled loop."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), int(sys.argv[2])))
