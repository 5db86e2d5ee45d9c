"""How many cores and how much memory a job may use on this machine."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil
from joblib import cpu_count

from tagwright.settings import Settings

# The rest is for the server, the worker and the system.
_JOB_SHARE_OF_MEMORY = 0.8


def job_cores(settings: Settings) -> int:
    """joblib's count honours CPU affinity and a container's quota."""
    return settings.job_cores or cpu_count()


def job_memory(settings: Settings) -> int:
    if settings.job_memory_bytes:
        return int(settings.job_memory_bytes)
    limits = [psutil.virtual_memory().total, *cgroup_memory_limits()]
    return int(_JOB_SHARE_OF_MEMORY * min(limits) / settings.concurrent_jobs)


def cgroup_memory_limits(root: Path = Path("/")) -> list[int]:
    """The limits on this process's control group and on those above it, in cgroups 1 or 2."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return []
    limits = []
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if not controllers:  # Version 2 has one hierarchy for them all.
            mount, file = "", "memory.max"
        elif "memory" in controllers.split(","):
            mount, file = "memory", "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(path.lstrip("/"))
        for level in (group, *group.parents):
            # A container sees only some of the levels, and one with no limit says "max".
            with suppress(OSError, ValueError):
                limits.append(int((root / "sys/fs/cgroup" / mount / level / file).read_text()))
    return limits
