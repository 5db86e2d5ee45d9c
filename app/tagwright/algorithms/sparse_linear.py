"""The linear member on sparse rows: a support vector machine a label.

A term is penalised less the more its share of a label's rows departs from its share of all rows,
after Wang and Manning (2012). That lets a label with three rows rest on the one word they share.
"""

import numpy as np
from scipy.sparse import csr_array, vstack

from tagwright.algorithms.hinge import fit_hinges
from tagwright.algorithms.jit import kernel
from tagwright.algorithms.lanes import WIDTH, aligned_zeros
from tagwright.algorithms.matrices import CsrArrays, as_csr, csr_arrays, narrow_csr
from tagwright.algorithms.member import Member, ScaledRows, Signals, TrainingSet
from tagwright.algorithms.parallel import Work, blocks
from tagwright.algorithms.stored import NarrowSparse, check_array, require

_STOPPING = (0.2, 30)
_LEAST_FREEDOM = 0.2
_MOST_WEIGHTS_A_LABEL, _MOST_WEIGHTS = 20_000, 5_000_000


class SparseLinearModel(Member, frozen=True, tag="sparse_linear"):
    weights: NarrowSparse
    """Shape (features, labels)."""
    intercepts: np.ndarray

    def __post_init__(self) -> None:
        check_array("the linear intercepts", self.intercepts, np.float64, self.weights.width)

    @property
    def n_labels(self) -> int:
        return len(self.intercepts)

    @property
    def row_work(self) -> int:
        return min(self.weights.height, 1000) * self.n_labels

    def check_inputs(self, n_features: int, n_anchors: int) -> None:
        require(self.weights.height == n_features, "the linear weights do not fit the features")

    def signals(self, rows: ScaledRows) -> Signals:
        return Signals(_margins(csr_arrays(as_csr(rows.X)), self.weights.arrays, self.intercepts))


def fit_model(training: TrainingSet, C: float, work: Work) -> SparseLinearModel:
    X = narrow_csr(training.X).copy()
    X.eliminate_zeros()  # A stored zero would count as a use of its column.
    # Labels with about as many rows take about as many passes, so they go together.
    order = np.argsort(-training.Y.sum(axis=0), kind="stable")
    tasks, places = [order[block] for block in blocks(len(order), WIDTH)], np.argsort(order)
    shared = (X, np.bincount(X.indices, minlength=X.shape[1]), training.Y, training.known, C)
    weights, intercepts = zip(*work.map(_fit_labels, shared, tasks), strict=True)
    by_feature = vstack(weights, format="csr")[places].T
    return SparseLinearModel(NarrowSparse.of(by_feature), np.concatenate(intercepts)[places])


def _fit_labels(
    shared: tuple[csr_array, np.ndarray, np.ndarray, np.ndarray | None, float], labels: np.ndarray
) -> tuple[csr_array, np.ndarray]:
    """The weights, of shape (labels, features), and the intercepts."""
    X, frequencies, Y, known, C = shared
    signs, costs = np.zeros((len(Y), WIDTH), np.int8), np.full((2, WIDTH), C)
    freedom = aligned_zeros(X.shape[1] * WIDTH, X.data).reshape(-1, WIDTH)
    for lane, label in enumerate(labels):
        judged = np.ones(len(Y), bool) if known is None else known[:, label]
        having, lacking = np.flatnonzero(Y[:, label]), np.flatnonzero(judged & ~Y[:, label])
        if len(having) and len(lacking):
            unjudged = (
                np.bincount(X[~judged].indices, minlength=X.shape[1]) if known is not None else 0
            )
            freedom[:, lane] = _freedom(X[having], (frequencies - unjudged) / judged.sum())
            signs[having, lane], signs[lacking, lane] = 1, -1
            # Halfway to weighing both sides equally.
            costs[0, lane] *= (len(lacking) / len(having)) ** 0.5
    fitted, intercepts = fit_hinges(csr_arrays(X), signs, costs, freedom, _STOPPING)
    weights, intercepts = fitted.T[: len(labels)].copy(), intercepts[: len(labels)]
    # A label that every judged row has took no step from −1.
    intercepts[Y[:, labels].any(axis=0) & ~signs[:, : len(labels)].any(axis=0)] = 1
    budget = min(_MOST_WEIGHTS_A_LABEL, _MOST_WEIGHTS // Y.shape[1], X.shape[1])
    for own in weights:
        own[np.argpartition(np.abs(own), -budget)[:-budget]] = 0
    return as_csr(weights), intercepts


def _freedom(having: csr_array, shares: np.ndarray) -> np.ndarray:
    """Scaled so that the label's rows have length 1 in the mean, which keeps C's meaning."""
    n_rows, width = having.shape
    ratios = (np.bincount(having.indices, minlength=width) + 1) / (shares * n_rows + 1)
    freedom = _LEAST_FREEDOM + np.log(ratios, dtype=np.float32) ** 2
    squared_length = np.bincount(having.indices, having.data**2, width) @ freedom / n_rows
    return freedom / np.float32(squared_length if squared_length > 1e-20 else 1)


@kernel
def _margins(X: CsrArrays, weights: CsrArrays, intercepts: np.ndarray) -> np.ndarray:
    (starts, columns, values), (weight_starts, labels, weight_values) = X, weights
    out = np.empty((len(starts) - 1, len(intercepts), 1))
    for row in range(len(out)):
        own = out[row].reshape(-1)
        for label in range(len(own)):
            own[label] = intercepts[label]
        for j in range(starts[row], starts[row + 1]):
            column = columns[j]
            for k in range(np.uint32(weight_starts[column]), np.uint32(weight_starts[column + 1])):
                own[np.uint32(labels[k])] += values[j] * weight_values[k]
    return out
