"""The linear SVM of one pair: minimise ½‖w‖² + C Σ max(0, 1 − y (w·z + b)), with b free.

Features come as `Z`, shape (features, rows), centred. Sequential minimal optimisation is the
quicker solver on a well-conditioned pair, so it goes first, with an allowance of steps. Distance
features are often badly conditioned, and then an interior-point method takes over. Both stop on
the duality gap, measured in float64, which bounds the distance from the best objective.
"""

import numpy as np

from tagwright.algorithms.compiled import (
    add_scaled,
    cholesky,
    column_gram,
    dot,
    kernel,
    kth_smallest,
    row_gram,
    solve_factored,
)

_GAP = 1e-4
# A pair this small costs next to nothing to solve to many more digits.
_SMALL_PAIR, _SMALL_GAP = 48, 1e-9
_INDEX_BITS = 12
_INDEX_MASK = 2**_INDEX_BITS - 1
_BLOCKED = np.float32(1e30)


@kernel
def solve_svm(Z: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, float]:
    k, n = Z.shape
    gap = _SMALL_GAP if n <= _SMALL_PAIR else _GAP
    # Rough costs in nanoseconds. They only pick the solver, and depend on the shape alone.
    interior_cost = 10 * (n * k * k / 30 + k**3 / 45 + 2 * n * k + 30 * n + 3000)
    allowance = (interior_cost - n * n * (k / 60 + 1)) / (0.6 * n + 40)
    solved = False
    if n <= _INDEX_MASK and allowance > 2 * n:
        w, solved = _minimal_optimisation(Z, y, C, gap, int(allowance))
    if not solved:
        w = _interior_point(Z, y, C, gap)
    return w, _best_intercept(np.dot(w, Z), y)


@kernel
def _best_intercept(f: np.ndarray, y: np.ndarray) -> float:
    """The middle of the interval of intercepts that minimise the loss, as LIBSVM has it.

    The loss's slope starts at minus the number of positives and rises by one at each kink.
    """
    kinks, positives = np.empty(len(y)), 0
    for i in range(len(y)):
        kinks[i] = y[i] - f[i]
        positives += y[i] > 0
    return (kth_smallest(kinks, positives - 1) + kth_smallest(kinks, positives)) / 2


@kernel
def _primal(w: np.ndarray, f: np.ndarray, y: np.ndarray, C: float) -> float:
    b, loss = _best_intercept(f, y), 0.0
    for i in range(len(y)):
        loss += max(0.0, 1 - y[i] * (f[i] + b))
    return dot(w, w) / 2 + C * loss


@kernel
def _minimal_optimisation(
    Z: np.ndarray, y: np.ndarray, C: float, gap: float, allowance: int
) -> tuple[np.ndarray, bool]:
    """Rounds of float32 steps on the dual, each begun from a fresh float64 gradient."""
    n = len(y)
    gram = column_gram(Z.astype(np.float32))
    signed = np.zeros(n)  # y·α
    w, f, b, tolerance = np.zeros(len(Z)), np.zeros(n), 0.0, 3e-3
    gradient = np.empty(n, np.float32)
    for _ in range(10):
        for i in range(n):
            gradient[i] = y[i] - f[i] - b  # less b, so that what matters lies near 0
        allowance -= _take_steps(gram, gradient, signed, y, C, tolerance, allowance)
        w = np.dot(Z, signed)
        f = np.dot(w, Z)
        if allowance <= 0 or not np.isfinite(dot(f, f)):
            break
        primal = _primal(w, f, y, C)
        excess = (primal - dot(signed, y) + dot(w, w) / 2) / (gap * primal)
        if excess <= 1:
            return w, True
        b = _best_intercept(f, y)
        tolerance *= max(0.5 / excess, 1e-3)
    return w, False


@kernel
def _keyed(value: np.float32, index: int) -> np.int32:
    """An integer that orders as `value` does and carries `index`, so that argmax vectorises."""
    return np.int32((np.float32(value).view(np.int32) & ~_INDEX_MASK) | index)


