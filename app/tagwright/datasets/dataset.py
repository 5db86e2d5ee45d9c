"""Rows, their columns and their labels, in the one form that every reader produces."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from tagwright.datasets.cells import count, listing
from tagwright.datasets.judged import Judged
from tagwright.datasets.labels import Labels
from tagwright.errors import InvalidInputError
from tagwright.schemas.datasets import ColumnReading, DatasetSummary


@dataclass(frozen=True)
class Columns:
    """What a row is made of."""

    n_numeric: int
    numeric: tuple[str, ...] | None = None
    """The numeric columns' names, or None where they have only positions."""
    categorical: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    """Columns of the source that are no input: ids, labels and those left out on request."""
    boolean: tuple[str, ...] = ()
    """The numeric columns that the source spelled as yes/no or true/false, as records may."""

    @property
    def n_features(self) -> int:
        return self.n_numeric + len(self.categorical) + len(self.text)


@dataclass(frozen=True)
class Rows:
    """Validated input rows."""

    numbers: np.ndarray | csr_array
    """Shape (rows, numeric columns), float64, NaN where missing. CSR is in canonical form."""
    strings: dict[str, list[str | None]] = field(default_factory=dict)
    """The categorical and text columns by name, None where missing."""

    def __len__(self) -> int:
        return self.numbers.shape[0]

    def take(self, positions: np.ndarray) -> Self:
        strings = {name: [cells[i] for i in positions] for name, cells in self.strings.items()}
        return type(self)(self.numbers[positions], strings)


@dataclass(frozen=True)
class Dataset:
    """Labelled rows, with an account of how they were read."""

    columns: Columns
    rows: Rows
    labels: csr_array
    """Shape (rows, labels), uint8, 1 where the row has the label."""
    summary: DatasetSummary
    ids: list[str | None] | None = None
    times: np.ndarray | None = None
    """Shape (rows,), in seconds or any other rising unit. NaN where a row has none."""
    groups: list[str | None] | None = None
    judged: Judged | None = None
    """None where every label was judged on every row."""

    @property
    def label_names(self) -> list[str]:
        return self.summary.labels


def assemble(
    format: str,
    columns: Columns,
    rows: Rows,
    labels: Labels,
    *,
    others: Iterable[ColumnReading] = (),
    order: Iterable[str] = (),
    warnings: Iterable[str] = (),
) -> Dataset:
    """Join rows and labels, and write the account of them.

    `others` are the source's columns that are no features, and `order` is the source's own.
    """
    if len(rows) != labels.matrix.shape[0]:
        raise InvalidInputError(
            f"There are {count(len(rows), 'row')} but labels for {labels.matrix.shape[0]:,}. "
            "Give one entry of labels for each row."
        )
    if columns.n_features == 0:
        raise InvalidInputError("The rows have no features. Give at least one input column.")
    missing = _missing_numbers(rows.numbers)
    positions = {name: position for position, name in enumerate(order)}
    readings = [*_feature_readings(columns, rows, missing), *others]
    readings.sort(key=lambda reading: positions.get(reading.name, 0))
    summary = DatasetSummary(
        format=format,
        n_rows=len(rows),
        n_features=columns.n_features,
        labels=labels.names,
        label_counts=labels.counts(),
        columns=readings,
        warnings=[*warnings, *labels.warnings, *_missing_warning(columns, missing)],
    )
    return Dataset(columns, rows, labels.matrix, summary)


def _missing_numbers(numbers: np.ndarray | csr_array) -> dict[int, int]:
    """How many values each column lacks, for the columns that lack any."""
    if isinstance(numbers, np.ndarray):
        counts = np.isnan(numbers).sum(axis=0) if np.isnan(numbers.sum()) else np.zeros(0, int)
        return {int(column): int(counts[column]) for column in np.flatnonzero(counts)}
    gaps, counts = np.unique(numbers.indices[np.isnan(numbers.data)], return_counts=True)
    return dict(zip(gaps.tolist(), counts.tolist(), strict=True))


def _feature_readings(
    columns: Columns, rows: Rows, missing: dict[int, int]
) -> Iterable[ColumnReading]:
    boolean, text = set(columns.boolean), set(columns.text)
    for position, name in enumerate(columns.numeric or ()):
        yield ColumnReading(
            name=name,
            role="feature",
            type="boolean" if name in boolean else "numeric",
            missing=missing.get(position, 0),
        )
    for name, cells in rows.strings.items():
        yield ColumnReading(
            name=name,
            role="feature",
            type="text" if name in text else "categorical",
            missing=cells.count(None),
        )


def _missing_warning(columns: Columns, missing: dict[int, int]) -> list[str]:
    if not missing:
        return []
    names = [columns.numeric[column] if columns.numeric else column for column in missing]
    return [
        f"{count(sum(missing.values()), 'missing value')} in the numeric columns "
        f"({listing(names)}) will be filled from the training rows."
    ]
