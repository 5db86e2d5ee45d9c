"""Table 1 of the paper: list the pairs, pick their prototypes, and fit their classifiers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagwright.algorithms.bilas.budgets import Budgets
from tagwright.algorithms.bilas.model import PairModel
from tagwright.algorithms.bilas.pairs import (
    VIRTUAL,
    Classifiers,
    Pairs,
    fit_pairs,
    pack_labels,
    pick_prototypes,
)
from tagwright.algorithms.bilas.selection import Ranking, rank_at_random, rank_candidates
from tagwright.algorithms.bilas.shared_gram import fit_virtual_pairs
from tagwright.algorithms.distance_table import DistanceTable
from tagwright.algorithms.known import Group, label_groups
from tagwright.algorithms.matrices import as_labels
from tagwright.algorithms.parallel import Work
from tagwright.algorithms.stored import Sparse
from tagwright.schemas.params import BilasParams

# Multiply-adds, or their equivalent, in a task; and the most tasks that a fit is cut into.
_TASK_WORK = 4e8
_MOST_TASKS = 256


@dataclass(frozen=True)
class _Problem:
    distances: np.ndarray
    Y: np.ndarray
    known: np.ndarray | None
    has: np.ndarray
    candidate_has: np.ndarray
    ranking: Ranking
    position: np.ndarray
    Cs: np.ndarray
    svm: bool

    def prototypes(self, pairs: Pairs) -> np.ndarray:
        return pick_prototypes(
            self.candidate_has, self.ranking, self.position, pairs, pairs.starts()
        )


def fit_models(
    table: DistanceTable,
    Y: np.ndarray,
    params: BilasParams,
    budgets: Budgets,
    Cs: Sequence[float],
    seed: int,
    work: Work,
    known: np.ndarray | None = None,
) -> list[PairModel]:
    """A model for each value of C, over the candidates. They share all but the last solve."""
    n_labels = Y.shape[1]
    paired = budgets.paired_labels(Y.sum(axis=0))
    if params.selection == "random":
        ranking = rank_at_random(table, Y, paired, seed)
    else:
        ranking = rank_candidates(table, Y, known, paired, params.t, work.part(0, 0.25))
    lacks = ~Y if known is None else known & ~Y
    problem = _Problem(
        table.distances,
        Y,
        known,
        pack_labels(Y, lacks),
        pack_labels(Y[table.candidates], lacks[table.candidates]),
        ranking,
        np.searchsorted(paired, np.arange(n_labels)),
        np.array(Cs, np.float64),
        params.learner == "svm",
    )
    pairs, sides = _list_pairs(Y, lacks, table.candidates, paired, params.r, budgets)
    prototypes, fits = _fit_all(problem, pairs, sides, work.part(0.25, 1))
    vote_weights = fits.accuracies
    if params.voting == "uniform":
        vote_weights = np.sign(vote_weights)
    undecided = None
    if known is not None:
        undecided = _undecided(Y, paired, sides)
        own = (vote_weights[:, pairs.u[undecided]] + vote_weights[:, pairs.v[undecided]]) / 2
        vote_weights[:, undecided] = own
    is_fitted = (pairs.v != VIRTUAL) & pairs.keep.any(axis=1)
    leans = is_fitted * (sides[:, 0] - sides[:, 1]) / np.maximum(pairs.n_rows, 1)
    starts = pairs.starts().astype(np.int32)
    return [
        PairModel(
            Sparse(starts, prototypes, weights, len(table.candidates)),
            b,
            votes,
            paired,
            undecided,
            leans,
        )
        for weights, b, votes in zip(fits.weights, fits.intercepts, vote_weights, strict=True)
    ]


def _side_counts(Y: np.ndarray, lacks: np.ndarray, paired: np.ndarray) -> np.ndarray:
    """Shape (pairs, 2): |P| and |N|, in the model's order."""
    real = as_labels(Y[:, paired]).astype(np.int32).T @ lacks[:, paired]
    upper = np.triu_indices(len(paired), 1)
    positives, negatives = (
        np.r_[Y.sum(axis=0), real[upper]],
        np.r_[lacks.sum(axis=0), real.T[upper]],
    )
    return np.column_stack([positives, negatives])


