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

    @classmethod
    def of(cls, sets: csr_array, set_of_row: np.ndarray) -> Self | None:
        """The one form of it: each set once, in order of first use. None if all was judged."""
        sets, set_of_row = _distinct(sets, set_of_row)
        return None if sets.nnz == sets.shape[0] * sets.shape[1] else cls(sets, set_of_row)

    @classmethod
    def all_but(cls, unknown: np.ndarray | csr_array) -> Self | None:
        """`unknown` has shape (rows, labels), and is true where a label was not judged."""
        gaps, set_of_row = _distinct(csr_array(unknown), np.arange(unknown.shape[0]))
        return cls.of(csr_array(~gaps.toarray()), set_of_row)

    @classmethod
    def everywhere(cls, n_rows: int, n_labels: int) -> Self:
        return cls(csr_array(np.ones((1, n_labels), bool)), np.zeros(n_rows, np.int32))

    def take(self, positions: np.ndarray) -> Self:
        return type(self)(self.sets, self.set_of_row[positions])

    def counts(self) -> np.ndarray:
        """Shape (labels,): the rows that each label was judged on."""
        return np.bincount(self.set_of_row, minlength=self.sets.shape[0]) @ self.sets

    def toarray(self) -> np.ndarray:
        """Shape (rows, labels). Take the rows that are needed first."""
        return self.sets[self.set_of_row].toarray()


def _distinct(sets: csr_array, set_of_row: np.ndarray) -> tuple[csr_array, np.ndarray]:
    sets = csr_array(sets, dtype=bool).sorted_indices()
    used, first_rows = np.unique(set_of_row, return_index=True)
    numbers: dict[bytes, int] = {}
    renumbered = np.zeros(sets.shape[0], np.int32)
    for old in used[first_rows.argsort()].tolist():
        members = sets.indices[sets.indptr[old] : sets.indptr[old + 1]].tobytes()
        renumbered[old] = numbers.setdefault(members, len(numbers))
    originals = np.zeros(len(numbers), np.intp)
    originals[renumbered[used]] = used
    return sets[originals], renumbered[set_of_row]
