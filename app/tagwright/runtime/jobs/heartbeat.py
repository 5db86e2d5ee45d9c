"""Keeps a lease alive from a thread of its own, so that a slow upload cannot cost the job."""

import threading
from contextlib import suppress
from typing import Self

from tagwright.errors import StorageFullError, UnavailableError
from tagwright.schemas.jobs import Progress
from tagwright.store.jobs.leases import Lease, Leases

# Also how long a cancelled job can go on running.
_LONGEST_INTERVAL_SECONDS = 0.5


class Heartbeat:
    def __init__(self, leases: Leases, lease: Lease, lease_seconds: float) -> None:
        self.progress = Progress(stage="starting", fraction=0)
        """Recorded with each beat."""
        self.lost = threading.Event()
        """Set once the job is known to be cancelled or its lease to have lapsed."""
        self._leases = leases
        self._lease = lease
        self._interval = min(_LONGEST_INTERVAL_SECONDS, lease_seconds / 4)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="tagwright-heartbeat", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _beat(self) -> None:
        while not self._done.wait(self._interval):
            # Work goes on through an outage. The database will say whether it was too long.
            with suppress(UnavailableError, StorageFullError):
                if not self._leases.renew(self._lease, self.progress):
                    self.lost.set()
                    return
