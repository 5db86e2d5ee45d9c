"""Inter-topic correlation, Ξ (Eq. 4), by projected gradient descent."""

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.tmlc.factorisation import Factors

STEPS = 100
_TOLERANCE = 1e-10
_MOST_SWEEPS = 20_000


def topic_correlation(
    factors: Factors, Y: np.ndarray, similarity: np.ndarray, known: np.ndarray | None
) -> np.ndarray:
    """Minimise ‖Y − LΞΥ‖² + ‖C − LΞLᵀ‖² over symmetric Ξ ≥ 0 with unit rows and no diagonal.

    Eq. 21 as printed does not give a zero diagonal, so each step of Eq. 20 is followed by the
    exact projection onto the constraints. The first norm leaves unknown labels out.
    """
    L, topics = factors.topic_labels, factors.row_topics
    r = L.shape[1]
    label_overlap = L.T @ L
    overlap = topics.T @ topics + label_overlap
    target = L.T @ (csr_array(Y).T @ topics + similarity @ L)
    lipschitz = np.linalg.norm(label_overlap, 2) * np.linalg.norm(overlap, 2)
    correlation = (1 - np.eye(r)) / (r - 1)
    if not lipschitz > 0:
        return correlation
    shifts = np.zeros(r)
    if known is not None:
        partial = ~known.all(axis=1)
        their_topics, unknown = topics[partial], ~known[partial]
    for _ in range(STEPS):
        gradient = label_overlap @ correlation @ overlap - target
        if known is not None:
            unjudged = their_topics @ (L @ correlation).T * unknown
            gradient -= L.T @ (unjudged.T @ their_topics)
        moved = correlation - gradient / lipschitz
        correlation = project((moved + moved.T) / 2, shifts)
    return correlation


@kernel
def project(matrix: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The nearest matrix to a symmetric one that meets the constraints of Eq. 4.

    It is max(0, matrix[i, j] − shifts[i] − shifts[j]) off the diagonal, for the shifts that make
    each row sum to 1. They are found one at a time, from the values passed in.
    """
    r = len(matrix)
    for _ in range(_MOST_SWEEPS):
        largest_change = 0.0
        for i in range(r):
            shift = _row_shift(matrix[i], shifts, i)
            largest_change = max(largest_change, abs(shift - shifts[i]))
            shifts[i] = shift
        if largest_change < _TOLERANCE:
            break
    nearest = np.zeros((r, r))
    for i in range(r):
        for j in range(i):
            nearest[i, j] = nearest[j, i] = max(0.0, matrix[i, j] - shifts[i] - shifts[j])
    return nearest


@kernel
def _row_shift(row: np.ndarray, shifts: np.ndarray, own: int) -> float:
    """Michelot's projection onto the simplex: drop what falls below the shift, and repeat."""
    shift, kept = -np.inf, len(row)
    while True:
        total, count = 0.0, 0
        for j in range(len(row)):
            if j != own and row[j] - shifts[j] > shift:
                total += row[j] - shifts[j]
                count += 1
        if count == 0 or count >= kept:
            return shift
        shift, kept = (total - 1) / count, count
