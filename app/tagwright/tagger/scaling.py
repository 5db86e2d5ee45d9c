"""Numeric columns, with missing values filled and scaled as they were in training."""

from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.matrices import (
    Matrix,
    as_csr,
    as_dense,
    csr_arrays,
    density,
    take_columns,
    used_columns,
)
from tagwright.algorithms.stored import Part, check_array, check_indices, require

Method = Literal["minmax", "standard", "tfidf", "none"]

SPARSE_BELOW = 0.25
# The name of the column that `tf_idf` adds.
NOTHING_KNOWN = "(nothing known)"
# Past this width, the columns that training never used are dropped, to save memory.
_WIDE = 2**16
# A scaled value is kept within this, so that a wild one cannot drown the arithmetic.
_FARTHEST = 1e6
# How many ordinary columns one text column counts for, where both are in a table.
_TEXT_WORTH = 4
# TMLC factorises features and labels together, and rows of length 1 would count for too little.
_TOPIC_LENGTH = 3.0


def is_sparse(numbers: Matrix) -> bool:
    """Whether shifting these numbers would cost memory: some formats hold dense data sparsely."""
    return issparse(numbers) and density(numbers) < SPARSE_BELOW


def inverse_frequencies(frequencies: np.ndarray, n_rows: int) -> np.ndarray:
    return np.log((1 + n_rows) / (1 + frequencies)) + 1


def tf_idf(counts: csr_array, idf: np.ndarray, length: float) -> csr_array:
    """Damped counts times `idf`, in rows of the given length, with one more column at the end.

    A row with no known term has all its length in that column. As a zero row it would be nearer
    to every prototype than any real row is, and would get every label.
    """
    shape = (counts.shape[0], counts.shape[1] + 1)
    return csr_array(_weigh_counts(*csr_arrays(counts), idf, length), shape)


class Scaler(Part, frozen=True):
    method: Method
    columns: np.ndarray
    """The numeric columns that are kept."""
    fill: np.ndarray
    shift: np.ndarray
    factor: np.ndarray
    category_weight: float
    """The value of a one-hot entry beside these numbers."""
    unit_length: float
    """The length of a row of TF-IDF, whether it comes from these numbers or from a text."""
    non_negative: bool

    def __post_init__(self) -> None:
        check_indices("a scaled column", self.columns, 2**31, None)
        require((np.diff(self.columns) > 0).all(), "the scaled columns are not in order")
        for array in (self.fill, self.shift, self.factor):
            check_array("the scaling", array, np.float64, len(self.columns))

    @classmethod
    def fit(
        cls, numbers: Matrix, method: Method, non_negative: bool, n_categorical: int, n_text: int
    ) -> Self:
        wide, sparse = numbers.shape[1] > _WIDE, is_sparse(numbers)
        columns = used_columns(numbers) if wide else np.arange(numbers.shape[1], dtype=np.int32)
        numbers = take_columns(numbers, columns)
        mean, deviation, low, high, frequency = describe_columns(numbers)
        shift, factor, weight = np.zeros(len(columns)), np.ones(len(columns)), 1.0
        # Shifting a column that has no zeros leaves sparse data as sparse as it was.
        movable = (low > 0) | (high < 0) | (not sparse)
        if method == "minmax":
            shift = low * movable
            factor = _reciprocal(np.maximum(high - shift, shift - low), high > low)
        elif method == "standard":
            # Dividing by √columns gives distances the same scale however wide the table is.
            weight = max((high > low).sum() + n_categorical + _TEXT_WORTH * n_text, 1) ** -0.5
            shift = mean * movable
            factor = weight * _reciprocal(deviation, high > low)
        elif method == "tfidf":
            weight = (n_categorical + _TEXT_WORTH) ** -0.5
            factor = inverse_frequencies(frequency, numbers.shape[0]) * (frequency > 0)
        length = _TOPIC_LENGTH if non_negative else 1.0
        return cls(method, columns, mean, shift, factor, float(weight), length, non_negative)

    @property
    def width(self) -> int:
        """Of the scaled rows."""
        return len(self.columns) + self._is_tf_idf

    @property
    def _is_tf_idf(self) -> bool:
        return self.method == "tfidf" and len(self.columns) > 0

    def apply(self, numbers: Any) -> Matrix:
        """Sparse rows stay sparse, unless the training rows were dense and were shifted."""
        numbers = take_columns(numbers, self.columns)
        rounded = self.method in ("minmax", "standard")
        floor = 0.0 if self.non_negative else -np.inf
        if self._is_tf_idf:
            counts = as_csr(numbers)
            filled = np.where(np.isnan(counts.data), self.fill[counts.indices], counts.data)
            counts = csr_array((filled.clip(0), counts.indices, counts.indptr), counts.shape)
            return tf_idf(counts, self.factor, self.unit_length)
        if isinstance(numbers, np.ndarray) or np.count_nonzero(self.shift) > SPARSE_BELOW * len(
            self.shift
        ):
            dense = np.require(as_dense(numbers), requirements="W")
            return _scale(dense, self.fill, self.shift, self.factor, floor, rounded)
        starts, indices, values = csr_arrays(_storing(as_csr(numbers), np.flatnonzero(self.shift)))
        own = (self.fill[indices], self.shift[indices], self.factor[indices])
        scaled = _scale(values[None].copy(), *own, floor, rounded)[0]
        return csr_array((scaled, indices, starts), numbers.shape)


