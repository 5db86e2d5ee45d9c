"""Between labelled rows and the records of feedback, in both directions."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from operator import attrgetter

import msgspec
import numpy as np
from scipy.sparse import csr_array

from tagwright.errors import ConflictError, InvalidInputError
from tagwright.readers import align, as_request, read_rows
from tagwright.rows.dataset import Columns, Dataset, Rows, assemble, stack_rows
from tagwright.rows.judged import Judged
from tagwright.rows.labels import Labels, from_tags, label_key
from tagwright.store.feedback import Correction, Snapshot
from tagwright.store.files.names import new_id

# Rows as Python objects take several times the room of an array.
_BLOCK_ROWS = 2000


def as_corrections(dataset: Dataset, columns: Columns) -> list[Correction]:
    """One a row, in a model's columns. A row with no id gets a new one."""
    [(field, rows)] = as_request(align(dataset, columns), columns).items()
    if field == "features" and columns.numeric:
        # By name, so that the rows still fit a later version with its columns in another order.
        field, rows = "records", [dict(zip(columns.numeric, row, strict=True)) for row in rows]
    names, judged = dataset.label_names, dataset.judged
    corrections = []
    for position, row in enumerate(rows):
        accepted, rejected = _names(dataset.labels, position, names), None
        if judged is not None:
            considered = _names(judged.sets, judged.set_of_row[position], names)
            rejected = [name for name in considered if name not in accepted]
        row_id = dataset.ids[position] if dataset.ids else None
        corrections.append(Correction(row_id or new_id(), field, row, accepted, rejected))
    return corrections


def amended(earlier: Correction, later: Correction) -> Correction:
    """`later`, with the labels that it does not name as `earlier` has them."""
    if later.rejected is None:
        return later
    named = set(map(label_key, later.accepted + later.rejected))

    def others(names: list[str]) -> list[str]:
        return [name for name in names if label_key(name) not in named]

    rejected = None if earlier.rejected is None else others(earlier.rejected) + later.rejected
    accepted = others(earlier.accepted) + later.accepted
    return Correction(later.id, later.field, later.row, accepted, rejected)


def as_dataset(feedback: Snapshot, columns: Columns, labels: list[str]) -> Dataset:
    """All the feedback, for a model with these columns and labels. There must be some."""
    ids, accepted, considered = zip(*_judgements(feedback, labels), strict=True)
    positions = {each: position for position, each in enumerate(dict.fromkeys(considered))}
    # A label that was only ever rejected, or that the model has since lost, is not to be learnt.
    wanted = set(map(label_key, set(labels).union(*accepted)))
    sets = [[name for name in sorted(each) if label_key(name) in wanted] for each in positions]
    # In one call, so that the labels and the sets have the same columns.
    both = from_tags([*accepted, *sets], max_labels=None)
    given = Labels(both.matrix[: len(ids)], both.names)
    set_of_row = np.array([positions[each] for each in considered])
    dataset = assemble("feedback", columns, _rows(feedback, columns), given)
    judged = Judged(both.matrix[len(ids) :].astype(bool), set_of_row)
    return replace(dataset, ids=list(ids), judged=judged)


def _judgements(
    feedback: Snapshot, labels: list[str]
) -> Iterator[tuple[str, list[str], frozenset[str]]]:
    """Each row's id, its labels, and the labels that it was judged on.

    A whole set says nothing of a label that came into use after it was sent.
    """
    used: set[str] = set()
    whole_sets: dict[int, frozenset[str]] = {}
    for (_, version), request in groupby(feedback, attrgetter("revision", "version")):
        rows = [msgspec.structs.replace(each.correction, row=None) for each in request]
        names = {name for row in rows for name in row.accepted}
        used |= names
        if version not in whole_sets or not names <= whole_sets[version]:
            whole_sets[version] = frozenset(used.union(feedback.known_labels.get(version, labels)))
        for row in rows:
            if row.rejected is None:
                yield row.id, row.accepted, whole_sets[version]
            else:
                yield row.id, row.accepted, frozenset(row.accepted + row.rejected)


def _rows(feedback: Snapshot, columns: Columns) -> Rows:
    blocks = []
    for field, run in groupby((each.correction for each in feedback), attrgetter("field")):
        while block := list(islice(run, _BLOCK_ROWS)):
            try:
                blocks.append(read_rows(columns, **{field: [each.row for each in block]}))
            except InvalidInputError as error:
                raise ConflictError(
                    f"The feedback from id {block[0].id[:80]!r} on was sent for a version with "
                    f"other columns. {error.detail} Delete that feedback, or all of it."
                ) from None
    return stack_rows(blocks)


def _names(matrix: csr_array, row: int, names: list[str]) -> list[str]:
    return [names[label] for label in matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]]
