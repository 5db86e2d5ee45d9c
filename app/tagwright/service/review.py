"""Working the review queue."""

import random
from collections.abc import Iterable

from sqlalchemy import Connection

from tagwright.errors import ForbiddenError
from tagwright.rows.dataset import Columns, Rows
from tagwright.rows.identity import row_digests
from tagwright.schemas.review import QueuedRow, QueuedRows, QueueSize, SkipReceipt
from tagwright.service.access import Call, Role, use_case
from tagwright.store.models.catalog import require_model
from tagwright.store.pool import find_rows, read_rows, read_scheme
from tagwright.store.pool.records import rows_with_digests
from tagwright.store.review import checks, queue


def count_waiting(connection: Connection, model: str) -> int:
    return queue.count_waiting(connection, model) + len(queue.unqueued(connection, model))


@use_case(Role.PREDICT)
def queue_size(call: Call, model: str) -> QueueSize:
    with call.store.database.read() as connection:
        require_model(connection, model)
        return QueueSize(waiting=count_waiting(connection, model))


@use_case(Role.REVIEW)
def next_rows(call: Call, model: str, limit: int) -> QueuedRows:
    handed: list[QueuedRow] = []
    n_held = 1
    while n_held and len(handed) < limit:
        with call.store.database.write() as connection:
            require_model(connection, model)
            held = _hold(connection, model, call.caller.key_id, limit - len(handed))
            handed += _still_open(connection, model, held)
            n_held = len(held)
    return QueuedRows(rows=handed, waiting=queue_size(call, model).waiting)


def _hold(connection: Connection, model: str, key_id: str, limit: int) -> list[queue.Entry]:
    if (lacking := limit - queue.count_waiting(connection, model)) > 0:
        # At random, since a file's first rows are often of one kind.
        spare = queue.unqueued(connection, model)
        chosen = random.sample(spare, min(lacking, len(spare)))
        entries = [queue.Entry(row, "unlabelled", queue.MOST_WAITING, []) for row in chosen]
        queue.enqueue(connection, model, entries)
    return queue.hold_next(connection, model, key_id, limit)


def _still_open(connection: Connection, model: str, held: list[queue.Entry]) -> list[QueuedRow]:
    """Since they were queued, a file may have labelled some, or have been taken back."""
    rows = read_rows(connection, model, [entry.row for entry in held])
    scheme = read_scheme(connection, model)
    handed = {
        entry.row: QueuedRow(
            id=row.id,
            inputs=row.inputs,
            suggested=list(dict.fromkeys(filter(None, map(scheme.canonical, entry.suggested)))),
            reason=entry.reason,
        )
        for entry in held
        if (row := rows.get(entry.row)) and (entry.reason == "suspect" or not row.complete)
    }
    queue.remove(connection, [entry.row for entry in held if entry.row not in handed])
    checks.note_handed(connection, model, handed)
    return list(handed.values())


@use_case(Role.REVIEW)
def skip_rows(call: Call, model: str, ids: list[str]) -> SkipReceipt:
    with call.store.database.write() as connection:
        require_model(connection, model)
        skipped = queue.skip(connection, model, find_rows(connection, model, ids).values())
        return SkipReceipt(skipped=skipped, waiting=count_waiting(connection, model))


@use_case(Role.REVIEW)
def check_handed(call: Call, model: str, columns: Columns, runs: Iterable[Rows]) -> None:
    """Refuse inputs that the queue has not handed to the caller."""
    with call.store.database.read() as connection:
        for rows in runs:
            digests = row_digests(columns, rows)
            having = rows_with_digests(connection, model, digests)
            for numbers in (having.get(digest, ()) for digest in set(digests)):
                if not any(
                    queue.was_handed(connection, model, row, call.caller.key_id) for row in numbers
                ):
                    raise ForbiddenError(
                        "A `review` key may ask only about rows that the queue has handed to it. "
                        "Send their inputs unchanged, or use an `admin` key."
                    )
