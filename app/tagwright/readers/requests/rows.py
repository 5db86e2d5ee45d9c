"""Rows that a model is asked about, in each of the forms that a request may have."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import (
    LARGEST,
    as_name,
    as_tag,
    as_truth,
    as_valid,
    name_key,
    number_readings,
)
from tagwright.readers.conform import conform
from tagwright.readers.printed import parse_input
from tagwright.readers.requests.features import (
    SEQUENCES,
    bad_number,
    is_usable,
    plain_values,
    read_dense,
    read_sparse,
)
from tagwright.rows.dataset import Columns, Rows, stack_rows
from tagwright.rows.values import as_text, count, listing, show

Record = Mapping[str, object]


def read_rows(
    columns: Columns,
    *,
    features: Any = None,
    sparse: Any = None,
    records: Any = None,
    texts: Any = None,
    first: int = 0,
) -> Rows:
    """Check rows, given in exactly one form, against a model's columns.

    Takes decoded JSON, where only null is a missing value, and arrays and data frames, where NaN
    is one too. Messages count columns from 0, and rows from `first`.
    """
    require_one_form(features, sparse, records, texts)
    if texts is not None:
        if not columns.is_one_text:
            raise _wrong_form("texts", columns)
        strings = _read_texts(texts, first)
        return Rows(np.empty((len(strings), 0)), {columns.text[0]: strings})
    if is_named_frame(features) and columns.numeric is not None:
        records = features
    if records is not None:
        if not columns.names:
            raise _wrong_form("records", columns)
        return read_records(columns, as_records(records, first), first)
    if columns.categorical or columns.text:
        raise _wrong_form("features" if sparse is None else "sparse", columns)
    if sparse is not None:
        return Rows(read_sparse(sparse, columns.n_numeric, first))
    return Rows(read_dense(features, columns.n_numeric, first))


def require_one_form(features: Any, sparse: Any, records: Any, texts: Any) -> None:
    absent = (features is None) + (sparse is None) + (records is None) + (texts is None)
    if absent != 3:
        raise InvalidInputError(
            "Send the rows in exactly one of the fields features, sparse, records and texts; "
            f"{'none' if absent == 4 else 'more than one'} was given."
        )


def is_named_frame(value: Any) -> bool:
    return hasattr(value, "columns") and all(isinstance(name, str) for name in value.columns)


def _read_texts(texts: Any, first: int) -> list[str | None]:
    if hasattr(texts, "__array__"):
        texts = plain_values(texts)
    if not isinstance(texts, list | tuple) or not texts:
        raise InvalidInputError('texts must be a list of one or more strings, as in ["Hello"].')
    for position, text in enumerate(texts, first):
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


def read_records(columns: Columns, records: Sequence[Record], first: int = 0) -> Rows:
    known = {"id", *columns.names, *columns.ignored}
    if _are_plain(records, known):
        return conform(_Records(list(records[0]), records, first, f"records, row {first}"), columns)
    keys = set(map(name_key, known))
    # An object that is no input stays whole, and one that stands for a value is then refused.
    parents = {key[:i] for key in keys for i, letter in enumerate(key) if letter == "."}
    whole = keys - parents - {key.removesuffix("[0]") for key in keys if key.endswith("[0]")}
    flat = [_flat(record, keys, whole, row) for row, record in enumerate(records, first)]
    parts, start = [], first
    for names, run in groupby(flat, tuple):
        rows = list(run)
        parts.append(conform(_Records(names, rows, start, f"records, row {start}"), columns))
        start += len(rows)
    return stack_rows(parts)


def _are_plain(records: Sequence[Record], known: set[str]) -> bool:
    """Whether all have the same keys, spelled as in training, and nothing nested."""
    keys = records[0].keys()
    for record in records:
        if record.keys() != keys or dict in map(type, record.values()):
            return False
    return known.issuperset(keys)


def record_ids(records: object) -> list[str | int | None] | None:
    """What the records have under the key `id`, or None if none has it."""
    if not isinstance(records, list | tuple):
        records = [] if records is None else as_records(records)
    ids: list[str | int | None] = []
    for record in records:
        value = next((record[key] for key in ("id", "ID", "Id") if key in record), None)
        if isinstance(value, str):
            ids.append(as_valid(value))
        else:
            ids.append(value if value is None or type(value) is int else as_tag(value))
    return ids if ids.count(None) < len(ids) else None


def as_records(records: Any, first: int = 0) -> list[Record]:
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
    for position, record in enumerate(records, first):
        if not isinstance(record, Mapping):
            raise InvalidInputError(
                f"records, row {position}: {show(record)} is not an object of column names and "
                "values."
            )
    return list(records)


def read_by_column(
    columns: Columns, cells: Mapping[str, Sequence[object] | np.ndarray], first: int = 0
) -> Rows:
    """Rows from one list or array a column, all equally long. NaN is a gap in an array."""
    lists = [plain_values(c) if isinstance(c, np.ndarray) else c for c in cells.values()]
    records = [dict(zip(cells, row, strict=True)) for row in zip(*lists, strict=True)]
    return conform(_Records(list(cells), records, first, "inputs"), columns)


def flatten(record: Record, place: str, whole: Collection[str]) -> dict[str, object]:
    """The keys of nested objects joined with dots, but for the objects named in `whole`."""
    flat: dict[str, object] = {}
    pending = list(record.items())[::-1]
    while pending:
        key, value = pending.pop()
        if key in flat:
            raise InvalidInputError(f"{place}: the key {show(key)} is repeated. Rename one.")
        if isinstance(value, dict) and value.keys() == {"choices"}:
            # Label Studio wraps several answers so, and leaves a single one bare.
            flat[key] = value["choices"]
        elif isinstance(value, dict) and str(key).lower() not in whole:
            pending += [(f"{key}.{inner}", item) for inner, item in reversed(value.items())]
        else:
            flat[key] = value
    return flat


def _flat(record: Record, keys: set[str], whole: set[str], row: int) -> Record:
    """The record under the names that a file's columns get."""
    place = f"records, row {row}"
    record = dict(record)
    for key, value in record.items():
        if isinstance(value, str) and name_key(str(key)) not in whole:
            record[key] = parse_input(value.strip()) or value
    flat: dict[str, object] = {}
    for key, value in flatten(record, place, whole).items():
        name = as_name(str(key))
        if name in flat:
            raise InvalidInputError(f"{place}: key {show(name)} is given twice.")
        if f"{name_key(name)}[0]" in keys and isinstance(value, SEQUENCES):
            flat |= {f"{name}[{i}]": item for i, item in enumerate(value)}
        elif name:
            flat[name] = value
    return flat


