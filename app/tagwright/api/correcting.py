"""Stores the feedback that a parsed request brings. Every call blocks."""

from dataclasses import dataclass

import numpy as np

from tagwright.api.submissions import Received
from tagwright.errors import ConflictError, InvalidInputError, TooLargeError
from tagwright.readers import as_request, read_labelled
from tagwright.rows.dataset import Columns, Dataset
from tagwright.rows.labels import check_label_count, label_key
from tagwright.rows.relabelling import relabel
from tagwright.runtime.jobs.incumbent import training_rows
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.feedback import MAX_ROWS_A_REQUEST, FeedbackReceipt, FeedbackRequest
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.corrections import amended, as_corrections
from tagwright.store.feedback import Correction


@dataclass(frozen=True)
class Target:
    """The version that feedback is checked against."""

    model: str
    version: int
    columns: Columns
    labels: list[str]
    """Also the names that it renames or ignores, which are not new to it."""


def store_feedback(
    store: Store, settings: Settings, received: Received[object], target: Target
) -> FeedbackReceipt:
    dataset = received.data
    if not dataset and isinstance(received.options, FeedbackRequest):
        corrections, warnings = _of_training_rows(store, received.options, target), []
    else:
        if not isinstance(dataset, Dataset):
            dataset = store.datasets.load(str(dataset[0]))
        _check_size(len(dataset.rows))
        corrections, warnings = as_corrections(dataset, target.columns), dataset.summary.warnings
    known = set(map(label_key, target.labels))
    given = {name for each in corrections for name in each.accepted}
    new_labels = sorted(name for name in given if label_key(name) not in known)
    check_label_count(len(known) + len(new_labels), settings.max_labels)
    total = store.feedback.add(target.model, target.version, corrections)
    ids = [each.id for each in corrections]
    return FeedbackReceipt(
        stored=len(set(ids)), total=total, ids=ids, new_labels=new_labels, warnings=warnings
    )


def _check_size(n_rows: int) -> None:
    if n_rows > MAX_ROWS_A_REQUEST:
        raise TooLargeError(
            f"There are {n_rows:,} rows, and one request may have {MAX_ROWS_A_REQUEST:,} rows of "
            "feedback. Send them in parts."
        )


def _of_training_rows(store: Store, request: FeedbackRequest, target: Target) -> list[Correction]:
    """The training rows that the request names, with its changes to their labels."""
    lineage = store.models.lineage(target.model, request.version or PRODUCTION)
    trained = training_rows(lineage, store.datasets.load_file)
    if trained is None:
        raise ConflictError(
            f"Version {lineage.version} has no kept rows to look up. Send the rows themselves.",
            code="data_not_kept",
        )
    own_ids = trained.ids or [None] * len(trained.rows)
    positions = _positions(request, own_ids, lineage.version)
    # A row with no id gets the same one each time, so that a second correction finds the first.
    ids = [own_ids[row] or f"row-{row}-of-version-{lineage.version}" for row in positions]
    # The caller knows the labels by the names that the version gave them.
    label_map = store.models.version(target.model, lineage.version).label_map
    named = relabel(trained, label_map=label_map).take(np.array(positions, int))
    fields = request.inline_fields()
    fields.update(as_request(named.rows, named.columns), ids=ids)
    changes = as_corrections(read_labelled(named.columns, **fields), target.columns)
    sent_before = store.feedback.with_ids(target.model, ids)
    return [
        amended(sent_before.get(change.id, as_trained), change)
        for as_trained, change in zip(as_corrections(named, target.columns), changes, strict=True)
    ]


def _positions(request: FeedbackRequest, own_ids: list[str | None], version: int) -> list[int]:
    wanted = request.ids if request.training_rows is None else request.training_rows
    if not isinstance(wanted, list) or not wanted:
        raise InvalidInputError("Name the training rows in a list that has at least one.")
    _check_size(len(wanted))
    if request.training_rows is not None:
        if max(request.training_rows) >= len(own_ids):
            raise InvalidInputError(
                f"training_rows: version {version} has {len(own_ids):,} rows, counted from 0."
            )
        return request.training_rows
    by_id = {row_id: position for position, row_id in enumerate(own_ids)}
    for row_id in map(str, wanted):
        if row_id not in by_id:
            raise InvalidInputError(
                f"Version {version} has no training row with the id {row_id[:80]!r}. Send the "
                "rows too, in one of `features`, `sparse`, `records` and `texts`."
            )
    return [by_id[str(row_id)] for row_id in wanted]