def _undecided(Y: np.ndarray, paired: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The real pairs with a side that is empty only for lack of rows judged on both labels."""
    emptied = (sides == 0) & (_side_counts(Y, ~Y, paired) > 0)
    return np.flatnonzero(emptied[Y.shape[1] :].any(axis=1)).astype(np.int32) + Y.shape[1]


def _list_pairs(
    Y: np.ndarray,
    lacks: np.ndarray,
    candidates: np.ndarray,
    paired: np.ndarray,
    r: float,
    budgets: Budgets,
) -> tuple[Pairs, np.ndarray]:
    n_labels = Y.shape[1]
    sides = _side_counts(Y, lacks, paired)
    # Eq. 4. The rounding keeps 0.1 × 30 from coming out as 4.
    keep = np.maximum(np.ceil(np.round(r * sides.min(axis=1), 9)), sides.all(axis=1))
    for part, limit in (
        (keep[:n_labels], budgets.max_virtual_prototypes),
        (keep[n_labels:], budgets.max_prototypes),
    ):
        if limit is not None:
            np.minimum(part, limit // 2, out=part)
    available = sides
    if len(candidates) < len(Y):
        available = _side_counts(Y[candidates], lacks[candidates], paired)
    first, second = np.triu_indices(len(paired), 1)
    pairs = Pairs(
        np.r_[np.arange(n_labels), paired[first]].astype(np.int64),
        np.r_[np.full(n_labels, VIRTUAL), paired[second]].astype(np.int64),
        sides.sum(axis=1).astype(np.int64),
        np.minimum(keep[:, None], available).astype(np.int64),
    )
    return pairs, sides


def _fit_all(
    problem: _Problem, pairs: Pairs, sides: np.ndarray, work: Work
) -> tuple[np.ndarray, Classifiers]:
    starts, n_fits = pairs.starts(), len(problem.Cs)
    sizes = np.diff(starts)
    prototypes = np.empty(starts[-1], np.int32)
    # A pair with no prototypes votes for its larger side. So where one side is empty the other
    # always wins with weight 1, and where both are there is no vote.
    total = np.maximum(pairs.n_rows, 1)
    fits = Classifiers(
        np.empty((n_fits, starts[-1])),
        np.tile((sides[:, 0] - sides[:, 1]) / total, (n_fits, 1)),
        np.tile(sides.max(axis=1) / total, (n_fits, 1)),
    )

    def record(positions: np.ndarray, picked: np.ndarray, fitted: Classifiers) -> None:
        own = sizes[positions]
        # These pairs' prototypes come packed together, and each run moves to its pair's start.
        moves = starts[positions] - (np.cumsum(own) - own)
        slots = np.arange(own.sum()) + np.repeat(moves, own)
        prototypes[slots], fits.weights[:, slots] = picked, fitted.weights
        fits.intercepts[:, positions] = fitted.intercepts
        fits.accuracies[:, positions] = fitted.accuracies

    pending = sizes > 0
    virtual = np.flatnonzero(pending & (pairs.v == VIRTUAL))
    known = None if problem.known is None else problem.known[:, virtual]
    alike = label_groups(known, len(problem.Y), len(virtual))
    summed_rows = sum(len(each.added) + len(each.removed) for each in alike)
    shared_work = summed_rows * len(problem.distances) ** 2
    if not problem.svm and pairs.n_rows[virtual] @ sizes[virtual] ** 2 > 1.2 * shared_work:
        record(virtual, *_fit_virtual(problem, pairs.take(virtual), alike, work.part(0, 0.6)))
        pending[virtual], work = False, work.part(0.6, 1)
    groups = _group(np.flatnonzero(pending), pairs.n_rows * sizes * (sizes + 100.0) + 1e5)
    results = work.map(_fit_group, problem, [pairs.take(group) for group in groups])
    for group, result in zip(groups, results, strict=True):
        record(group, *result)
    return prototypes, fits


def _group(positions: np.ndarray, costs: np.ndarray) -> list[np.ndarray]:
    """Runs of neighbouring pairs, which share rows, with the dearest run first."""
    if not len(positions):
        return []
    spent = np.cumsum(costs[positions])
    task = spent // max(_TASK_WORK, spent[-1] / _MOST_TASKS)
    groups = np.split(positions, np.flatnonzero(np.diff(task)) + 1)
    return sorted(groups, key=lambda group: -costs[group].sum())


def _fit_group(problem: _Problem, pairs: Pairs) -> tuple[np.ndarray, Classifiers]:
    prototypes = problem.prototypes(pairs)
    return prototypes, fit_pairs(
        problem.distances, problem.has, pairs, prototypes, problem.Cs, problem.svm
    )


def _fit_virtual(
    problem: _Problem, pairs: Pairs, groups: list[Group], work: Work
) -> tuple[np.ndarray, Classifiers]:
    prototypes = problem.prototypes(pairs)
    each = np.split(prototypes, pairs.starts()[1:-1])
    signs = np.where(problem.Y.T[pairs.u], np.int8(1), np.int8(-1))
    if problem.known is not None:
        signs *= problem.known.T[pairs.u]
    fits = fit_virtual_pairs(problem.distances, signs, groups, each, problem.Cs, work)
    return prototypes, fits
