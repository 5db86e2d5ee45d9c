"""A dataset as one write's judgements, and merged rows as a dataset."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from tagwright.rows.dataset import Columns, Dataset, Rows, assemble
from tagwright.rows.identity import row_digests
from tagwright.rows.inputs import layout_of, split_inputs
from tagwright.rows.judged import Judged
from tagwright.rows.judgements import Judgement, MergedRow
from tagwright.rows.labels import Labels, label_key
from tagwright.schemas.rows import Source

UNWRITTEN = 2**62
"""The change of a judgement that is yet to be stored, and so later than all."""

# A file's row that was judged on more labels than this shares the set with its change's other rows.
_MOST_REJECTED = 100


def as_judgements(
    dataset: Dataset, source: Source, *, closed: bool
) -> tuple[list[Judgement], list[list[int]]]:
    """One a row, and the sets of labels that they refer to.

    `closed` says that a whole set also speaks of labels in use that the dataset does not list.
    """
    names, n_rows = dataset.label_names, len(dataset.rows)
    judged = dataset.judged or Judged.everywhere(n_rows, len(names))
    considered = _row_lists(judged.sets)
    label_sets: list[list[int]] = []
    complete = dataset.complete
    scopes: dict[int, int | None] = {}  # By the dataset's set, for those that a row may refer to.
    for number, own in enumerate(considered):
        if len(own) == len(names) and closed:
            scopes[number] = None
        elif len(own) == len(names) or (source == "file" and len(own) > _MOST_REJECTED):
            scopes[number] = len(label_sets)
            label_sets.append(own)
    is_wide = np.array(
        [source == "file" and _MOST_REJECTED < len(own) < len(names) for own in considered]
    )
    facts = zip(
        row_digests(dataset.columns, dataset.rows),
        split_inputs(layout_of(dataset.columns, dataset.rows), dataset.rows),
        _row_lists(dataset.labels),
        judged.set_of_row.tolist(),
        (complete | is_wide[judged.set_of_row]).tolist(),
        [math.nan] * n_rows if dataset.times is None else dataset.times.tolist(),
        dataset.groups or [None] * n_rows,
        strict=True,
    )
    judgements = [
        Judgement(
            change=UNWRITTEN,
            position=position,
            source=source,
            digest=digest,
            inputs=inputs,
            labels=[names[label] for label in labels],
            rejected=() if whole else [names[u] for u in considered[own] if u not in labels],
            complete=whole,
            label_set=scopes[own] if whole else None,
            time=None if math.isnan(time) else time,
            group=group,
        )
        for position, (digest, inputs, labels, own, whole, time, group) in enumerate(facts)
    ]
    return judgements, label_sets


def as_dataset(
    merged: Sequence[MergedRow],
    ids: Sequence[str],
    columns: Columns,
    rows: Rows,
    names: list[str],
    covered_by: Callable[[Judgement], frozenset[int]],
) -> Dataset:
    """Under the names that people sent, which a training then reads through its scheme.

    `covered_by` gives the positions in `names` that a complete judgement speaks of.
    """
    by_key = {label_key(name): position for position, name in enumerate(names)}
    by_name: dict[str, int | None] = {}

    def positions(sent: list[str]) -> set[int]:
        for name in sent:
            if name not in by_name:
                by_name[name] = by_key.get(label_key(name))
        return {position for name in sent if (position := by_name[name]) is not None}

    given, set_of_row = [], []
    sets: dict[tuple[frozenset[int], ...], int] = {}
    for row in merged:
        accepted, rejected = map(positions, row.as_sent)
        scopes = dict.fromkeys(covered_by(each) for each in row.judgements if each.complete)
        others = frozenset(u for u in accepted | rejected if not any(u in each for each in scopes))
        given.append(accepted)
        set_of_row.append(sets.setdefault((*scopes, others), len(sets)))
    judged_sets = _matrix((frozenset[int]().union(*parts) for parts in sets), len(names))
    judged = Judged.of(judged_sets, np.array(set_of_row))
    labels = Labels(_matrix(given, len(names)).astype(np.uint8), names, [], judged)
    times = np.array([math.nan if row.time is None else row.time for row in merged])
    groups = [row.group for row in merged]
    return replace(
        assemble("pool", columns, rows, labels),
        ids=list(ids),
        partial=np.array([not row.complete for row in merged]),
        times=None if np.isnan(times).all() else times,
        groups=groups if any(groups) else None,
    )


def _row_lists(matrix: csr_array) -> list[list[int]]:
    indices, ends = matrix.indices.tolist(), matrix.indptr.tolist()
    return [indices[start:stop] for start, stop in pairwise(ends)]


def _matrix(rows: Iterable[Iterable[int]], width: int) -> csr_array:
    indices, ends = [], [0]
    for row in rows:
        indices += sorted(row)
        ends.append(len(indices))
    entries = (np.ones(len(indices), bool), np.array(indices, np.int32), ends)
    return csr_array(entries, shape=(len(ends) - 1, width))
