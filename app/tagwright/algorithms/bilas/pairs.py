"""One pair, from its sides to its classifier (Eqs. 1 and 4-7), many to a compiled call."""

from typing import NamedTuple

import numpy as np

from tagwright.algorithms.bilas.ridge import combine, solve_narrow, solve_ridge
from tagwright.algorithms.bilas.selection import Ranking
from tagwright.algorithms.bilas.svm import solve_svm
from tagwright.algorithms.jit import dot, inner_kernel, kernel, kth_smallest, lowest_bit, row_gram

VIRTUAL = -1
"""As an index, this also picks the last label of `pack_labels`."""
# With fewer prototypes for each value of C, refining a float32 solution costs more than it saves.
_NARROW_FROM = 64


class Pairs(NamedTuple):
    """A list of pairs (u, v). The positive side is u's; v may be `VIRTUAL`."""

    u: np.ndarray
    v: np.ndarray
    n_rows: np.ndarray
    keep: np.ndarray
    """Shape (pairs, 2): how many prototypes each side gives."""

    def take(self, positions: np.ndarray | slice) -> "Pairs":
        return Pairs(*(np.ascontiguousarray(field[positions]) for field in self))

    def starts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.keep.sum(axis=1))])


class Classifiers(NamedTuple):
    """The fits of a list of pairs, with a row for each value of C."""

    weights: np.ndarray
    """The weights of all the pairs' prototypes, one pair after another."""
    intercepts: np.ndarray
    """Shape (Cs, pairs), like `accuracies`."""
    accuracies: np.ndarray


