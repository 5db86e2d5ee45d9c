"""Which labels each row was judged on. Any other label is unknown for that row, and not absent."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array


@dataclass(frozen=True)
class Judged:
    """Rows share their sets: a whole upload needs one, however many rows and labels it has.

    A label that a row has is always in the row's set.
    """

    sets: csr_array
    """Shape (sets, labels), true for the labels that were judged."""
    set_of_row: np.ndarray
    """Shape (rows,)."""

    def take(self, positions: np.ndarray) -> Self:
        return type(self)(self.sets, self.set_of_row[positions])

    def counts(self) -> np.ndarray:
        """Shape (labels,): the rows that each label was judged on."""
        return np.bincount(self.set_of_row, minlength=self.sets.shape[0]) @ self.sets

    def toarray(self) -> np.ndarray:
        """Shape (rows, labels). Take the rows that are needed first."""
        return self.sets[self.set_of_row].toarray()