@kernel
def _take_steps(
    gram: np.ndarray,
    gradient: np.ndarray,
    signed: np.ndarray,
    y: np.ndarray,
    C: float,
    tolerance: float,
    allowance: int,
) -> int:
    """Move two multipliers at a time, picked as in Fan, Chen and Lin (2005). Returns the steps."""
    n, zero, tiny = len(y), np.float32(0), np.float32(1e-12)
    diagonal = np.empty(n, np.float32)
    # 0 where a multiplier can rise, or fall; a penalty that rules it out where it cannot.
    no_rise, no_fall = np.empty(n, np.float32), np.empty(n, np.float32)
    for t in range(n):
        diagonal[t] = gram[t, t]
        no_rise[t] = zero if signed[t] < max(C * y[t], 0) else _BLOCKED
        no_fall[t] = zero if signed[t] > min(C * y[t], 0) else _BLOCKED
    i = j = 0
    step, floor = zero, np.float32(-2)
    for taken in range(allowance):
        best = np.int32(0)
        for t in range(n):
            gradient[t] -= step * (gram[i, t] - gram[j, t])
            best = max(best, _keyed(gradient[t] - floor - no_rise[t], t))
        i = best & _INDEX_MASK
        top, own = gradient[i], diagonal[i]
        best = widest = np.int32(0)
        for t in range(n):
            drop = top - gradient[t] - no_fall[t]
            curvature = abs(own + diagonal[t] - np.float32(2) * gram[i, t]) + tiny
            best = max(best, _keyed(drop * abs(drop) / curvature, t))
            widest = max(widest, _keyed(drop, t))
        j, floor = best & _INDEX_MASK, gradient[widest & _INDEX_MASK]
        if no_rise[i] > 0 or best <= _INDEX_MASK or not top - floor > tolerance:
            return taken + 1
        high_i, low_j = max(C * y[i], 0), min(C * y[j], 0)
        room_i, room_j = high_i - signed[i], signed[j] - low_j
        curvature = abs(own + diagonal[j] - np.float32(2) * gram[i, j]) + tiny
        move = min((top - gradient[j]) / curvature, room_i, room_j)
        signed[i] = high_i if move == room_i else signed[i] + move
        signed[j] = low_j if move == room_j else signed[j] - move
        no_rise[i], no_fall[i] = _BLOCKED if move == room_i else zero, zero
        no_fall[j], no_rise[j] = _BLOCKED if move == room_j else zero, zero
        step = np.float32(move)
    return allowance


# The interior-point method's variables, a row each: the multiplier α, its room C − α, the slack
# of the margin constraint, and the hinge loss ξ. At the optimum α·slack = room·ξ = 0.
_ALPHA, _ROOM, _SLACK, _LOSS = range(4)


@kernel
def _interior_point(Z: np.ndarray, y: np.ndarray, C: float, gap: float) -> np.ndarray:
    """Mehrotra's predictor-corrector method; a step solves one system as large as w."""
    k, n = Z.shape
    state = _interior_start(y, C)
    wb = np.zeros(k + 1)
    ridge, weighted = np.ones(k + 1), np.empty((k + 1, n))
    ridge[k] = 0
    signed, weights = np.empty(n), np.empty(n)
    best_w, best_primal, best_dual = np.zeros(k), np.inf, -np.inf
    for _ in range(60):
        w = wb[:k]
        f = np.dot(w, Z)
        if not np.isfinite(dot(f, f)):
            break
        for i in range(n):
            signed[i] = y[i] * state[_ALPHA, i]
            weights[i] = 1 / (
                state[_LOSS, i] / state[_ROOM, i] + state[_SLACK, i] / state[_ALPHA, i]
            )
            weighted[k, i] = np.sqrt(weights[i])
        dual_w, primal = np.dot(Z, signed), _primal(w, f, y, C)
        if primal < best_primal:
            best_w, best_primal = w.copy(), primal
        best_dual = max(best_dual, dot(signed, y) - dot(dual_w, dual_w) / 2)
        if best_primal - best_dual <= gap * best_primal:
            break
        for row in range(k):
            for i in range(n):
                weighted[row, i] = Z[row, i] * weighted[k, i]
        factor = cholesky(row_gram(weighted), ridge)
        change = np.zeros((4, n))
        _, length = _newton(Z, y, wb, f, factor, weights, state, change, 0.0)
        now = _complementarity(state, change, 0.0)
        target = now * (_complementarity(state, change, length) / now) ** 3
        step, length = _newton(Z, y, wb, f, factor, weights, state, change, target)
        add_scaled(wb, 0.995 * length, step)
        add_scaled(state.reshape(-1), 0.995 * length, change.reshape(-1))
    return best_w