def pack_labels(Y: np.ndarray, lacks: np.ndarray) -> np.ndarray:
    """Shape (labels + 1, 2, words): bits for the rows that have a label, and those that lack it.

    A row with neither was not judged. The last label is the virtual one, which has both throughout.
    """
    bits = np.zeros((Y.shape[1] + 1, 2, -(-len(Y) // 64) * 64), bool)
    bits[:-1, 0, : len(Y)], bits[:-1, 1, : len(Y)], bits[-1, :, : len(Y)] = Y.T, lacks.T, True
    return np.packbits(bits, axis=2, bitorder="little").view("<u8")


@inner_kernel
def _list_rows(has: np.ndarray, lacks: np.ndarray, out: np.ndarray) -> int:
    """List the rows that are in both, and count them."""
    n = 0
    for position in range(len(has)):
        word = has[position] & lacks[position]
        while word:
            out[n] = 64 * position + lowest_bit(word)
            word &= word - np.uint64(1)
            n += 1
    return n


@inner_kernel
def _sides(bits: np.ndarray, u: int, v: int, members: np.ndarray) -> tuple[int, int]:
    """Put the rows of P (Eq. 1 or 7) and then those of N in `members`; return where each ends."""
    positives = _list_rows(bits[u, 0], bits[v, 1], members)
    return positives, positives + _list_rows(bits[v, 0], bits[u, 1], members[positives:])


@kernel
def _keep_best(members: np.ndarray, scores: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the members that score least, in order. Ties go to the earlier row."""
    limit = kth_smallest(scores, len(out) - 1)
    ties, n = len(out), 0
    for score in scores:
        ties -= score < limit
    for i in range(len(members)):
        if n == len(out):
            break
        # Writing every member and keeping some is quicker than a branch that cannot be predicted.
        out[n], tied = members[i], (scores[i] == limit) & (ties > 0)
        n += (scores[i] < limit) | tied
        ties -= tied


@kernel
def pick_prototypes(
    has: np.ndarray, ranking: Ranking, position: np.ndarray, pairs: Pairs, starts: np.ndarray
) -> np.ndarray:
    """Each pair's prototypes, as positions among the candidates.

    `has` is `pack_labels` of the candidates; `position` is a label's place among the paired ones.
    """
    prototypes = np.empty(starts[-1], np.int32)
    members, scores = np.empty(64 * has.shape[2], np.uint32), np.empty(64 * has.shape[2])
    for p in range(len(pairs.u)):
        u, v = pairs.u[p], pairs.v[p]
        positives, n = _sides(has, u, v, members)
        for i in range(n):
            if v == VIRTUAL:
                scores[i] = ranking.virtual[u, members[i]]
            else:
                own, other = (u, v) if i < positives else (v, u)
                scores[i] = ranking.real[ranking.entry[position[own], members[i]], position[other]]
        middle = starts[p] + pairs.keep[p, 0]
        if pairs.keep[p, 0]:
            _keep_best(members[:positives], scores[:positives], prototypes[starts[p] : middle])
        if pairs.keep[p, 1]:
            _keep_best(
                members[positives:n], scores[positives:n], prototypes[middle : starts[p + 1]]
            )
    return prototypes


class _Task(NamedTuple):
    distances: np.ndarray
    has: np.ndarray
    pairs: Pairs
    starts: np.ndarray
    prototypes: np.ndarray
    Cs: np.ndarray
    out: Classifiers


def fit_pairs(
    distances: np.ndarray,
    has: np.ndarray,
    pairs: Pairs,
    prototypes: np.ndarray,
    Cs: np.ndarray,
    svm: bool,
) -> Classifiers:
    """Fit each pair on all its rows (Eq. 6). `has` is `pack_labels` of all rows."""
    intercepts, accuracies = np.empty((2, len(Cs), len(pairs.u)))
    out = Classifiers(np.empty((len(Cs), len(prototypes))), intercepts, accuracies)
    task = _Task(distances, has, pairs, pairs.starts(), prototypes, Cs, out)
    workspace = np.empty((pairs.keep.sum(axis=1) * pairs.n_rows).max())
    fit = _fit_svms if svm else _fit_ridges
    fit(task, workspace)
    return out


@kernel
def _examples(task: _Task, p: int) -> tuple[np.ndarray, np.ndarray]:
    """A pair's rows and their ±1 targets."""
    rows = np.empty(task.pairs.n_rows[p], np.uint32)
    positives, n = _sides(task.has, task.pairs.u[p], task.pairs.v[p], rows)
    y = np.ones(n)
    y[positives:] = -1
    return rows, y


@kernel
def _embed(
    task: _Task, p: int, rows: np.ndarray, room: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 5, centred and written in `room`, shape (prototypes, rows); and the means."""
    prototypes = task.prototypes[task.starts[p] : task.starts[p + 1]]
    distances, n = task.distances, len(rows)
    Z = room[: len(prototypes) * n].reshape(len(prototypes), n)
    means, line = np.empty(len(Z)), np.empty(n)
    for j in range(len(Z)):
        prototype, total = np.uint32(prototypes[j]), 0.0
        for i in range(n):
            line[i] = distances[prototype, rows[i]]
        for i in range(n):
            total += line[i]
        mean = means[j] = total / n
        for i in range(n):
            Z[j, i] = line[i] - mean
    return Z, means


@kernel
def _record(
    task: _Task,
    p: int,
    c: int,
    w: np.ndarray,
    b: float,
    Z: np.ndarray,
    means: np.ndarray,
    y: np.ndarray,
) -> None:
    """Store a classifier of the centred features as one of plain distances, with its accuracy."""
    margins, correct = combine(w, Z), 0
    for i in range(len(y)):
        correct += (margins[i] + b > 0) == (y[i] > 0)
    task.out.accuracies[c, p], task.out.intercepts[c, p] = correct / len(y), b - dot(w, means)
    weights = task.out.weights[c, task.starts[p] :]
    for j in range(len(w)):
        weights[j] = w[j]


@kernel
def _fit_svms(task: _Task, workspace: np.ndarray) -> None:
    for p in range(len(task.pairs.u)):
        rows, y = _examples(task, p)
        Z, means = _embed(task, p, rows, workspace)
        for c, C in enumerate(task.Cs):
            w, b = solve_svm(Z, y, C)
            _record(task, p, c, w, b, Z, means, y)


@kernel
def _fit_ridges(task: _Task, workspace: np.ndarray) -> None:
    Cs = task.Cs
    for p in range(len(task.pairs.u)):
        rows, y = _examples(task, p)
        k, b = task.starts[p + 1] - task.starts[p], y.mean()
        if k >= _NARROW_FROM * len(Cs):
            narrow, means = _embed(task, p, rows, workspace.view(np.float32))
            weights = np.empty((len(Cs), k))
            if solve_narrow(narrow, y, Cs, weights):
                for c in range(len(Cs)):
                    _record(task, p, c, weights[c], b, narrow, means, y)
                continue
        Z, means = _embed(task, p, rows, workspace)
        gram, right = row_gram(Z), np.dot(Z, y)
        for c in range(len(Cs)):
            _record(task, p, c, solve_ridge(gram, right, Cs[c]), b, Z, means, y)
