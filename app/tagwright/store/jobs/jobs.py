"""The job table as callers use it. Workers use it through `leases`."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Row, func, insert, select, update

from tagwright.errors import BusyError, NotFoundError
from tagwright.schemas.jobs import Job, JobList, JobStatus, Progress
from tagwright.store.database.connection import Database, Now, paged, uses_reserve
from tagwright.store.database.tables import UNFINISHED, jobs
from tagwright.store.files.names import dataset_key, is_id, new_id
from tagwright.store.files.orphans import discard
from tagwright.store.files.places import Files
from tagwright.store.jobs.repeats import (
    Idempotency,
    Routine,
    doing_the_same,
    signature_now,
    with_key,
)
from tagwright.store.models.catalog import check_model_name, read_entries, read_entry
from tagwright.store.uploads import StagedDataset, read_upload, record_dataset

_UNCLAIMED = dict.fromkeys(("lease_id", "lease_ends_at", "started_at"))
QUEUED = {"status": "queued", "stage": "queued", "fraction": 0, **_UNCLAIMED}


@dataclass(frozen=True)
class NewJob:
    kind: str
    """Callers are shown the part before any dot, which must be a `JobKind`."""
    model: str
    spec: dict[str, object] | None = None
    promote: bool = False
    """Whether it may move `production`."""
    version: int | None = None
    """The version to evaluate."""
    idempotency: Idempotency | None = None
    in_turn: bool = False
    """Whether it waits for the model's earlier jobs that may move `production`."""
    routine: Routine | None = None
    warnings: tuple[str, ...] = ()


class Jobs:
    def __init__(self, database: Database, files: Files, *, max_queued: int) -> None:
        self._database = database
        self._files = files
        self._max_queued = max_queued

    def add(self, new: NewJob, *data: StagedDataset | str, keep_as: str | None = None) -> Job:
        """Queue a job, or return the one that it would repeat.

        `data` is ids of uploads, or new rows. `keep_as` lists new rows as an upload with that
        file name.
        """
        with self._database.write() as connection:
            first = _repeated(connection, new.model, new.idempotency, new.routine)
            return first or self._add(connection, new, data, keep_as)

    def add_first(self, new: NewJob, data: StagedDataset) -> Job | None:
        """Queue a job unless its model has a version or a job already."""
        with self._database.write() as connection:
            if _is_taken(connection, new.model):
                return None
            return self._add(connection, new, [data], None)

    def is_taken(self, model: str) -> bool:
        with self._database.read() as connection:
            return _is_taken(connection, model)

    def repeated(
        self, model: str, idempotency: Idempotency | None, routine: Routine | None
    ) -> Job | None:
        with self._database.read() as connection:
            return _repeated(connection, model, idempotency, routine)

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
            listed = [_job(connection, row) for row in rows]
            return JobList(jobs=listed, total=_count(connection, *wanted))

    def counts(self) -> dict[tuple[str, JobStatus], int]:
        """How many jobs there are, by model and status."""
        query = select(jobs.c.model, jobs.c.status, func.count()).group_by("status", "model")
        with self._database.read() as connection:
            return {(model, status): count for model, status, count in connection.execute(query)}

    @uses_reserve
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
        self,
        connection: Connection,
        new: NewJob,
        data: Sequence[StagedDataset | str],
        keep_as: str | None,
    ) -> Job:
        check_model_name(new.model)
        self._check_room(connection)
        if new.version is not None:
            read_entry(connection, new.model).resolve(new.model, new.version)
        inputs, warnings = [], []
        for source in data:
            if isinstance(source, StagedDataset) and keep_as is None:
                inputs.append({"file_id": source.file.settle(connection), "upload": None})
                warnings += source.summary.warnings
                continue
            if isinstance(source, StagedDataset):
                source = record_dataset(connection, source, keep_as)
            upload = read_upload(connection, source)
            inputs.append({"file_id": upload.file_id, "upload": upload.id})
            warnings += upload.info["warnings"]
        job_id = new_id()
        connection.execute(
            insert(jobs).values(
                id=job_id,
                kind=new.kind,
                model=new.model,
                spec=new.spec,
                promote=new.promote,
                version=new.version,
                inputs=inputs,
                in_turn=new.in_turn,
                signature=new.routine and signature_now(connection, new.model, new.routine),
                key_digest=new.idempotency and new.idempotency.key,
                request_digest=new.idempotency and new.idempotency.request,
                **QUEUED,
                attempts=0,
                warnings=list(dict.fromkeys([*warnings, *new.warnings])),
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
    """Finish the unfinished jobs among `which`. Returns the keys of files that may now go."""
    ending = connection.scalars(select(jobs.c.inputs).where(which, UNFINISHED))
    freed = [dataset_key(each["file_id"]) for inputs in ending for each in inputs]
    connection.execute(
        update(jobs)
        .where(which, UNFINISHED)
        .values(status=status, lease_id=None, lease_ends_at=None, finished_at=Now(), **values)
    )
    return freed


def _is_taken(connection: Connection, model: str) -> bool:
    n_jobs = _count(connection, UNFINISHED, jobs.c.model == model)
    return n_jobs > 0 or model in read_entries(connection, [model])


def _repeated(
    connection: Connection, model: str, idempotency: Idempotency | None, routine: Routine | None
) -> Job | None:
    row = with_key(connection, idempotency) if idempotency else None
    # A new key is a wish for a new job, unless the caller says otherwise.
    if row is None and routine and (idempotency is None or routine.skip_unchanged):
        row = doing_the_same(connection, model, routine)
    return None if row is None else _job(connection, row)


def _count(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    query = select(func.count()).select_from(jobs).where(*conditions)
    return connection.execute(query).scalar_one()


def _read_job(connection: Connection, job_id: str) -> Job:
    query = select(jobs).where(jobs.c.id == job_id)
    if is_id(job_id) and (row := connection.execute(query).first()):
        return _job(connection, row)
    raise NotFoundError(f"There is no job {job_id[:80]!r}. The list of jobs gives their ids.")


def _job(connection: Connection, row: Row) -> Job:
    uploads = [each["upload"] for each in row.inputs if each["upload"]]
    position = None
    if row.status == "queued":
        position = _count(connection, jobs.c.status == "queued", jobs.c.number <= row.number)
    return Job(
        **row._asdict() | {"kind": row.kind.partition(".")[0]},
        dataset=next(iter(uploads), None),
        datasets=uploads,
        queue_position=position,
        progress=Progress(stage=row.stage, fraction=row.fraction),
    )
