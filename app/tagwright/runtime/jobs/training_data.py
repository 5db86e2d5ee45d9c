"""What a training job reads of its model's pool, in one snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.readers import join
from tagwright.rows.dataset import Columns, Dataset, Rows
from tagwright.rows.identity import row_digests
from tagwright.schemas.models import AbsentLabels
from tagwright.store import review
from tagwright.store.pool.reading import PooledRow, PoolReader
from tagwright.store.pool.records import erased_among
from tagwright.store.pool.snapshot import dataset_of, rows_of_change

# With fewer labelled rows than this, a version also learns from the unlabelled ones.
_FEW_LABELLED, _MOST_UNLABELLED = 500, 20_000
# People mostly correct what is hard, so such a row stands for less of the traffic.
_WEIGHT_OF_A_CORRECTION = 0.25


@dataclass
class Corrections:
    rows: Rows
    accepted: list[list[str]]
    rejected: list[list[str] | None]
    """None for all the other labels."""


@dataclass
class TrainingData:
    dataset: Dataset
    arrival: np.ndarray | None = None
    """Shape (rows,), like the next two: the change that first judged each row."""
    changes: np.ndarray | None = None
    """The change whose word on each row counts most."""
    weights: np.ndarray | None = None
    corrections: Corrections | None = None
    unlabelled: list[PooledRow] = field(default_factory=list)


def sent_rows(
    reader: PoolReader, change: int, parts: Sequence[Dataset], absent: AbsentLabels
) -> TrainingData:
    """Just what a `/train` was sent. `parts` has it, if the pool was not to keep it."""
    if parts:
        return TrainingData(_without(reader, join(parts, absent), set()))
    if not (pooled := rows_of_change(reader, change)):
        raise InvalidInputError("All of these rows have been erased, so there is nothing to learn.")
    dataset = dataset_of(
        reader, pooled, pooled[0].merged.shown.inputs.layout.columns, change=change
    )
    unlabelled = [row for row in pooled if not row.merged.is_labelled]
    return TrainingData(dataset, unlabelled=unlabelled[:_MOST_UNLABELLED])


def pooled_rows(
    reader: PoolReader,
    columns: Columns,
    parts: Sequence[Dataset] = (),
    absent: AbsentLabels = "unknown",
) -> TrainingData | None:
    """The whole pool, after any `parts` that it was not to keep. None if that leaves no row."""
    pooled: list[PooledRow] = []
    unlabelled: list[PooledRow] = []
    for row in reader.all():
        if row.merged.is_labelled:
            pooled.append(row)
        elif row.merged.source == "file" and len(unlabelled) < _MOST_UNLABELLED:
            unlabelled.append(row)
    if len(pooled) < _FEW_LABELLED:
        pooled += unlabelled
    if not pooled:
        return TrainingData(_without(reader, join(parts, absent), set())) if parts else None
    dataset = dataset_of(reader, pooled, columns, files_are_closed=absent == "negative")
    corrections = _corrections(reader, pooled, dataset.rows)
    if parts:
        sent = _without(reader, join(parts, absent), {row.merged.shown.digest for row in pooled})
        return TrainingData(join([sent, dataset], "unknown"), corrections=corrections)
    judged = [[each for each in row.merged.judgements if each.is_labelled] for row in pooled]
    arrival = np.array([min((each.change for each in own), default=0) for own in judged])
    changes = np.array([own[-1].change if own else 0 for own in judged])
    drawn = review.spot_checked(reader.connection, reader.model)
    is_typical = [
        not own or own[0].source == "file" or row.number in drawn
        for row, own in zip(pooled, judged, strict=True)
    ]
    weights = np.where(is_typical, 1, _WEIGHT_OF_A_CORRECTION)
    return TrainingData(dataset, arrival, changes, weights, corrections, unlabelled)


def _without(reader: PoolReader, dataset: Dataset, others: set[int]) -> Dataset:
    """Less the rows that were erased, and those with the digests of `others`."""
    digests = row_digests(dataset.columns, dataset.rows)
    unwanted = others | erased_among(reader.connection, reader.model, digests)
    kept = [position for position, digest in enumerate(digests) if digest not in unwanted]
    return dataset if len(kept) == len(digests) else dataset.take(np.array(kept, int))


def _corrections(reader: PoolReader, pooled: Sequence[PooledRow], rows: Rows) -> Corrections | None:
    """What feedback alone says of each row that has any."""
    positions, accepted, rejected = [], [], []
    for position, row in enumerate(pooled):
        if said := reader.feedback_alone(row):
            positions.append(position)
            # A whole set says nothing against a label that a file has given the row since.
            accepted.append((row.merged if said.complete else said).as_sent[0])
            rejected.append(None if said.complete else said.as_sent[1])
    return Corrections(rows.take(np.array(positions)), accepted, rejected) if positions else None
