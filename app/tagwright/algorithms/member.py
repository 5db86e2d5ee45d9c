"""The small interface of every model that a tagger can stack, and of what fits it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from tagwright.algorithms.distance_table import DistanceTable
from tagwright.algorithms.distances import Anchors
from tagwright.algorithms.matrices import Matrix
from tagwright.algorithms.parallel import Work

_BLOCK_CELLS = 2_000_000


class ScaledRows:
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

    def signals(self, batch: ScaledRows) -> Signals: ...


def block_rows(cells_a_row: int) -> int:
    """How many rows to score at once, so that memory follows the block and not the batch."""
    return min(max(_BLOCK_CELLS // max(cells_a_row, 1), 8), 512)


Setting = dict[str, Any]


@dataclass(frozen=True)
class Outline:
    """What a learner knows of the whole training set when it lists the settings to try.

    Budgets are fixed from this too, so that held-out scores come from models like the final one.
    """

    n_rows: int
    label_counts: np.ndarray
    variance: float
    """Of the scaled features, summed, to the nearest power of ten."""
    effort: str
    is_sparse: bool = False


@dataclass(frozen=True)
class TrainingSet:
    X: Matrix
    Y: np.ndarray
    seed: int
    table: DistanceTable | None = None


class Learner(Protocol):
    """Fits one kind of member. `training` picks among `settings` on held-out rows."""

    @property
    def settings(self) -> list[Setting]:
        """The first is for data too small to choose on."""

    def fit(self, problem: TrainingSet, settings: list[Setting], work: Work) -> Sequence[Member]:
        """A model for each setting, sharing what work they can."""
