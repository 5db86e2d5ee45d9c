"""Rows, their columns and their labels, in the one form that every reader produces."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from tagwright.schemas.datasets import DatasetSummary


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

    @property
    def label_names(self) -> list[str]:
        return self.summary.labels
