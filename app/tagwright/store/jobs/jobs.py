"""The job table as callers use it. Workers use it through `leases`."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Row, func, insert, select, true, update

from tagwright.errors import BusyError, NotFoundError
from tagwright.schemas.jobs import Job, JobList, JobStatus, Progress
from tagwright.store.access.events import OPERATOR_NAME, record_event
from tagwright.store.database.connection import Database, Now, paged, uses_reserve
from tagwright.store.database.tables import UNFINISHED, datasets, jobs
from tagwright.store.files.names import dataset_key, is_id, new_id
from tagwright.store.files.orphans import discard
from tagwright.store.files.places import Files
from tagwright.store.jobs.repeats import Repeatable, find_repeated, signature_now
from tagwright.store.models.catalog import check_model_name, read_entry
from tagwright.store.pool.tables import changes
from tagwright.store.uploads import StagedDataset, read_upload, record_dataset

# A string as `repr` writes it. An apostrophe after a letter opens none.
_QUOTATION = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1)[^\\])*\1""")

Scope = Collection[str] | None
"""The models of a caller's key, or None if it has no limit."""

_UNCLAIMED = dict.fromkeys(("lease_id", "lease_ends_at", "started_at"))
QUEUED = {"status": "queued", "stage": "queued", "fraction": 0, **_UNCLAIMED}

_begun = jobs.alias("begun")
LAST_TURN = (
    select(func.coalesce(func.max(_begun.c.started_at), 0))
    .where(_begun.c.status.in_(("running", "succeeded", "failed", "cancelled")))
    .where(_begun.c.model == jobs.c.model)
    .scalar_subquery()
)
"""When a job of the same model last began. The model that has waited longest goes next."""


@dataclass(frozen=True)
class NewJob:
    kind: str
    model: str
    spec: dict[str, object] | None = None
    promote: bool = False
    """Whether it may move `production`."""
    retrains: bool = False
    version: int | None = None
    """The version to evaluate."""
    in_turn: bool = False
    """Whether it waits for the model's earlier jobs that may move `production`."""
    data: Sequence[StagedDataset | str] = ()
    """New rows, or the ids of uploads."""
    keep_as: str | None = None
    """Lists the new rows as an upload with this file name."""
    pooled: bool = False
    """Whether it reads its rows from the pool, and so needs no file of them."""
    change: int | None = None
    repeatable: Repeatable | None = None
    warnings: Sequence[str] = ()
    who: str = OPERATOR_NAME
    scope: Scope = None


class Jobs:
    def __init__(self, database: Database, files: Files, *, max_queued: int) -> None:
        self._database = database
        self._files = files
        self._max_queued = max_queued

    def add(self, connection: Connection, new: NewJob) -> Job:
        """Queue a job in the caller's transaction, or return the one that it would repeat."""
        check_model_name(new.model)
        asked = new.repeatable
        if asked and (first := find_repeated(connection, new.model, asked)):
            return _listed(connection, [first], new.scope)[0]
        self._check_room(connection, new.scope)
        if new.version is not None:
            read_entry(connection, new.model).resolve(new.model, new.version)
        job_id, fields = new_id(), ("kind", "model", "spec", "promote", "retrains", "version")
        values = {name: getattr(new, name) for name in (*fields, "in_turn", "change", "who")}
        if asked:
            values |= {"key_digest": asked.stored_key(new.model), "request_digest": asked.request}
        if asked and new.retrains:
            values["signature"] = signature_now(connection, new.model, asked.request)
        connection.execute(
            insert(jobs).values(
                id=job_id,
                **values,
                **QUEUED,
                inputs=[_input(connection, each, new) for each in new.data],
                attempts=0,
                warnings=list(dict.fromkeys(new.warnings)),
                created_at=Now(),
            )
        )
        record_event(
            connection, new.who, "retrain" if new.retrains else new.kind, new.model, job=job_id
        )
        return _read_job(connection, job_id, new.scope)

    def repeated(self, model: str, asked: Repeatable, *, models: Scope = None) -> Job | None:
        with self._database.read() as connection:
            first = find_repeated(connection, model, asked)
            return _listed(connection, [first], models)[0] if first else None

    def check_room(self, *, models: Scope = None) -> None:
        with self._database.read() as connection:
            self._check_room(connection, models)

    def get(self, job_id: str, *, models: Scope = None) -> Job:
        with self._database.read() as connection:
            return _read_job(connection, job_id, models)

    def page(
        self,
        limit: int = 100,
        offset: int = 0,
        *,
        model: str | None = None,
        status: JobStatus | None = None,
        models: Scope = None,
    ) -> JobList:
        wanted = [_within(models)] + ([] if status is None else [jobs.c.status == status])
        if model is not None:
            check_model_name(model)
            wanted.append(jobs.c.model == model)
        newest_first = select(jobs).where(*wanted).order_by(jobs.c.number.desc())
        with self._database.read() as connection:
            rows = connection.execute(paged(newest_first, limit, offset)).all()
            return JobList(
                jobs=_listed(connection, rows, models), total=_count(connection, *wanted)
            )

    def counts(self, *, models: Scope = None) -> dict[tuple[str, JobStatus], int]:
        """How many jobs there are, by model and status."""
        query = select(jobs.c.model, jobs.c.status, func.count()).where(_within(models))
        with self._database.read() as connection:
            found = connection.execute(query.group_by("status", "model"))
            return {(model, status): count for model, status, count in found}

    @uses_reserve
    def cancel(self, job_id: str, *, models: Scope = None, who: str = OPERATOR_NAME) -> Job:
        """From here on the job cannot publish. Its worker finds out at its next heartbeat."""
        if (job := self.get(job_id, models=models)).finished:
            return job
        with self._database.write() as connection:
            unwanted = end_jobs(connection, jobs.c.id == job_id, "cancelled")
            record_event(connection, who, "cancel", job.model, job=job_id)
            job = _read_job(connection, job_id, models)
        discard(self._database, self._files, unwanted)
        return job

    def _check_room(self, connection: Connection, scope: Scope) -> None:
        """A key that is limited to some models is not kept out by the jobs of others."""
        if _count(connection, jobs.c.status == "queued", _within(scope)) >= self._max_queued:
            raise BusyError(
                f"The queue is full, at {self._max_queued} jobs. Try again later, cancel some, "
                "or raise TAGWRIGHT_MAX_QUEUED_JOBS."
            )


