"""Moves what earlier releases kept into pools: versions' rows, feedback, and queued jobs' rows.

Each step removes its source in the transaction that puts its change in force. So a process that is
killed loses nothing, and one that starts beside another finds the step done.
"""

import logging
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, bindparam, delete, select, update

from tagwright.errors import InvalidInputError, NotFoundError
from tagwright.readers import join, read_inline
from tagwright.rows.dataset import Columns, Dataset, columns_of
from tagwright.rows.scheme import stored_scheme
from tagwright.schemas.info import ModelInfo
from tagwright.store.database.connection import Database
from tagwright.store.database.tables import UNFINISHED, feedback, history, jobs, versions
from tagwright.store.files.names import dataset_key
from tagwright.store.files.orphans import discard
from tagwright.store.files.places import Files
from tagwright.store.models.catalog import production_of
from tagwright.store.pool.changes import add_change, follow_production, last_change
from tagwright.store.pool.labels import propose_scheme
from tagwright.store.pool.tables import WAITING, changes, judgements
from tagwright.store.pool.writing import Write, Written, write_rows
from tagwright.store.uploads import Datasets

_log = logging.getLogger("tagwright.store")
_WHO = "(upgrade)"
_ROWS_A_STEP = 2000
_OLD_VERSION = versions.c.base.is_(None)
_OLD_JOB = UNFINISHED & (jobs.c.kind == "train") & (jobs.c.who == "unknown")


class _DoneElsewhereError(Exception):
    """Another process has taken this step."""


class _Feedback(msgspec.Struct):
    id: str
    field: str
    """Which of `/predict`'s row fields `row` is an item of."""
    row: Any
    accepted: list[str]
    rejected: list[str] | None
    """None where `accepted` is the row's whole set."""


def move_into_pools(database: Database, files: Files, uploads: Datasets) -> None:
    with database.read() as connection:
        sources = select(versions.c.model).where(_OLD_VERSION), select(feedback.c.model)
        due = sorted(connection.scalars(select(jobs.c.model).where(_OLD_JOB).union(*sources)))
    for model in due:
        _log.info("Moving a model's rows into its pool.", extra={"model": model})
        upgrade = _Upgrade(database, files, uploads, model)
        while step := upgrade.next_step():
            with suppress(_DoneElsewhereError):
                step()
    if due:
        with suppress(sqlite3.OperationalError):  # It needs room, and nobody else at work.
            database.rebuild()


