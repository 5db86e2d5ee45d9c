"""A linear classifier with squared hinge loss, for sparse rows.

It minimises ½ Σ w_f² / s_f + ½ (b + 1)² / β + Σ C_i max(0, 1 − y_i (w·x_i + b))², by coordinate
descent on the dual (Hsieh and others, 2008). A feature with a larger *freedom* s_f is penalised
less. The intercept is drawn to −1, since a label is absent unless something speaks for it.
"""

import numpy as np

from tagwright.algorithms.jit import inner_kernel, kernel
from tagwright.algorithms.lanes import WIDTH, aligned_zeros, load, store, zeros
from tagwright.algorithms.matrices import CsrArrays

INTERCEPT_FREEDOM = 0.1
# A row whose margin is this far past 1 is not looked at again until the others have settled.
_SAFE = 0.1


@inner_kernel
def row_dot(X: CsrArrays, row: int, vector: np.ndarray) -> np.float32:
    starts, columns, values = X
    total = np.float32(0)
    for j in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
        total += vector[np.uint32(columns[j])] * values[j]
    return total


@kernel
def fit_hinge(
    X: CsrArrays,
    rows: np.ndarray,
    n_positive: int,
    costs: tuple[float, float],
    freedom: np.ndarray,
    stopping: tuple[float, int],
    weights: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Fill in `weights`, which must be zeros. Returns the intercept and the rows that shaped them.

    The first `n_positive` of `rows` have the label, and `costs` has C for those and for the others.
    It stops when no row's gradient is past a tolerance, or after a number of passes.
    """
    (starts, columns, values), (tolerance, most_passes) = X, stopping
    duals, norms = np.zeros(len(rows)), np.zeros(len(rows))
    order, n_active = np.arange(len(rows)), len(rows)
    intercept, state = -1.0, np.uint64(len(rows))
    for done in range(most_passes):
        state = _shuffle(order[:n_active], state)
        n_visited, n_active, worst = n_active, 0, 0.0
        for place in range(n_visited):
            i = order[place]
            sign, ridge = (1.0, 0.5 / costs[0]) if i < n_positive else (-1.0, 0.5 / costs[1])
            gradient = sign * (row_dot(X, rows[i], weights) + intercept) - 1 + ridge * duals[i]
            if duals[i] > 0 or gradient < 0:
                worst = max(worst, abs(gradient))
                own = range(np.uint32(starts[rows[i]]), np.uint32(starts[rows[i] + 1]))
                if not norms[i]:
                    for j in own:
                        norms[i] += freedom[np.uint32(columns[j])] * values[j] ** 2
                step = max(-gradient / (norms[i] + INTERCEPT_FREEDOM + ridge), -duals[i])
                duals[i] += step
                intercept += sign * step * INTERCEPT_FREEDOM
                for j in own:
                    column = np.uint32(columns[j])
                    weights[column] += np.float32(sign * step) * freedom[column] * values[j]
            if not done or duals[i] > 0 or gradient < _SAFE:
                order[place], order[n_active] = order[n_active], i
                n_active += 1
        if worst < tolerance:
            if n_visited == len(rows):
                break
            n_active = len(rows)
    return intercept, rows[norms > 0]


@kernel
def fit_hinges(
    X: CsrArrays,
    signs: np.ndarray,
    costs: np.ndarray,
    freedom: np.ndarray,
    stopping: tuple[float, int],
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and intercepts of sixteen labels, for which each row is read only once a pass.

    `signs` has shape (rows, lanes), with 0 for a row that does not count, `costs` (2, lanes), and
    `freedom`, like the weights, (features, lanes). No lane has any effect on another.
    """
    (starts, columns, values), (tolerance, most_passes) = X, stopping
    weights = aligned_zeros(freedom.size, values)
    duals, norms = np.zeros(signs.shape), np.empty(signs.shape, np.float32)
    intercepts, worst = np.full(WIDTH, -1.0), np.full(WIDTH, np.inf)
    margins, steps = np.empty(WIDTH, np.float32), np.empty(WIDTH, np.float32)
    order, state = np.arange(len(signs)), np.uint64(len(signs))
    for done in range(most_passes):
        unsettled = worst >= tolerance
        if not unsettled.any():
            break
        state, worst[:] = _shuffle(order, state), 0.0
        for row in order:
            first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
            total = norm = zeros(values)
            for j in range(first, last):
                total = total + load(weights, columns[j]) * values[j]
                if not done:
                    norm = norm + load(freedom, columns[j]) * (values[j] * values[j])
            store(margins, 0, total)
            if not done:
                store(norms, row, norm)
            moves = False
            for lane in range(WIDTH):
                sign, dual, step = signs[row, lane], duals[row, lane], 0.0
                ridge = 0.5 / costs[0 if sign > 0 else 1, lane]
                gradient = sign * (margins[lane] + intercepts[lane]) - 1 + ridge * dual
                if unsettled[lane] and sign and (dual > 0 or gradient < 0):
                    worst[lane], moves = max(worst[lane], abs(gradient)), True
                    step = max(-gradient / (norms[row, lane] + INTERCEPT_FREEDOM + ridge), -dual)
                    duals[row, lane] += step
                    intercepts[lane] += sign * step * INTERCEPT_FREEDOM
                steps[lane] = sign * step
            if moves:
                move = load(steps, 0)
                for j in range(first, last):
                    change = move * values[j] * load(freedom, columns[j])
                    store(weights, columns[j], load(weights, columns[j]) + change)
    return weights.reshape(freedom.shape), intercepts


@inner_kernel
def _shuffle(order: np.ndarray, state: np.uint64) -> np.uint64:
    """With a generator of its own, so that a fit does not depend on its thread."""
    for last in range(len(order) - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = (state >> np.uint64(33)) % np.uint64(last + 1)
        order[last], order[other] = order[other], order[last]
    return state
