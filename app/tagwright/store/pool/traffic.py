"""Rows of traffic that wait in a pool for a reviewer. They never alter a row that it has."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, delete, insert, select

from tagwright.rows.dataset import Columns, Rows
from tagwright.rows.identity import derived_id, row_digests
from tagwright.rows.inputs import layout_of, split_inputs
from tagwright.rows.judgements import Judgement
from tagwright.store.database.connection import Now
from tagwright.store.database.tables import models
from tagwright.store.pool.changes import add_change, update_model
from tagwright.store.pool.reading import PoolReader
from tagwright.store.pool.records import (
    add_layout,
    as_record,
    erased_among,
    in_runs,
    is_storable_id,
    numbers_by_id,
    rows_with_digests,
)
from tagwright.store.pool.removing import drop_empty_rows
from tagwright.store.pool.tables import IN_FORCE, JUDGEMENTS_WITH_CHANGES, changes, judgements
from tagwright.store.pool.writing import add_rows


def add_traffic(
    connection: Connection, model: str, columns: Columns, rows: Rows, ids: Sequence[str | None]
) -> list[int | None]:
    """Each row's number, which repeats of one input share. None for one that was erased.

    A row keeps the caller's id, unless the pool has that for other inputs.
    """
    digests, layout = row_digests(columns, rows), layout_of(columns, rows)
    gone, having = (
        erased_among(connection, model, digests),
        rows_with_digests(connection, model, digests),
    )
    known = PoolReader(connection, model).read(
        sorted({n for each in having.values() for n in each})
    )
    numbers = {row.merged.shown.digest: row.number for row in reversed(known)}
    taken = set(numbers_by_id(connection, model, filter(None, ids)))
    taken.update(row.id for row in known)
    new: dict[int, tuple[str, Judgement]] = {}
    for digest, row_id, inputs in zip(digests, ids, split_inputs(layout, rows), strict=True):
        if digest in gone or digest in numbers or digest in new:
            continue
        if not row_id or row_id in taken or not is_storable_id(row_id):
            row_id = derived_id(digest)
        if row_id not in taken:
            taken.add(row_id)
            judgement = Judgement(
                change=0, position=0, source="traffic", digest=digest, inputs=inputs
            )
            new[digest] = row_id, judgement
    if new:
        added = add_rows(connection, model, [row_id for row_id, _ in new.values()])
        change = _standing_change(connection, model, add_layout(connection, layout))
        records = [as_record(each) | {"row": added[row_id]} for row_id, each in new.values()]
        connection.execute(insert(judgements).values(change=change, created_at=Now()), records)
        update_model(connection, model, n_rows=models.c.n_rows + len(new))
        numbers |= {digest: added[row_id] for digest, (row_id, _) in new.items()}
    return [numbers.get(digest) for digest in digests]


def remove_traffic(connection: Connection, numbers: Iterable[int]) -> None:
    """Of the rows that have nothing else in force."""
    for run in in_runs(numbers):
        query = select(judgements.c.row, changes.c.id, changes.c.kind, changes.c.model)
        query = query.select_from(JUDGEMENTS_WITH_CHANGES).where(judgements.c.row.in_(run))
        found = connection.execute(query.where(IN_FORCE)).all()
        judged = {each.row for each in found if each.kind != "traffic"}
        expired = [each for each in found if each.row not in judged]
        for change, model in {(each.id, each.model) for each in expired}:
            own = judgements.c.change == change
            these = [each.row for each in expired if each.id == change]
            connection.execute(delete(judgements).where(own, judgements.c.row.in_(these)))
            update_model(connection, model, n_rows=models.c.n_rows - len(these))
        drop_empty_rows(connection, run)


def _standing_change(connection: Connection, model: str, layout: int) -> int:
    """Traffic comes every second, and would bury people's changes. So it all shares one."""
    own = {"model": model, "kind": "traffic", "state": "in_force", "layout": layout}
    known = connection.scalar(select(changes.c.id).filter_by(**own))
    return known or add_change(connection, model, "traffic", "traffic", layout=layout)