class _Upgrade:
    def __init__(self, database: Database, files: Files, uploads: Datasets, model: str) -> None:
        self._database, self._files, self._uploads, self._model = database, files, uploads, model

    def next_step(self) -> Callable[[], None] | None:
        """The oldest first: a whole set says nothing of a label that came into use later."""
        old = select(versions).where(versions.c.model == self._model, _OLD_VERSION)
        sent = select(feedback).filter_by(model=self._model).order_by("revision", "position")
        queued = select(jobs).where(jobs.c.model == self._model, _OLD_JOB).order_by("number")
        with self._database.read() as connection:
            version = connection.execute(old.order_by("version").limit(1)).first()
            if version is not None:
                sent = sent.where(feedback.c.created_at < version.created_at)
            if records := connection.execute(sent.limit(_ROWS_A_STEP)).all():
                return partial(self._move_feedback, records)
            if version is not None:
                return partial(self._move_version, version)
            job = connection.execute(queued.limit(1)).first()
        return None if job is None else partial(self._move_job, job)

    def _move_version(self, version: Row) -> None:
        """With all the others that share its file."""
        these = versions.c.version == version.version
        dataset = self._load([version.rows_file_id])
        freed: list[str] = []
        if version.rows_file_id is not None:
            these = versions.c.rows_file_id == version.rows_file_id

        def record(connection: Connection, change: int) -> None:
            own = (versions.c.model == self._model, these, _OLD_VERSION)
            moved = connection.execute(select(versions).where(*own).order_by("version")).all()
            if not moved:
                raise _DoneElsewhereError
            connection.execute(
                update(changes).filter_by(id=change).values(created_at=version.created_at)
            )
            for each in moved:
                freed.extend(filter(None, (each.rows_file_id, each.feedback_file_id)))
                self._give_base(connection, each, change, is_kept=dataset is not None)

        if dataset is None:
            with self._database.write() as connection:
                labels = {"labels": version.info["labels"], "state": WAITING}
                record(connection, add_change(connection, self._model, "train", _WHO, **labels))
        else:
            write = Write(
                self._model, "train", _WHO, dataset, replace=None, version=version.version
            )
            write_rows(
                self._database, write, lambda connection, done: record(connection, done.change)
            )
        discard(self._database, self._files, map(dataset_key, freed))

    def _give_base(self, connection: Connection, version: Row, change: int, is_kept: bool) -> None:
        model, number = self._model, version.version
        values = {"base": change, "rows_file_id": None, "feedback_file_id": None}
        values["last_change"] = max(change, last_change(connection, model))
        if version.data and version.data.get("kept") and not is_kept:
            values["data"] = version.data | {"kept": False}
        connection.execute(update(versions).filter_by(model=model, version=number).values(values))
        propose_scheme(
            connection, model, _WHO, stored_scheme(ModelInfo(**version.info)).described, number
        )
        production = production_of(connection, model)
        earlier = select(history.c.version).filter_by(model=model, version=number)
        if number == production or connection.scalar(earlier):
            follow_production(connection, model, number)
        moved = select(versions.c.base).filter_by(model=model, version=production)
        if production is not None and connection.scalar(moved):
            follow_production(connection, model, production)

    def _move_feedback(self, records: Sequence[Row]) -> None:
        for run in _alike(records):
            dataset = self._as_dataset([each for _, each in run], run[0][0].version)
            write = Write(
                self._model, "feedback", _WHO, dataset, replace=None, version=run[0][0].version
            )
            write_rows(
                self._database, write, partial(self._drop_feedback, [each for each, _ in run])
            )

    def _drop_feedback(self, records: list[Row], connection: Connection, done: Written) -> None:
        own = feedback.c.model == self._model, feedback.c.id.in_([each.id for each in records])
        if connection.execute(delete(feedback).where(*own)).rowcount < len(records):
            raise _DoneElsewhereError
        dated = update(judgements).filter_by(change=done.change, position=bindparam("place"))
        times = [{"place": place, "sent": each.created_at} for place, each in enumerate(records)]
        connection.execute(dated.values(created_at=bindparam("sent")), times)
        connection.execute(
            update(changes).filter_by(id=done.change).values(created_at=times[-1]["sent"])
        )

    def _as_dataset(self, sent: list[_Feedback], version: int) -> Dataset:
        fields: dict[str, Any] = {sent[0].field: [each.row for each in sent]}
        for columns in self._likely_columns(version, fields):
            with suppress(InvalidInputError):
                accepted, rejected = [e.accepted for e in sent], [e.rejected for e in sent]
                verdicts: dict[str, Any] = {"accepted": accepted, "rejected": rejected}
                if sent[0].rejected is None:
                    verdicts = {"labels": accepted, "empty_tags": "none"}
                dataset = read_inline(columns, **fields, **verdicts)
                return replace(dataset, ids=[each.id for each in sent])
        raise AssertionError("Rows always fit the columns that they show themselves.")

    def _likely_columns(self, version: int, fields: dict[str, Any]) -> Iterator[Columns]:
        """The version that the feedback was checked against may have been deleted."""
        query = select(versions.c.info).filter_by(model=self._model)
        with self._database.read() as connection:
            nearest = query.order_by(versions.c.version != version, versions.c.version.desc())
            info = connection.scalar(nearest.limit(1))
        if info is not None:
            yield columns_of(ModelInfo(**info))
        yield read_inline(**fields, labels_required=False).columns

    def _move_job(self, job: Row) -> None:
        absent = (job.spec or {}).get("absent_labels", "unknown" if job.retrains else "negative")
        dataset = self._load([each["file_id"] for each in job.inputs], absent)

        def record(connection: Connection, **values: object) -> None:
            own = update(jobs).where(jobs.c.id == job.id, _OLD_JOB)
            if not connection.execute(own.values(who=_WHO, **values)).rowcount:
                raise _DoneElsewhereError

        if dataset is None or not (job.spec or {}).get("keep_data", True):
            with self._database.write() as connection:
                change = (
                    None
                    if job.retrains
                    else add_change(connection, job.model, "train", _WHO, state=WAITING)
                )
                record(connection, change=change)
            return
        kind, inputs = (
            "rows" if job.retrains else "train",
            [e | {"file_id": None} for e in job.inputs],
        )
        write = Write(job.model, kind, _WHO, dataset, closed=absent == "negative", replace=None)
        write_rows(
            self._database, write, lambda c, done: record(c, change=done.change, inputs=inputs)
        )
        discard(self._database, self._files, [dataset_key(each["file_id"]) for each in job.inputs])

    def _load(self, file_ids: list[str | None], absent: Any = "negative") -> Dataset | None:
        """A file that is lost or damaged must not keep the store shut."""
        try:
            parts = [self._uploads.load_file(each) for each in file_ids if each]
        except (NotFoundError, InvalidInputError) as error:
            _log.warning(
                "Some rows cannot be moved: %s", error.detail, extra={"model": self._model}
            )
            return None
        return join(parts, absent) if parts else None


def _alike(records: Sequence[Row]) -> Iterator[list[tuple[Row, _Feedback]]]:
    """Runs of one form, in which no later request brings a label that the first lacked."""
    decoded = [(each, msgspec.json.decode(each.content, type=_Feedback)) for each in records]
    used: set[str] = set()
    forms = groupby(
        decoded, lambda each: (each[0].version, each[1].field, each[1].rejected is None)
    )
    for _, same in forms:
        run: list[tuple[Row, _Feedback]] = []
        for _, grouped in groupby(same, lambda each: each[0].revision):
            request = list(grouped)
            names = {name for _, each in request for name in each.accepted}
            if run and not names <= used:
                yield run
                run = []
            used |= names
            run += request
        yield run
