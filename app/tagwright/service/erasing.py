"""Erasing a row, and finding what else still holds something of it."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256

import numpy as np
from sqlalchemy import Connection, select, update

from tagwright.errors import BundleError, InvalidInputError, NotFoundError
from tagwright.readers import align
from tagwright.rows.identity import row_digests, row_keys
from tagwright.rows.judgements import Judgement
from tagwright.schemas.rows import Erasure
from tagwright.service.access import Call, Role, use_case
from tagwright.service.uploads import visible_uploads
from tagwright.store import Store
from tagwright.store.access.events import record_event
from tagwright.store.database.tables import versions
from tagwright.store.jobs.jobs import blank_quotations
from tagwright.store.models.catalog import read_entries, require_model
from tagwright.store.models.contents import read_training_keys
from tagwright.store.models.publishing import note_change
from tagwright.store.pool.changes import add_change, find_erasure, note_revision, read_model
from tagwright.store.pool.records import JudgementReader, find_rows, rows_with_digests
from tagwright.store.pool.removing import erase
from tagwright.store.pool.snapshot import in_columns
from tagwright.store.pool.tables import judgements


@use_case(Role.ADMIN)
def erase_row(call: Call, model: str, row_id: str) -> Erasure:
    """Also any other row that has its inputs. A repeat answers with what is still to delete."""
    store, mark = call.store, sha256(row_id.encode(errors="replace")).hexdigest()
    while True:
        with store.database.read() as connection:
            require_model(connection, model)
            number = find_rows(connection, model, [row_id]).get(row_id, 0)
            said = [
                each for _, each in JudgementReader(connection).where(judgements.c.row == number)
            ]
            if not said:
                break
            newest = read_model(connection, model).last_version
            own = select(*versions.c["version", "bundle_id"])
            stored = connection.execute(own.filter_by(model=model)).all()
        # These need the inputs, so they come first.
        held = {each.version: _positions_in(store, each.bundle_id, said) for each in stored}
        details: dict[str, object] = {"id": mark, "datasets": _uploads_holding(call, said)}
        if store.database.with_reserve(lambda: _erase(call, model, said, held, newest, details)):  # noqa: B023
            store.database.empty_log()
            break
    with store.database.read() as connection:
        if (change := find_erasure(connection, model, mark)) is None:
            raise NotFoundError(f"Model {model!r} has no row with the id {row_id[:80]!r}.")
        entry = read_entries(connection, [model]).get(model)
    remaining = {each.id for each in visible_uploads(call)}
    return Erasure(
        id=row_id,
        change=change.id,
        versions=[each for each in change.details["versions"] if entry and each in entry.bundles],
        datasets=[each for each in change.details["datasets"] if each in remaining],
    )


def _erase(
    call: Call,
    model: str,
    said: list[Judgement],
    held: dict[int, list[int] | None],
    newest: int,
    details: dict[str, object],
) -> bool:
    """False if a version has come since they were searched."""
    who, digests = call.caller.name, {each.digest for each in said}
    with call.store.database.write() as connection:
        if read_model(connection, model).last_version != newest:
            return False
        numbers = {
            n for having in rows_with_digests(connection, model, digests).values() for n in having
        }
        erase(connection, model, numbers, digests)
        blank_quotations(connection, model)
        holding = {version: rows for version, rows in held.items() if rows is not None}
        for version, positions in holding.items():
            _mark(connection, model, version, positions)
        counts = {"n_rows": len(numbers), "changed": len(numbers)}
        change = add_change(
            connection,
            model,
            "erase",
            who,
            **counts,
            details=details | {"versions": sorted(holding)},
        )
        note_revision(connection, model)
        note_change(connection, model)
        record_event(connection, who, "erase", model, change=change)
    return True


def _mark(connection: Connection, model: str, version: int, positions: list[int]) -> None:
    this = (versions.c.model == model, versions.c.version == version)
    earlier = connection.scalar(select(versions.c.erased).where(*this)) or []
    connection.execute(update(versions).where(*this).values(erased=sorted({*earlier, *positions})))


def _positions_in(store: Store, bundle_id: str, said: Sequence[Judgement]) -> list[int] | None:
    """Among the version's training rows. None if it holds nothing of the row, and [] if it may."""
    try:
        columns, keys = read_training_keys(store.bundles, bundle_id)
    except NotFoundError:
        return None
    except BundleError:
        return []
    own = []
    for inputs in {each.inputs for each in said}:
        with suppress(InvalidInputError):  # It was trained on other columns.
            own += row_keys(in_columns([inputs], columns)).tolist()
    if keys is None:
        return [] if own else None
    return np.flatnonzero(np.isin(keys, np.array(own, np.uint64))).tolist() or None


def _uploads_holding(call: Call, said: Sequence[Judgement]) -> list[str]:
    digests, holding = {each.digest for each in said}, []
    for upload in visible_uploads(call):
        with suppress(NotFoundError, InvalidInputError):
            dataset = call.store.datasets.load(upload.id)
            for columns in {each.inputs.layout.columns for each in said}:
                with suppress(InvalidInputError):
                    if not digests.isdisjoint(row_digests(columns, align(dataset, columns))):
                        holding.append(upload.id)
                        break
    return holding
