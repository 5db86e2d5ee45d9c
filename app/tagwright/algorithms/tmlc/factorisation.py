"""The joint factorisation of features and labels into topics (Eqs. 1, 2, 5 and 13-15).

It minimises Eq. 1 + (σ/2)·Eq. 2 + σ·Eq. 5. The printed updates do not follow from any one
objective: this one keeps Eq. 14, and has σ where Eq. 15 prints ½σ. Unknown labels are left out of
every sum.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack, issparse
from sklearn.cluster import kmeans_plusplus

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.known import known_means
from tagwright.algorithms.matrices import Matrix, as_csr, as_dense
from tagwright.algorithms.parallel import blocks

_LLOYD_STEPS = 20
# Few enough that a block of rows stays in the cache through its update.
_BLOCK_ROWS = 4096
# Multiplicative updates drive entries toward subnormal numbers, which are very slow to work with.
_NEGLIGIBLE = 1e-100


@dataclass
class Factors:
    topic_features: np.ndarray
    """F, shape (features, topics)."""
    topic_labels: np.ndarray
    """L, shape (labels, topics)."""
    row_topics: np.ndarray
    """Υᵗ transposed, shape (rows, topics)."""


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
    centres = np.zeros((n_topics, X.shape[1]))
    n_seeded = min(n_topics, n)
    if X.shape[1]:
        centres[:n_seeded] = kmeans_plusplus(X, n_seeded, random_state=seed)[0]
    nearest = np.full(n, -1)
    for _ in range(_LLOYD_STEPS):
        gaps = (centres[:n_seeded] ** 2).sum(axis=1) - 2 * (X @ centres[:n_seeded].T)
        previous, nearest = nearest, gaps.argmin(axis=1)
        if np.array_equal(previous, nearest):
            break
        shares = 1 / np.bincount(nearest)[nearest]
        averaging = csr_array((shares, (nearest, np.arange(n))), (n_topics, n))
        centres = as_dense(averaging @ X)
    label_means = as_dense(averaging @ csr_array(Y))
    if known is not None:
        # A multiplicative update never leaves 0, so a cluster that was not judged gets the mean.
        judged, overall = averaging @ known, np.tile(known_means(Y, known), (n_topics, 1))
        label_means = np.divide(label_means, judged, out=overall, where=judged > 0)
    return Factors(centres.T.copy(), label_means.T.copy(), np.ones((n, n_topics)))


class Factorisation:
    """Holds what every step needs; `step` updates the factors in place."""

    def __init__(
        self,
        X: Matrix,
        Y: np.ndarray,
        sparsity: float,
        coupling: float,
        known: np.ndarray | None = None,
    ) -> None:
        self.similarity = label_similarity(Y, known)
        self._known = known
        self._stacked = as_csr(hstack([X, csr_array(Y)])) if issparse(X) else np.hstack([X, Y])
        self._blocks = [(rows, self._stacked[rows]) for rows in blocks(len(Y), _BLOCK_ROWS)]
        self._sparsity, self._coupling = sparsity, coupling
        self._counts = Y.sum(axis=0)[:, None]
        self._degrees = self.similarity.sum(axis=1)[:, None]

    def step(self, factors: Factors) -> None:
        F, L, topics = factors.topic_features, factors.topic_labels, factors.row_topics
        sparsity, coupling = self._sparsity, self._coupling
        # Eq. 15
        feature_overlap = F.T @ F
        mixing = feature_overlap + L.T @ L + np.diag(coupling * L.sum(axis=0))
        both, overlap = np.vstack([F, (1 + coupling) * L]), np.zeros_like(mixing)
        for rows, stacked in self._blocks:
            own = topics[rows]
            if self._known is None:
                loss = own @ mixing
            else:
                known = self._known[rows].astype(np.float64)
                loss = own @ feature_overlap + (own @ L.T * known) @ L + coupling * known @ L * own
            _rescale(own, stacked @ both, loss, 0.0)
            overlap += own.T @ own
        evidence = self._stacked.T @ topics
        # Eq. 14
        gain = (1 + coupling) * evidence[len(F) :] + coupling * (self.similarity @ L)
        explained, squares = self._label_moments(L, topics, overlap)
        lengths = (self._counts + squares) / 2
        _rescale(L, gain, explained + coupling * (lengths + self._degrees * L), sparsity)
        # Eq. 13
        _rescale(F, np.ascontiguousarray(evidence[: len(F)]), F @ overlap, sparsity)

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
