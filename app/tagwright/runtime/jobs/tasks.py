"""What a kind of job provides, and how its work runs in the job's own process.

The worker imports this module and the kinds too. They import the numerical stack only inside
functions, so that it never has to load it.
"""

import os
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from multiprocessing.connection import Connection
from typing import Any, Protocol, TypeVar

import numpy as np

from tagwright.errors import SettingsError, TagwrightError, UnavailableError
from tagwright.schemas.jobs import JobError, Progress
from tagwright.service.resources import job_cores
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.files.scratch import full_disk_reported
from tagwright.store.jobs.leases import Lease

_Result = TypeVar("_Result")
_PROGRESS_EVERY_SECONDS = 0.2


class Task(Protocol[_Result]):
    """The worker makes one, fetching its files, and sends it to the job's process."""

    def perform(self, run: "Run") -> _Result:
        """Only read the store: at low priority a writer could hold the lock for long."""

    def publish(self, store: Store, lease: Lease, result: _Result) -> bool:
        """In the worker, and again after an outage. Tells whether the lease was still held."""


@dataclass(frozen=True)
class Done:
    result: object


@dataclass(frozen=True)
class Failed:
    error: JobError
    retry: bool = False
    """Whether another attempt could end differently."""
    trace: str | None = None


Outcome = Done | Failed
OpenTask = Callable[[Store, Lease, ExitStack], Task[Any]]


def preload() -> None:
    """Train a tiny model on one thread, so that every fork starts with the usual kernels loaded."""
    from tagwright.training import train

    features = np.random.default_rng(0).random((40, 4))
    labels = [[str(column) for column in np.flatnonzero(row > 0.5)] for row in features]
    train(features=features, labels=labels, n_jobs=1).warm()


def perform(task: Task[Any], settings: Settings, worker: Connection) -> None:
    run = Run(settings, worker)
    try:
        run.progress("loading the data", 0)
        with full_disk_reported():
            run.finish(Done(task.perform(run)))
    except Exception as error:
        run.fail(error)


class Run:
    """What a task has at hand in the job's process."""

    def __init__(self, settings: Settings, worker: Connection) -> None:
        self.settings = settings
        self._worker = worker
        self._lock = threading.Lock()
        self._stage = ""
        self._sent_at = 0.0

    @cached_property
    def store(self) -> Store:
        return Store.attach(self.settings)

    def progress(self, stage: str, fraction: float) -> None:
        now = time.monotonic()
        if stage != self._stage or now - self._sent_at > _PROGRESS_EVERY_SECONDS:
            self._stage, self._sent_at = stage, now
            with self._lock:
                # Only a published job is at 1.
                self._worker.send(Progress(stage=stage, fraction=min(max(fraction, 0), 0.99)))

    def finish(self, outcome: Outcome) -> None:
        """Send the last message and end the process, from whichever thread comes first."""
        with self._lock:
            self._worker.send(outcome)
            os._exit(0)

    def fail(self, error: Exception) -> None:
        self.finish(_failure(error))

    @contextmanager
    def cluster_or_cores(self) -> Iterator[int]:
        """Gives `n_jobs` for parallel work inside the block."""
        address = self.settings.dask_address
        if address is None:
            yield job_cores(self.settings)
            return
        try:
            from tagwright.runtime.jobs.cluster import on_cluster
        except ImportError as error:
            raise SettingsError(
                "TAGWRIGHT_DASK_ADDRESS is set, but Dask is not installed where the worker runs. "
                "Install Tagwright with the extra `dask`."
            ) from error
        self.progress("joining the cluster", 0)
        with on_cluster(address, self.settings.job_lease_seconds, on_lost=self.fail):
            yield -1


def _failure(error: Exception) -> Failed:
    if isinstance(error, TagwrightError):
        known = JobError(code=error.code, detail=error.detail)
        return Failed(known, retry=isinstance(error, UnavailableError))
    if isinstance(error, MemoryError):
        detail = "The job ran out of memory. Give its worker more, or use fewer rows or labels."
        return Failed(JobError(code="out_of_memory", detail=detail))
    detail = (
        f"The job met a fault in Tagwright ({type(error).__name__}: {str(error)[:300]}). "
        "The worker's log has the place."
    )
    # The frames without the message, which may quote the data and so must stay out of the log.
    trace = "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__
    return Failed(JobError(code="internal_error", detail=detail), trace=trace)
