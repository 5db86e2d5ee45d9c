"""A pair's SVM by an interior-point method, whose steps do not grow with bad conditioning.

`svm.py` states the problem.
"""

import numpy as np

from tagwright.algorithms.jit import (
    add_scaled,
    cholesky,
    dot,
    inner_kernel,
    kernel,
    narrow_gram,
    row_gram,
    solve_factored,
)

# With fewer features, a step's Gram matrix is too small a part of its cost to round.
_NARROW_FROM, _NARROW_SQUARES, _MOST_NARROW_STEPS = 12, (1e-10, 1e15), 20
# The interior-point method's variables, a row each: the multiplier α, its room C − α, the slack
# of the margin constraint, and the hinge loss ξ. At the optimum α·slack = room·ξ = 0.
_ALPHA, _ROOM, _SLACK, _LOSS = range(4)


@kernel
def interior_point(Z: np.ndarray, y: np.ndarray, C: float, gap: float) -> np.ndarray:
    """Mehrotra's predictor-corrector method; a step solves one system as large as w.

    That system's matrix is formed in float32 until its rounding shows, as a growing distance from
    w to the multipliers' w. A later step makes up for an inexact one.
    """
    k, n = Z.shape
    state = _interior_start(y, C)
    wb, f = np.zeros(k + 1), np.zeros(n)
    ridge, room = np.ones(k + 1), np.empty((k + 1) * n)
    ridge[k] = 0
    signed, weights, moved = np.empty(n), np.empty(n), np.empty(n)
    inverse, change = np.empty((4, n)), np.empty((4, n))
    values, inverses, changes = state.reshape(-1), inverse.reshape(-1), change.reshape(-1)
    best_w, best_primal, best_dual, apart = np.zeros(k), np.inf, -np.inf, np.inf
    squares = dot(Z.reshape(-1), Z.reshape(-1))
    narrow = k >= _NARROW_FROM and _NARROW_SQUARES[0] < squares < _NARROW_SQUARES[1]
    for done in range(60):
        w, b, loss, total = wb[:k], wb[k], 0.0, 0.0
        for i in range(n):
            signed[i] = y[i] * state[_ALPHA, i]
            loss += max(0.0, 1 - y[i] * (f[i] + b))
            total += signed[i]
        dual_w, primal = np.dot(Z, signed), dot(w, w) / 2 + C * loss
        if primal < best_primal:
            best_w, best_primal = w.copy(), primal
        # The bound needs Σ yα = 0. What is left of that sum can be worth the best b times as much.
        dual = dot(signed, y) - dot(dual_w, dual_w) / 2 - abs(total) * (2 * abs(b) + 1)
        best_dual = max(best_dual, dual)
        if best_primal - best_dual <= gap * best_primal or not np.isfinite(primal):
            break
        add_scaled(dual_w, -1.0, w)
        before, apart = apart, dot(dual_w, dual_w)
        narrow &= done < _MOST_NARROW_STEPS and apart <= max(before, 0.1 * gap * best_primal)
        for i in range(4 * n):
            inverses[i], changes[i] = 1 / values[i], 0.0
        for i in range(n):
            weights[i] = 1 / (
                state[_LOSS, i] * inverse[_ROOM, i] + state[_SLACK, i] * inverse[_ALPHA, i]
            )
        if narrow:
            gram = narrow_gram(_weighted(Z, weights, room.view(np.float32)), False)
            factor = cholesky(gram.astype(np.float64), ridge)
        else:
            factor = cholesky(row_gram(_weighted(Z, weights, room)), ridge)
        system = (Z, y, wb, f, factor, weights, state, inverse)
        now = _complementarity(state, change, 0.0)
        _newton(system, change, moved, 0.0)
        hoped = _complementarity(state, change, _longest_step(inverses, changes))
        step = _newton(system, change, moved, now * (hoped / now) ** 4)
        length = 0.995 * _longest_step(inverses, changes)
        add_scaled(wb, length, step)
        add_scaled(f, length, moved)
        add_scaled(values, length, changes)
    return best_w


