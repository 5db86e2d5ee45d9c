"""The kernel member: ridge regression with a Gaussian kernel on the distances that BiLAS uses."""

from itertools import product
from typing import ClassVar

import numpy as np
from scipy.linalg import inv, solve
from sklearn.kernel_ridge import KernelRidge

from tagwright.algorithms.distance_table import (
    EXACT_ROWS,
    FEWER_CANDIDATES,
    DistanceTable,
    affordable_candidates,
)
from tagwright.algorithms.known import Group, known_means, label_groups, running_sums
from tagwright.algorithms.matrices import product as row_product
from tagwright.algorithms.member import (
    Learner,
    Member,
    ScaledRows,
    Setting,
    Signals,
    TrainingSet,
    TrainingSize,
    TrainingSummary,
)
from tagwright.algorithms.parallel import Work, blocks
from tagwright.algorithms.stored import check_array, require

# Sharpness is in units of the mean squared distance.
_SHARPNESS = (2.0, 1.0, 4.0)
_PENALTIES = (1.0, 0.3, 3.0)
_BLOCK_ROWS = 2048


class KernelModel(Member, frozen=True, tag="kernel"):
    weights: np.ndarray
    """Shape (anchors, labels): a score is `exp(−decay · distances²) @ weights + intercepts`."""
    intercepts: np.ndarray
    decay: float

    uses_distances: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_array("the kernel's intercepts", self.intercepts, np.float64, None)
        check_array("the kernel's weights", self.weights, np.float64, None, self.n_labels)
        require(self.decay >= 0, "the kernel's decay is negative")

    @property
    def n_labels(self) -> int:
        return len(self.intercepts)

    @property
    def row_work(self) -> int:
        return len(self.weights) * (self.n_labels + 10)

    def check_inputs(self, n_features: int, n_anchors: int) -> None:
        require(len(self.weights) == n_anchors, "the kernel's weights do not fit the prototypes")

    def signals(self, rows: ScaledRows) -> Signals:
        scores = (
            row_product(_similarity(rows.distances, self.decay), self.weights) + self.intercepts
        )
        return Signals(scores[..., None])


class KernelLearner(Learner):
    uses_distances = True
    most_cells: ClassVar = {"low": 0}

    def __init__(self, params: Setting, summary: TrainingSummary) -> None:
        can_search = summary.n_rows <= EXACT_ROWS or summary.effort == "high"
        sharpness = _SHARPNESS if can_search else [1.0]
        self.settings = [{"sharpness": s, "penalty": p} for s, p in product(sharpness, _PENALTIES)]
        self.max_candidates = affordable_candidates(summary.n_rows)

    @classmethod
    def memory_needs(cls, params: Setting, shape: TrainingSize) -> dict[str, float]:
        n_rows = shape.labels.shape[0]
        candidates = affordable_candidates(n_rows) or n_rows
        # The table of distances, and the Gram matrix with the solver's two copies.
        return {FEWER_CANDIDATES: 8.0 * (candidates * n_rows + 3 * candidates**2)}

    def fit(self, training: TrainingSet, settings: list[Setting], work: Work) -> list[KernelModel]:
        groups: dict[float, list[float]] = {}
        for setting in settings:
            groups.setdefault(setting["sharpness"], []).append(setting["penalty"])
        tasks = list(groups.items())
        results = work.map(_fit_penalties, training, tasks)
        models = {
            (sharpness, penalty): model
            for (sharpness, penalties), fitted in zip(tasks, results, strict=True)
            for penalty, model in zip(penalties, fitted, strict=True)
        }
        return [models[setting["sharpness"], setting["penalty"]] for setting in settings]


def _similarity(distances: np.ndarray, decay: float) -> np.ndarray:
    exponent = np.square(distances)
    exponent *= -decay
    # The floor keeps subnormal numbers, which are very slow, out of the products that follow.
    return np.exp(np.maximum(exponent, -60, out=exponent), out=exponent)


def _fit_penalties(training: TrainingSet, task: tuple[float, list[float]]) -> list[KernelModel]:
    table, known, (sharpness, penalties) = training.table, training.known, task
    assert table is not None
    distances = table.among_candidates()
    mean_square = float(np.vdot(distances, distances)) / distances.size
    decay = sharpness / mean_square if mean_square > 0 else 0.0
    gram, means = _similarity(distances, decay), known_means(training.Y, known)
    targets = training.Y - means
    if known is not None:
        targets *= known
    groups = label_groups(known, *targets.shape)
    if table.is_complete:
        solved = [_exact(gram, targets, groups, penalty) for penalty in penalties]
    else:
        solved = list(_nystroem(table, targets, groups, gram, decay, penalties))
    return [KernelModel(np.ascontiguousarray(weights), means, decay) for weights in solved]


def _solve(gram: np.ndarray, ridge: float, right: np.ndarray) -> np.ndarray:
    fit = KernelRidge(alpha=ridge, kernel="precomputed").fit(gram, right)
    return fit.dual_coef_.reshape(right.shape)


def _exact(
    gram: np.ndarray, targets: np.ndarray, groups: list[Group], penalty: float
) -> np.ndarray:
    """Each label's weights on its known rows, and 0 on the others."""
    n = len(gram)
    if len(groups) == 1 and len(groups[0].rows) == n:
        return _solve(gram, penalty, targets)
    # The inverse for all rows costs about three solutions. With it, leaving some rows out takes a
    # system only as large as their number.
    shares = np.array([len(group.rows) / n for group in groups])
    savings = shares**3 - (1 - shares) ** 3
    by_inverse = (savings > 0) & (savings.clip(0).sum() > 3)
    weights = np.zeros_like(targets)
    if by_inverse.any():
        inverse = inv(gram + penalty * np.eye(n), overwrite_a=True, assume_a="pos")
        with_all = inverse @ targets
    for (labels, rows, *_), shortcut in zip(groups, by_inverse, strict=True):
        own = np.ix_(rows, labels)
        if shortcut:
            left_out = np.setdiff1d(np.arange(n), rows)
            strip, unwanted = inverse[left_out], with_all[np.ix_(left_out, labels)]
            correction = strip.T @ solve(strip[:, left_out], unwanted, assume_a="pos")
            weights[own] = with_all[own] - correction[rows]
        else:
            weights[own] = _solve(gram[np.ix_(rows, rows)], penalty, targets[own])
    return weights


def _nystroem(
    table: DistanceTable,
    targets: np.ndarray,
    groups: list[Group],
    gram: np.ndarray,
    decay: float,
    penalties: list[float],
) -> np.ndarray:
    """The same objective, with weight on the candidates alone: (penalties, candidates, labels)."""

    def moments_over(rows: np.ndarray) -> np.ndarray:
        moments = np.zeros_like(gram)
        for block in blocks(len(rows), _BLOCK_ROWS):
            similarity = _similarity(table.distances.take(rows[block], axis=1), decay)
            moments += similarity @ similarity.T
        return moments

    right = np.zeros((len(gram), targets.shape[1]))
    for block in blocks(len(targets), _BLOCK_ROWS):
        right += _similarity(table.distances[:, block], decay) @ targets[block]
    weights = np.zeros((len(penalties), *right.shape))
    for group, moments in zip(groups, running_sums(groups, moments_over), strict=True):
        # Repeated rows make the system singular without a little ridge of its own.
        jitter = 1e-9 * moments.trace() / len(gram)
        for own, penalty in zip(weights, penalties, strict=True):
            own[:, group.labels] = _solve(moments + penalty * gram, jitter, right[:, group.labels])
    return weights
