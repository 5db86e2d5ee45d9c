"""From what is known of a row and a label to log-odds: one small network for all labels.

A label with one example can have no calibration of its own. It borrows that of all the labels that
are as rare, and whose names are as telling.
"""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.stored import Part, check_array

_HIDDEN, _STEPS = 32, 120
# In units of log-likelihood, so that with few rows the network stays near where it starts.
_PENALTY = 3.0
# The weights of an idle unit fade to subnormal numbers, which are very slow.
_FADED = 1e-9
# False pairs that the starting stack thinks unlikely are sampled down to this, and weighted.
_MOST_EASY_PAIRS = 60_000


class Stack(Part, frozen=True):
    """`signals @ direct + relu(signals @ hidden + biases) @ outputs + intercept`."""

    direct: np.ndarray
    hidden: np.ndarray
    """Shape (signals, units)."""
    biases: np.ndarray
    outputs: np.ndarray
    intercept: float
    bounds: np.ndarray
    """Shape (2, signals). A signal is kept within what was seen: past that, anything could come."""

    def __post_init__(self) -> None:
        check_array("the stack's weights", self.direct, np.float64, None)
        check_array("the stack's weights", self.hidden, np.float64, len(self.direct), None)
        check_array("the stack's bounds", self.bounds, np.float32, 2, len(self.direct))
        for array in (self.biases, self.outputs):
            check_array("the stack's weights", array, np.float64, self.hidden.shape[1])

    @classmethod
    def linear(cls, direct: np.ndarray, intercept: float) -> Self:
        bounds = np.repeat([[-1e30], [1e30]], len(direct), axis=1).astype(np.float32)
        return cls(direct, np.empty((len(direct), 0)), np.empty(0), np.empty(0), intercept, bounds)

    def odds(self, signals: np.ndarray) -> np.ndarray:
        """Shape (rows, length), given `signals` of shape (rows, length, signals)."""
        flat = signals.reshape(-1, len(self.direct)).clip(*self.bounds)
        odds = _odds(flat, self.direct, self.hidden, self.biases, self.outputs) + self.intercept
        return odds.reshape(signals.shape[:-1])

    def refined(self, signals: np.ndarray, truth: np.ndarray, seed: int) -> Self:
        """This linear stack plus a network fitted to held-out pairs, of shape (pairs, signals)."""
        generator, start = np.random.default_rng(seed), self.odds(signals)
        easy = ~truth & (start < np.quantile(start, 0.9))
        chance = np.where(easy, min(_MOST_EASY_PAIRS / max(easy.sum(), 1), 1), 1)
        drawn = generator.random(len(chance)) < chance
        centre, scale = signals[drawn].mean(axis=0), signals[drawn].std(axis=0)
        scale[scale < 1e-4] = np.inf
        design = np.column_stack([(signals[drawn] - centre) / scale, np.ones(drawn.sum(), "f")])
        pairs = np.array([start[drawn], truth[drawn], 1 / chance[drawn]], np.float32)
        direct, hidden, outputs = _fit(design, pairs, generator)
        slopes, weights = direct[:-1] / scale, hidden[:-1] / scale[:, None]
        intercept = float(self.intercept + direct[-1] - centre @ slopes)
        biases, bounds = hidden[-1] - centre @ weights, np.array([signals.min(0), signals.max(0)])
        return type(self)(self.direct + slopes, weights, biases, outputs.copy(), intercept, bounds)


def _fit(
    design: np.ndarray, pairs: np.ndarray, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """scikit-learn's network has no direct path and no offset, which small data needs."""
    width, (start, truth, weights) = design.shape[1], pairs

    def unpacked(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return flat[:width], flat[width:-_HIDDEN].reshape(width, _HIDDEN), flat[-_HIDDEN:]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        direct, hidden, outputs = unpacked((flat * (np.abs(flat) > _FADED)).astype(np.float32))
        units = np.maximum(design @ hidden, 0)
        odds = start + design @ direct + units @ outputs
        errors = weights * (expit(odds) - truth)
        by_hidden = (design * errors[:, None]).T @ np.sign(units) * outputs
        gradient = np.concatenate([errors @ design, by_hidden.ravel(), errors @ units])
        value = np.sum(weights * (np.logaddexp(0, odds) - truth * odds), dtype=np.float64)
        return value + _PENALTY * flat @ flat / 2, gradient + _PENALTY * flat

    first = np.append(np.zeros(width), generator.normal(0, 0.15, (width + 1) * _HIDDEN))
    return unpacked(
        minimize(loss, first, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x
    )


@kernel
def _odds(
    signals: np.ndarray,
    direct: np.ndarray,
    hidden: np.ndarray,
    biases: np.ndarray,
    outputs: np.ndarray,
) -> np.ndarray:
    """BLAS would round a pair differently in batches of different sizes."""
    out, units = np.zeros(len(signals)), np.empty(len(biases))
    for pair in range(len(signals)):
        total = 0.0
        for unit in range(len(units)):
            units[unit] = biases[unit]
        for signal in range(len(direct)):
            value = signals[pair, signal]
            total += value * direct[signal]
            for unit in range(len(units)):
                units[unit] += value * hidden[signal, unit]
        for unit in range(len(units)):
            total += max(units[unit], 0.0) * outputs[unit]
        out[pair] = total
    return out
