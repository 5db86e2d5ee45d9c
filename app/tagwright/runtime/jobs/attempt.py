"""One attempt at a job: fetch its files, watch its process, and record how it ended."""

import logging
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

from pydantic import ByteSize

from tagwright.errors import StorageFullError, TagwrightError, UnavailableError
from tagwright.runtime.background import repeating
from tagwright.runtime.jobs.kinds import KINDS
from tagwright.runtime.jobs.tasks import Failed, Outcome, Task, perform
from tagwright.runtime.supervisor import ProcessDiedError, Supervisor
from tagwright.schemas.jobs import JobError, Progress
from tagwright.service.resources import job_memory
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.jobs.leases import Lease

logger = logging.getLogger("tagwright.jobs")

_T = TypeVar("_T")
_RENEW_EVERY_SECONDS = 0.5  # Also how long a cancelled job can go on running.
_OUTAGE_PAUSE_SECONDS = 0.5
_OUTAGE_PATIENCE_IN_LEASES = 4
_OUTAGES = (UnavailableError, StorageFullError)


class _InterruptedError(Exception):
    """The worker is stopping, or no longer holds the job."""


class Attempt:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        lease: Lease,
        supervisor: Supervisor,
        stop: threading.Event,
    ) -> None:
        self._store = store
        self._settings = settings
        self._lease = lease
        self._supervisor = supervisor
        self._stop = stop
        self._memory_limit = job_memory(settings)
        self._progress = Progress(stage="starting", fraction=0)
        self._lease_lost = False

    def run(self) -> None:
        self._log("Job started")
        # From a thread of its own, so that a slow upload cannot cost the job its lease.
        seconds = min(_RENEW_EVERY_SECONDS, self._settings.job_lease_seconds / 4)
        with repeating(self._renew_lease, seconds):
            try:
                if failure := self._work():
                    self._record_failure(failure)
            except _InterruptedError:
                handed_back = self._store.leases.hand_back(self._lease)
                self._log("Job handed back" if handed_back else "Job cancelled or taken over")

    def _renew_lease(self) -> None:
        """Work goes on through an outage. The database will say whether it was too long."""
        if not self._store.leases.renew(self._lease, self._progress):
            self._lease_lost = True

    def _work(self) -> Failed | None:
        store, lease = self._store, self._lease
        try:
            with ExitStack() as files:
                task = self._patiently(lambda: KINDS[lease.kind](store, lease, files))
                outcome = self._supervise(task)
                if isinstance(outcome, Failed):
                    return outcome
                self._progress = Progress(stage="publishing", fraction=0.99)
                held = self._patiently(lambda: task.publish(store, lease, outcome.result))
        except TagwrightError as error:
            known = JobError(code=error.code, detail=error.detail)
            return Failed(known, retry=isinstance(error, _OUTAGES))
        self._log("Job succeeded" if held else "Job cancelled or taken over")
        return None

    def _supervise(self, task: Task) -> Outcome:
        watch = partial(self._watch, time.monotonic() + self._settings.job_timeout_seconds)
        try:
            return self._supervisor.run(partial(perform, task, self._settings), watch)
        except ProcessDiedError as death:
            return Failed(JobError(code="crashed", detail=_describe_exit(death.status)), retry=True)

    def _watch(self, deadline: float, message: Progress | Outcome | None) -> Outcome | None:
        if isinstance(message, Progress):
            self._progress = message
        elif message is not None:
            return message
        self._check_interrupted()
        self._check_limits(deadline)
        return None

    def _check_interrupted(self) -> None:
        if self._stop.is_set() or self._lease_lost:
            raise _InterruptedError

    def _check_limits(self, deadline: float) -> None:
        if time.monotonic() > deadline:
            raise TagwrightError(
                f"The job ran past its limit of {self._settings.job_timeout_seconds:g} seconds. "
                "Raise TAGWRIGHT_JOB_TIMEOUT_SECONDS, or use fewer rows or smaller budgets.",
                code="timeout",
            )
        if self._supervisor.memory_bytes() > self._memory_limit:
            raise TagwrightError(
                f"The job needed more than its {ByteSize(self._memory_limit).human_readable()} of "
                "memory. Raise TAGWRIGHT_JOB_MEMORY_BYTES, or use fewer rows or smaller budgets.",
                code="out_of_memory",
            )

    def _record_failure(self, failure: Failed) -> None:
        # The detail may quote the data, so it goes in the job's record and not in the log.
        self._log("Attempt failed", logging.WARNING, code=failure.error.code, trace=failure.trace)
        record = self._store.leases.retry if failure.retry else self._store.leases.fail
        self._patiently(lambda: record(self._lease, failure.error))

    def _patiently(self, step: Callable[[], _T]) -> _T:
        """Wait out a short outage of the store, rather than throw away hours of training."""
        deadline = time.monotonic() + _OUTAGE_PATIENCE_IN_LEASES * self._settings.job_lease_seconds
        while True:
            try:
                return step()
            except _OUTAGES:
                if time.monotonic() > deadline:
                    raise
            self._stop.wait(_OUTAGE_PAUSE_SECONDS)
            self._check_interrupted()

    def _log(self, message: str, level: int = logging.INFO, **fields: str | None) -> None:
        lease = self._lease
        extra = {"job": lease.job_id, "model": lease.model, "attempt": lease.attempt}
        given = {name: value for name, value in fields.items() if value}
        logger.log(level, message, extra=extra | given)


def _describe_exit(status: int | None) -> str:
    if status is None:
        return "The job's process stopped answering. See the worker's log."
    if status == -signal.SIGKILL:
        return (
            "The job's process was killed (SIGKILL), which usually means that the machine or the "
            "container ran out of memory. Give it more, or train on fewer rows or labels."
        )
    if -status in set(signal.Signals):
        return f"The job's process died of {signal.Signals(-status).name}. See the worker's log."
    return f"The job's process ended with status {status}. See the worker's log."
