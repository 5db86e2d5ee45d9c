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
    with call.store.database.write() as connection:
        require_model(connection, model)
        if (lacking := limit - queue.count_waiting(connection, model)) > 0:
            # At random, since a file's first rows are often of one kind.
            spare = queue.unqueued(connection, model)
            chosen = random.sample(spare, min(lacking, len(spare)))
            entries = [queue.Entry(row, "unlabelled", queue.MOST_WAITING, []) for row in chosen]
            queue.enqueue(connection, model, entries)
        held = queue.hold_next(connection, model, call.caller.name, limit)
        checks.note_handed(connection, model, [entry.row for entry in held])
    with call.store.database.read() as connection:
        rows = read_rows(connection, model, [entry.row for entry in held])
        scheme, waiting = read_scheme(connection, model), count_waiting(connection, model)
    handed = [
        QueuedRow(
            id=row.id,
            inputs=row.inputs,
            suggested=list(dict.fromkeys(filter(None, map(scheme.canonical, entry.suggested)))),
            reason=entry.reason,
        )
        for entry in held
        if (row := rows.get(entry.row))
    ]
    return QueuedRows(rows=handed, waiting=waiting)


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
                    queue.was_handed(connection, model, row, call.caller.name) for row in numbers
                ):
                    raise ForbiddenError(
                        "A `review` key may ask only about rows that the queue has handed to it. "
                        "Send their inputs unchanged, or use an `admin` key."
                    )
