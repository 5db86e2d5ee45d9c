"""Ridge for all virtual pairs at once.

Every virtual pair trains on every row, so its Gram matrix is a corner of the one for all the
candidates. Where the pairs share many prototypes, that one matrix is cheaper than theirs apart.
With unknown labels there is one for each group of labels, made from the previous group's.
"""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from tagwright.algorithms.bilas.pairs import Classifiers
from tagwright.algorithms.bilas.ridge import solve_ridge
from tagwright.algorithms.jit import kernel
from tagwright.algorithms.known import Group, running_sums
from tagwright.algorithms.parallel import Work, blocks

_ROW_TASKS = 8
_BLOCK_ROWS = 2048
# A Gram matrix of more multiply-adds than this is formed in float32: under a budget, or where its
# rounding is at most this share of the least penalty. In that case it is also factored so.
_NARROW_FROM, _SLIGHT = 1e9, 0.01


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
    # About the size of float32's rounding in the Gram matrix, from a sample of its diagonal.
    rounding = 1e-7 * distances[:: n_candidates // 64 + 1].var(axis=1).mean() * n_rows
    rounding *= n_candidates**0.5
    # Other distances would leave float32's range when squared and summed.
    is_large = distances.size * n_candidates > _NARROW_FROM and 1e-15 < means.max() < 1e15
    is_slight = is_large and rounding * Cs.max() <= _SLIGHT
    under_budget = is_large and n_candidates < n_rows and not is_slight
    features = _Features(distances, means, np.float32 if is_slight or under_budget else np.float64)
    solved_in = np.float32 if is_slight else np.float64
    right = _products(features, signs)
    # How far the mean of a pair's own rows lies from that of all.
    offsets = np.zeros_like(right)
    if (some := n_judged < n_rows).any():
        offsets[some] = _products(features, abs(signs[some])) / n_judged[some, None]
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
        jitter = under_budget * 1e-7 * largest_trace / n_candidates**0.5
        offset = offsets[group.labels[0]] * len(group.rows) ** 0.5
        shared = (gram, jitter, offset, Cs, solved_in)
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
    parts = (features.centred(rows[block]) for block in blocks(len(rows), _BLOCK_ROWS))
    return reduce(partial(np.add, dtype=np.float64), (centred @ centred.T for centred in parts))


def _solve(
    shared: tuple[np.ndarray, float, np.ndarray, np.ndarray, type[np.floating]],
    task: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    (gram, jitter, offset, Cs, dtype), (own, right) = shared, task
    corner = np.empty((len(own), len(own)), dtype)
    _fill_corner(gram, own, offset, jitter, corner)
    return np.array([solve_ridge(corner, right[own], C) for C in Cs])


@kernel
def _fill_corner(
    gram: np.ndarray, own: np.ndarray, offset: np.ndarray, jitter: float, corner: np.ndarray
) -> None:
    """The upper triangle, less the outer product of the offset."""
    for i in range(len(own)):
        source, shift, target = gram[own[i]], offset[own[i]], corner[i, i:]
        for j, column in enumerate(own[i:]):
            target[j] = source[np.uint32(column)] - shift * offset[np.uint32(column)]
        target[0] += jitter


def _count(shared: tuple[np.ndarray, ...], span: slice) -> np.ndarray:
    """How many of these rows each classifier gets right."""
    distances, signs, unfolded, intercepts = shared
    correct = np.zeros(intercepts.shape)
    for rows in blocks(span.stop, _BLOCK_ROWS, span.start):
        margins = unfolded.reshape(-1, len(distances)) @ distances[:, rows]
        positive = margins.reshape(*intercepts.shape, -1) + intercepts[..., None] > 0
        correct += np.where(positive, signs[:, rows] > 0, signs[:, rows] < 0).sum(axis=2)
    return correct
