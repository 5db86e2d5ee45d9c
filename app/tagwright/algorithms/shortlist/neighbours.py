"""A row's nearest training rows, at a cost that hardly grows with their number.

Columns that few rows use, such as words, are looked up in an inverted index. Columns that most rows
use, such as an embedding, are compared in full, with the rows of the nearest cells of a k-means.
Both searches are approximate, and neither depends on the other rows of a batch.
"""

from functools import cached_property
from math import isqrt
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from tagwright.algorithms.jit import inner_kernel, kernel
from tagwright.algorithms.matrices import CsrArrays, csr_arrays, take_columns
from tagwright.algorithms.parallel import blocks
from tagwright.algorithms.shortlist.sparse_rows import accumulate, inverted, strongest, take_best
from tagwright.algorithms.stored import NarrowSparse, Part, check_array, check_indices, require

N_NEIGHBOURS = 50
_TERMS_A_ROW, _ROWS_A_TERM = 200, 200
_ROWS_COMPARED = 1000
# A column is dense if this share of the rows use it. Together, such columns must hold as large a
# share of the variance, or they are only a text's commonest words.
_DENSE = 0.25
# In units of the mean squared distance between two rows.
_SHARPNESS = 3.0
_ROUNDS, _ROWS_A_CENTRE = 4, 40


class Found(NamedTuple):
    rows: np.ndarray
    """Shape (rows, neighbours), nearest first, like `similarities`."""
    similarities: np.ndarray
    """From 0 to 1. A place with 0 is empty."""


class Cells(Part, frozen=True):
    """The training rows' dense columns. Data that has none has no cell."""

    columns: np.ndarray
    vectors: np.ndarray
    """Shape (training rows, columns)."""
    centres: np.ndarray
    members: NarrowSparse
    """Shape (cells, training rows)."""
    decay: float
    share: float
    """Their part in a similarity, which is `share · exp(−decay · distance²)`."""

    def __post_init__(self) -> None:
        check_indices("a dense column", self.columns, 2**31, None)
        width = len(self.columns)
        check_array("the dense rows", self.vectors, np.float32, self.members.width, width)
        check_array("the cells' centres", self.centres, np.float32, self.members.height, width)
        require(self.decay >= 0 and 0 <= self.share <= 1, "the cells' weights are out of range")

    @classmethod
    def fit(cls, X: csr_array, seed: int) -> Self:
        n_rows, width = X.shape
        sums = np.ones(n_rows, np.float32) @ X
        squares = np.ones(n_rows, np.float32) @ csr_array((X.data**2, X.indices, X.indptr), X.shape)
        variances = (squares / n_rows - (sums / n_rows) ** 2).clip(0).astype(np.float64)
        columns = np.flatnonzero(np.bincount(X.indices, minlength=width) > _DENSE * n_rows)
        variance = float(variances[columns].sum())
        share = variance / max(float(variances.sum()), 1e-30)
        if share < _DENSE:
            nothing = np.empty((n_rows, 0), np.float32)
            no_cells = NarrowSparse.of(csr_array((0, n_rows)))
            return cls(np.empty(0, np.int32), nothing, nothing[:0], no_cells, 0.0, 0.0)
        vectors = csr_array(X[:, columns]).toarray()
        centres = _k_means(vectors, isqrt(n_rows), seed)
        members = NarrowSparse.of(_members(vectors, centres))
        decay = _SHARPNESS / (2 * variance)
        return cls(columns.astype(np.int32), vectors, centres, members, decay, min(share, 1.0))

    def dense_flags(self, width: int) -> np.ndarray:
        flags = np.zeros(width, bool)
        flags[self.columns] = True
        return flags


class Neighbours(Part, frozen=True):
    postings: NarrowSparse
    """Shape (features, training rows): the rows in which each sparse column weighs most."""
    cells: Cells

    def __post_init__(self) -> None:
        require(self.postings.width == len(self.cells.vectors), "the indexes differ in their rows")
        require((self.cells.columns < self.postings.height).all(), "a dense column is out of range")

    @classmethod
    def fit(cls, X: csr_array, seed: int) -> tuple[Self, CsrArrays]:
        """Also `X`, which is float32, pruned to the heaviest features of each row."""
        cells = Cells.fit(X, seed)
        is_dense = cells.dense_flags(X.shape[1])
        pruned = starts, columns, values = strongest(csr_arrays(X), _TERMS_A_ROW, is_dense)
        terms = csr_array((values * ~is_dense[columns], columns, starts), X.shape, copy=True)
        terms.eliminate_zeros()
        lengths = np.sqrt(terms.power(2).sum(axis=1)).clip(1e-20)
        postings = inverted(csr_array(diags_array(1 / lengths) @ terms), _ROWS_A_TERM)
        return cls(NarrowSparse.of(postings), cells), pruned

    def prune(self, X: CsrArrays) -> CsrArrays:
        """The rows with their dense columns, and only the heaviest of the others."""
        return strongest(X, _TERMS_A_ROW, self._is_dense)

    def find(self, pruned: CsrArrays, first_own: int = -1) -> Found:
        """For training rows, `first_own` is the first one's position: none is its own neighbour."""
        cells, (starts, columns, values) = self.cells, pruned
        vectors = np.empty((len(starts) - 1, 0), np.float32)
        if len(cells.columns):
            rows = csr_array((values, columns, starts), (len(vectors), self.postings.height))
            vectors = csr_array(take_columns(rows, cells.columns)).toarray()
        dense = (cells.vectors, cells.centres, float(cells.decay), float(cells.share))
        indexes = (self.postings.arrays, cells.members.arrays)
        return Found(*_find(pruned, vectors, self._is_dense, *indexes, dense, first_own))

    @cached_property
    def _is_dense(self) -> np.ndarray:
        return self.cells.dense_flags(self.postings.height)


