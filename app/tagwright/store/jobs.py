"""The job table as callers use it. Workers use it through `leases`."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Row, func, insert, select, update

from tagwright.errors import BusyError, InvalidInputError, NotFoundError
from tagwright.schemas.jobs import Job, JobList, JobStatus, Progress
from tagwright.schemas.spec import TrainSpec
from tagwright.store.catalog import check_model_name, read_entries, read_entry
from tagwright.store.database import Database, Now, paged
from tagwright.store.datasets import StagedDataset, read_dataset, record_dataset
from tagwright.store.files import Files
from tagwright.store.keys import dataset_key, is_id, new_id
from tagwright.store.orphans import discard
from tagwright.store.tables import UNFINISHED, jobs

_UNCLAIMED = dict.fromkeys(("lease_id", "lease_ends_at", "started_at"))
QUEUED = {"status": "queued", "stage": "queued", "fraction": 0, **_UNCLAIMED}


@dataclass(frozen=True)
class Idempotency:
    """Digests of a caller's key and of the request that came with it."""

    key: str
    request: str


@dataclass(frozen=True)
class NewJob:
    kind: str
    """Callers are shown the part before any dot, which must be a `JobKind`."""
    model: str
    spec: TrainSpec | None = None
    promote: bool = False
    version: int | None = None
    """The version to evaluate."""
    idempotency: Idempotency | None = None


class Jobs:
    def __init__(self, database: Database, files: Files, *, max_queued: int) -> None:
        self._database = database
        self._files = files
        self._max_queued = max_queued

    def add(self, new: NewJob, data: StagedDataset | str, *, keep_as: str | None = None) -> Job:
        """Queue a job, or return the one that has its idempotency key.

        `data` is an upload's id or new rows. New rows go when the job ends, unless `keep_as`
        gives the file name to list them under.
        """
        with self._database.write() as connection:
            first = new.idempotency and _replay(connection, new.idempotency)
            return first or self._add(connection, new, data, keep_as)

    def add_first(self, new: NewJob, data: StagedDataset) -> Job | None:
        """Queue a job unless its model has a version or a job already."""
        with self._database.write() as connection:
            if _is_taken(connection, new.model):
                return None
            return self._add(connection, new, data, None)

    def is_taken(self, model: str) -> bool:
        with self._database.read() as connection:
            return _is_taken(connection, model)

    def replay(self, idempotency: Idempotency) -> Job | None:
        with self._database.read() as connection:
            return _replay(connection, idempotency)

    def check_room(self) -> None:
        with self._database.read() as connection:
            self._check_room(connection)

    def get(self, job_id: str) -> Job:
        with self._database.read() as connection:
            return _read_job(connection, job_id)

    def page(
        self,
        limit: int = 100,
        offset: int = 0,
        *,
        model: str | None = None,
        status: JobStatus | None = None,
    ) -> JobList:
        wanted = [] if status is None else [jobs.c.status == status]
        if model is not None:
            check_model_name(model)
            wanted.append(jobs.c.model == model)
        newest_first = select(jobs).where(*wanted).order_by(jobs.c.number.desc())
        with self._database.read() as connection:
            rows = connection.execute(paged(newest_first, limit, offset)).all()
            total = _count(connection, *wanted)
        return JobList(jobs=[_job(row) for row in rows], total=total)

    def counts(self) -> dict[tuple[str, JobStatus], int]:
        """How many jobs there are, by model and status."""
        query = select(jobs.c.model, jobs.c.status, func.count()).group_by("status", "model")
        with self._database.read() as connection:
            return {(model, status): count for model, status, count in connection.execute(query)}

    def cancel(self, job_id: str) -> Job:
        """From here on the job cannot publish. Its worker finds out at its next heartbeat."""
        if (job := self.get(job_id)).finished:
            return job
        with self._database.write() as connection:
            unwanted = end_jobs(connection, jobs.c.id == job_id, "cancelled")
            job = _read_job(connection, job_id)
        discard(self._database, self._files, unwanted)
        return job

    def _add(
        self, connection: Connection, new: NewJob, data: StagedDataset | str, keep_as: str | None
    ) -> Job:
        check_model_name(new.model)
        self._check_room(connection)
        if new.version is not None:
            read_entry(connection, new.model).resolve(new.model, new.version)
        if isinstance(data, str):
            dataset_id, warnings = data, read_dataset(connection, data).warnings
        else:
            dataset_id, warnings = data.id, data.summary.warnings
            if keep_as is not None:
                record_dataset(connection, data, keep_as)
        job_id = new_id()
        connection.execute(
            insert(jobs).values(
                id=job_id,
                kind=new.kind,
                model=new.model,
                spec=new.spec and new.spec.model_dump(mode="json"),
                promote=new.promote,
                version=new.version,
                dataset_id=dataset_id,
                inline=not isinstance(data, str) and keep_as is None,
                key_digest=new.idempotency and new.idempotency.key,
                request_digest=new.idempotency and new.idempotency.request,
                **QUEUED,
                attempts=0,
                warnings=warnings,
                created_at=Now(),
            )
        )
        return _read_job(connection, job_id)

    def _check_room(self, connection: Connection) -> None:
        if _count(connection, jobs.c.status == "queued") >= self._max_queued:
            raise BusyError(
                f"The queue is full, at {self._max_queued} jobs. Try again later, cancel some, "
                "or raise TAGWRIGHT_MAX_QUEUED_JOBS."
            )


def end_jobs(
    connection: Connection, which: ColumnElement[bool], status: JobStatus, **values: object
) -> list[str]:
    """Finish the unfinished jobs among `which`. Returns the keys of the files that they free."""
    inline = select(jobs.c.dataset_id).where(which, UNFINISHED, jobs.c.inline)
    freed = [dataset_key(dataset_id) for dataset_id in connection.scalars(inline)]
    connection.execute(
        update(jobs)
        .where(which, UNFINISHED)
        .values(status=status, lease_id=None, lease_ends_at=None, finished_at=Now(), **values)
    )
    return freed


def _is_taken(connection: Connection, model: str) -> bool:
    n_jobs = _count(connection, UNFINISHED, jobs.c.model == model)
    return n_jobs > 0 or model in read_entries(connection, [model])


def _replay(connection: Connection, idempotency: Idempotency) -> Job | None:
    row = connection.execute(select(jobs).where(jobs.c.key_digest == idempotency.key)).first()
    if row is None:
        return None
    if row.request_digest != idempotency.request:
        raise InvalidInputError(
            f"This Idempotency-Key was used for job {row.id}, whose request was different. "
            "Use a new key for a new request.",
            code="idempotency_mismatch",
        )
    return _job(row)


def _count(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    query = select(func.count()).select_from(jobs).where(*conditions)
    return connection.execute(query).scalar_one()


def _read_job(connection: Connection, job_id: str) -> Job:
    query = select(jobs).where(jobs.c.id == job_id)
    if is_id(job_id) and (row := connection.execute(query).first()):
        return _job(row)
    raise NotFoundError(f"There is no job {job_id[:80]!r}. The list of jobs gives their ids.")


def _job(row: Row) -> Job:
    return Job(
        **row._asdict() | {"kind": row.kind.partition(".")[0]},
        dataset=None if row.inline else row.dataset_id,
        progress=Progress(stage=row.stage, fraction=row.fraction),
    )
