"""Distances among thousands of sparse rows, as training needs them.

A text has a few thousand terms, and some of them are in most texts. Those few columns make nearly
all the multiplications, which BLAS does many times as fast as an inverted index. So common
columns are held dense, and only the rare ones are inverted. BLAS rounds a row differently in
company, so prediction does not use this.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.distances import CANCELLATION, Anchors, SparseAnchors, expand, sparse_gap
from tagwright.algorithms.jit import dot, kernel
from tagwright.algorithms.matrices import CsrArrays, Matrix, as_csr, csr_arrays, is_compact

# Where a column's cost to BLAS, rows², meets its cost to the index, holders².
_COMMON_SHARE = 0.1
# A product of more multiply-adds than this is formed in float32, if no square can leave its range.
_NARROW_FROM, _NARROW_SQUARES = 2e9, (1e-6, 1e12)
# By the bytes of a float.
_CANCELLATION = {8: CANCELLATION, 4: 1e-2}


class _Columns(NamedTuple):
    common: np.ndarray
    """The positions of the common columns."""
    dense: np.ndarray
    """Shape (anchors, common columns)."""
    inverted: CsrArrays
    """The anchors that have each rare column."""
    norms: np.ndarray
    """The anchors', squared."""


class BulkAnchors(SparseAnchors, frozen=True):
    def distances(self, X: Matrix, first: int = 0) -> np.ndarray:
        """Shape (rows of X, anchors from `first` on)."""
        X, (common, dense, inverted, norms) = as_csr(X), self._columns
        with np.errstate(over="ignore", invalid="ignore"):
            products = _dense(X, common, dense.dtype) @ dense[first:].T
        distances, rows = products.astype(np.float64, copy=False), csr_arrays(X)
        _add_rare(distances, rows, inverted, first)
        _finish(distances, rows, self.rows.arrays, norms, _CANCELLATION[dense.itemsize])
        return distances

    @cached_property
    def _columns(self) -> _Columns:
        (n_rows, width), rows = self.shape, self.rows
        frequencies = np.bincount(rows.indices, minlength=width)
        common = np.flatnonzero(frequencies > _COMMON_SHARE * n_rows)
        frequencies[common] = 0
        inverted = _invert(rows.arrays, np.append(0, np.cumsum(frequencies)).astype(np.int32))
        norms, (low, high) = _squared_norms(rows.arrays), _NARROW_SQUARES
        narrow = low < norms.mean() < high and n_rows**2 * len(common) > _NARROW_FROM
        dense = _dense(rows.csr, common, np.dtype(np.float32 if narrow else np.float64))
        return _Columns(common, dense, inverted, norms)


def in_bulk(anchors: Anchors) -> Anchors:
    """The quickest form of the anchors for many rows. Dense ones use BLAS as they are."""
    if isinstance(anchors, SparseAnchors) and is_compact(anchors.rows.csr):
        return BulkAnchors(anchors.rows)
    return anchors


def _dense(X: csr_array, columns: np.ndarray, dtype: np.dtype) -> np.ndarray:
    own = X[:, columns]
    own.data = own.data.astype(dtype, copy=False)
    return own.toarray()


@kernel
def _squared_norms(X: CsrArrays) -> np.ndarray:
    starts, _, values = X
    norms = np.empty(len(starts) - 1)
    for i in range(len(norms)):
        own = values[starts[i] : starts[i + 1]]
        norms[i] = dot(own, own)
    return norms


@kernel
def _invert(X: CsrArrays, holders_start: np.ndarray) -> CsrArrays:
    """The holders of each column that has room for any. The last row comes first."""
    starts, indices, values = X
    holders, held = np.empty(holders_start[-1], np.int32), np.empty(holders_start[-1])
    cursors = holders_start.copy()
    for i in range(len(starts) - 2, -1, -1):
        for s in range(np.uint32(starts[i]), np.uint32(starts[i + 1])):
            column = indices[s]
            if cursors[column] < holders_start[column + 1]:
                holders[cursors[column]], held[cursors[column]] = i, values[s]
                cursors[column] += 1
    return holders_start, holders, held


@kernel
def _add_rare(products: np.ndarray, X: CsrArrays, inverted: CsrArrays, first: int) -> None:
    (starts, indices, values), (holders_start, holders, held) = X, inverted
    for i in range(len(products)):
        row = products[i]
        for s in range(np.uint32(starts[i]), np.uint32(starts[i + 1])):
            column, value = indices[s], values[s]
            for t in range(np.uint32(holders_start[column]), np.uint32(holders_start[column + 1])):
                if holders[t] < first:
                    break
                row[np.uint32(holders[t] - first)] += value * held[t]


@kernel
def _finish(
    products: np.ndarray,
    X: CsrArrays,
    anchors: CsrArrays,
    norms: np.ndarray,
    cancellation: float,
) -> None:
    first, own = len(norms) - products.shape[1], _squared_norms(X)
    for i in range(len(products)):
        row = products[i]
        expand(row, own[i], norms[first:], cancellation)
        for j in range(len(row)):
            if row[j] < 0:
                row[j] = sparse_gap(X, i, anchors, first + j)
