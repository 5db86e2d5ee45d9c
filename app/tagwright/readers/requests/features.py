"""Dense and sparse feature vectors from a request or from Python, checked value by value."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any, TypeGuard

import numpy as np
from scipy.sparse import csr_array, issparse

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import LARGEST, check_names
from tagwright.rows.dataset import Columns, Rows
from tagwright.rows.values import count, show

MAX_FEATURES = 20_000_000
"""Room for 24-bit feature hashing. Past it, one stray index would cost gigabytes in training."""

_JSON_NUMBERS = frozenset({float, int, type(None)})
SEQUENCES = (list, tuple, np.ndarray)


def read_dense(features: Any, width: int | None, first: int = 0) -> np.ndarray | csr_array:
    """Rows of numbers, `width` wide if that is known. One flat vector is one row.

    Here and below, messages count the rows from `first`.
    """
    if type(features) is not list:
        if issparse(features) or hasattr(features, "__array__"):
            return read_matrix(features, width, "features", first)
        if not isinstance(features, tuple):
            raise InvalidInputError(f"features is {show(features)}. Send a list of rows.")
    if not features:
        raise InvalidInputError("features is empty. Send at least one row.")
    rows = features if isinstance(features[0], SEQUENCES) else [features]
    expected = len(rows[0]) if width is None else width
    for position, row in enumerate(rows, first):
        if not isinstance(row, SEQUENCES):
            raise InvalidInputError(
                f"features, row {position}: {show(row)} is not a row. Send a list of numbers."
            )
        if len(row) != expected:
            raise _wrong_width(f"features, row {position}", len(row), expected, width is not None)
    return _to_floats(rows, None, first).reshape(len(rows), expected)


def read_sparse(sparse: Any, width: int | None, first: int = 0) -> np.ndarray | csr_array:
    """Rows of `indices` and `values`. With no `width`, the highest index sets it."""
    if issparse(sparse):
        return read_matrix(sparse, width, "sparse", first)
    rows = [sparse] if isinstance(sparse, Mapping) else sparse
    if not isinstance(rows, list | tuple) or not rows:
        raise InvalidInputError(
            'sparse must be a list of one or more rows like {"indices": [3], "values": [0.5]}.'
        )
    for position, row in enumerate(rows, first):
        _check_sparse_row(row, position)
    index_rows = [row["indices"] for row in rows]
    indices = _to_indices(index_rows, width, first)
    values = _to_floats([row["values"] for row in rows], index_rows, first)
    ends = np.cumsum([0, *map(len, index_rows)], dtype=np.int32)
    if width is None:
        width = int(indices.max(initial=-1)) + 1
    matrix = csr_array((values, indices, ends), shape=(len(rows), width))
    if (repeat := first_repeat(matrix)) is not None:
        place = f"sparse, row {first + repeat[0]}"
        raise InvalidInputError(f"{place}: index {repeat[1]} is repeated. Give each column once.")
    matrix.eliminate_zeros()
    return matrix


def read_matrix(
    matrix: Any, width: int | None, name: str, first: int = 0
) -> np.ndarray | csr_array:
    """A NumPy or SciPy matrix as float64. NaN and a masked entry are missing values here."""
    if not issparse(matrix):
        matrix = fill_masked(matrix)
        if matrix.dtype == object:
            gaps = np.asarray(matrix != matrix)
            return read_dense(np.where(gaps, np.array(None), matrix).tolist(), width, first)
    if matrix.ndim == 1:
        matrix = matrix.reshape(1, -1)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not matrix.shape[0]:
        raise InvalidInputError(
            f"{name} has shape {matrix.shape} and type {matrix.dtype}. It must be a matrix of "
            "real numbers with at least one row."
        )
    if width is not None and matrix.shape[1] != width:
        raise _wrong_width(f"{name}, row {first}", matrix.shape[1], width, True)
    check_width(matrix.shape[1])
    if issparse(matrix):
        matrix = csr_array(matrix, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    else:
        matrix = np.ascontiguousarray(matrix, dtype=np.float64)
    if (place := first_too_large(matrix)) is not None:
        raise bad_number(f"{name}, row {first + place[0]}, column {place[1]}", matrix[place])
    return matrix


def plain_values(column: Any) -> list[Any]:
    """An array or a series as Python values, with None for each of their kinds of gap."""
    if hasattr(column, "isna"):
        column = column.astype(object).where(column.notna(), None)
    values = column.to_list() if hasattr(column, "to_list") else np.atleast_1d(column).tolist()
    return [None if isinstance(value, float) and value != value else value for value in values]


def fill_masked(matrix: Any) -> np.ndarray:
    """A plain array, with NaN for each masked entry. `np.asarray` would expose what lies under."""
    array = np.asarray(matrix)
    if isinstance(matrix, np.ma.MaskedArray) and array.dtype.kind in "biufO":
        return np.where(np.ma.getmaskarray(matrix), np.nan, array)
    return array


def check_width(width: int) -> None:
    if width > MAX_FEATURES:
        raise InvalidInputError(
            f"There are {width:,} feature columns, and the limit is {MAX_FEATURES:,}. "
            "Number the columns without gaps, or hash them into fewer."
        )


def first_too_large(matrix: np.ndarray | csr_array) -> tuple[int, int] | None:
    """The row and column of a value that is infinite in single precision."""
    values = (matrix if isinstance(matrix, np.ndarray) else matrix.data).ravel("K")
    # fmax and fmin pass over NaN, and make no copy of a matrix that may fill the memory.
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) <= LARGEST:
        return None
    rows, columns = (abs(matrix) > LARGEST).nonzero()
    return int(rows[0]), int(columns[0])


def first_repeat(matrix: csr_array) -> tuple[int, int] | None:
    """Sort the indices in place, and find the row and column of an entry given twice."""
    matrix.sort_indices()
    if matrix.has_canonical_format:
        return None
    at = np.setdiff1d(np.flatnonzero(np.diff(matrix.indices) == 0) + 1, matrix.indptr)[0]
    return int(np.searchsorted(matrix.indptr, at, "right")) - 1, int(matrix.indices[at])


def is_usable(value: object) -> TypeGuard[float]:
    if isinstance(value, np.number):
        value = value.item()
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= LARGEST


def bad_number(place: str, value: object) -> InvalidInputError:
    if isinstance(value, int | float) and abs(value) > LARGEST:
        return InvalidInputError(
            f"{place}: {show(value)} is too large. Numbers must lie within ±3.4e38."
        )
    return InvalidInputError(
        f"{place}: {show(value)} is not a number. Use a number, or null for a missing value."
    )


def _to_floats(rows: Any, index_rows: list[Any] | None, first: int) -> np.ndarray:
    """All values in one flat array. The common case never loops in Python."""
    values = rows[0] if len(rows) == 1 else list(chain.from_iterable(rows))
    if type(values) is list and _JSON_NUMBERS.issuperset(map(type, values)):
        try:
            floats = np.fromiter(values, np.float64, len(values))
            # None became NaN, so any further unusable value was sent as such.
            unusable = len(values) - np.count_nonzero(np.abs(floats) <= LARGEST)
            if not unusable or unusable == values.count(None):
                return floats
        except OverflowError:
            pass
    field = "features" if index_rows is None else "sparse"
    for position, row in enumerate(rows, first):
        for offset, value in enumerate(row):
            numpy_gap = isinstance(value, np.floating) and np.isnan(value)
            if not (value is None or numpy_gap or is_usable(value)):
                column = offset if index_rows is None else index_rows[position - first][offset]
                raise bad_number(f"{field}, row {position}, column {column}", value)
    return np.array(values, np.float64)


def _check_sparse_row(row: Any, position: int) -> None:
    if not isinstance(row, Mapping) or row.keys() != {"indices", "values"}:
        raise InvalidInputError(
            f"sparse, row {position}: a row has the keys indices and values and no others, as in "
            '{"indices": [3], "values": [0.5]}.'
        )
    indices, values = row["indices"], row["values"]
    if not isinstance(indices, SEQUENCES) or not isinstance(values, SEQUENCES):
        raise InvalidInputError(f"sparse, row {position}: indices and values must be lists.")
    if len(indices) != len(values):
        raise InvalidInputError(
            f"sparse, row {position}: indices has {len(indices):,} entries and values has "
            f"{len(values):,}. Give one value an index."
        )


def _to_indices(rows: list[Any], width: int | None, first: int) -> np.ndarray:
    end = MAX_FEATURES if width is None else width
    indices = list(chain.from_iterable(rows))
    if {int}.issuperset(map(type, indices)):
        with suppress(OverflowError):
            array = np.array(indices, np.int32)
            if not indices or (array.min() >= 0 and array.max() < end):
                return array
    for position, row in enumerate(rows, first):
        for index in row:
            whole = isinstance(index, int | np.integer) and not isinstance(index, bool)
            if not whole or not 0 <= index < end:
                raise InvalidInputError(
                    f"sparse, row {position}: index {show(index)} is out of range. A column's "
                    f"index is an integer from 0 to {end - 1}."
                )
    return np.array(indices, np.int32)


def _wrong_width(place: str, found: int, expected: int, of_model: bool) -> InvalidInputError:
    norm = f"the model takes {expected}" if of_model else f"row 0 has {expected}"
    verb = "is" if found == 1 else "are"
    return InvalidInputError(
        f"{place}: there {verb} {count(found, 'column')}, but {norm}. "
        "Send every column, with null for a missing value."
    )


def read_numbers(
    features: Any, sparse: Any, names: Any, n_features: int | None
) -> tuple[Columns, Rows]:
    """Rows of numbers that no model has fixed the width of."""
    if n_features is not None:
        if not isinstance(n_features, int | np.integer) or n_features < 1:
            raise InvalidInputError("n_features must be a positive integer.")
        check_width(n_features)
    if sparse is None:
        numbers = read_dense(features, None)
    else:
        numbers = read_sparse(sparse, n_features or (len(names) if names else None))
    if n_features and n_features != numbers.shape[1]:
        raise _other_width("n_features", n_features, numbers.shape[1])
    return numeric_columns(numbers.shape[1], names), Rows(numbers)


def numeric_columns(width: int, given: Iterable[object] | None) -> Columns:
    names = None if given is None else tuple(map(str, given))
    check_names(names or ())
    if names is not None and len(names) != width:
        raise _other_width("feature_names", len(names), width)
    return Columns(int(width), names)


def _other_width(field: str, stated: int, width: int) -> InvalidInputError:
    return InvalidInputError(
        f"{field} gives {count(stated, 'column')}, but the rows have {width:,}."
    )
