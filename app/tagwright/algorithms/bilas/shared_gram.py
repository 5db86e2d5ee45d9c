"""Ridge for all virtual pairs at once.

Every virtual pair trains on every row, so its Gram matrix is a corner of the one for all the
candidates. Where the pairs share many prototypes, that one matrix is cheaper than theirs apart.
With unknown labels there is one for each group of labels, made from the previous group's.
"""

from dataclasses import dataclass

import numpy as np

from tagwright.algorithms.bilas.pairs import Classifiers
from tagwright.algorithms.bilas.ridge import solve_ridge
from tagwright.algorithms.known import Group, running_sums
from tagwright.algorithms.parallel import Work, blocks

_ROW_TASKS = 8
_BLOCK_ROWS = 2048
# Under a budget, a Gram matrix of more multiply-adds than this is formed in float32.
_NARROW_FROM = 1e9


@dataclass(frozen=True)
class _Features:
    distances: np.ndarray
    """Shape (candidates, rows)."""
    means: np.ndarray
    dtype: type[np.floating]

    def centred(self, rows: np.ndarray | slice) -> np.ndarray:
        if isinstance(rows, np.ndarray) and rows[-1] - rows[0] == len(rows) - 1:
            rows = slice(rows[0], rows[-1] + 1)  # which needs no copy
        block = self.distances[:, rows]
        return np.subtract(block, self.means[:, None], out=np.empty(block.shape, self.dtype))


def fit_virtual_pairs(
    distances: np.ndarray,
    signs: np.ndarray,
    groups: list[Group],
    prototypes: list[np.ndarray],
    Cs: np.ndarray,
    work: Work,
) -> Classifiers:
    """`signs` has shape (pairs, rows): the ±1 targets, and 0 where a row was not judged."""
    n_candidates, n_rows = distances.shape
    means, n_judged = distances.mean(axis=1), np.count_nonzero(signs, axis=1)
    narrow = n_candidates < n_rows and distances.size * n_candidates > _NARROW_FROM
    # Larger distances would overflow float32 when squared and summed.
    features = _Features(
        distances, means, np.float32 if narrow and means.max() < 1e15 else np.float64
    )
    right = _products(features, signs)
    # How far the mean of a pair's own rows lies from that of all.
    offsets = np.zeros_like(right)
    if (partial := n_judged < n_rows).any():
        offsets[partial] = _products(features, abs(signs[partial])) / n_judged[partial, None]
        right -= signs.sum(axis=1)[:, None] * offsets
    unfolded, largest_trace = np.zeros((len(Cs), *right.shape)), 0.0
    # One group's matrix is most of the work. With several, progress is counted in groups.
    summing = work.part(0, 0.7) if len(groups) == 1 else Work(work.n_jobs)
    solving = work.part(0.7 if len(groups) == 1 else 0, 0.9)
    grams = running_sums(groups, lambda rows: _gram(features, rows, summing))
    for done, (group, gram) in enumerate(zip(groups, grams, strict=True)):
        step = solving.part(done / len(groups), (done + 1) / len(groups))
        # About the size of the rounding, which could otherwise outweigh a small penalty.
        largest_trace = max(largest_trace, gram.trace())
        jitter = narrow * 1e-7 * largest_trace / n_candidates**0.5
        shared = (gram, jitter, offsets[group.labels[0]] * len(group.rows) ** 0.5, Cs)
        tasks = [(prototypes[pair], right[pair]) for pair in group.labels]
        for pair, weights in zip(group.labels, step.map(_solve, shared, tasks), strict=True):
            unfolded[:, pair, prototypes[pair]] = weights
    mean_targets = 2 * ((signs > 0).sum(axis=1) / n_judged) - 1
    intercepts = mean_targets - unfolded @ means - (unfolded * offsets).sum(axis=2)
    counting = (distances, signs, unfolded, intercepts)
    correct = sum(work.part(0.9, 1).map(_count, counting, _spans(n_rows)))
    packed = np.hstack([unfolded[:, pair, own] for pair, own in enumerate(prototypes)])
    return Classifiers(packed, intercepts, correct / n_judged)


def _spans(n_rows: int) -> list[slice]:
    return blocks(n_rows, max(-(-n_rows // _ROW_TASKS), _BLOCK_ROWS))


def _products(features: _Features, weights: np.ndarray) -> np.ndarray:
    """`weights @ centred.T`, shape (pairs, candidates)."""
    total = np.zeros((len(weights), len(features.means)))
    for span in _spans(weights.shape[1]):
        part = np.zeros_like(total)
        for rows in blocks(span.stop, _BLOCK_ROWS, span.start):
            part += weights[:, rows].astype(features.dtype) @ features.centred(rows).T
        total += part
    return total


def _gram(features: _Features, rows: np.ndarray, work: Work) -> np.ndarray:
    gram = np.zeros((len(features.means),) * 2)
    for part in work.map(_gram_part, features, [rows[span] for span in _spans(len(rows))]):
        gram += part
    return gram


def _gram_part(features: _Features, rows: np.ndarray) -> np.ndarray:
    gram = np.zeros((len(features.means),) * 2)
    for block in blocks(len(rows), _BLOCK_ROWS):
        centred = features.centred(rows[block])
        gram += centred @ centred.T
    return gram


def _solve(
    shared: tuple[np.ndarray, float, np.ndarray, np.ndarray], task: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    (gram, jitter, offset, Cs), (own, right) = shared, task
    corner = gram.take(own, axis=0).take(own, axis=1)
    corner[np.diag_indices(len(own))] += jitter
    if offset.any():
        corner -= np.outer(offset[own], offset[own])
    return np.array([solve_ridge(corner, right[own], C) for C in Cs])


def _count(shared: tuple[np.ndarray, ...], span: slice) -> np.ndarray:
    """How many of these rows each classifier gets right."""
    distances, signs, unfolded, intercepts = shared
    correct = np.zeros(intercepts.shape)
    for rows in blocks(span.stop, _BLOCK_ROWS, span.start):
        margins = unfolded.reshape(-1, len(distances)) @ distances[:, rows]
        positive = margins.reshape(*intercepts.shape, -1) + intercepts[..., None] > 0
        correct += np.where(positive, signs[:, rows] > 0, signs[:, rows] < 0).sum(axis=2)
    return correct
