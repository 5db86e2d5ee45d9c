"""Operations that take a matrix as it comes, dense or sparse."""

from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

Matrix: TypeAlias = np.ndarray | csr_array
CsrArrays: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Row starts, indices and values, as kernels take them."""

FEW_ROWS = 32
"""In a batch of up to this many rows, each gets to the last bit the answer that it gets alone."""
_LARGEST_NARROW = 1e12


def as_csr(matrix: Matrix) -> csr_array:
    """`matrix` as float64 CSR with sorted, distinct indices. The argument is left as it was."""
    if isinstance(matrix, np.ndarray):  # SciPy's own way scans several times more slowly
        found = np.flatnonzero(matrix != 0)
        n_rows, width = matrix.shape
        starts = np.searchsorted(found, np.arange(n_rows + 1) * width)
        values = matrix.ravel()[found].astype(np.float64, copy=False)
        return csr_array((values, found % max(width, 1), starts), matrix.shape)
    if not (isinstance(matrix, csr_array) and matrix.dtype == np.float64):
        matrix = csr_array(matrix, dtype=np.float64)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def as_dense(matrix: Matrix) -> np.ndarray:
    if not isinstance(matrix, np.ndarray):
        matrix = matrix.toarray()
    return np.ascontiguousarray(matrix, np.float64)


def product(rows: Matrix, weights: np.ndarray) -> np.ndarray:
    """`rows @ weights`. BLAS rounds a row differently in company, so a few go one by one."""
    if isinstance(rows, np.ndarray) and len(rows) <= FEW_ROWS:
        return (rows[:, None] @ weights)[:, 0]
    return rows @ weights


def stored_values(matrix: Matrix) -> np.ndarray:
    """Every value that is not an implicit zero, flat."""
    return matrix.ravel("K") if isinstance(matrix, np.ndarray) else matrix.data


def as_labels(labels: Matrix) -> csr_array:
    """A 0/1 matrix as boolean CSR that stores each true entry once, and no other."""
    labels = csr_array(labels, dtype=bool, copy=True)
    labels.sum_duplicates()
    labels.eliminate_zeros()
    return labels


def csr_arrays(matrix: csr_array) -> CsrArrays:
    return (
        np.ascontiguousarray(matrix.indptr, np.int32),
        np.ascontiguousarray(matrix.indices, np.int32),
        np.ascontiguousarray(matrix.data),
    )


def density(matrix: Matrix) -> float:
    n_rows, width = matrix.shape
    return int(np.count_nonzero(stored_values(matrix) != 0)) / max(n_rows * width, 1)


def is_compact(matrix: csr_array) -> bool:
    """Whether a table with an entry for each column takes no more memory than the matrix does."""
    return bool(0 < matrix.shape[1] <= matrix.nnz)


def used_columns(matrix: Matrix) -> np.ndarray:
    """The columns that are not zero throughout, found in memory that follows the non-zeros."""
    if isinstance(matrix, np.ndarray):
        return np.flatnonzero(matrix.any(axis=0)).astype(np.int32)
    stored = matrix.indices[matrix.data != 0]
    used = np.flatnonzero(np.bincount(stored)) if is_compact(matrix) else np.unique(stored)
    return used.astype(np.int32)


def take_columns(matrix: Matrix, columns: np.ndarray) -> Matrix:
    """`matrix[:, columns]` for ascending columns, in memory that follows the non-zeros."""
    if len(columns) == matrix.shape[1]:
        return matrix
    if isinstance(matrix, np.ndarray):
        return matrix.take(columns, axis=1)
    if is_compact(matrix):
        return matrix[:, columns]
    positions = np.searchsorted(columns, matrix.indices)
    kept = positions < len(columns)
    kept[kept] = columns[positions[kept]] == matrix.indices[kept]
    starts = np.concatenate([[0], np.cumsum(kept)])[matrix.indptr]
    arrays = (matrix.data[kept], positions[kept].astype(np.int32), starts.astype(np.int32))
    return csr_array(arrays, (matrix.shape[0], len(columns)))


def narrow_arrays(matrix: Matrix) -> CsrArrays:
    """In float32, clipped so that sums of squares stay finite."""
    starts, indices, values = csr_arrays(as_csr(matrix))
    narrow = np.empty(len(values), np.float32)
    np.clip(values, -_LARGEST_NARROW, _LARGEST_NARROW, out=narrow, casting="unsafe")
    return starts, indices, narrow


def narrow_csr(matrix: Matrix) -> csr_array:
    return csr_array(narrow_arrays(matrix)[::-1], matrix.shape)


def marked_at(marks: csr_array, columns: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """Whether row `rows[i]` of `marks` stores the column `columns[i, j]`. By default, row i."""
    own = np.arange(len(columns)) if rows is None else rows
    stored_rows, stored_columns = marks.nonzero()
    stored = np.sort(np.append(stored_rows * np.int64(marks.shape[1]) + stored_columns, 2**62))
    wanted = own[:, None] * np.int64(marks.shape[1]) + columns
    return stored[stored.searchsorted(wanted)] == wanted


def listed_marks(marks: np.ndarray, columns: np.ndarray | None, width: int) -> csr_array:
    """`marks` as a sparse matrix. If there are `columns`, they say where each one belongs."""
    if columns is None:
        return csr_array(marks)
    rows, places = marks.nonzero()
    return csr_array((marks[rows, places], (rows, columns[rows, places])), (len(marks), width))
