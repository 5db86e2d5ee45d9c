"""The linear SVM of one pair: minimise ½‖w‖² + C Σ max(0, 1 − y (w·z + b)), with b free.

Features come as `Z`, shape (features, rows), centred. Sequential minimal optimisation is the
quicker solver on a well-conditioned pair, so it goes first, with an allowance of steps. Distance
features are often badly conditioned, and then an interior-point method takes over. Both stop on
the duality gap, measured in float64, which bounds the distance from the best objective.
"""

import numpy as np

from tagwright.algorithms.bilas.interior_point import interior_point
from tagwright.algorithms.jit import (
    dot,
    kernel,
    kth_smallest,
    mirror,
    narrow_gram,
)

_GAP = 3e-4
# A pair this small costs next to nothing to solve to many more digits.
_SMALL_PAIR, _SMALL_GAP = 48, 1e-9
# A step of minimal optimisation costs as much as this many rows, plus one for each that it scans.
_STEP_OVERHEAD = 60
_INDEX_BITS = 12
_INDEX_MASK = 2**_INDEX_BITS - 1
_BLOCKED = np.float32(1e30)


@kernel
def solve_svm(Z: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, float]:
    k, n = Z.shape
    gap = _SMALL_GAP if n <= _SMALL_PAIR else _GAP
    # Rough costs in nanoseconds. They only pick the solver, and depend on the shape alone. This
    # one errs high, since giving up on a nearly solved pair wastes more than finishing it does.
    interior_cost = 10 * (n * k * k / 35 + k**3 / 60 + n * k + 10 * n + 2000)
    budget = (interior_cost - n * n * (k / 70 + 0.5)) / 0.6
    solved = False
    if n <= _INDEX_MASK and budget > 8 * n * (n + _STEP_OVERHEAD):
        w, solved = _minimal_optimisation(Z, y, C, gap, int(budget))
    if not solved:
        w = interior_point(Z, y, C, gap)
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
    low, high, passed = kth_smallest(kinks, positives - 1), np.inf, 0
    for kink in kinks:
        passed += 1 if kink <= low else 0
        high = min(high, kink if kink > low else np.inf)
    return low if passed > positives else (low + high) / 2


@kernel
def _primal(w: np.ndarray, f: np.ndarray, y: np.ndarray, C: float) -> float:
    b, loss = _best_intercept(f, y), 0.0
    for i in range(len(y)):
        loss += max(0.0, 1 - y[i] * (f[i] + b))
    return dot(w, w) / 2 + C * loss


@kernel
def _minimal_optimisation(
    Z: np.ndarray, y: np.ndarray, C: float, gap: float, budget: int
) -> tuple[np.ndarray, bool]:
    """Rounds of float32 steps on the dual, each begun from a fresh float64 gradient."""
    n = len(y)
    gram = narrow_gram(Z.astype(np.float32), True)
    mirror(gram)
    signed = np.zeros(n)  # y·α
    w, f, b, tolerance = np.zeros(len(Z)), np.zeros(n), 0.0, 0.3
    reach, rows, gradient = np.inf, np.empty(n, np.uint32), np.empty(n, np.float32)
    for _ in range(20):
        # A multiplier that is at a bound, and pushed well against it, sits this round out.
        size = 0
        for i in range(n):
            slope = y[i] - f[i] - b  # less b, so that what matters lies near 0
            high, low = max(C * y[i], 0), min(C * y[i], 0)
            rows[size], gradient[size] = i, slope
            held_high = signed[i] == high and slope > reach
            held_low = signed[i] == low and slope < -reach
            size += not (held_high or held_low)
        if size < 2:
            break
        corner = gram if size == n else _corner(gram, rows[:size])
        # A pair that needs much of the budget to get roughly right will not finish within it.
        allowance = budget // (size + _STEP_OVERHEAD)
        if reach == np.inf:
            allowance //= 4
        steps = _take_steps(corner, gradient, rows[:size], signed, y, C, tolerance, allowance)
        budget -= (steps + size) * (size + _STEP_OVERHEAD)
        w = np.dot(Z, signed)
        f = np.dot(w, Z)
        if steps >= allowance or budget <= 0 or not np.isfinite(dot(f, f)):
            break
        primal = _primal(w, f, y, C)
        excess = (primal - dot(signed, y) + dot(w, w) / 2) / (gap * primal)
        if excess <= 1:
            return w, True
        b, reach = _best_intercept(f, y), max(1.5 * tolerance, 0.03)
        # The gap shrinks about as the tolerance does. Early rounds tighten it with more care.
        least_factor = 0.1 if tolerance > 0.01 else 0.01
        tolerance *= max(0.5 / excess, least_factor)
    return w, False


@kernel
def _corner(gram: np.ndarray, rows: np.ndarray) -> np.ndarray:
    corner = np.empty((len(rows), len(rows)), np.float32)
    for i in range(len(rows)):
        source, target = gram[rows[i]], corner[i]
        for j in range(len(rows)):
            target[j] = source[rows[j]]
    return corner


@kernel
def _keyed(value: np.float32, index: int) -> np.int32:
    """An integer that orders as `value` does and carries `index`, so that argmax vectorises."""
    return np.int32((np.float32(value).view(np.int32) & ~_INDEX_MASK) | index)


@kernel
def _take_steps(
    gram: np.ndarray,
    gradient: np.ndarray,
    rows: np.ndarray,
    signed: np.ndarray,
    y: np.ndarray,
    C: float,
    tolerance: float,
    allowance: int,
) -> int:
    """Move two multipliers at a time, picked as in Fan, Chen and Lin (2005). Returns the steps."""
    n, zero, tiny = len(rows), np.float32(0), np.float32(1e-12)
    diagonal = np.empty(n, np.float32)
    # 0 where a multiplier can rise, or fall; a penalty that rules it out where it cannot.
    no_rise, no_fall = np.empty(n, np.float32), np.empty(n, np.float32)
    for t in range(n):
        diagonal[t] = gram[t, t]
        no_rise[t] = zero if signed[rows[t]] < max(C * y[rows[t]], 0) else _BLOCKED
        no_fall[t] = zero if signed[rows[t]] > min(C * y[rows[t]], 0) else _BLOCKED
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
        riser, faller = rows[i], rows[j]
        high_i, low_j = max(C * y[riser], 0), min(C * y[faller], 0)
        room_i, room_j = high_i - signed[riser], signed[faller] - low_j
        curvature = abs(own + diagonal[j] - np.float32(2) * gram[i, j]) + tiny
        move = min((top - gradient[j]) / curvature, room_i, room_j)
        signed[riser] += move
        signed[faller] -= move
        no_rise[i] = no_fall[i] = no_rise[j] = no_fall[j] = zero
        if move == room_i:  # set exactly, since bounds are tested by equality
            signed[riser], no_rise[i] = high_i, _BLOCKED
        if move == room_j:
            signed[faller], no_fall[j] = low_j, _BLOCKED
        step = np.float32(move)
    return allowance
