"""Rows, their columns and their labels, in the one form that every reader produces."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from tagwright.errors import InvalidInputError
from tagwright.rows.judged import Judged
from tagwright.rows.labels import Labels
from tagwright.rows.values import count, listing
from tagwright.schemas.datasets import ColumnReading, ColumnType, DatasetSummary
from tagwright.schemas.info import ModelInfo


@dataclass(frozen=True)
class Columns:
    """What a row is made of. Bundles and datasets store it, so a new field needs a default."""

    n_numeric: int
    numeric: tuple[str, ...] | None = None
    """The numeric columns' names, or None where they have only positions."""
    categorical: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    """Columns of the source that are no input: ids, labels and those left out on request."""
    boolean: tuple[str, ...] = ()
    """The numeric columns that the source spelled as yes/no or true/false, as records may."""
    optional: tuple[str, ...] = ()
    """The columns that some training record left out or gave as "NaN", as later ones then may."""
    decimal_comma: tuple[str, ...] = ()
    thousands_comma: tuple[str, ...] = ()
    """With `decimal_comma`, what `1,234` meant in the numeric columns that had commas."""
    vouched: bool = field(default=False, compare=False)
    """Whether `feature_columns` named the inputs, so that none is refused as a leak."""

    @property
    def names(self) -> tuple[str, ...]:
        """The inputs that have names."""
        return (*(self.numeric or ()), *self.categorical, *self.text)

    @property
    def is_one_text(self) -> bool:
        return len(self.text) == self.n_features == 1

    def decimal_mark(self, name: str) -> Literal[".", ","] | None:
        if name in self.decimal_comma:
            return ","
        return "." if name in self.thousands_comma else None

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

    def part(self, rows: slice) -> Self:
        strings = {name: cells[rows] for name, cells in self.strings.items()}
        return type(self)(self.numbers[rows], strings)


def columns_of(info: ModelInfo) -> Columns:
    """A model's columns, as far as its public description gives them."""
    if info.columns is None:
        return Columns(info.n_features)
    numeric, categorical, text = (
        tuple(column.name for column in info.columns if column.type == kind)
        for kind in ("numeric", "categorical", "text")
    )
    return Columns(
        len(numeric),
        numeric,
        categorical,
        text,
        tuple(info.ignored_columns),
        optional=tuple(column.name for column in info.columns if column.optional),
        decimal_comma=tuple(column.name for column in info.columns if column.decimal == ","),
        thousands_comma=tuple(column.name for column in info.columns if column.decimal == "."),
    )


def dense_column(matrix: np.ndarray | csr_array, position: int) -> np.ndarray:
    if isinstance(matrix, np.ndarray):
        return np.ascontiguousarray(matrix[:, position])
    return matrix[:, position : position + 1].toarray().ravel()


def stack_rows(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    strings = {
        name: [cell for part in parts for cell in part.strings[name]] for name in parts[0].strings
    }
    return Rows(stack([part.numbers for part in parts]), strings)


def stack(matrices: Sequence[np.ndarray | csr_array]) -> np.ndarray | csr_array:
    """One below the other, and sparse if any is."""
    if all(isinstance(matrix, np.ndarray) for matrix in matrices):
        return np.vstack(matrices)
    return vstack([csr_array(matrix) for matrix in matrices], format="csr")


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
    partial: np.ndarray | None = None
    """Shape (rows,), true where a row says nothing of the labels that it does not name."""
    parents: dict[str, str] = field(default_factory=dict)
    """Each label's parent, where the file nests its labels."""

    @property
    def complete(self) -> np.ndarray:
        """Shape (rows,), true where every label that a row does not have is absent."""
        complete = self._n_judged() == len(self.label_names)
        return complete if self.partial is None else complete & ~self.partial

    @property
    def unlabelled(self) -> np.ndarray:
        """Shape (rows,), true where nothing has been judged."""
        return (self._n_judged() == 0) & ~self.complete

    def _n_judged(self) -> np.ndarray:
        judged = self.judged or Judged.everywhere(*self.labels.shape)
        return np.diff(judged.sets.indptr)[judged.set_of_row]

    @property
    def label_names(self) -> list[str]:
        return self.summary.labels

    def as_labels(self) -> Labels:
        return Labels(self.labels, self.label_names, [], self.judged, self.partial, self.parents)

    def with_labels(self, labels: Labels) -> Self:
        """With other labels for the same rows, and their warnings added."""
        account = {
            "n_rows": len(self.rows),
            "labels": labels.names,
            "label_counts": labels.counts(),
            "warnings": [*self.summary.warnings, *labels.warnings],
        }
        summary = self.summary.model_copy(update=account)
        return replace(self, labels=labels.matrix, judged=labels.judged, summary=summary)

    def warn(self, *warnings: str) -> Self:
        return self.with_labels(replace(self.as_labels(), warnings=list(warnings)))

    def take(self, positions: np.ndarray) -> Self:
        labels = self.as_labels().take(positions)
        taken = replace(
            self,
            rows=self.rows.take(positions),
            ids=self.ids and [self.ids[i] for i in positions],
            times=None if self.times is None else self.times[positions],
            groups=self.groups and [self.groups[i] for i in positions],
            partial=labels.partial,
        )
        return taken.with_labels(labels)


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
    dataset = Dataset(columns, rows, labels.matrix, summary, judged=labels.judged)
    return replace(dataset, partial=labels.partial, parents=labels.parents)


def _missing_numbers(numbers: np.ndarray | csr_array) -> dict[int, int]:
    """How many values each column lacks, for the columns that lack any."""
    if not np.isnan(numbers.sum()):
        return {}
    if isinstance(numbers, np.ndarray):
        counts = np.isnan(numbers).sum(axis=0)
        return {int(column): int(counts[column]) for column in np.flatnonzero(counts)}
    gaps, counts = np.unique(numbers.indices[np.isnan(numbers.data)], return_counts=True)
    return dict(zip(gaps.tolist(), counts.tolist(), strict=True))


def _feature_readings(
    columns: Columns, rows: Rows, missing: dict[int, int]
) -> Iterable[ColumnReading]:
    boolean, text = set(columns.boolean), set(columns.text)
    for position, name in enumerate(columns.numeric or ()):
        kind: ColumnType = "boolean" if name in boolean else "numeric"
        yield ColumnReading(name=name, role="feature", type=kind, missing=missing.get(position, 0))
    for name, cells in rows.strings.items():
        kind = "text" if name in text else "categorical"
        yield ColumnReading(name=name, role="feature", type=kind, missing=cells.count(None))


def _missing_warning(columns: Columns, missing: dict[int, int]) -> list[str]:
    if not missing:
        return []
    names = [columns.numeric[column] if columns.numeric else column for column in missing]
    return [
        f"{count(sum(missing.values()), 'missing value')} in the numeric columns "
        f"({listing(names)}) will be filled from the training rows."
    ]