def _k_means(vectors: np.ndarray, n_cells: int, seed: int) -> np.ndarray:
    """A few of Lloyd's rounds on a sample. scikit-learn's result varies with its threads."""
    sample = vectors[
        np.random.default_rng(seed).permutation(len(vectors))[: n_cells * _ROWS_A_CENTRE]
    ]
    centres = sample[:n_cells].copy()
    for _ in range(_ROUNDS):
        members = _members(sample, centres)
        sizes = np.diff(members.indptr)
        centres[sizes > 0] = (members @ sample)[sizes > 0] / sizes[sizes > 0, None]
    return centres


def _members(vectors: np.ndarray, centres: np.ndarray) -> csr_array:
    """Shape (centres, vectors), 1 at each vector's nearest centre."""
    n, halves = len(vectors), (centres**2).sum(axis=1) / 2
    nearest = [(vectors[block] @ centres.T - halves).argmax(axis=1) for block in blocks(n, 4096)]
    entries = (np.ones(n, np.float32), (np.concatenate(nearest), np.arange(n)))
    return csr_array(entries, (len(centres), n))


@inner_kernel
def _squared_gap(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(a)):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total


@kernel
def _rows_of_nearest_cells(
    vector: np.ndarray, centres: np.ndarray, members: CsrArrays
) -> np.ndarray:
    starts, rows, _ = members
    gaps = np.empty(len(centres))
    for cell in range(len(centres)):
        gaps[cell] = _squared_gap(vector, centres[cell])
    listed, count = np.empty(2 * _ROWS_COMPARED, np.int32), 0
    for _ in range(len(centres)):
        cell = int(gaps.argmin())
        gaps[cell] = np.inf
        for entry in range(starts[cell], min(starts[cell + 1], starts[cell] + len(listed) - count)):
            listed[count] = rows[entry]
            count += 1
        if count >= _ROWS_COMPARED:
            break
    return listed[:count]


@kernel
def _find(
    pruned: CsrArrays,
    own_vectors: np.ndarray,
    is_dense: np.ndarray,
    postings: CsrArrays,
    members: CsrArrays,
    dense: tuple[np.ndarray, np.ndarray, float, float],
    first_own: int,
) -> tuple[np.ndarray, np.ndarray]:
    (starts, columns, values), (vectors, centres, decay, share) = pruned, dense
    shape = (len(own_vectors), N_NEIGHBOURS)
    found, similarities = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    totals = np.zeros(len(vectors), np.float32)
    for row, vector in enumerate(own_vectors):
        own, squares = slice(starts[row], starts[row + 1]), 1e-30
        for j in range(starts[row], starts[row + 1]):
            squares += 0 if is_dense[columns[j]] else values[j] ** 2
        scaled = values[own] * np.float32((1 - share) / np.sqrt(squares))
        reached = accumulate(columns[own], scaled, postings, totals)
        if first_own >= 0:
            totals[first_own + row] = 0
        if not len(centres):
            take_best(totals, reached, found[row], similarities[row])
            continue
        # Either search can propose a row, and then both have their say on it.
        proposed = _rows_of_nearest_cells(vector, centres, members)
        by_terms = totals[proposed]
        count = take_best(totals, reached, found[row], similarities[row])
        proposed = np.concatenate((proposed, found[row, :count]))
        by_terms = np.concatenate((by_terms, similarities[row, :count]))
        for place, other in enumerate(proposed):
            nearness = np.exp(-min(decay * float(_squared_gap(vector, vectors[other])), 60.0))
            totals[other] = by_terms[place] + share * nearness
        if first_own >= 0:
            totals[first_own + row] = 0
        similarities[row] = 0
        take_best(totals, proposed, found[row], similarities[row])
    return found, similarities
