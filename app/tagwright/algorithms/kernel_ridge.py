"""The kernel member: ridge regression with a Gaussian kernel on the distances that BiLAS uses."""

from itertools import product
from typing import ClassVar

import numpy as np
from sklearn.kernel_ridge import KernelRidge

from tagwright.algorithms.distance_table import (
    EXACT_ROWS,
    FEWER_CANDIDATES,
    DistanceTable,
    affordable_candidates,
)
from tagwright.algorithms.member import (
    Extent,
    Learner,
    Member,
    Outline,
    ScaledRows,
    Setting,
    Signals,
    TrainingSet,
)
from tagwright.algorithms.parallel import Work, blocks
from tagwright.algorithms.stored import check_array, require

# Sharpness is in units of the mean squared distance.
_SHARPNESS = (2.0, 1.0, 4.0)
_PENALTIES = (1.0, 0.3, 3.0)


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
        scores = _similarity(rows.distances, self.decay) @ self.weights + self.intercepts
        return Signals(scores[..., None])


class KernelLearner(Learner):
    uses_distances = True
    most_cells: ClassVar = {"low": 0}

    def __init__(self, params: Setting, outline: Outline) -> None:
        can_search = outline.n_rows <= EXACT_ROWS or outline.effort == "high"
        sharpness = _SHARPNESS if can_search else [1.0]
        self.settings = [{"sharpness": s, "penalty": p} for s, p in product(sharpness, _PENALTIES)]
        self.max_candidates = affordable_candidates(outline.n_rows)

    @classmethod
    def memory_needs(cls, params: Setting, extent: Extent) -> dict[str, float]:
        n_rows = extent.labels.shape[0]
        candidates = affordable_candidates(n_rows) or n_rows
        # The table of distances, and the Gram matrix with the solver's two copies.
        return {FEWER_CANDIDATES: 8.0 * (candidates * n_rows + 3 * candidates**2)}

    def fit(self, training: TrainingSet, settings: list[Setting], work: Work) -> list[KernelModel]:
        assert training.table is not None
        groups: dict[float, list[float]] = {}
        for setting in settings:
            groups.setdefault(setting["sharpness"], []).append(setting["penalty"])
        tasks = list(groups.items())
        results = work.map(_fit_penalties, (training.table, training.Y), tasks)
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


def _fit_penalties(
    shared: tuple[DistanceTable, np.ndarray], task: tuple[float, list[float]]
) -> list[KernelModel]:
    (table, Y), (sharpness, penalties) = shared, task
    distances = table.among_candidates()
    mean_square = float(np.vdot(distances, distances)) / distances.size
    decay = sharpness / mean_square if mean_square > 0 else 0.0
    gram, means = _similarity(distances, decay), Y.mean(axis=0)
    if table.is_complete:
        fits = (KernelRidge(alpha=p, kernel="precomputed").fit(gram, Y - means) for p in penalties)
        solved = [fit.dual_coef_.reshape(len(gram), -1) for fit in fits]
    else:
        solved = _nystroem(table, Y - means, gram, decay, penalties)
    return [KernelModel(np.ascontiguousarray(weights), means, decay) for weights in solved]


def _nystroem(
    table: DistanceTable,
    targets: np.ndarray,
    gram: np.ndarray,
    decay: float,
    penalties: list[float],
) -> list[np.ndarray]:
    """The same objective over all rows, with weight on the candidates alone."""
    moments, right = np.zeros_like(gram), np.zeros((len(gram), targets.shape[1]))
    for rows in blocks(len(targets), 2048):
        similarity = _similarity(table.distances[:, rows], decay)
        moments += similarity @ similarity.T
        right += similarity @ targets[rows]
    # Repeated rows make the system singular without a little ridge of its own.
    jitter = 1e-9 * moments.trace() / len(gram)
    fits = (
        KernelRidge(alpha=jitter, kernel="precomputed").fit(moments + penalty * gram, right)
        for penalty in penalties
    )
    return [fit.dual_coef_.reshape(len(gram), -1) for fit in fits]
