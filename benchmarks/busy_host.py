"""A small job on an idle machine, and while other programs keep every core busy.

    python -m benchmarks.busy_host [--cores 1 --rounds 1]

Jobs have their default priority. A time is from the request to the reply that the job succeeded.
The exit status is 1 if a job takes more than five times as long on the busy machine.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.harness import print_table
from tests.support.server import Server, running_server, songs

LIMIT = 5
JOBS = (("bilas", 30), ("bilas", 1000), ("auto", 100))
# It ends by itself if this process is killed.
SPIN = "import os\nparent = os.getppid()\nprint(flush=True)\nwhile os.getppid() == parent: pass"


def main() -> None:
    available = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cores", type=int, default=len(available), help="keep to this many")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    cores = available[: options.cores]
    os.sched_setaffinity(0, cores)
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(Path(folder), job_low_priority=True) as server,
    ):
        times = {job: _idle_and_busy(server, job, cores, options.rounds) for job in JOBS}
    print_table(
        ["Algorithm", "Rows", "Idle, s", f"{len(cores)} busy cores, s", "Busy / idle"],
        [
            [*job, f"{idle:.2f}", f"{busy:.2f}", f"{busy / idle:.1f}"]
            for job, (idle, busy) in times.items()
        ],
    )
    sys.exit(any(busy > LIMIT * idle for idle, busy in times.values()))


def _idle_and_busy(
    server: Server, job: tuple[str, int], cores: list[int], rounds: int
) -> tuple[float, float]:
    """The median seconds of each."""
    algorithm, n_rows = job
    body = songs(n_rows) | {"algorithm": algorithm}

    def seconds() -> float:
        started = time.perf_counter()
        server.train(**body)
        return time.perf_counter() - started

    seconds()  # The first loads the kernels.
    idle, busy = [], []
    for _ in range(rounds):
        idle.append(seconds())
        with _kept_busy(cores):
            busy.append(seconds())
    return statistics.median(idle), statistics.median(busy)


@contextmanager
def _kept_busy(cores: list[int]) -> Iterator[None]:
    """The programs share the server's session: in one of their own, nice values would not count."""
    with ExitStack() as stack:
        for core in cores:
            command = [sys.executable, "-c", SPIN]
            program = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(program.kill)
            os.sched_setaffinity(program.pid, [core])
            program.stdout.readline()
        yield


if __name__ == "__main__":
    main()
