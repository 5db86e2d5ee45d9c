"""Ridge for all virtual pairs at once.

Every virtual pair trains on every row, so its Gram matrix is a corner of the one for all the
candidates. Where the pairs share many prototypes, that one matrix is cheaper than theirs apart.
"""

import numpy as np

from tagwright.algorithms.bilas.pairs import Classifiers
from tagwright.algorithms.bilas.ridge import solve_ridge
from tagwright.algorithms.parallel import Work, blocks

_ROW_TASKS = 8
_BLOCK_ROWS = 2048
# Under a budget, a Gram matrix of more multiply-adds than this is formed in float32.
_NARROW_FROM = 1e9


def fit_virtual_pairs(
    distances: np.ndarray, has: np.ndarray, prototypes: list[np.ndarray], Cs: np.ndarray, work: Work
) -> Classifiers:
    """`has` has shape (pairs, rows), and `prototypes` an entry for each pair."""
    n_candidates, n_rows = distances.shape
    means = distances.mean(axis=1)
    spans = blocks(n_rows, max(-(-n_rows // _ROW_TASKS), _BLOCK_ROWS))
    gram, right = np.zeros((n_candidates, n_candidates)), np.zeros((len(has), n_candidates))
    narrow = n_candidates < n_rows and distances.size * n_candidates > _NARROW_FROM
    # Larger distances would overflow float32 when squared and summed.
    dtype = np.float32 if narrow and means.max() < 1e15 else np.float64
    shared = (distances, means, has, dtype)
    for gram_part, right_part in work.part(0, 0.7).map(_moments, shared, spans):
        gram += gram_part
        right += right_part
    if narrow:
        # About the size of the rounding, which could otherwise outweigh a small penalty.
        gram[np.diag_indices(n_candidates)] += 1e-7 * gram.trace() / n_candidates**0.5
    tasks = list(zip(prototypes, right, strict=True))
    weights = list(work.part(0.7, 0.9).map(_solve, (gram, Cs), tasks))
    unfolded = np.zeros((len(Cs), len(has), n_candidates))
    for pair, (own, values) in enumerate(zip(prototypes, weights, strict=True)):
        unfolded[:, pair, own] = values
    intercepts = 2 * has.mean(axis=1) - 1 - unfolded @ means
    correct = sum(work.part(0.9, 1).map(_count, (distances, has, unfolded, intercepts), spans))
    return Classifiers(np.hstack(weights), intercepts, np.asarray(correct) / n_rows)


def _moments(
    shared: tuple[np.ndarray, np.ndarray, np.ndarray, type[np.floating]], span: slice
) -> tuple[np.ndarray, np.ndarray]:
    distances, means, has, dtype = shared
    gram, right = np.zeros((len(means), len(means))), np.zeros((len(has), len(means)))
    for rows in blocks(span.stop, _BLOCK_ROWS, span.start):
        centred = np.empty((len(means), rows.stop - rows.start), dtype)
        np.subtract(distances[:, rows], means[:, None], out=centred)
        gram += centred @ centred.T
        right += np.where(has[:, rows], dtype(1), dtype(-1)) @ centred.T
    return gram, right


def _solve(shared: tuple[np.ndarray, ...], task: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    (gram, Cs), (own, right) = shared, task
    corner = gram.take(own, axis=0).take(own, axis=1)
    return np.array([solve_ridge(corner, right[own], C) for C in Cs])


def _count(shared: tuple[np.ndarray, ...], span: slice) -> np.ndarray:
    """How many of these rows each classifier gets right."""
    distances, has, unfolded, intercepts = shared
    correct = np.zeros(intercepts.shape)
    for rows in blocks(span.stop, _BLOCK_ROWS, span.start):
        margins = unfolded.reshape(-1, len(distances)) @ distances[:, rows]
        positive = margins.reshape(*intercepts.shape, -1) + intercepts[..., None] > 0
        correct += (positive == has[:, rows]).sum(axis=2)
    return correct
