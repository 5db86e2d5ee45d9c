"""Puts a job behind the server, and still leaves it a share of a machine that is always busy."""

import ctypes
import os
import platform
import struct
import sys
from contextlib import suppress

_NICEST = 19
_LONGEST_SLICE_NANOSECONDS = 100_000_000
# Python has no wrapper for sched_setattr(2), and glibc had none before 2.41.
_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}
_SCHED_ATTR = struct.Struct("IIQiIQQQ")


def give_way(niceness: int) -> None:
    """Lower this thread's priority, and that of the threads and processes that it starts.

    The nice value sets the job's share: at 4, it gets 29% of a core that another program wants.
    """
    niceness = os.nice(niceness)
    if sys.platform != "linux":
        return
    if niceness == _NICEST:
        with suppress(OSError):  # Some sandboxes refuse.
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    elif call := _SCHED_SETATTR.get(platform.machine()):
        # A nice value alone makes a request wait for the end of the job's turn. Since Linux 6.12
        # a waking thread goes at once before one whose turns are longer. Older kernels ignore it.
        attributes = _SCHED_ATTR.pack(
            _SCHED_ATTR.size, os.SCHED_BATCH, 0, niceness, 0, _LONGEST_SLICE_NANOSECONDS, 0, 0
        )
        ctypes.CDLL(None).syscall(call, 0, attributes, 0)
