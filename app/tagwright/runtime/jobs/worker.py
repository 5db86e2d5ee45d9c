"""Takes jobs from the store, and collects what crashes have left."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from tagwright.errors import TagwrightError
from tagwright.runtime.background import repeating
from tagwright.runtime.jobs.attempt import Attempt
from tagwright.runtime.supervisor import Supervisor
from tagwright.service.policy import apply_policies
from tagwright.settings import Settings
from tagwright.store import Store

logger = logging.getLogger("tagwright.jobs")

_POLL_SECONDS = 0.1
_PAUSE_AFTER_FAULT_SECONDS = 1
_COLLECT_EVERY_SECONDS = 600
_SCRUB_EVERY_SECONDS = 15
_POLICIES_EVERY_SECONDS = 1
# A job spreads its own tasks over the cores. Thread pools would also be unsafe to fork.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def run_worker(settings: Settings) -> None:
    """Work until SIGTERM or SIGINT. Call it from the main thread of a process that then ends."""
    received: list[int] = []
    # A handler may interrupt code that holds a lock, so it must not take one, as an Event would.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: received.append(number))
    with embedded_worker(settings):
        while not received:
            time.sleep(_POLL_SECONDS)


@contextmanager
def embedded_worker(settings: Settings) -> Iterator[None]:
    """Work in the background, with a thread for each job. On exit, running jobs are handed back."""
    stop = threading.Event()
    collect_seconds = min(_COLLECT_EVERY_SECONDS, settings.orphan_grace_seconds)
    with (
        Store.open(settings) as store,
        repeating(store.collect, collect_seconds),
        repeating(store.scrub, _SCRUB_EVERY_SECONDS),
        repeating(partial(apply_policies, store, settings), _POLICIES_EVERY_SECONDS),
    ):
        workers = [_Worker(store, settings, stop) for _ in range(settings.concurrent_jobs)]
        threads = [threading.Thread(target=one.run, name="tagwright-worker") for one in workers]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()


class _Worker:
    """Runs one job at a time, each in a process of its own."""

    def __init__(self, store: Store, settings: Settings, stop: threading.Event) -> None:
        self._store = store
        self._settings = settings
        self._stop = stop
        self._supervisor = Supervisor(
            settings.job_niceness if settings.job_low_priority else 0,
            preload="tagwright.runtime.jobs.tasks:preload",
            variables=_ONE_THREAD,
        )

    def run(self) -> None:
        logger.info("Worker started")
        with suppress(OSError):  # The first job tries again.
            self._supervisor.start()
        reported = None
        while not self._stop.is_set():
            try:
                self._turn()
                reported = None
            except Exception as error:
                # Whatever went wrong, later jobs need a worker. A job in hand comes round again
                # when its lease lapses. An outage is logged once, not every second.
                if not isinstance(error, TagwrightError):
                    logger.exception("The worker met a fault")
                elif error.code != reported:
                    reported = error.code
                    logger.warning("The worker is waiting for the store: %s", error.detail)
                self._stop.wait(_PAUSE_AFTER_FAULT_SECONDS)
        self._supervisor.kill()
        logger.info("Worker stopped")

    def _turn(self) -> None:
        if lease := self._store.leases.claim():
            Attempt(self._store, self._settings, lease, self._supervisor, self._stop).run()
            if not self._stop.is_set():
                self._supervisor.start()
        else:
            self._stop.wait(_POLL_SECONDS)
