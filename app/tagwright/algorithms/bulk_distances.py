"""Distances among thousands of sparse rows, as training needs them.

A text has a few thousand terms, and some of them are in most texts. Those few columns make nearly
all the multiplications, which BLAS does many times as fast as an inverted index. So common
columns are held dense, and only the rare ones are inverted. BLAS rounds a row differently in
company, so prediction does not use this.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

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
    places: np.ndarray
    """Shape (columns,): each one's position among the common ones, or −1."""
    common: np.ndarray
    """Shape (anchors, common columns)."""
    inverted: CsrArrays
    """The anchors that have each rare column."""
    norms: np.ndarray
    """The anchors', squared."""


class BulkAnchors(SparseAnchors, frozen=True):
    def distances(self, X: Matrix, first: int = 0) -> np.ndarray:
        """Shape (rows of X, anchors from `first` on)."""
        rows, (places, theirs, inverted, norms) = csr_arrays(as_csr(X)), self._columns
        common = np.zeros((X.shape[0], theirs.shape[1]), theirs.dtype)
        own = _spread(rows, places, common)
        with np.errstate(over="ignore", invalid="ignore"):
            products = (common @ theirs[first:].T).astype(np.float64, copy=False)
        _add_rare(products, rows, inverted, first)
        _finish(products, rows, own, self.rows.arrays, norms, _CANCELLATION[common.itemsize])
        return products

    @cached_property
    def _columns(self) -> _Columns:
        (n_rows, width), rows = self.shape, self.rows
        frequencies = np.bincount(rows.indices, minlength=width)
        is_common = frequencies > _COMMON_SHARE * n_rows
        places = np.where(is_common, np.cumsum(is_common) - 1, -1).astype(np.int32)
        n_common, (low, high) = int(is_common.sum()), _NARROW_SQUARES
        in_range = low < dot(rows.values, rows.values) / n_rows < high
        narrow = in_range and n_rows**2 * n_common > _NARROW_FROM
        common = np.zeros((n_rows, n_common), np.float32 if narrow else np.float64)
        norms = _spread(rows.arrays, places, common)
        starts = np.append(0, np.cumsum(frequencies * ~is_common)).astype(np.int32)
        return _Columns(places, common, _invert(rows.arrays, places, starts), norms)


def in_bulk(anchors: Anchors) -> Anchors:
    """The quickest form of the anchors for many rows. Dense ones use BLAS as they are."""
    if isinstance(anchors, SparseAnchors) and is_compact(anchors.rows.csr):
        return BulkAnchors(anchors.rows)
    return anchors


@kernel
def _spread(X: CsrArrays, places: np.ndarray, common: np.ndarray) -> np.ndarray:
    """Fill in the common columns, and return the rows' squared norms."""
    starts, indices, values = X
    norms = np.empty(len(common))
    for i in range(len(common)):
        own = values[starts[i] : starts[i + 1]]
        norms[i] = dot(own, own)
        for s in range(np.uint32(starts[i]), np.uint32(starts[i + 1])):
            place = places[np.uint32(indices[s])]
            if place >= 0:
                common[i, place] = values[s]
    return norms


@kernel
def _invert(X: CsrArrays, places: np.ndarray, holders_start: np.ndarray) -> CsrArrays:
    """Each rare column's holders, the last row first, so that a reader can stop at any row."""
    starts, indices, values = X
    holders, held = np.empty(holders_start[-1], np.int32), np.empty(holders_start[-1])
    cursors = holders_start.copy()
    for i in range(len(starts) - 2, -1, -1):
        for s in range(np.uint32(starts[i]), np.uint32(starts[i + 1])):
            column = np.uint32(indices[s])
            if places[column] < 0:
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
    own: np.ndarray,
    anchors: CsrArrays,
    norms: np.ndarray,
    cancellation: float,
) -> None:
    first = len(norms) - products.shape[1]
    for i in range(len(products)):
        row = products[i]
        expand(row, own[i], norms[first:], cancellation)
        for j in range(len(row)):
            if row[j] < 0:
                row[j] = sparse_gap(X, i, anchors, first + j)
