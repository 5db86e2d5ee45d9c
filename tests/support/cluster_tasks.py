"""Work for the tests of the Dask back end, in a module that Dask's workers can import."""

import os
import sys
import time
from pathlib import Path

from tagwright.algorithms.parallel import SERIAL, Work
from tagwright.errors import InvalidInputError
from tagwright.runtime.jobs.cluster import on_cluster
from tagwright.runtime.jobs.remote import is_cancelled


class Counted:
    """A large argument that notes each process that unpickles it."""

    def __init__(self, folder):
        self.folder = folder
        self.ballast = bytes(30 * 2**20)

    def __setstate__(self, state):
        self.__dict__ = state
        with (self.folder / "arrivals").open("a") as arrivals:
            arrivals.write(f"{os.getpid()}\n")


def square_slowly(_, number):
    time.sleep(0.1)
    return number**2, os.getpid()


def refuse_three(_, number):
    if number == 3:
        raise InvalidInputError("Not three.", code="three")


def wait_for_cancel(folder):
    while not is_cancelled():
        (folder / "wanted").touch()
        time.sleep(0.02)
    (folder / "cancelled").touch()


def endless_fold(folder, _):
    return list(SERIAL.map(_tick, folder, range(10**6)))


def _tick(folder, _):
    with (folder / f"ticks-{os.getpid()}").open("a") as ticks:
        ticks.write(".")
    time.sleep(0.02)


if __name__ == "__main__":
    from tests.support import cluster_tasks

    with on_cluster(sys.argv[1], 60, on_lost=print):
        list(Work(n_jobs=-1).map(cluster_tasks.endless_fold, Path(sys.argv[2]), range(8)))
