"""From the pairs' margins to Γ (Eqs. 8 and 9). Pairs are in the order that `PairModel` gives."""

import numpy as np

from tagwright.algorithms.jit import inner_kernel, kernel

# The slope of a soft vote at a margin of 0 is half of this.
_SOFTNESS = 1.5


@kernel
def pool(
    margins: np.ndarray, offsets: np.ndarray, pooling: float, paired: np.ndarray
) -> np.ndarray:
    """Add the offsets, then move each real pair toward the gap between its two virtual pairs."""
    pooled, virtual = np.empty_like(margins), np.empty(len(paired))
    n_labels = len(offsets) - len(paired) * (len(paired) - 1) // 2
    for row in range(len(margins)):
        own = pooled[row]
        for pair in range(len(offsets)):
            own[pair] = margins[row, pair] + offsets[pair]
        for i, label in enumerate(paired):
            virtual[i] = own[label]
        first = n_labels
        for i in range(len(paired)):
            _pool_run(own[first:], virtual[i], virtual[i + 1 :], pooling)
            first += len(paired) - i - 1
    return pooled


@inner_kernel
def _pool_run(margins: np.ndarray, own: float, rivals: np.ndarray, pooling: float) -> None:
    for v in range(len(rivals)):
        margins[v] = (1 - pooling) * margins[v] + pooling * (own - rivals[v])


@inner_kernel
def _soft_vote(margin: float) -> float:
    """A sigmoid that needs no exponential."""
    z = _SOFTNESS * margin
    return 0.5 + 0.5 * z / np.sqrt(1 + z * z)


@inner_kernel
def _vote(
    margins: np.ndarray, voting: np.ndarray, weights: np.ndarray, hard: np.ndarray, soft: np.ndarray
) -> tuple[float, float]:
    """Credit a label's later rivals with their votes, and return the label's own."""
    own_hard = own_soft = 0.0
    for v in range(len(margins)):
        won = weights[v] if voting[v] > 0 else 0.0
        share = weights[v] * _soft_vote(margins[v])
        own_hard += won
        own_soft += share
        hard[v] += weights[v] - won
        soft[v] += weights[v] - share
    return own_hard, own_soft


@kernel
def tally(
    margins: np.ndarray, voting: np.ndarray, vote_weights: np.ndarray, rivals: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Γ and the virtual label's Γ from `voting`, and the two signals from `margins`.

    Both have shape (rows, pairs). `rivals` is not negative for the labels that are paired.
    """
    n, q = len(margins), len(rivals)
    gamma, threshold, signals = np.empty((n, q)), np.empty(n), np.empty((n, q, 2))
    # The virtual label is one more rival, after the last real one.
    hard, soft, weights = np.empty(q + 1), np.empty(q + 1), np.empty(q + 1)
    g, vote = np.empty(q + 1), np.empty(q + 1)
    for row in range(n):
        hard[:], soft[:], pair = 0.0, 0.0, q
        for u in range(q):
            for v in range(u + 1, q):
                if rivals[u] >= 0 and rivals[v] >= 0:
                    g[v], vote[v] = margins[row, pair], voting[row, pair]
                    weights[v] = vote_weights[pair]
                    pair += 1
                else:
                    g[v] = margins[row, u] - margins[row, v]
                    vote[v] = voting[row, u] - voting[row, v]
                    weights[v] = (vote_weights[u] + vote_weights[v]) / 2
            g[q], vote[q], weights[q] = margins[row, u], voting[row, u], vote_weights[u]
            later = slice(u + 1, q + 1)
            own_hard, own_soft = _vote(
                g[later], vote[later], weights[later], hard[later], soft[later]
            )
            hard[u] += own_hard
            soft[u] += own_soft
        threshold[row] = hard[q]
        for u in range(q):
            # Sums of the same votes in another order must tie in Eq. 10, as they do on paper.
            tied = abs(hard[u] - hard[q]) <= 1e-13 * q
            gamma[row, u] = hard[q] if tied else hard[u]
            signals[row, u, 0], signals[row, u, 1] = margins[row, u], (soft[u] - soft[q]) / q
    return gamma, threshold, signals
