"""The small interface of every fitted model that a tagger can stack."""

from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from tagwright.algorithms.distances import Anchors
from tagwright.algorithms.parts import Matrix

_BLOCK_CELLS = 2_000_000


class Batch:
    """A block of scaled rows. Their distances to the anchors are measured once, if asked for."""

    def __init__(self, X: Matrix, anchors: Anchors | None = None) -> None:
        self.X = X
        self._anchors = anchors
        self._distances: np.ndarray | None = None

    @property
    def distances(self) -> np.ndarray:
        if self._distances is None:
            assert self._anchors is not None
            self._distances = self._anchors.distances(self.X)
        return self._distances


class Signals(NamedTuple):
    values: np.ndarray
    """Shape (rows, labels, signals): what calibration works from. Higher means more likely."""
    gamma: np.ndarray | None = None
    """Shape (rows, labels): the paper's own score, for the two methods that have one."""
    threshold: np.ndarray | None = None


class Member(Protocol):
    n_signals: ClassVar[int]

    @property
    def n_labels(self) -> int: ...

    @property
    def row_work(self) -> int:
        """Roughly the multiply-adds for one row."""

    def check_inputs(self, n_features: int, n_anchors: int) -> None:
        """Raise ValueError unless the model was made for batches of this shape."""

    def signals(self, batch: Batch) -> Signals: ...


def block_rows(cells_a_row: int) -> int:
    """How many rows to score at once, so that memory follows the block and not the batch."""
    return min(max(_BLOCK_CELLS // max(cells_a_row, 1), 8), 512)
