"""One pair, from its sides to its classifier (Eqs. 1 and 4-7), many to a compiled call."""

from typing import NamedTuple

import numpy as np

from tagwright.algorithms.bilas.selection import Ranking
from tagwright.algorithms.bilas.svm import solve_svm
from tagwright.algorithms.compiled import cholesky, kernel, kth_smallest, row_gram, solve_factored

VIRTUAL = -1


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
    accuracies: np.ndarray


@kernel
def _sides(has: np.ndarray, u: int, v: int, members: np.ndarray) -> tuple[int, int]:
    """Put the rows of P (Eq. 1 or 7) and then those of N in `members`; return where each ends."""
    # Sums in place of branches: membership is too irregular to predict.
    n, other, virtual = 0, has[u if v == VIRTUAL else v], v == VIRTUAL
    for i in range(has.shape[1]):
        members[n] = i
        n += has[u, i] & (virtual | (not other[i]))
    positives = n
    for i in range(has.shape[1]):
        members[n] = i
        n += (not has[u, i]) & (virtual | other[i])
    return positives, n


@kernel
def _keep_best(members: np.ndarray, scores: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the members that score least. Ties go to the earlier row."""
    limit = kth_smallest(scores, len(out) - 1)
    ties, n = len(out), 0
    for score in scores:
        ties -= score < limit
    for i in range(len(members)):
        if scores[i] < limit or (scores[i] == limit and ties > 0):
            ties -= scores[i] == limit
            out[n] = members[i]
            n += 1


@kernel
def pick_prototypes(
    has: np.ndarray, ranking: Ranking, position: np.ndarray, pairs: Pairs, starts: np.ndarray
) -> np.ndarray:
    """Each pair's prototypes, as positions among the candidates.

    `has` has shape (labels, candidates); `position` is a label's place among the paired ones.
    """
    prototypes = np.empty(starts[-1], np.int32)
    members, scores = np.empty(has.shape[1] + 1, np.uint32), np.empty(has.shape[1])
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


@kernel
def _embed(
    distances: np.ndarray, prototypes: np.ndarray, rows: np.ndarray, Z: np.ndarray
) -> np.ndarray:
    """Fill Z with Eq. 5 for each row, centred, and return the means."""
    means = np.empty(len(prototypes))
    for j in range(len(prototypes)):
        source, target, total = distances[prototypes[j]], Z[j], 0.0
        for i in range(len(rows)):
            target[i] = source[rows[i]]
        for i in range(len(rows)):
            total += target[i]
        mean = means[j] = total / len(rows)
        for i in range(len(rows)):
            target[i] -= mean
    return means


@kernel
def solve_ridge(gram: np.ndarray, right: np.ndarray, C: float) -> np.ndarray:
    """Minimise ‖y − Zᵀw‖² + ‖w‖² / C, given ZZᵀ and Zy."""
    return solve_factored(cholesky(gram, np.full(len(right), 1 / C)), right)


@kernel
def fit_pairs(
    distances: np.ndarray,
    has: np.ndarray,
    pairs: Pairs,
    starts: np.ndarray,
    prototypes: np.ndarray,
    Cs: np.ndarray,
    svm: bool,
) -> Classifiers:
    """Fit each pair on all its rows (Eq. 6). `has` has shape (labels, rows)."""
    shape = (len(Cs), len(pairs.u))
    weights, intercepts = np.empty((len(Cs), len(prototypes))), np.empty(shape)
    accuracies = np.empty(shape)
    members, largest = np.empty(has.shape[1] + 1, np.uint32), 0
    for p in range(len(pairs.u)):
        largest = max(largest, (starts[p + 1] - starts[p]) * pairs.n_rows[p])
    workspace = np.empty(largest)
    for p in range(len(pairs.u)):
        positives, n = _sides(has, pairs.u[p], pairs.v[p], members)
        k = starts[p + 1] - starts[p]
        Z = workspace[: k * n].reshape(k, n)
        means = _embed(distances, prototypes[starts[p] : starts[p + 1]], members[:n], Z)
        y = np.ones(n)
        y[positives:] = -1
        if not svm:
            gram, right = row_gram(Z), np.dot(Z, y)
        for c in range(len(Cs)):
            if svm:
                w, b = solve_svm(Z, y, Cs[c])
            else:
                w, b = solve_ridge(gram, right, Cs[c]), (2 * positives - n) / n
            margins, correct = np.dot(w, Z), 0
            for i in range(n):
                correct += (margins[i] + b > 0) == (i < positives)
            for j in range(k):
                weights[c, starts[p] + j] = w[j]
                b -= w[j] * means[j]
            intercepts[c, p], accuracies[c, p] = b, correct / n
    return Classifiers(weights, intercepts, accuracies)
