"""The joint factorisation of features and labels into topics (Eqs. 1, 2, 5 and 13-15).

It minimises Eq. 1 + (σ/2)·Eq. 2 + σ·Eq. 5. The printed updates do not follow from any one
objective: this one keeps Eq. 14, and has σ where Eq. 15 prints ½σ. Unknown labels are left out of
every sum.
"""

from dataclasses import dataclass

import numpy as np
from joblib import parallel_config
from scipy.sparse import csr_array, hstack, issparse
from sklearn.cluster import kmeans_plusplus

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.known import known_means
from tagwright.algorithms.matrices import Matrix, as_csr, as_dense, csr_arrays, stored_values
from tagwright.algorithms.parallel import Work, blocks
from tagwright.algorithms.tmlc.sparse_rows import add_evidence, padded_zeros, update_topics

_LLOYD_STEPS = 20
_MOST_CLUSTERED = 15_000
# Few enough that a block of rows stays in the cache through its update.
_BLOCK_ROWS = 4096
# A task must outweigh the cost of starting threads, and of its own copy of [X; Y]Υᵀ.
_LEAST_TASK_ROWS, _LEAST_TASK_VALUES_A_FEATURE = 12_000, 20
# Multiplicative updates drive entries toward subnormal numbers, which are very slow to work with.
_NEGLIGIBLE = 1e-100
# Sparse rows' topics are float32 from this many entries, if the features' size allows. The bounds
# on an entry keep its square within that type's normal range.
_NARROW_FROM, _LARGEST_NARROW_FEATURE = 10_000, 1e6
_BOUNDS = {np.float32: (1e-18, 1e15), np.float64: (_NEGLIGIBLE, np.inf)}


@dataclass
class Factors:
    topic_features: np.ndarray
    """F, shape (features, topics)."""
    topic_labels: np.ndarray
    """L, shape (labels, topics)."""
    row_topics: np.ndarray
    """Υᵗ transposed, shape (rows, topics). Its type is that of the work on each row."""


def label_similarity(Y: np.ndarray, known: np.ndarray | None) -> np.ndarray:
    """C of Eq. 2: the cosine of two labels over the rows judged on both; 0 if one has none."""
    ones = csr_array(Y).astype(np.float64)
    both = (ones.T @ ones).toarray()
    counts = both.diagonal()[:, None] if known is None else ones.T @ known
    norms = np.sqrt(np.maximum(counts, 1))
    return both / (norms * norms.T)


def initial_factors(
    X: Matrix, Y: np.ndarray, n_topics: int, seed: int, known: np.ndarray | None = None
) -> Factors:
    """Algorithm 1's start: the mean features and labels of k-means clusters, and all ones."""
    n = len(Y)
    centres = np.zeros((min(n_topics, n), X.shape[1]))
    some = X
    if n > _MOST_CLUSTERED:  # Only the last step needs all rows, so that no feature is left at 0.
        some = X[np.random.default_rng(seed).permutation(n)[:_MOST_CLUSTERED]]
    if X.shape[1]:
        centres = kmeans_plusplus(some, len(centres), random_state=seed)[0]
    nearest = np.empty(0)
    for _ in range(_LLOYD_STEPS - 1):
        previous, nearest = nearest, _nearest(some, centres)
        if np.array_equal(previous, nearest):
            break
        centres = as_dense(_averaging(nearest, len(centres)) @ some)
    averaging = _averaging(_nearest(X, centres), n_topics)
    centres = as_dense(averaging @ X)
    label_means = as_dense(averaging @ csr_array(Y))
    if known is not None:
        # A multiplicative update never leaves 0, so a cluster that was not judged gets the mean.
        judged, overall = averaging @ known, np.tile(known_means(Y, known), (n_topics, 1))
        label_means = np.divide(label_means, judged, out=overall, where=judged > 0)
    is_narrow = issparse(X) and n * n_topics > _NARROW_FROM
    is_narrow = is_narrow and stored_values(X).max(initial=0) < _LARGEST_NARROW_FEATURE
    dtype = np.float32 if is_narrow else np.float64
    return Factors(centres.T.copy(), label_means.T.copy(), np.ones((n, n_topics), dtype))


def _nearest(X: Matrix, centres: np.ndarray) -> np.ndarray:
    return ((centres**2).sum(axis=1) - 2 * (X @ centres.T)).argmin(axis=1)


def _averaging(clusters: np.ndarray, n_clusters: int) -> csr_array:
    shares, n = 1 / np.bincount(clusters)[clusters], len(clusters)
    return csr_array((shares, (clusters, np.arange(n))), (n_clusters, n))


