"""The one validation of rows that a model is asked about."""

import re
from collections.abc import Collection, Mapping
from datetime import date
from typing import Any

import numpy as np

from tagwright.datasets import cells
from tagwright.datasets.cells import listing, show
from tagwright.datasets.dataset import Columns, Rows
from tagwright.datasets.vectors import bad_number, is_usable, read_dense, read_sparse
from tagwright.errors import InvalidInputError
from tagwright.schemas.base import suggest

_NUMBER = re.compile(cells.NUMBER)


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
        if len(columns.text) != 1 or columns.n_features != 1:
            raise _wrong_form("texts", columns)
        strings = read_texts(texts)
        return Rows(np.empty((len(strings), 0)), {columns.text[0]: strings})
    if records is not None:
        return _read_records(columns, as_records(records))
    if is_named_frame(features) and columns.numeric is not None:
        return _read_records(columns, as_records(features))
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


def read_texts(texts: Any) -> list[str | None]:
    if hasattr(texts, "__array__"):
        texts = plain_values(texts)
    if not isinstance(texts, list | tuple) or not texts:
        raise InvalidInputError('texts must be a list of one or more strings, as in ["Hello"].')
    for position, text in enumerate(texts):
        if text is not None and not isinstance(text, str):
            raise InvalidInputError(f"texts, row {position}: {show(text)} is not a string.")
    return [text or None for text in texts]


def as_records(records: Any) -> list[Mapping[str, Any]]:
    """A list of mappings, from that, a single mapping or a data frame."""
    if hasattr(records, "columns"):
        names = [str(name) for name in records.columns]
        if len(set(names)) < len(names):
            raise InvalidInputError("The data frame repeats a column name. Rename one.")
        values = [plain_values(records[name]) for name in records.columns]
        records = [dict(zip(names, row, strict=True)) for row in zip(*values, strict=True)]
    elif isinstance(records, Mapping):
        records = [records]
    if not isinstance(records, list | tuple) or not records:
        raise InvalidInputError("records must be a list of one or more objects, one a row.")
    for position, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise InvalidInputError(
                f"records, row {position}: {show(record)} is not an object of column names and "
                "values."
            )
    return list(records)


def plain_values(column: Any) -> list[Any]:
    """An array or a series as Python values, with None for each of their kinds of gap."""
    if hasattr(column, "isna"):
        column = column.astype(object).where(column.notna(), None)
    values = column.to_list() if hasattr(column, "to_list") else np.atleast_1d(column).tolist()
    return [None if isinstance(value, float) and value != value else value for value in values]


def _read_records(columns: Columns, records: list[Mapping[str, Any]]) -> Rows:
    if columns.numeric is None and columns.n_numeric:
        raise _wrong_form("records", columns)
    numeric = columns.numeric or ()
    inputs = dict.fromkeys((*numeric, *columns.categorical, *columns.text)).keys()
    allowed, boolean = {*inputs, *columns.ignored}, set(columns.boolean)
    numbers = np.empty((len(records), len(numeric)))
    for position, record in enumerate(records):
        if not (record.keys() >= inputs and allowed.issuperset(record)):
            record = records[position] = _match_keys(record, position, inputs, allowed)
        numbers[position] = [
            value
            if type(value := record[name]) in (float, int) and abs(value) <= cells.LARGEST
            else _number(value, position, name, name in boolean)
            for name in numeric
        ]
    strings: dict[str, list[str | None]] = {}
    for name in columns.categorical:
        strings[name] = [cells.as_category(cell) for cell in _strings(records, name)]
    for name in columns.text:
        strings[name] = [cell or None for cell in _strings(records, name)]
    return Rows(numbers, strings)


def _match_keys(
    record: Mapping[str, Any], position: int, inputs: Collection[str], allowed: set[str]
) -> Mapping[str, Any]:
    """The record under the names that a file's columns get: trimmed, and with nesting flattened."""
    matched: dict[str, Any] = {}
    pending = [(cells.as_name(str(key)), value) for key, value in record.items()]
    for key, value in pending:
        if key in matched:
            raise InvalidInputError(f"records, row {position}: key {show(key)} is given twice.")
        if key not in allowed and isinstance(value, Mapping):
            pending += [(f"{key}.{cells.as_name(str(k))}", item) for k, item in value.items()]
        elif f"{key}[0]" in allowed and isinstance(value, list | np.ndarray):
            pending += [(f"{key}[{i}]", item) for i, item in enumerate(value)]
        elif key:
            matched[key] = value
    absent = [name for name in inputs if name not in matched]
    for key in matched:
        if key not in allowed:
            hint = suggest(key, absent or inputs) or f" The columns are {listing(inputs)}."
            raise InvalidInputError(f"records, row {position}: unknown key {show(key)}.{hint}")
    if absent:
        raise InvalidInputError(
            f"records, row {position}: missing key {listing(absent)}. "
            "Send every column, with null for a missing value."
        )
    return matched


def _number(value: Any, position: int, name: str, is_boolean: bool) -> float:
    if value is None:
        return np.nan
    if is_boolean and isinstance(value, str | bool | np.bool_):
        truth = cells.as_truth(cells.as_text(value))
        if truth is not None:
            return float(truth)
    if isinstance(value, str):
        # Records made from a CSV file hold strings. "NaN" is more often a caller's bug than a gap.
        word = value.strip().lower()
        if word in cells.MISSING_NUMBERS and word != "nan":
            return np.nan
        if _NUMBER.fullmatch(word):
            value = float(word)
    if not is_usable(value):
        raise bad_number(f"records, row {position}, column {show(name)}", value)
    return float(value)


def _strings(records: list[Mapping[str, Any]], name: str) -> list[str]:
    values = [record[name] for record in records]
    for position, value in enumerate(values):
        if isinstance(value, str):
            continue
        if value is None:
            values[position] = ""
        elif isinstance(value, bool | np.bool_ | date) or is_usable(value):
            values[position] = cells.as_text(value)
        elif isinstance(value, list) and all(isinstance(item, str) for item in value):
            values[position] = ", ".join(value)
        else:
            raise InvalidInputError(
                f"records, row {position}, column {show(name)}: {show(value)} cannot be used. "
                "Use a string, or null for a missing value."
            )
    return values


def _wrong_form(field: str, columns: Columns) -> InvalidInputError:
    names = [*(columns.numeric or ()), *columns.categorical, *columns.text]
    if not names:
        fix = f"features or sparse, with {cells.count(columns.n_numeric, 'number')} a row"
    elif len(names) == 1 and columns.text:
        fix = f"texts, or records with the key {show(names[0])}"
    else:
        fix = f"records with the keys {listing(names)}"
    return InvalidInputError(f"This model cannot take {field}. Send {fix}.")
