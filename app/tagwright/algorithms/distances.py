"""Euclidean distances from any rows to a fixed set of rows, the anchors.

The expansion ‖a‖² + ‖b‖² − 2a·b turns the work into a matrix product, but it cancels badly. So
dense rows are centred first, and a distance that is small beside the norms is computed again
directly. Equal rows are at exactly 0.
"""

from functools import cached_property
from typing import Self

import numpy as np

from tagwright.algorithms.jit import dot, kernel, ordered_kernel
from tagwright.algorithms.lanes import WIDTH, in_tiles, load_wide, store, zeros
from tagwright.algorithms.matrices import (
    FEW_ROWS,
    Matrix,
    as_csr,
    as_dense,
    csr_arrays,
    density,
    take_columns,
    used_columns,
)
from tagwright.algorithms.stored import Part, Sparse, check_array, require

CANCELLATION = 1e-5
"""A squared distance under this share of the squared norms is computed again directly."""
_SPARSE_BELOW = 0.1


class DenseAnchors(Part, frozen=True, tag="dense"):
    rows: np.ndarray
    """float32 where that loses nothing, since one row's distances are bound by memory traffic."""

    def __post_init__(self) -> None:
        dtype = np.float32 if self.rows.dtype == np.float32 else np.float64
        check_array("the prototypes", self.rows, dtype, None, None)

    @classmethod
    def of(cls, X: Matrix) -> Self:
        rows = as_dense(X)
        with np.errstate(over="ignore"):
            narrow = rows.astype(np.float32)
        return cls(narrow if np.array_equal(narrow, rows) else rows.copy())

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape

    @property
    def size(self) -> int:
        return self.rows.size

    def distances(self, X: Matrix, first: int = 0) -> np.ndarray:
        """Shape (rows of X, anchors from `first` on)."""
        X, rows = as_dense(X), self.rows[first:]
        if not len(rows):
            return np.empty((len(X), 0))
        if len(X) <= FEW_ROWS:
            return _direct(X, self._tiles, len(self.rows))[:, first:]
        centre, centred, norms = self._centred
        shifted = X - centre
        products = shifted @ centred[first:].T
        _finish_dense(products, np.einsum("ij,ij->i", shifted, shifted), norms[first:], X, rows)
        return products

    def weighted_sums(self, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """`weights @ anchors[:, columns]`."""
        centre, centred, _ = self._centred
        return (weights @ centred + weights.sum(axis=1, keepdims=True) * centre)[:, columns]

    @cached_property
    def _tiles(self) -> np.ndarray:
        return in_tiles(self.rows, -(-len(self.rows) // WIDTH))

    @cached_property
    def _centred(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        centre = self.rows.mean(axis=0, dtype=np.float64)
        centred = self.rows - centre
        return centre, centred, np.einsum("ij,ij->i", centred, centred)


class SparseAnchors(Part, frozen=True, tag="sparse"):
    rows: Sparse

    def __post_init__(self) -> None:
        require(self.rows.csr.has_canonical_format, "the prototypes' indices are not in order")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.height, self.rows.width

    @property
    def size(self) -> int:
        return len(self.rows.values)

    def distances(self, X: Matrix) -> np.ndarray:
        """Shape (rows of X, anchors)."""
        rows = (self.rows.starts, self.rows.indices, self.rows.values)
        return _sparse(csr_arrays(as_csr(X)), rows, *self._inverted)

    def weighted_sums(self, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """`weights @ anchors[:, columns]`."""
        features, inverted, _ = self._inverted
        return _weighted_sums(weights, columns.astype(np.int32), features, inverted)

    @cached_property
    def _inverted(self) -> tuple[np.ndarray, tuple[np.ndarray, ...], np.ndarray]:
        """The features in use, the anchors that have each, and the anchors' squared norms."""
        features = used_columns(self.rows.csr)
        compact = as_csr(take_columns(self.rows.csr, features))
        return features, csr_arrays(as_csr(compact.T)), compact.power(2).sum(axis=1)


Anchors = DenseAnchors | SparseAnchors


def anchors_of(X: Matrix) -> Anchors:
    """The form follows the values and not their container, so both give the same model.

    Sparse anchors may share memory with `X`.
    """
    if density(X) >= _SPARSE_BELOW:
        return DenseAnchors.of(X)
    return SparseAnchors(Sparse.of(X))


@kernel
def _squared_gap(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += (a[i] - b[i]) ** 2
    return total


@ordered_kernel
def _direct(X: np.ndarray, tiles: np.ndarray, n_anchors: int) -> np.ndarray:
    """Two rows at a time, which share the widening of a tile. An odd row is its own partner."""
    n_rows, width = X.shape
    squares, out = np.empty((n_rows, len(tiles) * WIDTH)), np.empty((n_rows, n_anchors))
    for tile in range(len(tiles)):
        for i in range(0, n_rows, 2):
            j = min(i + 1, n_rows - 1)
            s = t = zeros(out)
            for f in range(width):
                anchors = load_wide(tiles, tile * width + f)
                a, b = anchors - X[i, f], anchors - X[j, f]
                s, t = s + a * a, t + b * b
            store(squares, i * len(tiles) + tile, s)
            store(squares, j * len(tiles) + tile, t)
    for i in range(n_rows):
        for anchor in range(n_anchors):
            out[i, anchor] = np.sqrt(squares[i, anchor])
    return out


@kernel
def expand(products: np.ndarray, norm: float, norms: np.ndarray, cancellation: float) -> None:
    """Turn one row of dot products into distances, with −1 where they cannot be trusted."""
    for j in range(len(products)):
        squared = norm + norms[j] - 2 * products[j]
        trusted = squared > cancellation * (norm + norms[j])
        products[j] = np.sqrt(abs(squared)) if trusted else -1.0


@kernel
def _finish_dense(
    products: np.ndarray, own: np.ndarray, norms: np.ndarray, X: np.ndarray, anchors: np.ndarray
) -> None:
    for i in range(len(X)):
        row = products[i]
        expand(row, own[i], norms, CANCELLATION)
        for j in range(len(row)):
            if row[j] < 0:
                row[j] = np.sqrt(_squared_gap(X[i], anchors[j]))


@kernel
def sparse_gap(a: tuple[np.ndarray, ...], i: int, b: tuple[np.ndarray, ...], j: int) -> float:
    """The distance from row i of `a` to row j of `b`, by merging their sorted indices."""
    (a_starts, a_indices, a_values), (b_starts, b_indices, b_values) = a, b
    s, s_end, t, t_end = a_starts[i], a_starts[i + 1], b_starts[j], b_starts[j + 1]
    total = 0.0
    while s < s_end or t < t_end:
        in_a = t == t_end or (s < s_end and a_indices[s] <= b_indices[t])
        in_b = s == s_end or (t < t_end and b_indices[t] <= a_indices[s])
        gap = 0.0
        if in_a:
            gap, s = a_values[s], s + 1
        if in_b:
            gap, t = gap - b_values[t], t + 1
        total += gap**2
    return np.sqrt(total)


@kernel
def _sparse(
    X: tuple[np.ndarray, ...],
    anchors: tuple[np.ndarray, ...],
    features: np.ndarray,
    inverted: tuple[np.ndarray, ...],
    norms: np.ndarray,
) -> np.ndarray:
    starts, indices, values = X
    holders_start, holders, held = inverted
    out = np.zeros((len(starts) - 1, len(norms)))
    for i in range(len(out)):
        row, own = out[i], values[starts[i] : starts[i + 1]]
        for s in range(starts[i], starts[i + 1]):
            f = np.searchsorted(features, indices[s])
            if f < len(features) and features[f] == indices[s]:
                value = values[s]
                for t in range(np.uint32(holders_start[f]), np.uint32(holders_start[f + 1])):
                    row[np.uint32(holders[t])] += value * held[t]
        expand(row, dot(own, own), norms, CANCELLATION)
        for j in range(len(row)):
            if row[j] < 0:
                row[j] = sparse_gap(X, i, anchors, j)
    return out


@kernel
def _weighted_sums(
    weights: np.ndarray, columns: np.ndarray, features: np.ndarray, inverted: tuple[np.ndarray, ...]
) -> np.ndarray:
    holders_start, holders, held = inverted
    out = np.zeros((len(weights), len(columns)))
    for position, column in enumerate(columns):
        f = np.searchsorted(features, column)
        if f < len(features) and features[f] == column:
            for i in range(len(weights)):
                total = 0.0
                for t in range(np.uint32(holders_start[f]), np.uint32(holders_start[f + 1])):
                    total += weights[i, np.uint32(holders[t])] * held[t]
                out[i, position] = total
    return out
