"""Ridge regression for one pair: minimise ‖y − Zᵀw‖² + ‖w‖² / C, for centred features Z."""

import numpy as np

from tagwright.algorithms.jit import (
    add_scaled,
    cholesky,
    dot,
    kernel,
    narrow_gram,
    solve_factored,
)

# A correction this small beside w leaves an error of about its square.
_SETTLED = 3e-4
_MOST_REFINEMENTS = 3


@kernel
def solve_ridge(gram: np.ndarray, right: np.ndarray, C: float) -> np.ndarray:
    """Given ZZᵀ and Zy."""
    return solve_factored(cholesky(gram, np.full(len(right), 1 / C)), right)


@kernel
def solve_narrow(Z: np.ndarray, y: np.ndarray, Cs: np.ndarray, weights: np.ndarray) -> bool:
    """Fill in w for each C from float32 features, and say whether that worked.

    The Gram matrix and its factor take half the time in float32. Their rounding is then
    refined away with float64 sums, unless the pair is too badly conditioned.
    """
    gram, right = narrow_gram(Z, False), _project(Z, y)
    for c in range(len(Cs)):
        factor = cholesky(gram, np.full(len(Z), 1 / Cs[c]))
        w, settled = solve_factored(factor, right), False
        for _ in range(_MOST_REFINEMENTS):
            residual = right.copy()
            add_scaled(residual, -1.0, _project(Z, combine(w, Z)))
            add_scaled(residual, -1 / Cs[c], w)
            correction = solve_factored(factor, residual)
            add_scaled(w, 1.0, correction)
            settled = dot(correction, correction) < _SETTLED**2 * dot(w, w)
            if settled:
                break
        if not settled:
            return False
        for j in range(len(w)):
            weights[c, j] = w[j]
    return True


@kernel
def combine(w: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """`w @ Z`, summed in float64."""
    out = np.zeros(Z.shape[1])
    for j in range(len(Z)):
        weight = w[j]
        for i in range(len(out)):
            out[i] += weight * Z[j, i]
    return out


@kernel
def _project(Z: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`Z @ values`, summed in float64."""
    out = np.empty(len(Z))
    for j in range(len(Z)):
        total = 0.0
        for i in range(len(values)):
            total += Z[j, i] * values[i]
        out[j] = total
    return out
