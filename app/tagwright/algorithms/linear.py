"""The linear member: one logistic regression a label, or `sparse_linear` where rows are sparse."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from sklearn.linear_model import LogisticRegression

from tagwright.algorithms.matrices import Matrix, product
from tagwright.algorithms.member import (
    Learner,
    Member,
    ScaledRows,
    Setting,
    Signals,
    TrainingSet,
    TrainingSummary,
)
from tagwright.algorithms.parallel import Work, blocks
from tagwright.algorithms.sparse_linear import fit_model
from tagwright.algorithms.stored import Sparse, check_array, require

_CS = (3.0, 0.6, 20.0)
_SPARSE_C = 0.25
_LARGEST = 1e15


class LinearModel(Member, frozen=True, tag="linear"):
    weights: np.ndarray
    """Shape (features, labels)."""
    intercepts: np.ndarray

    def __post_init__(self) -> None:
        check_array("the linear intercepts", self.intercepts, np.float64, None)
        check_array("the linear weights", self.weights, np.float64, None, self.n_labels)

    @property
    def n_labels(self) -> int:
        return len(self.intercepts)

    @property
    def row_work(self) -> int:
        return min(len(self.weights), 1000) * self.n_labels

    def check_inputs(self, n_features: int, n_anchors: int) -> None:
        require(len(self.weights) == n_features, "the linear weights do not fit the features")

    def signals(self, rows: ScaledRows) -> Signals:
        return Signals((product(rows.X, self.weights) + self.intercepts)[..., None])


class LinearLearner(Learner):
    most_cells: ClassVar = {"low": 2e7}

    def __init__(self, params: Setting, summary: TrainingSummary) -> None:
        self.settings = [{"C": C / summary.variance} for C in _CS]
        self._is_sparse = summary.is_sparse
        if summary.is_sparse:
            self.settings = [{"C": _SPARSE_C}]

    def fit(self, training: TrainingSet, settings: list[Setting], work: Work) -> Sequence[Member]:
        if self._is_sparse:
            return [fit_model(training, setting["C"], work) for setting in settings]
        # LIBLINEAR takes int32 indices and moderate values only.
        X = Sparse.of(training.X).csr
        X.data = X.data.clip(-_LARGEST, _LARGEST)
        n_labels = training.Y.shape[1]
        shared = (X, training.Y, training.known, [setting["C"] for setting in settings])
        tasks = blocks(n_labels, 20_000 // len(training.Y))
        fitted = np.concatenate(list(work.map(_fit_labels, shared, tasks)), axis=2)
        return [LinearModel(each[:-1].copy(), each[-1].copy()) for each in fitted]


def _fit_labels(
    shared: tuple[Matrix, np.ndarray, np.ndarray | None, list[float]], labels: slice
) -> np.ndarray:
    """Shape (settings, features + 1, labels); the last row holds the intercepts."""
    every_row, Y, known, Cs = shared
    out = np.zeros((len(Cs), every_row.shape[1] + 1, labels.stop - labels.start))
    for column, label in enumerate(range(labels.start, labels.stop)):
        X, y = every_row, Y[:, label]
        if known is not None and not known[:, label].all():
            X, y = X[known[:, label]], y[known[:, label]]
        positives = y.sum()
        if positives in (0, len(y)) or not X.shape[1]:
            out[:, -1, column] = np.log((positives + 0.5) / (len(y) - positives + 0.5))
            continue
        for row, C in enumerate(Cs):
            # LIBLINEAR penalises the intercept, and a larger scaling weakens that.
            model = LogisticRegression(
                C=C, solver="liblinear", intercept_scaling=3, tol=1e-3, random_state=0
            ).fit(X, y)
            out[row, :, column] = np.r_[model.coef_[0], model.intercept_]
    return out
