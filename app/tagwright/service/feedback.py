"""Corrections, and the suspect labels that ask for them."""

from itertools import compress
from typing import Any

import numpy as np
from sqlalchemy import Connection

from tagwright.errors import ConflictError, InvalidInputError, NotFoundError, TooLargeError
from tagwright.readers import as_request, read_inline
from tagwright.rows.dataset import Columns, Dataset
from tagwright.rows.identity import derived_id, digest_in, row_digests, row_keys
from tagwright.rows.inputs import join_inputs
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.feedback import (
    MAX_ROWS_A_REQUEST,
    Feedback,
    FeedbackList,
    FeedbackReceipt,
    FeedbackRequest,
)
from tagwright.schemas.requests import IdOptions
from tagwright.schemas.rows import RowFilter
from tagwright.schemas.suspects import Suspect, SuspectList
from tagwright.service.access import Call, Role, use_case
from tagwright.service.intake import (
    Destination,
    Received,
    add_to_pool,
    admitted,
    datasets_of,
    find_destination,
)
from tagwright.store import review
from tagwright.store.access.events import record_event
from tagwright.store.models.catalog import read_entry, require_model
from tagwright.store.models.contents import read_training_keys
from tagwright.store.pool.reading import PooledRow, PoolReader
from tagwright.store.pool.records import find_rows, in_runs
from tagwright.store.pool.removing import take_back_feedback, withdraw_feedback
from tagwright.store.pool.snapshot import joined_rows
from tagwright.store.pool.writing import Write, Written, feedback_totals

_SEND_THE_ROWS = "Send the rows too, in one of `features`, `sparse`, `records` and `texts`."


@use_case(Role.FEEDBACK)
def feedback_columns(call: Call, model: str) -> Columns:
    return _columns(call, model, find_destination(call, model))


@use_case(Role.FEEDBACK)
def send_feedback(call: Call, received: Received[IdOptions], model: str) -> FeedbackReceipt:
    options, who, to = received.options, call.caller.name, find_destination(call, model)
    columns, named = _columns(call, model, to), None
    if not received.data and isinstance(options, FeedbackRequest):
        dataset, named = _of_pooled_rows(call, model, options, columns)
        options = IdOptions()
    else:
        [dataset] = datasets_of(call, received)
        _check_size(len(dataset.rows))
    dataset = admitted(call, dataset, to, options)
    # Not the ids of the rows that it meets, which a feedback key may not learn.
    own = zip(
        dataset.ids or [None] * len(dataset.rows),
        row_digests(dataset.columns, dataset.rows),
        strict=True,
    )
    ids = named or [row_id or derived_id(digest) for row_id, digest in own]
    # An upload's ids, and the values that its warnings quote, are not the sender's own.
    may_see = not isinstance(received.data, list) or named or call.caller.role is Role.ADMIN

    def finish(connection: Connection, written: Written) -> FeedbackReceipt:
        review.end_review(connection, model, written.numbers, written.change)
        record_event(connection, who, "judge", model, change=written.change, key=call.caller.key_id)
        return FeedbackReceipt(
            **written.counts(),
            stored=len(set(compress(ids, written.matching.targets))),
            total=feedback_totals(connection, model)[0],
            ids=ids if may_see else [],
            new_labels=to.new_labels(dataset),
            warnings=[*(dataset.summary.warnings if may_see else ()), *written.warnings],
        )

    limits = call.settings.max_feedback_rows, int(call.settings.max_feedback_bytes)
    write = Write(
        model,
        "feedback",
        who,
        dataset,
        True,
        options.replace,
        received.filename,
        to.version,
        limits,
    )
    return add_to_pool(call, write, finish)


@use_case(Role.ADMIN)
def list_feedback(call: Call, model: str, limit: int, offset: int) -> FeedbackList:
    with call.store.database.read() as connection:
        require_model(connection, model)
        page = PoolReader(connection, model).feedback_page(limit, offset)
        total = feedback_totals(connection, model)[0]
    return FeedbackList(feedback=[_listed(row, version) for row, version in page], total=total)


@use_case(Role.ADMIN)
def delete_feedback(call: Call, model: str, row_id: str | None) -> None:
    """Take back one row's feedback, or with None all of it."""
    who = call.caller.name

    def take_back() -> None:
        with call.store.database.write() as connection:
            require_model(connection, model)
            if row_id is None:
                take_back_feedback(connection, model)
            elif not withdraw_feedback(
                connection, model, find_rows(connection, model, [row_id]).get(row_id, 0), who
            ):
                raise NotFoundError(f"Model {model!r} has no feedback with the id {row_id[:80]!r}.")
            review.reopen_review(connection, model)
            record_event(connection, who, "delete_feedback", model, all=row_id is None)

    call.store.database.with_reserve(take_back)


@use_case(Role.ADMIN)
def list_suspects(
    call: Call, model: str, version: int, suspects: list[Suspect], limit: int, offset: int
) -> SuspectList:
    """A version's `suspects`, less those that a person has since judged or erased."""
    with call.store.database.read() as connection:
        entry = read_entry(connection, model)
        suspects = [each for each in suspects if each.row not in entry.erased.get(version, ())]
        if not all(each.id for each in suspects):
            suspects = _with_derived_ids(call, entry.bundles[version], suspects)
        unsettled = PoolReader(connection, model).unsettled(suspects)
    page = []
    for suspect, row in unsettled[offset : offset + limit]:
        if row:
            suspect = suspect.model_copy(update={"id": row.id, "inputs": row.shown().inputs})
        elif digest_in(suspect.id or ""):
            suspect = suspect.model_copy(update={"id": None})
        page.append(suspect)
    return SuspectList(suspects=page, total=len(unsettled))


