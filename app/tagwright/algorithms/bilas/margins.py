"""`distances @ weights.T + intercepts`, for one row or for many.

Both kernels keep four running sums and add them alike, so they agree to the last bit. Positions
are unsigned, which skips the test for wrapping.
"""

import numpy as np

from tagwright.algorithms.jit import ordered_kernel
from tagwright.algorithms.lanes import WIDTH, aligned_zeros, load, store, zeros
from tagwright.algorithms.matrices import CsrArrays

_ONE_BY_ONE = 2
_ONE, _TWO, _THREE, _FOUR = np.arange(1, 5, dtype=np.uint64)


def sparse_margins(distances: np.ndarray, weights: CsrArrays, intercepts: np.ndarray) -> np.ndarray:
    if len(distances) <= _ONE_BY_ONE:
        return _one_by_one(distances, weights, intercepts)
    return _in_lanes(distances, weights, intercepts)


@ordered_kernel
def _one_by_one(distances: np.ndarray, weights: CsrArrays, intercepts: np.ndarray) -> np.ndarray:
    starts, indices, values = weights
    out = np.empty((len(distances), len(intercepts)))
    for row, x in enumerate(distances):
        for pair in range(len(intercepts)):
            j, stop = np.uint64(starts[pair]), np.uint64(starts[pair + 1])
            a = b = c = d = 0.0
            while j + _FOUR <= stop:
                a += x[np.uint32(indices[j])] * values[j]
                b += x[np.uint32(indices[j + _ONE])] * values[j + _ONE]
                c += x[np.uint32(indices[j + _TWO])] * values[j + _TWO]
                d += x[np.uint32(indices[j + _THREE])] * values[j + _THREE]
                j += _FOUR
            while j < stop:
                a += x[np.uint32(indices[j])] * values[j]
                j += _ONE
            out[row, pair] = a + b + c + d + intercepts[pair]
    return out


@ordered_kernel
def _in_lanes(distances: np.ndarray, weights: CsrArrays, intercepts: np.ndarray) -> np.ndarray:
    """Sixteen rows at a time, so that each weight is read once for all of them."""
    (starts, indices, values), (n_rows, n_anchors) = weights, distances.shape
    out, sums = np.empty((n_rows, len(intercepts))), np.empty(WIDTH)
    x = aligned_zeros(n_anchors * WIDTH, sums)
    for first in range(0, n_rows, WIDTH):
        n_lanes = min(WIDTH, n_rows - first)
        for anchor in range(n_anchors):
            for lane in range(n_lanes):
                x[anchor * WIDTH + lane] = distances[first + lane, anchor]
        for pair in range(len(intercepts)):
            j, stop = np.uint64(starts[pair]), np.uint64(starts[pair + 1])
            a = b = c = d = zeros(sums)
            while j + _FOUR <= stop:
                a = a + load(x, indices[j]) * values[j]
                b = b + load(x, indices[j + _ONE]) * values[j + _ONE]
                c = c + load(x, indices[j + _TWO]) * values[j + _TWO]
                d = d + load(x, indices[j + _THREE]) * values[j + _THREE]
                j += _FOUR
            while j < stop:
                a = a + load(x, indices[j]) * values[j]
                j += _ONE
            store(sums, 0, a + b + c + d + intercepts[pair])
            for lane in range(n_lanes):
                out[first + lane, pair] = sums[lane]
    return out
