"""Numeric columns, with missing values filled and scaled as they were in training."""

from functools import cached_property
from typing import Literal, Self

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
from tagwright.tagger.encoders.base import Encoded, Weights
from tagwright.tagger.encoders.ranks import Ranks
from tagwright.tagger.encoders.tf_idf import NOTHING_KNOWN, inverse_frequencies, tf_idf

Method = Literal["minmax", "standard", "rank", "tfidf", "unit", "none"]

SPARSE_BELOW = 0.25
# Past this width, the columns that training never used are dropped, to save memory.
_WIDE = 2**16
# A scaled value is kept within this, so that a wild one cannot drown the arithmetic.
_FARTHEST = 1e6
# How many ordinary columns a block of length 1 stands for, as a text does.
_BLOCK_WORTH = 4
# TMLC factorises features and labels together, and rows of length 1 would count for too little.
_TOPIC_LENGTH = 3.0


def is_sparse(numbers: Matrix) -> bool:
    """Whether shifting these numbers would cost memory: some formats hold dense data sparsely."""
    return issparse(numbers) and density(numbers) < SPARSE_BELOW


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
    ranks: Ranks | None = None

    def __post_init__(self) -> None:
        check_indices("a scaled column", self.columns, 2**31, None)
        require((np.diff(self.columns) > 0).all(), "the scaled columns are not in order")
        for array in (self.fill, self.shift, self.factor):
            check_array("the scaling", array, np.float64, len(self.columns))
        fits = self.ranks is None or len(self.ranks.knots) == len(self.columns)
        require(fits, "the ranks do not fit the columns")

    @classmethod
    def fit(cls, numbers: Matrix, method: Method, non_negative: bool, others: list[int]) -> Self:
        """`others` has the worth of each column that is not numeric."""
        columns = np.arange(numbers.shape[1], dtype=np.int32)
        if len(columns) > _WIDE:
            columns = used_columns(numbers)
        sparse, numbers = is_sparse(numbers), take_columns(numbers, columns)
        ranks = Ranks.fit(numbers) if method == "rank" else None
        if ranks is not None:
            sparse, numbers = False, ranks.apply(numbers)
        elif method == "unit":
            numbers = unit_rows(numbers)
        mean, deviation, low, high, frequency = describe_columns(numbers)
        shift, factor, weight = np.zeros(len(columns)), np.ones(len(columns)), 1.0
        varies = high > low
        # Shifting a column that has no zeros leaves sparse data as sparse as it was.
        movable = (low > 0) | (high < 0) | (not sparse)
        # A member that takes no negative feature needs unit rows and ranks shifted as well.
        if method == "minmax" or (method in ("unit", "rank") and non_negative and (low < 0).any()):
            shift = low * movable
            factor = _reciprocal(np.maximum(high - shift, shift - low), varies)
        elif method in ("standard", "rank"):
            # Dividing by √columns gives distances the same scale however wide the table is.
            weight = max(varies.sum() + sum(others), 1) ** -0.5
            shift = mean * movable
            factor = weight * _reciprocal(deviation, varies)
        elif method in ("tfidf", "unit"):
            # The one-hot columns, whose worth is 1, share the length of one block with it.
            weight = (others.count(1) + _BLOCK_WORTH) ** -0.5
        if method == "tfidf":
            factor = inverse_frequencies(frequency, numbers.shape[0]) * (frequency > 0)
        length = _TOPIC_LENGTH if non_negative else 1.0
        return cls(method, columns, mean, shift, factor, float(weight), length, non_negative, ranks)

    @property
    def width(self) -> int:
        """Of the scaled rows."""
        return len(self.columns) + self._is_tf_idf

    @property
    def worth(self) -> int:
        """How many ordinary columns the numbers count for, beside columns of other kinds."""
        return _BLOCK_WORTH if self._is_tf_idf else len(self.columns)

    @property
    def weights(self) -> Weights:
        return Weights(self.category_weight, self.unit_length)

    def encode(self, numbers: Matrix) -> Encoded:
        """Sparse rows stay sparse, unless the training rows were dense and were shifted."""
        if not len(self.columns):
            return Encoded(np.empty((numbers.shape[0], 0)), np.ones(numbers.shape[0]))
        numbers = take_columns(numbers, self.columns)
        if self._is_tf_idf:
            starts, indices, counts = csr_arrays(as_csr(numbers))
            filled = np.where(np.isnan(counts), self.fill[indices], counts).clip(0)
            spare, rarest = np.array([len(self.columns)]), float(self.factor.max())
            return tf_idf((starts, indices, filled), self.factor, spare, rarest, self.unit_length)
        if self.ranks is not None:
            numbers = self.ranks.apply(numbers)
        elif self.method == "unit":
            numbers = unit_rows(numbers)
        if isinstance(numbers, np.ndarray) or self._fills_in:
            dense = np.require(as_dense(numbers), requirements="W")
            return Encoded(*_scale(dense, self.fill, self.shift, self.factor, *self._limits))
        starts, indices, values = csr_arrays(_storing(as_csr(numbers), np.flatnonzero(self.shift)))
        own = (self.fill[indices], self.shift[indices], self.factor[indices])
        scaled, _ = _scale(values[None].copy(), *own, *self._limits)
        gaps = np.diff(np.concatenate([[0], np.cumsum(np.isnan(values))])[starts])
        known = 1 - gaps / max(len(self.columns), 1)
        return Encoded(csr_array((scaled[0], indices, starts), numbers.shape), known)

    @property
    def blank(self) -> float:
        """What stands for a value that is left out: none of a term, and otherwise a gap."""
        return 0.0 if self._is_tf_idf else np.nan

    def blanks(self, features: np.ndarray) -> np.ndarray:
        """What `blank` is scaled to, for these features of a view. Past the numbers, it is 0."""
        blanks = np.zeros(len(features))
        if not self._is_tf_idf:
            numeric = features < len(self.columns)
            own = features[numeric]
            blanks[numeric] = (self.fill[own] - self.shift[own]) * self.factor[own]
        return blanks

    def feature_name(self, position: int, names: tuple[str, ...] | None) -> str:
        if position == len(self.columns):
            return NOTHING_KNOWN
        column = self.columns[position]
        return names[column] if names else f"feature {column}"

    @cached_property
    def _is_tf_idf(self) -> bool:
        return self.method == "tfidf" and len(self.columns) > 0

    @cached_property
    def _fills_in(self) -> bool:
        """Whether the shifts would leave a sparse row with few zeros."""
        return bool(np.count_nonzero(self.shift) > SPARSE_BELOW * len(self.shift))

    @cached_property
    def _limits(self) -> tuple[float, bool]:
        """The least scaled value, and whether values are bounded and rounded."""
        floor = 0.0 if self.non_negative else -np.inf
        return floor, self.method in ("minmax", "standard", "rank", "unit")


