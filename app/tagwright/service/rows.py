"""A model's pool: adding rows, reading them, and taking changes back."""

from collections.abc import Iterator
from contextlib import suppress

from sqlalchemy import Connection

from tagwright.errors import StorageFullError
from tagwright.readers import join, write_rows
from tagwright.rows.dataset import Columns
from tagwright.schemas.feedback import MAX_ROWS_A_REQUEST
from tagwright.schemas.requests import RowsOptions
from tagwright.schemas.rows import (
    Change,
    ChangeList,
    ExportFormat,
    Row,
    RowDetail,
    RowFilter,
    RowList,
    WriteReceipt,
)
from tagwright.service.access import Call, Role, use_case
from tagwright.service.intake import Received, add_to_pool, admitted, datasets_of, find_destination
from tagwright.store import review
from tagwright.store.access.events import record_event, was_judged_by
from tagwright.store.models.catalog import require_model
from tagwright.store.pool.changes import (
    page_of_changes,
    read_change,
    read_model,
    take_back,
    update_model,
)
from tagwright.store.pool.reading import PoolReader
from tagwright.store.pool.records import find_rows
from tagwright.store.pool.snapshot import widened
from tagwright.store.pool.writing import Write, Written


@use_case(Role.ADMIN)
def add_rows(call: Call, received: Received[RowsOptions], model: str) -> WriteReceipt:
    options, who, to = received.options, call.caller.name, find_destination(call, model)
    dataset = admitted(call, join(datasets_of(call, received), options.absent_labels), to, options)

    def finish(connection: Connection, written: Written) -> WriteReceipt:
        record_event(connection, who, "add_rows", model, change=written.change)
        ids = written.matching.targets[:MAX_ROWS_A_REQUEST]
        return WriteReceipt(
            **written.counts(),
            ids=[each[0] if each else None for each in ids],
            new_labels=to.new_labels(dataset),
            warnings=[*dataset.summary.warnings, *written.warnings],
        )

    closed = options.absent_labels == "negative"
    write = Write(
        model, "rows", who, dataset, closed, options.replace, received.filename, to.version
    )
    return add_to_pool(call, write, finish)


@use_case(Role.ADMIN)
def list_rows(call: Call, model: str, wanted: RowFilter, limit: int, offset: int) -> RowList:
    with call.store.database.read() as connection:
        require_model(connection, model)
        reader = PoolReader(connection, model)
        if wanted.q.strip() or wanted.label is not None:
            page, total = reader.search(wanted, limit, offset)
        else:
            page, known = reader.page(wanted, limit, offset), read_model(connection, model).n_rows
            is_all = wanted.source is None and wanted.labelled is None
            total = (
                (known if known is not None else _count_all(call, reader))
                if is_all
                else reader.count(wanted)
            )
        return RowList(rows=[row.shown() for row in page], total=total)


@use_case(Role.REVIEW)
def get_row(call: Call, model: str, row_id: str) -> RowDetail:
    """A reviewer reads only what the queue has handed over."""
    with call.store.database.read() as connection:
        number = find_rows(connection, model, [row_id]).get(row_id)
        if number is None or not review.was_handed(connection, model, number, call.caller.key_id):
            call.caller.require(Role.ADMIN)
        require_model(connection, model)
        return PoolReader(connection, model).detail(row_id)


@use_case(Role.ADMIN)
def export_rows(call: Call, model: str, wanted: RowFilter, format: ExportFormat) -> Iterator[bytes]:
    """Each run has a transaction of its own, so that a slow download holds nothing up."""
    database = call.store.database
    with database.read() as connection:
        require_model(connection, model)
        reader = PoolReader(connection, model)
        layouts, facts = list(reader.layouts().values()), reader.facts()
    columns = widened(
        find_destination(call, model).columns or Columns(0, (), text=("text",)), layouts
    )
    with database.write() as connection:
        record_event(connection, call.caller.name, "export_rows", model)

    def runs() -> Iterator[list[Row]]:
        after: int | None = 0
        while after is not None:
            with database.read() as connection:
                selected, after = PoolReader(connection, model).run(wanted, after)
            yield [row.shown() for row in selected]

    return write_rows(
        runs(), columns, format, has_times="times" in facts, has_groups="groups" in facts
    )


@use_case(Role.ADMIN)
def list_changes(call: Call, model: str, limit: int, offset: int) -> ChangeList:
    with call.store.database.read() as connection:
        require_model(connection, model)
        return page_of_changes(connection, model, limit, offset)


@use_case(Role.REVIEW)
def take_change_back(call: Call, model: str, change: int) -> Change:
    """A reviewer may undo their own feedback."""
    caller, database = call.caller, call.store.database

    def undo() -> Change:
        with database.write() as connection:
            if not was_judged_by(connection, model, change, caller.key_id):
                caller.require(Role.ADMIN)
            require_model(connection, model)
            if read_change(connection, model, change).state != "taken_back":
                record_event(connection, caller.name, "take_back", model, change=change)
            taken = take_back(connection, model, change, lifts_hold=caller.role is Role.ADMIN)
            review.reopen_review(connection, model)
            return taken

    return database.with_reserve(undo)


def _count_all(call: Call, reader: PoolReader) -> int:
    """Counted under the lock and stored, so that writes can keep it up from then on."""
    with suppress(StorageFullError), call.store.database.write() as connection:
        total = PoolReader(connection, reader.model).count(RowFilter())
        update_model(connection, reader.model, n_rows=total)
        return total
    return reader.count(RowFilter())
