"""A pool as a job reads it: in one transaction, as a dataset."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np
from sqlalchemy import select

from tagwright.errors import ConflictError, InvalidInputError
from tagwright.readers import align
from tagwright.rows.dataset import Columns, Dataset, Rows, assemble, stack_rows
from tagwright.rows.inputs import Inputs, Layout, join_inputs
from tagwright.rows.judgements import Judgement, merge
from tagwright.rows.labels import label_key, no_labels
from tagwright.rows.pooling import as_dataset
from tagwright.rows.relabelling import keeping_labels, merge_spellings
from tagwright.store.pool.reading import RUN_ROWS, PooledRow, PoolReader
from tagwright.store.pool.records import ids_by_number
from tagwright.store.pool.tables import IN_FORCE, changes, judgements


def rows_of_change(reader: PoolReader, change: int) -> list[PooledRow]:
    """Just what one write sent, in its order, less any rows that have been erased."""
    own, found = judgements.c.change == change, []
    for start in count(0, RUN_ROWS):
        later = select(judgements.c.position).where(own, judgements.c.position >= start).limit(1)
        if reader.connection.scalar(later) is None:
            break
        run = list(
            reader.judgements.where(own, judgements.c.position.between(start, start + RUN_ROWS - 1))
        )
        ids = ids_by_number(reader.connection, reader.model, [record.row for record, _ in run])
        for record, judgement in sorted(run, key=lambda each: each[1].position):
            found.append(PooledRow(record.row, ids[record.row], merge([judgement], reader.history)))
    return found


def dataset_of(
    reader: PoolReader,
    pooled: Sequence[PooledRow],
    columns: Columns,
    *,
    change: int | None = None,
    files_are_closed: bool = False,
    keeps_unused: bool = False,
) -> Dataset:
    """With the labels that one `change` lists, or else those that some of the rows have.

    With `files_are_closed`, a file's whole sets also speak of labels that came later.
    """
    listed = select(*changes.c["id", "labels", "label_sets"]).filter_by(model=reader.model)
    listed = listed.filter_by(id=change) if change else listed.filter_by(state="in_force")
    in_order = listed.order_by(changes.c.kind != "train", changes.c.id)
    records = {record.id: record for record in reader.connection.execute(in_order)}
    names, _ = merge_spellings(
        dict.fromkeys(name for each in records.values() for name in each.labels)
    )
    positions = {label_key(name): position for position, name in enumerate(names)}
    scheme, history = reader.history.scheme, reader.history
    first_uses = [
        0 if change else history.first_use(scheme.canonical(name) or name) for name in names
    ]
    by_age = sorted(range(len(names)), key=first_uses.__getitem__)
    ages = sorted(first_uses)
    oldest = cache(lambda n_labels: frozenset(by_age[:n_labels]))

    @cache
    def covered(change: int, label_set: int | None) -> frozenset[int]:
        if label_set is None:
            return oldest(bisect_right(ages, change))
        own = records[change]
        return frozenset(positions[label_key(own.labels[u])] for u in own.label_sets[label_set])

    def covered_by(judgement: Judgement) -> frozenset[int]:
        if files_are_closed and judgement.source == "file":
            return oldest(len(names))
        return covered(judgement.change, judgement.label_set)

    merged, ids = [row.merged for row in pooled], [row.id for row in pooled]
    columns, rows = joined_rows([row.shown.inputs for row in merged], columns)
    dataset = as_dataset(merged, ids, columns, rows, names, covered_by)
    if change or keeps_unused:
        return dataset
    counts = dataset.summary.label_counts
    return keeping_labels(dataset, [name for name in names if counts[name]])


def joined_rows(inputs: Sequence[Inputs], columns: Columns) -> tuple[Columns, Rows]:
    """The rows in `columns`, which later rows may have widened or made optional."""
    by_layout: dict[int, list[int]] = defaultdict(list)
    for position, each in enumerate(inputs):
        by_layout[id(each.layout)].append(position)  # A wide table's names are slow to hash.
    groups = [[inputs[position] for position in each] for each in by_layout.values()]
    columns = widened(columns, [group[0].layout for group in groups])
    rows = stack_rows([in_columns(group, columns) for group in groups])
    if len(groups) > 1:
        rows = rows.take(np.argsort(np.concatenate(list(by_layout.values()))))
    return columns, rows


def widened(columns: Columns, layouts: Sequence[Layout]) -> Columns:
    if columns.numeric is None:
        # A sparse file is only as wide as the highest index that it happens to use.
        widths = [own.n_numeric for own, sparse in layouts if sparse and own.numeric is None]
        return replace(columns, n_numeric=max([columns.n_numeric, *widths]))
    optional = {*columns.optional, *(name for each in layouts for name in each.columns.optional)}
    return replace(columns, optional=tuple(name for name in columns.names if name in optional))


def in_columns(inputs: Sequence[Inputs], columns: Columns) -> Rows:
    """Rows of one layout."""
    own, rows = inputs[0].layout.columns, join_inputs(inputs)
    return align(assemble("pool", own, rows, no_labels(len(rows))), columns)


def check_columns(reader: PoolReader, columns: Columns) -> None:
    """Refuse a pool that has labelled rows of other columns, by one row of each layout."""
    layouts = reader.layouts()
    columns = widened(columns, list(layouts.values()))
    for number, layout in layouts.items():
        if layout.columns == columns:
            continue
        own = (changes.c.model == reader.model, changes.c.layout == number, IN_FORCE)
        for _, judgement in reader.judgements.where(*own, judgements.c.labelled, limit=1):
            try:
                in_columns([judgement.inputs], columns)
            except InvalidInputError as error:
                raise ConflictError(
                    f"The {judgement.source} rows of change {judgement.change} were sent for a "
                    f"version with other columns. {error.detail} Take that change back, or delete "
                    "that feedback."
                ) from None