class Factorisation:
    """Holds what every step needs; `step` updates the factors in place."""

    def __init__(
        self,
        X: Matrix,
        Y: np.ndarray,
        sparsity: float,
        coupling: float,
        known: np.ndarray | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        self.similarity = label_similarity(Y, known)
        self._known = known
        stacked = as_csr(hstack([X, csr_array(Y)])) if issparse(X) else np.hstack([X, Y])
        self._blocks = [(rows, stacked[rows]) for rows in blocks(len(Y), _BLOCK_ROWS)]
        n_tasks = min(
            len(Y) // _LEAST_TASK_ROWS,
            stacked.size // stacked.shape[1] // _LEAST_TASK_VALUES_A_FEATURE,
        )
        self._tasks = np.array_split(np.arange(len(self._blocks)), max(n_tasks, 1))
        self._work = Work(n_jobs)
        self._sparsity, self._coupling = sparsity, coupling
        self._counts = Y.sum(axis=0)[:, None]
        self._degrees = self.similarity.sum(axis=1)[:, None]

    def step(self, factors: Factors) -> None:
        F, L, topics = factors.topic_features, factors.topic_labels, factors.row_topics
        sparsity, coupling = self._sparsity, self._coupling
        evidence, overlap = self._update_topics(F, L, topics)
        # Eq. 14
        gain = (1 + coupling) * evidence[len(F) :] + coupling * (self.similarity @ L)
        explained, squares = self._label_moments(L, topics, overlap)
        lengths = (self._counts + squares) / 2
        _rescale(L, gain, explained + coupling * (lengths + self._degrees * L), sparsity)
        # Eq. 13
        _rescale(F, evidence[: len(F)], F @ overlap, sparsity)

    def _update_topics(
        self, F: np.ndarray, L: np.ndarray, topics: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Eq. 15. Returns [X; Y]Υᵀ and ΥΥᵀ of the new topics."""
        r, dtype, coupling = topics.shape[1], topics.dtype.type, self._coupling
        least = _BOUNDS[dtype][0]
        mixing = F.T @ F
        if self._known is None:
            mixing += L.T @ L + np.diag(coupling * L.sum(axis=0))
        mixing, labels = (np.where(each > least, each, 0).astype(dtype) for each in (mixing, L))
        both = padded_zeros(len(F) + len(L), r, dtype)
        np.copyto(both[: len(F), :r], F, where=least < F)
        both[len(F) :, :r] = (1 + coupling) * labels
        shared = (topics, both, mixing, labels)
        if len(self._tasks) == 1:
            return self._update_blocks(shared, self._tasks[0])
        evidence, overlap = np.zeros((len(both), r)), np.zeros((r, r))
        with parallel_config(backend="threading"):  # Never a cluster: `topics` changes in place.
            for its_evidence, its_overlap in self._work.map(
                self._update_blocks, shared, self._tasks
            ):
                evidence += its_evidence
                overlap += its_overlap
        return evidence, overlap

    def _update_blocks(
        self, shared: tuple[np.ndarray, ...], task: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        topics, both, mixing, labels = shared
        r, dtype, coupling = topics.shape[1], topics.dtype.type, self._coupling
        evidence, overlap = padded_zeros(len(both), r, dtype), np.zeros((r, r))
        for rows, stacked in (self._blocks[block] for block in task):
            own = topics[rows]
            loss = own @ mixing
            if self._known is not None:
                known = self._known[rows].astype(dtype)
                loss += (own @ labels.T * known) @ labels + coupling * known @ labels * own
            if isinstance(stacked, csr_array):
                arrays = csr_arrays(stacked)
                update_topics(arrays, both, loss, own, np.array(_BOUNDS[dtype], dtype))
                add_evidence(arrays, own, evidence)
            else:
                _rescale(own, stacked @ both[:, :r], loss, 0.0)
                evidence[:, :r] += stacked.T @ own
            overlap += own.T @ own
        return np.ascontiguousarray(evidence[:, :r], np.float64), overlap

    def _label_moments(
        self, L: np.ndarray, topics: np.ndarray, overlap: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """LΥΥᵀ and the diagonal of ΥΥᵀ, each label's over its known rows."""
        if self._known is None:
            return L @ overlap, overlap.diagonal()
        explained, squares = np.zeros_like(L), np.zeros_like(L)
        for rows, _ in self._blocks:
            own, known = topics[rows], self._known[rows].astype(np.float64)
            explained += (own @ L.T * known).T @ own
            squares += known.T @ own**2
        return explained, squares


@kernel
def updated(value: float, gain: float, loss: float) -> float:
    """One multiplicative update, with 0/0 as 0."""
    result = value * gain / loss
    return result if loss > 0 and result > _NEGLIGIBLE else 0.0


@kernel
def _rescale(factor: np.ndarray, gain: np.ndarray, loss: np.ndarray, penalty: float) -> None:
    values, gains, losses = factor.ravel(), gain.ravel(), loss.ravel()
    for i in range(len(values)):
        values[i] = updated(values[i], gains[i], losses[i] + penalty)
