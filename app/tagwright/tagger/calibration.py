"""From the members' signals to probabilities.

One logistic regression is shared by all labels, which is what lets rare ones be calibrated. Each
label then adjusts its log-odds by a slope and an offset of its own.
"""

import numpy as np
from scipy.special import expit

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.stored import Part, check_array

TERMS_A_SIGNAL = 3


class Calibrator(Part, frozen=True):
    weights: np.ndarray
    """Shape (signals, 3): on a signal, its gap to the row's best, and itself times the prior."""
    priors: np.ndarray
    """Each label's log-odds in training."""
    slopes: np.ndarray
    offsets: np.ndarray
    """These include the shared model's constant and its term in the prior."""

    def __post_init__(self) -> None:
        check_array("the calibration", self.weights, np.float64, None, TERMS_A_SIGNAL)
        for array in (self.priors, self.slopes, self.offsets):
            check_array("the calibration", array, np.float64, self.priors.size)

    def probabilities(self, signals: np.ndarray) -> np.ndarray:
        return expit(self.log_odds(signals))

    def log_odds(self, signals: np.ndarray) -> np.ndarray:
        """`signals` has shape (rows, labels, signals)."""
        return _log_odds(signals, self.weights, self.priors, self.slopes, self.offsets)


@kernel
def _log_odds(
    signals: np.ndarray,
    weights: np.ndarray,
    priors: np.ndarray,
    slopes: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    n, q, n_signals = signals.shape
    out = np.zeros((n, q))
    for row in range(n):
        odds = out[row]
        for s in range(n_signals):
            best = -np.inf
            for u in range(q):
                best = max(best, signals[row, u, s])
            for u in range(q):
                value = signals[row, u, s]
                odds[u] += value * (weights[s, 0] + weights[s, 2] * priors[u])
                odds[u] += (value - best) * weights[s, 1]
        for u in range(q):
            odds[u] = slopes[u] * odds[u] + offsets[u]
    return out
