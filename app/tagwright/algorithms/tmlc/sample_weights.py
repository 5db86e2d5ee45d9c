"""Θ, a row's weights on the training rows: Eqs. 23-25 from 0, for a fixed number of steps.

Most weights are 0 and stay so while their slope is within the threshold. A slope changes by at most
its row's length times the distance that the residual travels, so such a weight sleeps until the
residual has gone far enough to matter. That changes no result.
"""

import numpy as np

from tagwright.algorithms.jit import inner_kernel, kernel

# A row of topics is so short that a loop over it is mostly overhead, which four rows can share.
_TOGETHER = 4
# Few enough rows that they stay in the nearest cache between their two uses in a step.
_STRETCH = 64


@kernel
def weigh(
    mixed: np.ndarray,
    samples: np.ndarray,
    inverse_lengths: np.ndarray,
    pearson: np.ndarray,
    step: float,
    alpha: float,
    beta: float,
    steps: int,
) -> np.ndarray:
    """Shape (rows, samples), like `pearson`. The other two matrices have a column a topic."""
    n, r = samples.shape
    weights, ahead, wake = np.zeros((len(mixed), n)), np.empty(n), np.empty(n)
    # Both have room to be filled up to a whole number of fours.
    listed, values = np.zeros(_STRETCH + _TOGETHER, np.uint32), np.zeros(_STRETCH + _TOGETHER)
    residual, following = np.empty(r), np.empty(r)
    for row in range(len(mixed)):
        theta, phi, b, travelled = weights[row], pearson[row], 1.0, 0.0
        ahead[:], wake[:], following[:] = 0.0, 0.0, 0.0
        for done in range(steps):
            moved = 0.0
            for j in range(r):
                if done:  # the first step has no residual before it
                    moved += (following[j] - mixed[row, j] - residual[j]) ** 2
                residual[j], following[j] = following[j] - mixed[row, j], 0.0
            travelled += np.sqrt(moved)
            next_b = (1 + np.sqrt(1 + 4 * b * b)) / 2
            momentum, b = (b - 1) / next_b, next_b
            state, rule = (theta, ahead, wake), (step, alpha, beta, momentum, travelled)
            for first in range(0, n, _STRETCH):
                n_awake = _list_awake(wake, travelled, first, min(first + _STRETCH, n), listed)
                _dots(samples, listed, n_awake, residual, values)
                n_moving = _shrink(state, rule, phi, inverse_lengths, listed, n_awake, values)
                _add_rows(samples, listed, n_moving, values, following)
    return weights


@inner_kernel
def _list_awake(
    wake: np.ndarray, travelled: float, first: int, stop: int, listed: np.ndarray
) -> np.uint64:
    count = np.uint64(0)
    for i in range(np.uint64(first), np.uint64(stop)):
        listed[count] = i
        count += np.uint64(not travelled < wake[i])
    return count


@inner_kernel
def _shrink(
    state: tuple[np.ndarray, ...],
    rule: tuple[float, ...],
    phi: np.ndarray,
    inverse_lengths: np.ndarray,
    listed: np.ndarray,
    count: np.uint64,
    values: np.ndarray,
) -> np.uint64:
    """Eq. 24 for the listed weights, given their products with the residual in `values`.

    It leaves there the weights that the next step starts from, less those that are 0, and counts
    them. It has no branches, since which weights are 0 cannot be predicted.
    """
    (theta, ahead, wake), (step, alpha, beta, momentum, travelled) = state, rule
    n_moving = np.uint64(0)
    for k in range(count):
        i = listed[k]
        slope, limit = values[k] - alpha * phi[i], beta * (1 - abs(phi[i]))
        idle = (theta[i] == 0) & (ahead[i] == 0) & (abs(slope) <= limit)
        wake[i] = idle * (travelled + (limit - abs(slope)) * inverse_lengths[i])
        target = ahead[i] - step * slope
        shrunk = np.copysign(max(abs(target) - step * limit, 0.0), target)
        lead = ahead[i] = shrunk + momentum * (shrunk - theta[i])
        theta[i] = shrunk
        listed[n_moving], values[n_moving] = i, lead
        n_moving += np.uint64(lead != 0)
    return n_moving


@inner_kernel
def _dots(
    matrix: np.ndarray, rows: np.ndarray, count: np.uint64, vector: np.ndarray, out: np.ndarray
) -> None:
    """`out = matrix[rows] @ vector`, for the first `count` rows."""
    for k in range(0, count, _TOGETHER):
        a, b, c, d = matrix[rows[k]], matrix[rows[k + 1]], matrix[rows[k + 2]], matrix[rows[k + 3]]
        s = t = u = v = 0.0
        for j in range(len(vector)):
            s += a[j] * vector[j]
            t += b[j] * vector[j]
            u += c[j] * vector[j]
            v += d[j] * vector[j]
        out[k], out[k + 1], out[k + 2], out[k + 3] = s, t, u, v


@inner_kernel
def _add_rows(
    matrix: np.ndarray, rows: np.ndarray, count: np.uint64, scales: np.ndarray, out: np.ndarray
) -> None:
    """`out += scales @ matrix[rows]`, for the first `count` rows."""
    for k in range(_TOGETHER):
        scales[np.int64(count) + k] = 0
    for k in range(0, count, _TOGETHER):
        a, b, c, d = matrix[rows[k]], matrix[rows[k + 1]], matrix[rows[k + 2]], matrix[rows[k + 3]]
        s, t, u, v = scales[k], scales[k + 1], scales[k + 2], scales[k + 3]
        for j in range(len(out)):
            out[j] += s * a[j] + t * b[j] + u * c[j] + v * d[j]
