"""The work itself, as it runs in a job's own process."""

import os
import threading
import time
import traceback
from contextlib import AbstractContextManager, nullcontext
from multiprocessing.connection import Connection

import numpy as np

from tagwright.datasets import load_dataset, read_inline
from tagwright.errors import SettingsError, TagwrightError, UnavailableError
from tagwright.jobs.messages import Evaluate, Failed, Message, Order, Started, Train
from tagwright.schemas.info import ModelInfo
from tagwright.schemas.jobs import JobError, Progress
from tagwright.schemas.report import Report
from tagwright.schemas.spec import TrainSpec
from tagwright.store.scratch import full_disk_reported
from tagwright.tagger import load
from tagwright.training import check_trainable, evaluate, fit_tagger

_PROGRESS_EVERY_SECONDS = 0.2


def preload() -> None:
    """Train a tiny model on one thread, so that every fork starts with the usual kernels loaded."""
    features = np.random.default_rng(0).random((40, 4))
    labels = [[str(column) for column in np.flatnonzero(row > 0.5)] for row in features]
    dataset = read_inline(features=features, labels=labels)
    fit_tagger(dataset, TrainSpec(), n_jobs=1, progress=None).warm()


def perform(order: Order, worker: Connection) -> None:
    reporter = _Reporter(worker)
    reporter.send(Started(os.getpid()))
    try:
        with full_disk_reported():
            if isinstance(order, Train):
                reporter.finish(_train(order, reporter))
            else:
                reporter.finish(_evaluate(order, reporter))
    except Exception as error:
        reporter.fail(error)


class _Reporter:
    def __init__(self, worker: Connection) -> None:
        self._worker = worker
        self._lock = threading.RLock()
        self._stage = ""
        self._sent_at = 0.0

    def send(self, message: Message) -> None:
        with self._lock:
            self._worker.send(message)

    def progress(self, stage: str, fraction: float) -> None:
        now = time.monotonic()
        if stage != self._stage or now - self._sent_at > _PROGRESS_EVERY_SECONDS:
            self._stage, self._sent_at = stage, now
            # Only a published job is at 1.
            self.send(Progress(stage=stage, fraction=min(max(fraction, 0), 0.99)))

    def finish(self, outcome: ModelInfo | Report | Failed) -> None:
        """Send the last message and end the process, from whichever thread comes first."""
        with self._lock:
            self.send(outcome)
            os._exit(0)

    def fail(self, error: Exception) -> None:
        self.finish(_failure(error))


def _train(order: Train, reporter: _Reporter) -> ModelInfo:
    reporter.progress("loading the data", 0)
    dataset = load_dataset(order.dataset)
    spec = TrainSpec.parse(order.spec)
    check_trainable(dataset, spec, memory_limit=order.memory_bytes)
    with _parallelism(order, reporter):
        n_jobs = -1 if order.dask_address else order.cores
        tagger = fit_tagger(dataset, spec, n_jobs=n_jobs, progress=reporter.progress)
    reporter.progress("saving", 1)
    tagger.save(order.bundle)
    return tagger.info


def _evaluate(order: Evaluate, reporter: _Reporter) -> Report:
    reporter.progress("loading the data", 0)
    return evaluate(load(order.bundle), load_dataset(order.dataset), progress=reporter.progress)


def _parallelism(order: Train, reporter: _Reporter) -> AbstractContextManager[None]:
    if order.dask_address is None:
        return nullcontext()
    try:
        from tagwright.jobs.cluster import on_cluster
    except ImportError as error:
        raise SettingsError(
            "TAGWRIGHT_DASK_ADDRESS is set, but Dask is not installed where the worker runs. "
            "Install Tagwright with the extra `dask`."
        ) from error
    reporter.progress("joining the cluster", 0)
    return on_cluster(order.dask_address, order.dask_patience_seconds, on_lost=reporter.fail)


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
