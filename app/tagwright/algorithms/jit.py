"""How kernels are compiled, and the BLAS and LAPACK routines that they call.

Kernels check no bounds. Whatever reaches one has been validated by the part that owns it.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite.binding import add_symbol
from numba import njit, types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import get_cython_function_address

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them use vector instructions. NaN and infinity keep their
# meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "fastmath": _FAST_MATH,
    "error_model": "numpy",
}


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk and release the GIL."""
    return cast(_Function, njit(**_OPTIONS)(function))


def ordered_kernel(function: _Function) -> _Function:
    """A kernel that adds in the order written, so that another can match it to the last bit."""
    options: dict[str, Any] = {**_OPTIONS, "fastmath": _FAST_MATH - {"reassoc"}}
    return cast(_Function, njit(**options)(function))


def inner_kernel(function: _Function) -> _Function:
    """A kernel that neither allocates nor returns an array.

    It counts no references. Each count is an atomic operation, and those for a call's arguments
    and slices cost more than a short loop does. Only numba's private `_nrt` turns them off.
    """
    options: dict[str, Any] = {**_OPTIONS, "_nrt": False}
    return cast(_Function, njit(**options)(function))


@inner_kernel
def lowest_bit(word: np.uint64) -> np.int64:
    """The position of the lowest set bit: one instruction, which numba offers only privately."""
    return np.int64(trailing_zeros(word))  # type: ignore[call-arg]


def _fortran(library: str, name: str, n_arguments: int) -> Callable[..., None]:
    # Linking by name, unlike holding a ctypes pointer, leaves the calling kernel cacheable.
    symbol = f"tagwright_{name}"
    add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(symbol, types.void(*[types.voidptr] * n_arguments))


_dsyrk = _fortran("blas", "dsyrk", 10)
_ssyrk = _fortran("blas", "ssyrk", 10)
_dpotrf = _fortran("lapack", "dpotrf", 5)
_spotrf = _fortran("lapack", "spotrf", 5)

# Fortran sees a C array transposed, so its lower triangle is our upper one.
_LOWER, _TRANSPOSE, _PLAIN = (ord(letter) for letter in "LTN")


@kernel
def _integers(a: int, b: int, c: int, d: int) -> np.ndarray:
    """Fortran takes every argument by address, flags included."""
    values = np.empty(4, np.int32)
    values[0], values[1], values[2], values[3] = a, b, c, d
    return values


@kernel
def row_gram(matrix: np.ndarray) -> np.ndarray:
    """The upper triangle of `matrix @ matrix.T`; the lower is left undefined."""
    k, n = matrix.shape
    gram = np.empty((k, k))
    i = _integers(_LOWER, _TRANSPOSE, k, n)
    scale = np.zeros(2)
    scale[0] = 1
    _dsyrk(
        i.ctypes, i[1:].ctypes, i[2:].ctypes, i[3:].ctypes, scale.ctypes,
        matrix.ctypes, i[3:].ctypes, scale[1:].ctypes, gram.ctypes, i[2:].ctypes,
    )  # fmt: skip
    return gram


@kernel
def narrow_gram(matrix: np.ndarray, of_columns: bool) -> np.ndarray:
    """`row_gram` in float32, or the same for the columns."""
    k, n = matrix.shape
    form, size, length = _TRANSPOSE, k, n
    if of_columns:
        form, size, length = _PLAIN, n, k
    gram = np.empty((size, size), np.float32)
    i, stride = _integers(_LOWER, form, size, length), _integers(n, 0, 0, 0)
    scale = np.zeros(2, np.float32)
    scale[0] = 1
    _ssyrk(
        i.ctypes, i[1:].ctypes, i[2:].ctypes, i[3:].ctypes, scale.ctypes,
        matrix.ctypes, stride.ctypes, scale[1:].ctypes, gram.ctypes, i[2:].ctypes,
    )  # fmt: skip
    return gram


@inner_kernel
def mirror(matrix: np.ndarray) -> None:
    """Copy the upper triangle onto the lower, in strips, so that a cache line is read once."""
    for first in range(0, len(matrix), 16):
        for row in range(first + 1, len(matrix)):
            for column in range(np.uint64(first), np.uint64(min(first + 16, row))):
                matrix[np.uint64(row), column] = matrix[column, np.uint64(row)]


@kernel
def cholesky(gram: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """The upper factor of `gram + diag(ridge)`, from the upper triangle of `gram` and in its type.

    Where rounding leaves the sum indefinite, the diagonal grows until it is not.
    """
    k = len(gram)
    factor = np.empty((k, k), gram.dtype)
    jitter, narrow = 0.0, gram.itemsize == 4
    for _ in range(20):
        _copy_upper(gram, ridge, jitter, factor)
        i = _integers(_LOWER, k, 0, 0)
        if narrow:
            _spotrf(i.ctypes, i[1:].ctypes, factor.ctypes, i[1:].ctypes, i[2:].ctypes)
        else:
            _dpotrf(i.ctypes, i[1:].ctypes, factor.ctypes, i[1:].ctypes, i[2:].ctypes)
        if i[2] == 0:
            break
        jitter = max(10 * jitter, 1e-6 if narrow else 1e-15)
    return factor


@inner_kernel
def _copy_upper(gram: np.ndarray, ridge: np.ndarray, jitter: float, out: np.ndarray) -> None:
    for row in range(len(gram)):
        source, target = gram[row, row:], out[row, row:]
        for column in range(len(source)):
            target[column] = source[column]
        target[0] += ridge[row] + jitter * source[0]


@inner_kernel
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inner_kernel
def add_scaled(target: np.ndarray, scale: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += scale * source[i]


@kernel
def solve_factored(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve `factor.T @ factor @ x = right`."""
    x = right.copy()
    _substitute(factor, x)
    return x


@inner_kernel
def _substitute(factor: np.ndarray, x: np.ndarray) -> None:
    for i in range(len(x)):
        x[i] /= factor[i, i]
        add_scaled(x[i + 1 :], -x[i], factor[i, i + 1 :])
    for i in range(len(x) - 1, -1, -1):
        x[i] = (x[i] - dot(factor[i, i + 1 :], x[i + 1 :])) / factor[i, i]


@kernel
def kth_smallest(values: np.ndarray, k: int) -> float:
    """Quickselect, counting from 0. `np.partition` takes numba many seconds to compile.

    No branch depends on one value, since half of those would be mispredicted.
    """
    work, n = values.copy(), len(values)
    while True:
        a, b, c = work[0], work[n // 2], work[n - 1]
        pivot, below, above = max(min(a, b), min(max(a, b), c)), 0, 0
        for i in range(n):
            below += work[i] < pivot
            above += work[i] > pivot
        if below <= k < n - above:
            return pivot
        kept, lower = np.uint64(0), k < below
        for i in range(n):
            work[kept] = value = work[i]
            kept += np.uint64(value < pivot if lower else value > pivot)
        k, n = (k, below) if lower else (k - (n - above), above)