def _storing(numbers: csr_array, columns: np.ndarray) -> csr_array:
    """The same matrix with an entry, if only a 0, in these columns of every row."""
    if not len(columns):
        return numbers
    entries, n_rows = numbers.tocoo(), numbers.shape[0]
    rows = np.r_[entries.row, np.repeat(np.arange(n_rows), len(columns))]
    values = np.r_[entries.data, np.zeros(n_rows * len(columns))]
    return as_csr(
        csr_array((values, (rows, np.r_[entries.col, np.tile(columns, n_rows)])), numbers.shape)
    )


def _reciprocal(scale: np.ndarray, varies: np.ndarray) -> np.ndarray:
    """1 / scale, and 0 for a column that does not vary."""
    return np.divide(1, scale, out=np.zeros_like(scale), where=varies & (scale > 1e-90))


def describe_columns(numbers: Matrix) -> tuple[np.ndarray, ...]:
    """Each column's mean, deviation, least and greatest value, and rows that are not zero."""
    by_column = as_csr(as_csr(numbers).T)
    starts, _, values = csr_arrays(by_column)
    return tuple(np.ascontiguousarray(_describe_columns(starts, values, numbers.shape[0]).T))


@kernel
def _describe_columns(starts: np.ndarray, values: np.ndarray, n_rows: int) -> np.ndarray:
    out = np.zeros((len(starts) - 1, 5))
    for column in range(len(out)):
        stored = values[starts[column] : starts[column + 1]]
        zeros = known = n_rows - len(stored)
        total = squares = filled = 0.0
        low, high = (0.0, 0.0) if zeros else (np.inf, -np.inf)
        for value in stored:
            if not np.isnan(value):
                known, total, filled = known + 1, total + value, filled + (value != 0)
                low, high = min(low, value), max(high, value)
        if known:
            mean = total / known
            for value in stored:
                squares += 0.0 if np.isnan(value) else (value - mean) ** 2
            out[column] = mean, np.sqrt((squares + zeros * mean**2) / known), low, high, filled
    return out


@kernel
def _scale(
    numbers: np.ndarray,
    fill: np.ndarray,
    shift: np.ndarray,
    factor: np.ndarray,
    floor: float,
    rounded: bool,
) -> np.ndarray:
    out = np.empty(numbers.shape)
    for i in range(len(numbers)):
        for j in range(len(fill)):
            value = fill[j] if np.isnan(numbers[i, j]) else numbers[i, j]
            value = max((value - shift[j]) * factor[j], floor)
            # Scaled values need no more than float32, and prototypes then take half the room.
            out[i, j] = np.float32(min(max(value, -_FARTHEST), _FARTHEST)) if rounded else value
    return out


@kernel
def _weigh_counts(
    starts: np.ndarray, indices: np.ndarray, counts: np.ndarray, idf: np.ndarray, length: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size, n = len(counts) + len(starts), 0
    values, columns, ends = np.empty(size), np.empty(size, np.int32), np.zeros_like(starts)
    for row in range(len(starts) - 1):
        squares = 0.0
        for j in range(starts[row], starts[row + 1]):
            value = idf[indices[j]] * (1 + np.log(counts[j]) if counts[j] > 1 else counts[j])
            if value * value > 0:
                values[n], columns[n], squares, n = value, indices[j], squares + value**2, n + 1
        if squares == 0:
            values[n], columns[n], squares, n = 1.0, len(idf), 1.0, n + 1
        for j in range(ends[row], n):
            values[j] *= length / np.sqrt(squares)
        ends[row + 1] = n
    return values[:n], columns[:n], ends
