"""The labels that training works with. They stay sparse, except beside scores of their shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from tagwright.algorithms.matrices import as_labels, marked_at
from tagwright.rows.dataset import Dataset
from tagwright.rows.judged import Judged
from tagwright.rows.labels import label_key

# Rows known to lack a label, from which a model can learn where it does not belong.
_ENOUGH_LACKING = (15, 25)


@dataclass(frozen=True)
class Targets:
    labels: csr_array
    """Shape (rows, labels), true where a row has a label."""
    judged: Judged | None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(as_labels(dataset.labels), dataset.judged)

    @classmethod
    def for_training(cls, dataset: Dataset) -> Self:
        targets = cls.of(dataset)
        return targets.assuming_absent(targets.one_sided())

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

    @property
    def n_known(self) -> np.ndarray:
        """Shape (rows,): the labels that each row was judged on."""
        if self.judged is None:
            return np.full(len(self), self.labels.shape[1])
        return self.judged.sets.sum(axis=1)[self.judged.set_of_row]

    def known(self) -> np.ndarray | None:
        """Shape (rows, labels), true where a label was judged; None if it was everywhere."""
        return None if self.judged is None else self.judged.toarray()

    def known_at(self, labels: np.ndarray | None) -> np.ndarray:
        """Whether each row was judged on each label of its shortlist. None lists all."""
        if self.judged is None:
            return np.ones(self.labels.shape if labels is None else labels.shape, bool)
        if labels is None:
            return self.judged.toarray()
        return marked_at(self.judged.sets, labels, self.judged.set_of_row)

    def true_at(self, labels: np.ndarray | None) -> np.ndarray:
        """The same for whether each row has them."""
        return self.labels.toarray() if labels is None else marked_at(self.labels, labels)

    def where_known(self, marks: csr_array) -> csr_array:
        """Those of the marks, shape (rows, labels), that lie where a label was judged."""
        rows, labels = as_labels(marks).nonzero()
        known = np.ones(len(rows), bool)
        if self.judged is not None:
            known = marked_at(self.judged.sets, labels[:, None], self.judged.set_of_row[rows])[:, 0]
        return as_labels(csr_array((known, (rows, labels)), marks.shape))

    def moved(self, routes: csr_array) -> Self:
        """Under the labels that `label_routes` lead to.

        A label that no route reaches is absent if all labels were judged, and otherwise unknown.
        """
        judged = self.judged and Judged(
            as_labels(self.judged.sets @ routes), self.judged.set_of_row
        )
        return type(self)(as_labels(self.labels @ routes), judged)

    def one_sided(self) -> np.ndarray:
        """Shape (labels,), true for those that were judged on few rows, and hardly ever refused.

        People mostly add a new tag where it belongs and say nothing elsewhere. Learnt from those
        rows alone, it would go to every row.
        """
        enough = np.clip(self.counts / 2, *_ENOUGH_LACKING)
        rarely_judged = 2 * self.n_judged < len(self)
        return rarely_judged & (self.counts > 0) & (self.n_judged - self.counts < enough)

    def assuming_absent(self, labels: np.ndarray) -> Self:
        """With the marked labels counted as absent wherever they were unknown."""
        if self.judged is None or not labels.any():
            return self
        everywhere = vstack([csr_array(labels[None])] * self.judged.sets.shape[0])
        sets = as_labels(self.judged.sets + everywhere)
        return type(self)(self.labels, Judged(sets, self.judged.set_of_row))


def label_routes(names: Sequence[str], targets: Sequence[str]) -> csr_array:
    """Shape (names, targets), true where a name is a spelling of a target."""
    positions = {label_key(name): position for position, name in enumerate(targets)}
    found = np.array([positions.get(label_key(name), -1) for name in names], np.int64)
    sources = np.flatnonzero(found >= 0)
    entries = (np.ones(len(sources), bool), (sources, found[sources]))
    return csr_array(entries, (len(names), len(targets)))
