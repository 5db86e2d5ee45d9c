"""Rows that a model is asked about, in each of the forms that a request may have."""

from typing import Any

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.readers.requests.features import plain_values, read_dense, read_sparse
from tagwright.readers.requests.records import as_records, read_records
from tagwright.rows.dataset import Columns, Rows
from tagwright.rows.values import count, listing, show


def read_rows(
    columns: Columns,
    *,
    features: Any = None,
    sparse: Any = None,
    records: Any = None,
    texts: Any = None,
) -> Rows:
    """Check rows, given in exactly one form, against a model's columns.

    Takes decoded JSON, where only null is a missing value, and arrays and data frames, where NaN
    is one too. Messages count rows and columns from 0.
    """
    require_one_form(features, sparse, records, texts)
    if texts is not None:
        if not columns.is_one_text:
            raise _wrong_form("texts", columns)
        strings = _read_texts(texts)
        return Rows(np.empty((len(strings), 0)), {columns.text[0]: strings})
    if is_named_frame(features) and columns.numeric is not None:
        records = features
    if records is not None:
        if not columns.names:
            raise _wrong_form("records", columns)
        return read_records(columns, as_records(records))
    if columns.categorical or columns.text:
        raise _wrong_form("features" if sparse is None else "sparse", columns)
    if sparse is not None:
        return Rows(read_sparse(sparse, columns.n_numeric))
    return Rows(read_dense(features, columns.n_numeric))


def require_one_form(features: Any, sparse: Any, records: Any, texts: Any) -> None:
    absent = (features is None) + (sparse is None) + (records is None) + (texts is None)
    if absent != 3:
        raise InvalidInputError(
            "Send the rows in exactly one of the fields features, sparse, records and texts; "
            f"{'none' if absent == 4 else 'more than one'} was given."
        )


def is_named_frame(value: Any) -> bool:
    return hasattr(value, "columns") and all(isinstance(name, str) for name in value.columns)


def _read_texts(texts: Any) -> list[str | None]:
    if hasattr(texts, "__array__"):
        texts = plain_values(texts)
    if not isinstance(texts, list | tuple) or not texts:
        raise InvalidInputError('texts must be a list of one or more strings, as in ["Hello"].')
    for position, text in enumerate(texts):
        if text is not None and not isinstance(text, str):
            raise InvalidInputError(f"texts, row {position}: {show(text)} is not a string.")
    return [text or None for text in texts]


def _wrong_form(field: str, columns: Columns) -> InvalidInputError:
    names = columns.names
    if not names:
        fix = f"features or sparse, with {count(columns.n_numeric, 'number')} a row"
    elif columns.is_one_text:
        fix = f"texts, or records with the key {show(names[0])}"
    else:
        fix = f"records with the keys {listing(names)}"
    return InvalidInputError(f"This model cannot take {field}. Send {fix}.")
