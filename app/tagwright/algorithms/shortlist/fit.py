"""Fit each label's classifier, on its own rows and on the rows that wrongly shortlist it."""

import msgspec
import numpy as np
from scipy.sparse import csr_array, vstack

from tagwright.algorithms.hinge import fit_hinge
from tagwright.algorithms.jit import kernel, kth_smallest
from tagwright.algorithms.matrices import CsrArrays, csr_arrays, marked_at
from tagwright.algorithms.member import Phrases, TrainingSet
from tagwright.algorithms.parallel import Work, blocks
from tagwright.algorithms.shortlist.model import ShortlistModel, first_guess
from tagwright.algorithms.shortlist.neighbours import Neighbours
from tagwright.algorithms.shortlist.retrieval import COVERAGE, Retriever
from tagwright.algorithms.stored import NarrowSparse

# A training row counts against the labels that come this high on its list.
N_RIVALS = 40
# A classifier keeps this many weights, times the root of its label's rows.
WEIGHTS_A_LABEL = 120
_STOPPING = (0.1, 4)
_BLOCK_ROWS, _TASK_ROWS = 1024, 50_000


def fit_model(
    X: csr_array, training: TrainingSet, length: int, C: float, work: Work
) -> ShortlistModel:
    """Everything but the stack and the cut, which need rows that the model has not seen.

    `X` is the training set's, as float32.
    """
    labels, phrases, is_known = training.labels, training.phrases, training.known_at
    assert phrases is not None
    assert is_known is not None
    n_rows, n_labels = labels.shape
    work.report(0)
    neighbours, pruned = Neighbours.fit(X, training.seed)
    retriever = Retriever.of(neighbours, labels, phrases, max(length, N_RIVALS))
    short = msgspec.structs.replace(retriever, commonest=retriever.commonest[:N_RIVALS])
    shared = (short, csr_arrays(X), pruned)
    parts = work.part(0.1, 0.65).map(_rivals, shared, blocks(n_rows, _BLOCK_ROWS))
    rivals, matches = (np.concatenate(each) for each in zip(*parts, strict=True))
    known, right = is_known(rivals), marked_at(labels, rivals)

    rows, places = np.nonzero(known & ~right)
    against = csr_array(
        (np.ones(len(rows), bool), (rivals[rows, places], rows)), labels.shape[::-1]
    )
    weights, intercepts = _classifiers(pruned, X.shape[1], labels, against, C, work.part(0.65, 1))

    n_matched = np.bincount(rivals[known], matches[known], n_labels)
    n_right = np.bincount(rivals[right], matches[right], n_labels)
    trust = np.sqrt((n_right + 0.3) / (n_matched + 1.2))
    names = _names(phrases, n_labels)
    counts = np.bincount(labels.indices, minlength=n_labels)
    sizes = (counts, n_matched, np.diff(against.indptr), np.diff(names.indptr))
    facts = np.column_stack([*map(np.log1p, sizes), 1 / (1 + counts), np.log(trust), intercepts])
    retriever = msgspec.structs.replace(
        retriever, trust=trust.astype(np.float32), commonest=retriever.commonest[:length]
    )
    return ShortlistModel(
        retriever,
        NarrowSparse.of(weights),
        intercepts,
        NarrowSparse.of(names),
        facts.astype(np.float32),
        first_guess(),
    )


def _rivals(
    shared: tuple[Retriever, CsrArrays, CsrArrays], block: slice
) -> tuple[np.ndarray, np.ndarray]:
    """What some training rows would shortlist if they were new, and how whole each match is."""
    retriever, whole, pruned = shared
    retrieved = retriever.retrieve(_rows(whole, block), _rows(pruned, block), None, block.start)
    return retrieved.labels, retrieved.clues[..., COVERAGE] ** 6


def _rows(X: CsrArrays, block: slice) -> CsrArrays:
    starts, columns, values = X
    own = slice(starts[block.start], starts[block.stop])
    return starts[block.start : block.stop + 1] - starts[block.start], columns[own], values[own]


def _names(phrases: Phrases, n_labels: int) -> csr_array:
    """Shape (labels, features): the mean of each label's phrases."""
    shares = 1 / np.bincount(phrases.labels, minlength=n_labels)[phrases.labels]
    positions = (phrases.labels, np.arange(len(shares)))
    return csr_array((shares, positions), (n_labels, len(shares))) @ phrases.X


def _classifiers(
    pruned: CsrArrays, width: int, labels: csr_array, against: csr_array, C: float, work: Work
) -> tuple[csr_array, np.ndarray]:
    having = labels.T.tocsr()
    spent = np.cumsum(np.diff(having.indptr) + np.diff(against.indptr)) // _TASK_ROWS
    groups = np.split(np.arange(len(spent)), np.flatnonzero(np.diff(spent)) + 1)
    tasks = [(csr_arrays(having[group]), csr_arrays(against[group])) for group in groups]
    weights, intercepts = zip(*work.map(_fit_group, (pruned, width, C), tasks), strict=True)
    return vstack(weights, format="csr"), np.concatenate(intercepts)


def _fit_group(
    shared: tuple[CsrArrays, int, float], sides: tuple[CsrArrays, CsrArrays]
) -> tuple[csr_array, np.ndarray]:
    (pruned, width, C), (having, against) = shared, sides
    budgets = np.ceil(WEIGHTS_A_LABEL * np.sqrt(np.diff(having[0]))).astype(np.int64)
    (starts, columns, values), intercepts = _fit_labels(pruned, width, C, having, against, budgets)
    return csr_array((values, columns, starts), (len(budgets), width)), intercepts


@kernel
def _fit_labels(
    X: CsrArrays, width: int, C: float, having: CsrArrays, against: CsrArrays, budgets: np.ndarray
) -> tuple[CsrArrays, np.ndarray]:
    starts, columns, _ = X
    ends, intercepts = np.zeros(len(budgets) + 1, np.int32), np.full(len(budgets), -1, np.float32)
    kept_columns, kept = np.empty(budgets.sum(), np.int32), np.empty(budgets.sum(), np.float32)
    weights, freedom = np.zeros(width, np.float32), np.ones(width, np.float32)
    used, values = np.empty(width, np.int32), np.empty(width, np.float32)
    for label, budget in enumerate(budgets):
        ends[label + 1] = end = ends[label]
        own = having[1][having[0][label] : having[0][label + 1]]
        if not len(own):
            continue
        rows = np.concatenate((own, against[1][against[0][label] : against[0][label + 1]]))
        intercepts[label], shaping = fit_hinge(
            X, rows, len(own), (C, C), freedom, _STOPPING, weights
        )
        # Collect the weights and clear them, with no pass over the whole vocabulary.
        n_used = 0
        for row in shaping:
            for j in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
                column = np.uint32(columns[j])
                if weights[column] != 0:
                    used[n_used], values[n_used], weights[column] = column, weights[column], 0
                    n_used += 1
        sizes = np.abs(values[:n_used])
        bar = kth_smallest(sizes, n_used - budget - 1) if n_used > budget else 0.0
        for j in range(n_used):
            if sizes[j] > bar:
                kept_columns[end], kept[end] = used[j], values[j]
                end += 1
        ends[label + 1] = end
    return (ends, kept_columns[: ends[-1]], kept[: ends[-1]]), intercepts
