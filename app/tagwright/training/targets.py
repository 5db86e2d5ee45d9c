"""The labels that training works with. They stay sparse, except beside scores of their shape."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.matrices import as_labels
from tagwright.datasets.dataset import Dataset
from tagwright.datasets.judged import Judged


@dataclass(frozen=True)
class Targets:
    labels: csr_array
    """Shape (rows, labels), true where a row has a label."""
    judged: Judged | None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(as_labels(dataset.labels), dataset.judged)

    def __len__(self) -> int:
        return self.labels.shape[0]

    def take(self, positions: np.ndarray) -> Self:
        return type(self)(self.labels[positions], self.judged and self.judged.take(positions))

    @cached_property
    def counts(self) -> np.ndarray:
        """Shape (labels,): the rows that have each label."""
        return np.bincount(self.labels.indices, minlength=self.labels.shape[1])

    @cached_property
    def n_judged(self) -> np.ndarray:
        """Shape (labels,): the rows that are known to have or to lack each label."""
        if self.judged is None:
            return np.full(len(self.counts), len(self))
        return self.judged.counts()

    @property
    def rates(self) -> np.ndarray:
        return self.counts / np.maximum(self.n_judged, 1)

    @property
    def varies(self) -> np.ndarray:
        """Shape (labels,), true for those that some rows have and some lack."""
        return (self.counts > 0) & (self.counts < self.n_judged)
