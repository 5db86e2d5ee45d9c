"""Lists, arrays, sparse matrices and data frames as the JSON that the service takes.

Containers are known by what they can do, so that none of their libraries is imported here.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from itertools import pairwise
from numbers import Real
from typing import Any

from tagwright.errors import InvalidInputError
from tagwright.schemas.requests import ROW_FIELDS

Body = dict[str, Any]


@dataclass(frozen=True)
class RowSource:
    """A caller's rows, turned into JSON a slice at a time."""

    field: str
    rows: Any

    def __len__(self) -> int:
        return self.rows.shape[0] if hasattr(self.rows, "shape") else len(self.rows)

    @property
    def width(self) -> int:
        """Roughly how many values a row sends."""
        if _is_sparse(self.rows):
            return self.rows.nnz // max(len(self), 1)
        if hasattr(self.rows, "shape"):
            return self.rows.shape[-1]
        first = self.rows[0] if self.rows else None
        return len(first) if isinstance(first, list | dict) else 1

    def encode(self, start: int = 0, stop: int | None = None) -> list[Any]:
        part = self.rows[start:stop]
        if _is_sparse(part):
            indices, values = part.indices.tolist(), _cells(part.data)
            return [
                {"indices": indices[first:end], "values": values[first:end]}
                for first, end in pairwise(part.indptr.tolist())
            ]
        if not _is_frame(part):
            return _cells(part)
        rows = zip(*(_cells(part[name]) for name in part.columns), strict=True)
        if self.field == "records":
            names = [str(name) for name in part.columns]
            return [dict(zip(names, row, strict=True)) for row in rows]
        return [list(row) for row in rows]


def take_rows(body: Body) -> RowSource:
    """Remove the rows from `body`, and say which field suits their container."""
    given = {name: rows for name in ROW_FIELDS if (rows := body.pop(name, None)) is not None}
    if len(given) != 1:
        raise InvalidInputError(f"Give the rows in exactly one of {', '.join(ROW_FIELDS)}.")
    [(field, rows)] = given.items()
    if _is_sparse(rows):
        matrix = (rows.reshape(1, -1) if rows.ndim == 1 else rows).tocsr(copy=True)
        matrix.sum_duplicates()
        return RowSource("sparse", matrix)
    if _is_frame(rows):
        if len(set(rows.columns)) < len(rows.columns):
            raise InvalidInputError(f"The data frame in `{field}` repeats a column's name.")
        if field != "texts":
            return RowSource(field, rows)
        if len(rows.columns) != 1:
            raise InvalidInputError("`texts` takes one column. Give a data frame as `records`.")
        rows = rows[rows.columns[0]]
    if isinstance(rows, str | Mapping):
        return RowSource(field, [rows])
    if getattr(rows, "ndim", 1) < 2:
        rows = as_list(rows, field)
        if field == "features" and rows and isinstance(rows[0], Real | None):
            rows = [rows]
    return RowSource(field, rows)


def column_names(rows: Any) -> list[str] | None:
    """The names of a data frame's columns, unless they are only positions."""
    if _is_frame(rows) and all(isinstance(name, str) for name in rows.columns):
        return list(rows.columns)
    return None


def encode_labels(labels: Any, names: Any) -> Body:
    """The fields `labels` and `label_names`. A matrix or a data frame holds 0/1 rows."""
    if names is not None:
        names = as_list(names, "label_names")
    if _is_frame(labels):
        names = names or [str(name) for name in labels.columns]
        labels = labels.to_numpy()
    if getattr(labels, "ndim", 1) == 2 and labels.dtype.kind in "biuf":
        names = names or [str(position) for position in range(labels.shape[1])]
        labels = _label_rows(labels, names)
    return {"labels": as_list(labels, "labels"), "label_names": names}


def _label_rows(matrix: Any, names: list[Any]) -> Any:
    """Each row's names, for a (rows, labels) matrix of 0 and 1, which then never goes dense."""
    rows, columns = matrix.nonzero()
    is_binary = (matrix == 1).sum() == len(rows) and not hasattr(matrix, "mask")
    if not is_binary or len(names) != matrix.shape[1]:
        # The server reads other values cell by cell, or names the one that it refuses.
        return matrix.toarray() if _is_sparse(matrix) else matrix
    named: list[list[str]] = [[] for _ in range(matrix.shape[0])]
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        named[row].append(str(names[column]))
    return named


def as_list(values: Any, field: str) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InvalidInputError(f"`{field}` must be a list, not {type(values).__name__}.")
    return _cells(values)


def to_json(body: Any) -> bytes:
    # An infinity is sent as it is, so that the server can refuse it by row and column.
    return json.dumps(body, separators=(",", ":"), default=_plain).encode()


def _is_sparse(rows: Any) -> bool:
    return hasattr(rows, "tocsr")


def _is_frame(rows: Any) -> bool:
    return hasattr(rows, "columns") and hasattr(rows, "to_numpy")


def _cells(values: Any) -> list[Any]:
    """Plain values. In an array or a frame's column, NaN and its kin mean missing."""
    if hasattr(values, "to_list"):
        return [_none_if_missing(value) for value in values.to_list()]
    if not hasattr(values, "dtype"):
        return list(values)
    if values.dtype.kind in "fO" and (missing := values != values).any():
        values = values.astype(object)
        values[missing] = None
    return values.tolist()


def _none_if_missing(value: Any) -> Any:
    if isinstance(value, Iterable):
        return value
    try:
        return None if value != value else value
    except TypeError:  # pandas.NA is neither equal nor unequal to itself.
        return None


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if getattr(value, "ndim", 0):
        return _cells(value)
    if hasattr(value, "item"):
        return value.item()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value)
    raise InvalidInputError(f"A value of type {type(value).__name__} cannot be sent as JSON.")