def _with_derived_ids(call: Call, bundle_id: str, suspects: list[Suspect]) -> list[Suspect]:
    """For a version that was not trained from the pool. A row's key is mostly its digest."""
    keys = read_training_keys(call.store.bundles, bundle_id)[1]
    assert keys is not None
    digests = keys.view(np.int64)
    return [
        each.model_copy(update={"id": each.id or derived_id(int(digests[each.row]))})
        for each in suspects
    ]


def _columns(call: Call, model: str, to: Destination) -> Columns:
    if to.columns is not None:
        return to.columns
    with call.store.database.read() as connection:
        require_model(connection, model)
    raise ConflictError(
        f"Model {model!r} has neither `{PRODUCTION}` nor rows, so its columns are not known. "
        "Add rows or train it first."
    )


def _check_size(n_rows: int) -> None:
    if n_rows > MAX_ROWS_A_REQUEST:
        raise TooLargeError(
            f"There are {n_rows:,} rows, and one request may have {MAX_ROWS_A_REQUEST:,} rows of "
            "feedback. Send them in parts."
        )


def _of_pooled_rows(
    call: Call, model: str, request: FeedbackRequest, columns: Columns
) -> tuple[Dataset, list[str]]:
    """The request's verdicts with the inputs of the rows that it names, and their ids."""
    wanted = request.ids if request.training_rows is None else request.training_rows
    if not isinstance(wanted, list) or not wanted:
        raise InvalidInputError("Name the rows in a list that has at least one.")
    _check_size(len(wanted))
    if request.training_rows is None:
        names = [(request.id_prefix or "") + str(each).strip() for each in wanted]
        rows = _by_id(call, model, names)
    else:
        rows = _by_position(call, model, request.version or PRODUCTION, request.training_rows)
        names = [row.id for row in rows]
    columns, inputs = joined_rows([row.merged.shown.inputs for row in rows], columns)
    fields: dict[str, Any] = request.inline_fields() | as_request(inputs, columns)
    fields |= {"ids": [row.id for row in rows], "empty_tags": "none"}
    return read_inline(columns, **fields, max_labels=call.settings.max_labels), names


def _by_id(call: Call, model: str, ids: list[str]) -> list[PooledRow]:
    with call.store.database.read() as connection:
        reader = PoolReader(connection, model)
        found = reader.by_id(ids)
        if missing := [each for each in ids if each not in found]:
            if not reader.page(RowFilter(), 1, 0):
                raise _not_kept(f"Model {model!r}")
            raise InvalidInputError(
                f"Model {model!r} has no row with the id {missing[0][:80]!r}. {_SEND_THE_ROWS}"
            )
    return [found[each] for each in ids]


def _by_position(
    call: Call, model: str, reference: int | str, positions: list[int]
) -> list[PooledRow]:
    """A version knows its training rows by their keys, so this goes through the pool."""
    call.caller.require(Role.ADMIN)
    version, bundle_id = call.store.models.bundle_id(model, reference)
    columns, keys = read_training_keys(call.store.bundles, bundle_id)
    if keys is None:
        raise _not_kept(f"Version {version}")
    if max(positions) >= len(keys):
        raise InvalidInputError(
            f"training_rows: version {version} has {len(keys):,} rows, counted from 0."
        )
    wanted: dict[int, list[PooledRow]] = {key: [] for key in keys[positions].tolist()}
    with call.store.database.read() as connection:
        for run in in_runs(PoolReader(connection, model).all()):
            rows = joined_rows([row.merged.shown.inputs for row in run], columns)[1]
            for key, row in zip(row_keys(rows).tolist(), run, strict=True):
                if key in wanted:
                    wanted[key].append(row)
    if not all(wanted.values()):
        raise _not_kept(f"Version {version}")
    # Repeats of one input are in the pool in the order that the version has them.
    repeats = [
        (wanted[int(keys[each])], int(np.count_nonzero(keys[:each] == keys[each])))
        for each in positions
    ]
    return [same[min(place, len(same) - 1)] for same, place in repeats]


def _not_kept(whose: str) -> ConflictError:
    return ConflictError(
        f"{whose} has no kept rows to look up. {_SEND_THE_ROWS}", code="data_not_kept"
    )


def _listed(row: PooledRow, version: int | None) -> Feedback:
    merged, inputs = row.merged, row.merged.shown.inputs
    given = as_request(join_inputs([inputs]), inputs.layout.columns)
    if "features" in given and inputs.layout.columns.numeric:
        given = {"records": [inputs.by_name()]}
    return Feedback(
        id=row.id,
        row=given,
        labels=merged.labels if merged.complete else None,
        accepted=None if merged.complete else merged.labels,
        rejected=None if merged.complete else merged.rejected,
        version=version,
        created_at=merged.judgements[-1].created_at,
    )
