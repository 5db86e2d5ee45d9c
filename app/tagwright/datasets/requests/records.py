"""Records from a request, as cells for `conform`. Each is read as it would be alone."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from tagwright.datasets.conform import conform
from tagwright.datasets.dataset import Columns, Rows, stack_rows
from tagwright.datasets.requests.features import SEQUENCES, bad_number, is_usable, plain_values
from tagwright.datasets.values import (
    LARGEST,
    TAG_NAMES,
    as_name,
    as_tag,
    as_text,
    as_truth,
    name_key,
    number_readings,
    show,
)
from tagwright.errors import InvalidInputError

Record = Mapping[str, object]


def read_records(columns: Columns, records: Sequence[Record]) -> Rows:
    known = {*columns.names, *columns.ignored}
    flat = (_flat(record, known, row) for row, record in enumerate(records))
    parts, start = [], 0
    for names, run in groupby(flat, tuple):
        rows = [list(record.values()) for record in run]
        parts.append(conform(_Records(names, rows, start, f"records, row {start}"), columns))
        start += len(rows)
    return stack_rows(parts)


def read_by_column(columns: Columns, cells: Mapping[str, Sequence[object] | np.ndarray]) -> Rows:
    """Rows from one list or array a column, all equally long. NaN is a gap in an array."""
    lists = [plain_values(c) if isinstance(c, np.ndarray) else c for c in cells.values()]
    return conform(_Records(list(cells), list(zip(*lists, strict=True)), 0, "inputs"), columns)


def flatten(record: Record, place: str, whole: Collection[str] = TAG_NAMES) -> dict[str, object]:
    """The keys of nested objects joined with dots, but for the objects named in `whole`."""
    flat: dict[str, object] = {}
    pending = list(record.items())[::-1]
    while pending:
        key, value = pending.pop()
        if key in flat:
            raise InvalidInputError(f"{place}: the key {show(key)} is repeated. Rename one.")
        if isinstance(value, dict) and str(key).lower() not in whole:
            pending += [(f"{key}.{inner}", item) for inner, item in reversed(value.items())]
        else:
            flat[key] = value
    return flat


def _flat(record: Record, known: set[str], row: int) -> Record:
    """The record under the names that a file's columns get."""
    if known.issuperset(record) and dict not in map(type, record.values()):
        return record
    keys = set(map(name_key, known))
    place = f"records, row {row}"
    # An object that is no input stays whole, and one that stands for a value is then refused.
    parents = {key.rpartition(".")[0] for key in keys}
    whole = {key for key in keys if not any(f"{p}.".startswith(f"{key}.") for p in parents)}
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
    rows: Sequence[Sequence[object]]
    start: int
    origin: str
    closed: bool = True

    def __len__(self) -> int:
        return len(self.rows)

    def numbers(self, positions: list[int | None], columns: Columns) -> np.ndarray:
        values = self._numbers(list(zip(columns.numeric or (), positions, strict=True)), columns)
        return np.fromiter(values, np.float64).reshape(len(self.rows), len(positions))

    def _numbers(self, wanted: list[tuple[str, int | None]], columns: Columns) -> Iterator[float]:
        for row, cells in enumerate(self.rows, self.start):
            for name, position in wanted:
                value = None if position is None else cells[position]
                if (type(value) is float or type(value) is int) and abs(value) <= LARGEST:
                    yield value
                else:
                    yield _number(value, name, columns, row)

    def strings(self, position: int, *, is_text: bool) -> list[str | None]:
        strings = []
        for row, cells in enumerate(self.rows, self.start):
            value = cells[position]
            if isinstance(value, SEQUENCES) and (is_text or all(isinstance(v, str) for v in value)):
                value = ", ".join(map(as_tag, value))
            if isinstance(value, (dict, *SEQUENCES)) or is_not_finite(value):
                raise InvalidInputError(
                    f"records, row {row}, column {show(self.names[position])}: {show(value)} "
                    "cannot be used. Use a string, or null for a missing value."
                )
            strings.append(as_tag(value).strip() or None)
        return strings


def is_not_finite(value: object) -> bool:
    return type(value) is float and not math.isfinite(value)


def _number(value: object, name: str, columns: Columns, row: int) -> float:
    if value is None:
        return np.nan
    if name in columns.boolean and (truth := as_truth(as_text(value))) is not None:
        return truth
    place = f"records, row {row}, column {show(name)}"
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
