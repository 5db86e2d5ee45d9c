"""The job table as workers use it.

A worker holds a job by a lease, which it must renew. Every change that it makes is conditional on
that lease, so one that was cancelled, paused or cut off can change nothing.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, exists, select, update

from tagwright.schemas.comparison import Comparison
from tagwright.schemas.jobs import JobError, Progress
from tagwright.schemas.report import Report
from tagwright.store.database.connection import Database, Now
from tagwright.store.database.tables import jobs
from tagwright.store.files.names import bundle_key, new_id
from tagwright.store.files.orphans import discard
from tagwright.store.files.places import Files
from tagwright.store.jobs.jobs import LAST_TURN, QUEUED, end_jobs
from tagwright.store.jobs.trained import Trained, is_outdated_by_erasure, publish_trained

_LAPSED = (jobs.c.status == "running") & (jobs.c.lease_ends_at <= Now())
_earlier = jobs.alias("earlier")
_MUST_WAIT = jobs.c.in_turn & exists().where(
    _earlier.c.status.in_(("queued", "running")),
    _earlier.c.model == jobs.c.model,
    _earlier.c.number < jobs.c.number,
    _earlier.c.promote,
)
_READY = (jobs.c.status == "queued") & ~_MUST_WAIT
_CLAIMABLE = select(jobs).where(_READY | _LAPSED)
_CLAIMABLE = _CLAIMABLE.order_by(jobs.c.status == "queued", LAST_TURN, jobs.c.number)


@dataclass(frozen=True)
class Lease:
    """One attempt at a job."""

    id: str
    job_id: str
    attempt: int
    kind: str
    model: str
    file_ids: list[str]
    """Of the datasets that it reads from no pool, in order."""
    uploads: list[str]
    promote: bool
    retrains: bool
    change: int | None
    warnings: list[str]
    spec: dict[str, Any] | None
    """As its kind wrote it."""
    version: int | None


class Leases:
    """A method that returns a bool tells whether the lease was still held."""

    def __init__(
        self, database: Database, files: Files, *, seconds: float, max_attempts: int
    ) -> None:
        self._database = database
        self._files = files
        self._seconds = seconds
        self._max_attempts = max_attempts

    def claim(self) -> Lease | None:
        """Take a job whose worker has gone silent, or else that of the model whose turn it is."""
        # Idle workers ask often, and should not take the lock only to find nothing.
        with self._database.read() as connection:
            if connection.execute(_CLAIMABLE.limit(1)).first() is None:
                return None
        with self._database.write() as connection:
            freed = self._fail_exhausted(connection)
            lease = self._take_next(connection)
        discard(self._database, self._files, freed)
        return lease

    def renew(self, lease: Lease, progress: Progress) -> bool:
        return self._update(lease, lease_ends_at=Now() + self._seconds, **progress.model_dump())

    def hand_back(self, lease: Lease) -> bool:
        """Queue the job again, in its old place and at no cost in attempts."""
        return self._update(lease, **QUEUED, attempts=lease.attempt - 1)

    def retry(self, lease: Lease, error: JobError) -> bool:
        """Queue the job again, or fail it with `error` if that was its last attempt."""
        if lease.attempt < self._max_attempts:
            return self._update(lease, **QUEUED)
        detail = f"{error.detail} Attempts made: {lease.attempt}."
        return self.fail(lease, JobError(code=error.code, detail=detail))

    def fail(self, lease: Lease, error: JobError) -> bool:
        with self._database.write() as connection:
            held = connection.scalar(select(jobs.c.id).where(_held(lease)))
            freed = end_jobs(connection, jobs.c.id == held, "failed", error=error.model_dump())
        discard(self._database, self._files, freed)
        return held is not None

    def finish(self, lease: Lease, report: Report, comparison: Comparison | None = None) -> bool:
        """End an evaluation."""
        compared = comparison and comparison.model_dump(mode="json")
        freed = []
        with self._database.write() as connection:
            if job := connection.execute(select(jobs).where(_held(lease))).first():
                freed = _succeed(connection, job, report, report.warnings, comparison=compared)
        discard(self._database, self._files, freed)
        return job is not None

    def write_bundle(self, lease: Lease, path: Path) -> None:
        """Store the attempt's bundle, from a scratch folder, ahead of `publish`."""
        self._files.put(bundle_key(lease.id), path)

    def publish(self, lease: Lease, trained: Trained) -> bool:
        """Number the version, move the alias and finish the job, all or none."""
        freed = []
        with self._database.write() as connection:
            job = connection.execute(select(jobs).where(_held(lease))).first()
            if job and is_outdated_by_erasure(connection, job.model, trained):
                again = update(jobs).where(_held(lease))
                connection.execute(again.values(**QUEUED, attempts=lease.attempt - 1))
            elif job:
                warnings, values = publish_trained(connection, job, lease.id, trained)
                freed = _succeed(connection, job, trained.info.report, warnings, **values)
        discard(self._database, self._files, [*freed, bundle_key(lease.id)])
        return job is not None

    def _fail_exhausted(self, connection: Connection) -> list[str]:
        error = JobError(
            code="worker_lost",
            detail="The job's worker was killed, frozen or cut off from the database, and the job "
            "has no attempts left. See the worker's log and its machine's memory.",
        )
        exhausted = _LAPSED & (jobs.c.attempts >= self._max_attempts)
        return end_jobs(connection, exhausted, "failed", error=error.model_dump())

    def _take_next(self, connection: Connection) -> Lease | None:
        job = connection.execute(_CLAIMABLE.limit(1)).first()
        if job is None:
            return None
        lease = Lease(
            id=new_id(),
            job_id=job.id,
            attempt=job.attempts + 1,
            kind=job.kind,
            model=job.model,
            file_ids=[each["file_id"] for each in job.inputs if each["file_id"]],
            uploads=[each["upload"] for each in job.inputs if each["upload"]],
            promote=job.promote,
            retrains=job.retrains,
            change=job.change,
            warnings=job.warnings,
            spec=job.spec,
            version=job.version,
        )
        connection.execute(
            update(jobs)
            .where(jobs.c.id == job.id)
            .values(
                status="running",
                stage="starting",
                fraction=0,
                attempts=lease.attempt,
                lease_id=lease.id,
                lease_ends_at=Now() + self._seconds,
                started_at=Now(),
            )
        )
        return lease

    def _update(self, lease: Lease, **values: object) -> bool:
        with self._database.write() as connection:
            return connection.execute(update(jobs).where(_held(lease)).values(values)).rowcount == 1


def _succeed(
    connection: Connection, job: Row, report: Report | None, warnings: list[str], **values: object
) -> list[str]:
    values["result"] = report and report.model_dump(mode="json")
    values["warnings"] = list(dict.fromkeys([*job.warnings, *warnings]))
    return end_jobs(
        connection, jobs.c.id == job.id, "succeeded", stage="done", fraction=1, **values
    )


def _held(lease: Lease) -> ColumnElement[bool]:
    return and_(
        jobs.c.id == lease.job_id, jobs.c.lease_id == lease.id, jobs.c.lease_ends_at > Now()
    )
