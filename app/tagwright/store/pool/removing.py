"""Deleting feedback, erasing rows, and clearing away changes that nothing needs."""

from collections.abc import Iterable
from functools import partial

from sqlalchemy import Connection, delete, insert, select, update

from tagwright.store.database.connection import Database, Now
from tagwright.store.database.tables import UNFINISHED, jobs, versions
from tagwright.store.pool.changes import (
    UNCOUNTED,
    add_change,
    note_removal,
    set_state,
    update_model,
)
from tagwright.store.pool.records import erased_among, in_runs
from tagwright.store.pool.tables import (
    DISCARDED,
    IN_FORCE,
    JUDGEMENTS_WITH_CHANGES,
    PENDING,
    WAITING,
    changes,
    erased,
    judgements,
    rows,
)

# A write that is under way takes a step every second or so.
_ABANDONED_SECONDS = 60


def withdraw_feedback(connection: Connection, model: str, number: int, who: str) -> bool:
    """Take back one row's feedback, also where it judged its repeats. False if it has none."""
    place = judgements.c["change", "position"]
    query = select(*place).select_from(JUDGEMENTS_WITH_CHANGES).where(judgements.c.row == number)
    sent = connection.execute(query.where(changes.c.kind == "feedback", IN_FORCE)).all()
    for change, position in sent:
        own = update(judgements).filter_by(change=change, position=position)
        connection.execute(own.values(withdrawn=True))
    if sent:
        add_change(connection, model, "delete_feedback", who, n_rows=1, changed=1)
        note_removal(connection, model)
    return bool(sent)


def take_back_feedback(connection: Connection, model: str) -> None:
    own = changes.c.model == model, changes.c.kind == "feedback", changes.c.state == "in_force"
    if set_state(connection, "taken_back", *own):
        note_removal(connection, model)


def erase(connection: Connection, model: str, numbers: set[int], digests: set[int]) -> None:
    """Delete those rows' judgements of these inputs, and keep the inputs out for good."""
    for run in in_runs(numbers):
        own = judgements.c.row.in_(run), judgements.c.digest.in_(digests)
        connection.execute(delete(judgements).where(*own))
    drop_empty_rows(connection, numbers)
    if new := digests - erased_among(connection, model, digests):
        connection.execute(insert(erased), [{"model": model, "digest": each} for each in new])


def drop_empty_rows(connection: Connection, numbers: Iterable[int]) -> None:
    judged = select(judgements.c.row).where(judgements.c.row == rows.c.number).exists()
    for run in in_runs(numbers):
        connection.execute(delete(rows).where(rows.c.number.in_(run), ~judged))


def discard_pool(connection: Connection, model: str) -> None:
    """It is empty from here on. `purge` then deletes its records."""
    set_state(connection, DISCARDED, changes.c.model == model)
    update_model(connection, model, present=False, rolled_back=False, base=0, **UNCOUNTED)


def purge(database: Database) -> None:
    """Delete, in short steps, the changes of deleted models and versions, and of dead writes."""
    own_version = (versions.c.base == changes.c.id) | (
        (changes.c.kind == "scheme") & (versions.c.version == changes.c.version)
    )
    has_version = select(versions.c.version).where(versions.c.model == changes.c.model, own_version)
    has_job = select(jobs.c.id).where(UNFINISHED, jobs.c.change == changes.c.id)
    unwanted = (changes.c.state == WAITING) & ~has_version.exists() & ~has_job.exists()
    unwanted |= (changes.c.state == PENDING) & (changes.c.created_at < Now() - _ABANDONED_SECONDS)
    with database.read() as connection:
        due = select(changes.c.id).where(unwanted | (changes.c.state == DISCARDED))
        if connection.scalar(due.limit(1)) is None:
            return
    while database.with_reserve(partial(_purge_some, database, unwanted)):
        pass


def _purge_some(database: Database, unwanted: object) -> bool:
    """Whether more may be left."""
    with database.write() as connection:
        set_state(connection, DISCARDED, unwanted)
        due = select(changes.c.id).filter_by(state=DISCARDED).limit(500)
        doomed = connection.scalars(due).all()
        key = judgements.c["row", "change"]
        found = connection.execute(
            select(*key).where(judgements.c.change.in_(doomed)).limit(2000)
        ).all()
        for change in {each.change for each in found}:
            own = [each.row for each in found if each.change == change]
            connection.execute(
                delete(judgements).where(judgements.c.row.in_(own)).filter_by(change=change)
            )
        drop_empty_rows(connection, {each.row for each in found})
        if not found:
            connection.execute(delete(changes).where(changes.c.id.in_(doomed)))
        return bool(doomed)
