"""The base of every fitted part: plain fields and arrays that check themselves.

A part is validated when it is built, whether by a fit or from a bundle, so that kernels can trust
its shapes and indices. Field names are part of the bundle format.
"""

from functools import cached_property
from typing import ClassVar, Self

import msgspec
import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.matrices import CsrArrays, Matrix, as_csr, csr_arrays

# Squares and sums of anything smaller stay finite.
LARGEST = 1e100


class Part(msgspec.Struct, frozen=True, eq=False, dict=True, forbid_unknown_fields=True):
    pass


def require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def check_array(name: str, array: np.ndarray, dtype: type[np.generic], *shape: int | None) -> None:
    """Require a C-ordered array of finite values; None in `shape` allows any length."""
    require(array.dtype == dtype and array.flags.c_contiguous, f"{name} has the wrong type")
    fits = array.ndim == len(shape) and all(
        want in (None, have) for want, have in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{name} has shape {array.shape}, which does not fit the rest")
    if array.dtype.kind == "f" and array.size:
        in_range = float(array.min()) >= -LARGEST and float(array.max()) <= LARGEST
        require(in_range, f"{name} holds a value that is not finite or is too large")


def check_indices(name: str, array: np.ndarray, limit: int, *shape: int | None) -> None:
    check_array(name, array, np.int32, *shape)
    require(not array.size or 0 <= array.min() <= array.max() < limit, f"{name} is out of range")


class Sparse(Part, frozen=True):
    """A CSR matrix with the fixed types that kernels are compiled for."""

    starts: np.ndarray
    indices: np.ndarray
    values: np.ndarray
    width: int

    value_type: ClassVar[type[np.generic]] = np.float64

    def __post_init__(self) -> None:
        require(0 <= self.width < 2**31, "a sparse matrix's width is out of range")
        check_indices("a sparse matrix's index", self.indices, self.width, None)
        check_array("a sparse matrix's values", self.values, self.value_type, len(self.indices))
        check_array("a sparse matrix's row starts", self.starts, np.int32, None)
        ends_fit = len(self.starts) and (self.starts[0], self.starts[-1]) == (0, len(self.indices))
        ascends = (self.starts[1:] >= self.starts[:-1]).all()
        require(ends_fit and ascends, "a sparse matrix's row starts are inconsistent")

    @classmethod
    def of(cls, matrix: Matrix) -> Self:
        starts, indices, values = csr_arrays(as_csr(matrix))
        return cls(starts, indices, values.astype(cls.value_type, copy=False), int(matrix.shape[1]))

    @property
    def arrays(self) -> CsrArrays:
        return self.starts, self.indices, self.values

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def csr(self) -> csr_array:
        return csr_array((self.values, self.indices, self.starts), (self.height, self.width))

    def row_indices(self, row: int) -> np.ndarray:
        return self.indices[self.starts[row] : self.starts[row + 1]]

    def dense_rows(self, rows: list[int]) -> np.ndarray:
        """For a few rows, this takes far less time than SciPy's indexing."""
        dense = np.zeros((len(rows), self.width))
        for target, row in zip(dense, rows, strict=True):
            own = slice(self.starts[row], self.starts[row + 1])
            target[self.indices[own]] = self.values[own]
        return dense


class NarrowSparse(Sparse, frozen=True):
    value_type: ClassVar[type[np.generic]] = np.float32
