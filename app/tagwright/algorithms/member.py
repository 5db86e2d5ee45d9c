"""The small interface of every model that a tagger can stack, and of what fits it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.distance_table import DistanceTable
from tagwright.algorithms.distances import Anchors
from tagwright.algorithms.gamma_parts import GammaParts
from tagwright.algorithms.matrices import Matrix, as_labels
from tagwright.algorithms.parallel import Work
from tagwright.algorithms.stored import Part

_BLOCK_CELLS = 2_000_000


class ScaledRows:
    """A block of scaled rows. Their distances to the anchors are measured once, if asked for."""

    def __init__(
        self, X: Matrix, anchors: Anchors | None = None, odds: np.ndarray | None = None
    ) -> None:
        self.X = X
        self.anchors = anchors
        self.odds = odds
        """Shape (rows, labels): a tuned encoder's log-odds."""
        self._distances: np.ndarray | None = None

    @property
    def distances(self) -> np.ndarray:
        """Shape (rows, anchors)."""
        if self._distances is None:
            assert self.anchors is not None
            self._distances = self.anchors.distances(self.X)
        return self._distances

    def stored(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """One row's columns and values: all of a dense row, and what a sparse one stores."""
        if isinstance(self.X, np.ndarray):
            return np.arange(self.X.shape[1]), self.X[row]
        own = slice(self.X.indptr[row], self.X.indptr[row + 1])
        return self.X.indices[own], self.X.data[own]


class Signals(NamedTuple):
    values: np.ndarray
    """Shape (rows, labels, signals): what calibration works from. Higher means more likely."""
    gamma: np.ndarray | None = None
    """Shape (rows, labels): the paper's own score, for the two methods that have one."""
    threshold: np.ndarray | None = None
    """Shape (rows,): the Γ to beat."""
    labels: np.ndarray | None = None
    """From a member with a shortlist: the label of each of the other arrays' entries."""


class ValidationRows(NamedTuple):
    """Rows that a member's setting was tried on: held-out ones, if any could be spared."""

    signals: np.ndarray
    """Shape (rows, labels, signals)."""
    truth: np.ndarray
    """Shape (rows, labels)."""
    chosen: np.ndarray | None = None
    """Shape (rows, labels): what the default rule gave. None where there are no probabilities."""
    known: np.ndarray | None = None
    """Shape (rows, labels), false where `truth` was not judged."""
    rows: np.ndarray | None = None
    """Shape (rows,): the held-out rows' positions in the dataset."""
    extras: np.ndarray | None = None
    """What `Learner.score_held` gave beside their signals."""


class Member(Part, frozen=True):
    """A fitted model. A subclass's tag and fields are part of the bundle format."""

    n_signals: ClassVar[int] = 1
    gives_gamma: ClassVar[bool] = False
    uses_distances: ClassVar[bool] = False

    @property
    def n_labels(self) -> int:
        raise NotImplementedError

    @property
    def shortlist(self) -> int | None:
        """How many labels it scores for a row, if not all. Such a member stands alone."""
        return None

    @property
    def gives_odds(self) -> bool:
        """Whether its first signal is calibrated log-odds already."""
        return False

    @property
    def row_work(self) -> int:
        """Roughly the multiply-adds for one row."""
        raise NotImplementedError

    @property
    def scratch_cells(self) -> int:
        """The numbers that scoring one row holds at once, apart from its distances and signals."""
        return 0

    @property
    def training_rows(self) -> np.ndarray:
        """The positions of the training rows that it keeps itself, and so can name."""
        return np.empty(0, np.int32)

    def check_inputs(self, n_features: int, n_anchors: int) -> None:
        """Raise ValueError unless the model was made for rows of this shape."""
        raise NotImplementedError

    def signals(self, rows: ScaledRows) -> Signals:
        raise NotImplementedError

    def odds_of(self, rows: ScaledRows, labels: list[int]) -> np.ndarray:
        """Shape (rows, labels), for variants of the first row. Needs `gives_odds`."""
        raise NotImplementedError

    def explain_gamma(self, rows: ScaledRows, labels: list[list[int]]) -> list[list[GammaParts]]:
        """For each row, the parts of Γ for each of its listed labels. Needs `gives_gamma`."""
        raise NotImplementedError

    def slopes(self, rows: ScaledRows, row: int, labels: list[int]) -> np.ndarray:
        """About how each label's first signal changes with each of `rows.stored(row)`.

        Shape (labels, stored features). Needs `gives_gamma`.
        """
        raise NotImplementedError


def block_rows(cells_a_row: int) -> int:
    """How many rows to score at once, so that memory follows the block and not the batch."""
    return min(max(_BLOCK_CELLS // max(cells_a_row, 1), 8), 512)


Setting = dict[str, Any]
"""Parameters by name, as a version's `params` shows them."""


@dataclass(frozen=True)
class TrainingSummary:
    """What a learner knows of the whole training set when it lists the settings to try.

    Budgets are fixed from this too, so that held-out scores come from models like the final one.
    """

    n_rows: int
    label_counts: np.ndarray
    """Shape (labels,)."""
    variance: float
    """Of the scaled features, summed, to the nearest power of ten."""
    effort: str
    is_sparse: bool = False


@dataclass(frozen=True)
class TrainingSize:
    """What is known of a training set before its features are encoded."""

    labels: csr_array
    n_features: int
    """An estimate of the scaled columns that are not zero throughout."""


class Phrases(NamedTuple):
    """The labels' names and descriptions, encoded as rows are. Data with no text has none."""

    X: csr_array
    labels: np.ndarray
    """Shape (phrases,): whose each one is."""


@dataclass
class TrainingSet:
    X: Matrix
    labels: csr_array
    """Shape (rows, labels)."""
    seed: int
    table: DistanceTable | None = None
    known: np.ndarray | None = None
    """Shape (rows, labels), false where a label was not judged. Such an entry counts in no fit."""
    known_at: Callable[[np.ndarray], np.ndarray] | None = None
    """For a shortlist, in place of `known`: whether each row was judged on its listed labels."""
    phrases: Phrases | None = None
    """For a shortlist."""

    def __post_init__(self) -> None:
        if self.known is not None and self.known.all():
            self.known = None
        if self.known is not None:
            self.known = np.ascontiguousarray(self.known, bool)
            self.labels = self.labels.multiply(self.known)
        self.labels = as_labels(self.labels)

    @cached_property
    def Y(self) -> np.ndarray:
        """`labels` as dense booleans, for the members whose arithmetic needs them."""
        return self.labels.toarray()


class Learner(ABC):
    """Fits one kind of member. `training` picks among its settings on held-out rows."""

    needs_non_negative: ClassVar[bool] = False
    uses_distances: ClassVar[bool] = False
    """Whether `fit` needs a `DistanceTable`. The first such learner's budget sets its size."""
    most_cells: ClassVar[dict[str, float]] = {}
    """By effort, the rows × labels up to which `auto` tries this member. No entry is no limit."""
    serving_cost: ClassVar[float] = 1
    """How many times the usual gain it must bring to a stack, for what it adds to a prediction."""

    settings: list[Setting]
    """The first is for data too small to choose on."""
    max_candidates: int | None = None
    searches: bool = False
    """Whether `narrow` asks for trials."""

    @abstractmethod
    def __init__(self, params: Setting, summary: TrainingSummary) -> None:
        """`params` are the user's for this algorithm, and empty in a stack."""

    @abstractmethod
    def fit(self, training: TrainingSet, settings: list[Setting], work: Work) -> Sequence[Member]:
        """A model for each setting, sharing what work they can."""

    def narrow(self, best_of: Callable[[list[Setting]], Setting]) -> list[Setting]:
        """The settings for the last trial. `best_of` runs an earlier round and names its winner."""
        return self.settings

    def score_held(
        self, model: Member, rows: ScaledRows, positions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Held-out rows' signals, and whatever else a later step needs of some of them."""
        return model.signals(rows).values, np.empty((0, 0))

    def tune_gamma(
        self, model: Member, setting: Setting, scored: ValidationRows
    ) -> tuple[Member, Setting]:
        """The final model with its Γ suited to these rows, and its setting with what was chosen.

        The model's signals stay as they were, since the probabilities were calibrated on them.
        """
        return model, setting

    def budgets_applied(self, labels: csr_array, setting: Setting) -> dict[str, int]:
        """The budgets that change a fit on these labels."""
        return {}

    @classmethod
    def memory_needs(cls, params: Setting, shape: TrainingSize) -> dict[str, float]:
        """The bytes of the largest arrays, each under the advice that would shrink it.

        Members are fitted in turn, so of their needs under one advice only the largest counts.
        """
        return {}