@dataclass(slots=True)
class _Records:
    """A run of records that have the same keys, of which the first is row `start`."""

    names: Sequence[str]
    rows: Sequence[Record]
    start: int
    origin: str
    closed: bool = True

    def __len__(self) -> int:
        return len(self.rows)

    def numbers(self, positions: list[int | None], columns: Columns) -> np.ndarray:
        keys = [None if position is None else self.names[position] for position in positions]
        values = [record.get(key) for record in self.rows for key in keys]  # type: ignore[arg-type]
        for at, value in enumerate(values):
            if not ((type(value) is float or type(value) is int) and abs(value) <= LARGEST):
                row, column = divmod(at, len(keys))
                name = (columns.numeric or ())[column]
                values[at] = read_number(value, name, columns, f"records, row {self.start + row}")
        return np.array(values, np.float64).reshape(len(self.rows), len(keys))

    def strings(self, position: int, *, is_text: bool) -> list[str | None]:
        key, strings = self.names[position], []
        for row, record in enumerate(self.rows, self.start):
            value = record[key]
            if not isinstance(value, str):
                value = _string(value, is_text, f"records, row {row}, column {show(key)}")
            strings.append(as_valid(value).strip() or None)
        return strings


def _string(value: object, is_text: bool, place: str) -> str:
    if isinstance(value, SEQUENCES) and (is_text or all(isinstance(v, str) for v in value)):
        return ", ".join(map(as_tag, value))
    if isinstance(value, (dict, *SEQUENCES)) or is_not_finite(value):
        raise InvalidInputError(
            f"{place}: {show(value)} cannot be used. Use a string, or null for a missing value."
        )
    return as_tag(value)


def is_not_finite(value: object) -> bool:
    return type(value) is float and not math.isfinite(value)


def read_number(value: object, name: str, columns: Columns, row: str) -> float:
    if value is None:
        return np.nan
    if name in columns.boolean and (truth := as_truth(as_text(value))) is not None:
        return truth
    place = f"{row}, column {show(name)}"
    if isinstance(value, str):
        readings = number_readings(value.strip())
        # "NaN" is more often a caller's bug than a gap.
        if not readings or (value.strip().lower() == "nan" and name not in columns.optional):
            raise bad_number(place, value)
        mark = columns.decimal_mark(name)
        if mark is None and "," in value and len(readings) == 2:
            raise InvalidInputError(
                f"{place}: {show(value)} is ambiguous: the comma may mark decimals or thousands, "
                "and the training data had neither. Send a number."
            )
        value = readings.get(mark or ".", next(iter(readings.values())))
        if math.isnan(value):
            return value
    if not is_usable(value):
        raise bad_number(place, value)
    return float(value)