@kernel
def _interior_start(y: np.ndarray, C: float) -> np.ndarray:
    """Start with Σ yα = 0, which the steps preserve, so that the dual bound is always valid."""
    n, positives = len(y), 0
    for i in range(n):
        positives += y[i] > 0
    state = np.ones((4, n))
    for i in range(n):
        side = positives if y[i] > 0 else n - positives
        state[_ALPHA, i] = 0.5 * C * min(positives, n - positives) / side
        state[_ROOM, i] = C - state[_ALPHA, i]
        state[_LOSS, i] = 2
    return state


@kernel
def _complementarity(state: np.ndarray, change: np.ndarray, length: float) -> float:
    """The mean of α·slack and room·ξ after a step of this length."""
    total = 0.0
    for a, b in ((_ALPHA, _SLACK), (_ROOM, _LOSS)):
        for i in range(state.shape[1]):
            total += (state[a, i] + length * change[a, i]) * (state[b, i] + length * change[b, i])
    return total / (2 * state.shape[1])


@kernel
def _newton(
    Z: np.ndarray,
    y: np.ndarray,
    wb: np.ndarray,
    f: np.ndarray,
    factor: np.ndarray,
    weights: np.ndarray,
    state: np.ndarray,
    change: np.ndarray,
    target: float,
) -> tuple[np.ndarray, float]:
    """The step in (w, b) toward products of `target`, and how much of it keeps `state` positive.

    `change` holds the predictor's direction, or zeros, and is overwritten with this one.
    """
    k, n = Z.shape
    alpha, room, slack, loss = state[_ALPHA], state[_ROOM], state[_SLACK], state[_LOSS]
    pull, right = np.empty(n), np.zeros(k + 1)
    for i in range(n):
        to_slack = (target - change[_ALPHA, i] * change[_SLACK, i]) / alpha[i] - slack[i]
        to_loss = (target - change[_ROOM, i] * change[_LOSS, i]) / room[i] - loss[i]
        violation = 1 + slack[i] - loss[i] - y[i] * (f[i] + wb[k])
        change[_ALPHA, i] = weights[i] * (violation + to_slack - to_loss)
        change[_SLACK, i], change[_LOSS, i] = to_slack, to_loss
        pull[i] = y[i] * (alpha[i] + change[_ALPHA, i])
        right[k] += pull[i]
    np.dot(Z, pull, right[:k])
    add_scaled(right[:k], -1.0, wb[:k])
    step = solve_factored(factor, right)
    moved = np.dot(step[:k], Z)
    for i in range(n):
        change[_ALPHA, i] -= weights[i] * y[i] * (moved[i] + step[k])
        change[_ROOM, i] = -change[_ALPHA, i]
        change[_SLACK, i] -= slack[i] * change[_ALPHA, i] / alpha[i]
        change[_LOSS, i] += loss[i] * change[_ALPHA, i] / room[i]
    length = 1.0
    for variable in range(4):
        for i in range(n):
            if state[variable, i] + length * change[variable, i] < 0:
                length = -state[variable, i] / change[variable, i]
    return step, length