@kernel
def _weighted(Z: np.ndarray, weights: np.ndarray, room: np.ndarray) -> np.ndarray:
    """`Z` and a last row of ones, times the weights' roots, written in `room`."""
    (k, n), roots = Z.shape, np.sqrt(weights)
    weighted = room[: (k + 1) * n].reshape(k + 1, n)
    for row in range(k):
        for i in range(n):
            weighted[row, i] = Z[row, i] * roots[i]
    for i in range(n):
        weighted[k, i] = roots[i]
    return weighted


@kernel
def _interior_start(y: np.ndarray, C: float) -> np.ndarray:
    """Start with Σ yα = 0, which the steps preserve, as the dual bound needs."""
    n, positives = len(y), 0
    for i in range(n):
        positives += y[i] > 0
    state = np.ones((4, n))
    for i in range(n):
        side = positives if y[i] > 0 else n - positives
        state[_ALPHA, i] = 0.5 * C * min(positives, n - positives) / side
        state[_ROOM, i] = C - state[_ALPHA, i]
    return state


@kernel
def _complementarity(state: np.ndarray, change: np.ndarray, length: float) -> float:
    """The mean of α·slack and room·ξ after a step of this length."""
    total = 0.0
    duals, primals = state[:_SLACK].reshape(-1), state[_SLACK:].reshape(-1)
    dual_change, primal_change = change[:_SLACK].reshape(-1), change[_SLACK:].reshape(-1)
    for i in range(len(duals)):
        total += (duals[i] + length * dual_change[i]) * (primals[i] + length * primal_change[i])
    return total / len(duals)


@inner_kernel
def _longest_step(inverses: np.ndarray, changes: np.ndarray) -> float:
    """How much of a step, up to all of it, keeps every variable positive."""
    steepest = np.float64(1).view(np.int64)  # integers, since their maximum vectorises
    for i in range(len(changes)):
        steepest = max(steepest, np.float64(-changes[i] * inverses[i]).view(np.int64))
    return 1 / np.int64(steepest).view(np.float64)


@kernel
def _newton(
    system: tuple[np.ndarray, ...], change: np.ndarray, moved: np.ndarray, target: float
) -> np.ndarray:
    """The step in (w, b) toward products of `target`. `moved` gets its change to w·z.

    `change` holds the predictor's direction, or zeros, and is overwritten with this one. The loops
    write one array each, which lets them vectorise.
    """
    Z, y, wb, f, factor, weights, state, inverse = system
    (k, n), b = Z.shape, wb[-1]
    alpha, slack, loss = state[_ALPHA], state[_SLACK], state[_LOSS]
    d_alpha, d_room, d_slack, d_loss = change[_ALPHA], change[_ROOM], change[_SLACK], change[_LOSS]
    for i in range(n):
        d_slack[i] = (target - d_alpha[i] * d_slack[i]) * inverse[_ALPHA, i] - slack[i]
    for i in range(n):
        d_loss[i] = (target - d_room[i] * d_loss[i]) * inverse[_ROOM, i] - loss[i]
    for i in range(n):
        violation = 1 + slack[i] - loss[i] - y[i] * (f[i] + b)
        d_alpha[i] = weights[i] * (violation + d_slack[i] - d_loss[i])
    pull, right, total = moved, np.empty(k + 1), 0.0
    for i in range(n):
        pull[i] = y[i] * (alpha[i] + d_alpha[i])
        total += pull[i]
    np.dot(Z, pull, right[:k])
    add_scaled(right[:k], -1.0, wb[:k])
    right[k] = total
    step = solve_factored(factor, right)
    np.dot(step[:k], Z, moved)
    lift = step[k]
    for i in range(n):
        d_alpha[i] -= weights[i] * y[i] * (moved[i] + lift)
    for i in range(n):
        d_room[i] = -d_alpha[i]
    for i in range(n):
        d_slack[i] -= slack[i] * d_alpha[i] * inverse[_ALPHA, i]
    for i in range(n):
        d_loss[i] += loss[i] * d_alpha[i] * inverse[_ROOM, i]
    return step