def blank_quotations(connection: Connection, model: str) -> None:
    """In the warnings of the model's jobs. Nothing records which row a quoted value came from."""
    for job in connection.execute(select(*jobs.c["id", "warnings"]).filter_by(model=model)).all():
        blanked = [_QUOTATION.sub("'…'", warning) for warning in job.warnings]
        if blanked != job.warnings:
            connection.execute(update(jobs).filter_by(id=job.id).values(warnings=blanked))


def end_jobs(
    connection: Connection, which: ColumnElement[bool], status: JobStatus, **values: object
) -> list[str]:
    """Finish the unfinished jobs among `which`. Returns the keys of files that may now go."""
    ending = connection.scalars(select(jobs.c.inputs).where(which, UNFINISHED))
    freed = [
        dataset_key(each["file_id"]) for inputs in ending for each in inputs if each["file_id"]
    ]
    connection.execute(
        update(jobs)
        .where(which, UNFINISHED)
        .values(status=status, lease_id=None, lease_ends_at=None, finished_at=Now(), **values)
    )
    return freed


def _input(
    connection: Connection, source: StagedDataset | str, new: NewJob
) -> dict[str, str | None]:
    made_for = None
    if isinstance(source, StagedDataset):
        if new.keep_as is None:
            return {"file_id": source.file.settle(connection), "upload": None}
        source, made_for = record_dataset(connection, source, new.keep_as, new.scope), new.model
    upload = read_upload(connection, source, new.scope)
    if (
        upload.made_for != new.model
    ):  # One that another model uses too is no longer just the first's.
        connection.execute(update(datasets).filter_by(id=upload.id).values(made_for=made_for))
    return {"file_id": None if new.pooled else upload.file_id, "upload": upload.id}


def _within(scope: Scope) -> ColumnElement[bool]:
    return true() if scope is None else jobs.c.model.in_(scope)


def _count(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    query = select(func.count()).select_from(jobs).where(*conditions)
    return connection.execute(query).scalar_one()


def _read_job(connection: Connection, job_id: str, scope: Scope) -> Job:
    query = select(jobs).where(jobs.c.id == job_id, _within(scope))
    if is_id(job_id) and (row := connection.execute(query).first()):
        return _listed(connection, [row], scope)[0]
    raise NotFoundError(f"There is no job {job_id[:80]!r}. The list of jobs gives their ids.")


def _listed(connection: Connection, rows: Sequence[Row], scope: Scope) -> list[Job]:
    any_queued = any(row.status == "queued" for row in rows)
    positions = _queue_positions(connection, scope) if any_queued else {}
    listed = []
    for row in rows:
        uploads = [each["upload"] for each in row.inputs if each["upload"]]
        counts = select(*changes.c["added", "changed", "unchanged"]).filter_by(id=row.change)
        written = connection.execute(counts).mappings().first() if row.change else None
        job = Job(
            **row._asdict(),
            **written or {},
            dataset=next(iter(uploads), None),
            datasets=uploads,
            settings=row.spec if row.kind == "train" else None,
            queue_position=positions.get(row.id),
            progress=Progress(stage=row.stage, fraction=row.fraction),
        )
        listed.append(job)
    return listed


def _queue_positions(connection: Connection, scope: Scope) -> dict[str, int]:
    """Every model's first job, then every model's second, and so on."""
    queued = select(jobs.c.id, jobs.c.model).where(jobs.c.status == "queued", _within(scope))
    rounds, seen = {}, Counter[str]()
    for job_id, model in connection.execute(queued.order_by(LAST_TURN, jobs.c.number)):
        rounds[job_id] = seen[model]
        seen[model] += 1
    return {job_id: place for place, job_id in enumerate(sorted(rounds, key=rounds.__getitem__), 1)}
