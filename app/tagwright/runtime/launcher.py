"""The process that a `Supervisor` starts. It leads a process group, which is killed as one.

A task in a fork starts in milliseconds with the preloaded libraries, and its memory goes back to
the system. A task in the launcher itself finds whatever the tasks before it have imported.
"""

import ctypes
import fcntl
import multiprocessing
import os
import signal
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from pkgutil import resolve_name

# Nothing is written to standard input: it becomes readable when the supervisor is gone.
_LIFELINE = 0
_NICEST = 19
_LONGEST_SLICE_NANOSECONDS = 100_000_000
_SCHED_ATTR = struct.Struct("IIQiIQQQ")


def main(supervisor: Connection, niceness: int, idle_seconds: float, preload: str) -> int:
    # A service manager signals every process at once. Only the parent may act on that, or the
    # task would seem to have crashed.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _die_with_supervisor()
    if niceness:
        _give_way(niceness)
    if preload:
        resolve_name(preload)()
    run = _run_forked if preload else _run
    with suppress(EOFError, ConnectionError):
        while supervisor.poll(idle_seconds or None):
            if status := run(supervisor.recv(), supervisor):
                # The fork may have died in mid-message, so the connection is of no more use.
                return status
    return 0


def _run(task: Callable[[Connection], None], supervisor: Connection) -> int:
    with suppress(OSError):  # When memory runs out, the kernel is to pick this process.
        Path("/proc/self/oom_score_adj").write_text("1000")
    supervisor.send(os.getpid())
    task(supervisor)
    return 0


def _run_forked(task: Callable[[Connection], None], supervisor: Connection) -> int:
    """The fork's exit status, in the shell's form: over 128 for a signal."""
    fork = multiprocessing.get_context("fork").Process(target=_run, args=(task, supervisor))
    fork.start()
    if _LIFELINE in wait([fork.sentinel, _LIFELINE]):
        os.killpg(0, signal.SIGKILL)
    fork.join()
    status = fork.exitcode or 0
    fork.close()
    return 128 - status if status < 0 else status


def _die_with_supervisor() -> None:
    """Linux kills the whole group as the pipe closes, even in an import or a compiled loop."""
    if sys.platform == "linux":
        with suppress(OSError):  # Some sandboxes refuse.
            fcntl.fcntl(_LIFELINE, fcntl.F_SETOWN, -os.getpgrp())
            fcntl.fcntl(_LIFELINE, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(_LIFELINE, fcntl.F_SETFL, os.O_ASYNC)


def _give_way(niceness: int) -> None:
    """Go behind the server, with all later threads and forks, but keep a share of a busy machine.

    The nice value sets the share: at 4, it gets 29% of a core that another program wants.
    """
    niceness = os.nice(niceness)
    if sys.platform != "linux":
        return
    policy = os.SCHED_IDLE if niceness == _NICEST else os.SCHED_BATCH
    with suppress(OSError):  # Some sandboxes refuse, and some systems lack the library.
        os.sched_setscheduler(0, policy, os.sched_param(0))
        # A nice value alone makes a request wait for the end of this process's turn. Since Linux
        # 6.12 a waking thread goes at once before one whose turns are longer. Python has no
        # wrapper for the call, nor glibc before 2.41, but libseccomp knows its number.
        call = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name(b"sched_setattr")
        attributes = (_SCHED_ATTR.size, policy, 0, niceness, 0, _LONGEST_SLICE_NANOSECONDS, 0, 0)
        ctypes.CDLL(None).syscall(call, 0, _SCHED_ATTR.pack(*attributes), 0)


if __name__ == "__main__":
    descriptor, niceness, idle_seconds, preload = sys.argv[1:]
    os._exit(main(Connection(int(descriptor)), int(niceness), float(idle_seconds), preload))
