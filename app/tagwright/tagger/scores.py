"""A model's numbers for some rows, before any label is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from tagwright.algorithms.member import ScaledRows


@dataclass(slots=True)
class Scores:
    gamma: np.ndarray
    """Shape (rows, labels), like `probabilities`; or (rows, length of the shortlist)."""
    gamma_threshold: np.ndarray
    """Shape (rows,)."""
    probabilities: np.ndarray | None
    labels: np.ndarray | None = None
    """With a shortlist: the label of each entry of `gamma` and `probabilities`, the best first."""
    familiarity: np.ndarray | None = None
    """Shape (rows,), like `ceilings`. Both are None for a version that cannot tell."""
    ceilings: np.ndarray | None = None
    scaled: ScaledRows | None = None
    """The rows as the first view has them, for explanations. `take` and `join` leave it out."""

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        parts = zip(*(block._arrays() for block in blocks), strict=True)
        arrays: list[Any] = [None if each[0] is None else np.concatenate(each) for each in parts]
        return cls(*arrays)

    def take(self, rows: slice) -> Self:
        arrays: list[Any] = [None if each is None else each[rows] for each in self._arrays()]
        return type(self)(*arrays)

    def place(self, row: int, label: int) -> int | None:
        """The column that has a label's scores in this row, if it has any."""
        if self.labels is None:
            return label
        return next(iter(np.flatnonzero(self.labels[row] == label).tolist()), None)

    def by_entry(self, by_label: np.ndarray) -> np.ndarray:
        """An array of shape (labels,), in a form that lines up with the scores."""
        return by_label if self.labels is None else by_label[self.labels]

    def marked(self, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and the label of each true entry of an array in the shape of the scores."""
        rows, places = np.divmod(marks.ravel().nonzero()[0], marks.shape[1])  # far quicker than 2-D
        return rows, places if self.labels is None else self.labels[rows, places]

    def _arrays(self) -> list[Any]:
        return [getattr(self, name) for name in _ARRAYS]


_ARRAYS = [field.name for field in fields(Scores) if field.name != "scaled"]