def row_lengths(numbers: Matrix) -> np.ndarray:
    """Euclidean, over the values that are not missing."""
    if isinstance(numbers, np.ndarray):
        squares = numbers * numbers
        squares[np.isnan(squares)] = 0
        return np.sqrt(squares.sum(axis=1))
    squares = np.nan_to_num(numbers.data) ** 2
    return np.sqrt(csr_array((squares, numbers.indices, numbers.indptr), numbers.shape).sum(axis=1))


def unit_rows(numbers: Matrix) -> Matrix:
    """Each row divided by its length. A row of zeros stays one."""
    lengths = np.maximum(row_lengths(numbers), 1e-150)
    if isinstance(numbers, np.ndarray):
        return numbers / lengths[:, None]
    values = numbers.data / lengths.repeat(np.diff(numbers.indptr))
    return csr_array((values, numbers.indices, numbers.indptr), numbers.shape)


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
) -> tuple[np.ndarray, np.ndarray]:
    """The scaled rows, and the share of each that is not missing."""
    out, known = np.empty(numbers.shape), np.empty(len(numbers))
    for i in range(len(numbers)):
        gaps = 0
        for j in range(len(fill)):
            missing = np.isnan(numbers[i, j])
            gaps += missing
            value = fill[j] if missing else numbers[i, j]
            value = max((value - shift[j]) * factor[j], floor)
            # Scaled values need no more than float32, and prototypes then take half the room.
            out[i, j] = np.float32(min(max(value, -_FARTHEST), _FARTHEST)) if rounded else value
        known[i] = 1 - gaps / max(len(fill), 1)
    return out, known
