"""The rows of a pool that wait for a reviewer, in the order in which they are handed out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, update

from tagwright.schemas.review import HOLD_SECONDS, Reason
from tagwright.store.database.connection import Now
from tagwright.store.pool import remove_traffic, unlabelled
from tagwright.store.pool.records import ids_by_number, in_runs
from tagwright.store.pool.tables import (
    FROM_FILE,
    IN_FORCE,
    JUDGEMENTS_WITH_CHANGES,
    changes,
    judgements,
    rows,
)
from tagwright.store.review.tables import queue

REASONS: tuple[Reason, ...] = get_args(Reason)
MOST_WAITING = 10_000
"""For each reason."""

_SKIPPED = 0
_MOST_REMOVED = 2000  # in one transaction


class Entry(NamedTuple):
    row: int
    reason: Reason
    priority: float
    """Among those of one reason, the lowest goes first."""
    suggested: list[str]


def enqueue(connection: Connection, model: str, entries: Iterable[Entry]) -> None:
    """A row waits once, for the most urgent of its reasons."""
    wanted: dict[int, dict] = {}
    for row, reason, priority, suggested in entries:
        rank = REASONS.index(reason)
        if row not in wanted or rank < wanted[row]["rank"]:
            wanted[row] = {"row": row, "rank": rank, "priority": priority, "suggested": suggested}
    for run in in_runs(list(wanted)):
        present = connection.execute(select(queue.c.row, queue.c.rank).where(queue.c.row.in_(run)))
        for row, rank in present.all():
            if (entry := wanted.pop(row))["rank"] < rank:
                connection.execute(update(queue).filter_by(row=row).values(entry))
    if wanted:
        new = insert(queue).values(model=model, queued_at=Now(), held_until=0)
        connection.execute(new, list(wanted.values()))
    # Spot checks have random priorities, so those that stay are still a random sample.
    for rank in {entry["rank"] for entry in wanted.values()}:
        in_order = _waiting(model).where(queue.c.rank == rank)
        remove(connection, connection.scalars(in_order.offset(MOST_WAITING)).all())


def refill_queue(
    connection: Connection,
    model: str,
    numbers: Sequence[int],
    suggested: Sequence[list[str]],
    reason: Reason,
) -> None:
    """Replace the rows that wait for this reason by a new version's choice, best first."""
    connection.execute(delete(queue).where(_free(model), queue.c.rank == REASONS.index(reason)))
    # A row may have been erased while the version was trained.
    present = ids_by_number(connection, model, numbers)
    ranked = enumerate(zip(numbers, suggested, strict=True))
    entries = [Entry(row, reason, place, labels) for place, (row, labels) in ranked]
    enqueue(connection, model, [entry for entry in entries if entry.row in present])


def unqueued(connection: Connection, model: str) -> list[int]:
    """Unlabelled file rows that no version has chosen. They wait behind all the others."""
    files = select(changes.c.id).filter_by(model=model).where(FROM_FILE)
    sent_bare = select(judgements.c.row).where(
        judgements.c.change.in_(files), ~judgements.c.labelled
    )
    entry = select(queue.c.row).where(queue.c.row == rows.c.number).exists()
    spare = unlabelled(model).where(rows.c.number.in_(sent_bare), ~entry)
    return list(connection.scalars(spare.limit(MOST_WAITING)))


def count_waiting(connection: Connection, model: str) -> int:
    return connection.execute(select(func.count()).where(_free(model))).scalar_one()


def hold_next(connection: Connection, model: str, key_id: str, limit: int) -> list[Entry]:
    first = _waiting(model).add_columns(*queue.c["rank", "priority", "suggested"]).limit(limit)
    entries = [Entry(row, REASONS[rank], *rest) for row, rank, *rest in connection.execute(first)]
    held = update(queue).where(queue.c.row.in_([entry.row for entry in entries]))
    connection.execute(held.values(held_by=key_id, held_until=Now() + HOLD_SECONDS))
    return entries


def was_handed(connection: Connection, model: str, number: int, key_id: str) -> bool:
    held = select(queue.c.row).filter_by(model=model, row=number, held_by=key_id)
    return connection.scalar(held) is not None


def end_review(connection: Connection, model: str, numbers: Iterable[int], change: int) -> None:
    for run in in_runs(numbers):
        judged = update(queue).where(queue.c.model == model, queue.c.row.in_(run))
        connection.execute(judged.values(ended_by=change))


def skip(connection: Connection, model: str, numbers: Iterable[int]) -> int:
    """They stay in the pool until they expire. Returns how many were open."""
    these = update(queue).filter_by(model=model, ended_by=None).where(queue.c.row.in_(numbers))
    return connection.execute(these.values(ended_by=_SKIPPED)).rowcount


def reopen_review(connection: Connection, model: str) -> None:
    """Let those rows wait again whose feedback has been taken back."""
    stands = select(judgements.c.row).select_from(JUDGEMENTS_WITH_CHANGES)
    stands = stands.where(judgements.c.row == queue.c.row, judgements.c.labelled, IN_FORCE)
    undone = (queue.c.model == model, queue.c.ended_by > _SKIPPED, ~stands.exists())
    connection.execute(update(queue).where(*undone).values(ended_by=None, held_until=0))


def expired(model: str, keep_days: float) -> Select:
    """The skipped rows and the unjudged traffic that are too old, unless a reviewer holds them."""
    traffic = _free(model) & (queue.c.rank <= REASONS.index("unsure"))
    old = queue.c.queued_at < Now() - keep_days * 86400
    skipped = (queue.c.model == model) & (queue.c.ended_by == _SKIPPED)
    return select(queue.c.row).where(traffic | skipped, old).limit(_MOST_REMOVED)


def remove(connection: Connection, numbers: Iterable[int]) -> None:
    """From the pool too, if they are nothing but traffic."""
    for run in in_runs(numbers):
        connection.execute(delete(queue).where(queue.c.row.in_(run)))
        remove_traffic(connection, run)


def _free(model: str) -> ColumnElement[bool]:
    return (queue.c.model == model) & queue.c.ended_by.is_(None) & (queue.c.held_until <= Now())


def _waiting(model: str) -> Select:
    return select(queue.c.row).where(_free(model)).order_by(queue.c.rank, queue.c.priority)
