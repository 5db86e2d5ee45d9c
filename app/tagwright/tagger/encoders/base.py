"""The small interface of every encoder, and of what it is fitted from."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from tagwright.algorithms.matrices import Matrix


class Encoded(NamedTuple):
    features: Matrix
    """Shape (rows, the encoder's width)."""
    known: np.ndarray
    """Shape (rows,), from 0 to 1: how much of a row's content the features stand for."""
    odds: np.ndarray | None = None
    """Shape (rows, labels): a tuned encoder's log-odds."""

    def take(self, positions: np.ndarray | slice) -> "Encoded":
        odds = None if self.odds is None else self.odds[positions]
        return Encoded(self.features[positions], self.known[positions], odds)


class Weights(NamedTuple):
    """How a view weighs other features beside its numbers."""

    category: float
    """The value of a one-hot entry."""
    unit_length: float
    """The length of a block whose rows have length 1."""


class Encoder(Protocol):
    """Turns one column into a block of features."""

    worth: ClassVar[int]
    """How many ordinary columns it counts for, where a table has several kinds."""

    has_words: ClassVar[bool]
    """Whether its `pieces` are words of the cell, and not the column as a whole."""

    @property
    def column(self) -> str: ...

    @property
    def width(self) -> int: ...

    def weight(self, weights: Weights) -> float: ...

    def encode(self, cells: Sequence[str | None]) -> Encoded: ...

    def feature_name(self, position: int) -> str: ...

    def pieces(
        self, cell: str | None, features: np.ndarray, parts: np.ndarray
    ) -> tuple[list[str], np.ndarray]:
        """What an explanation may leave out of a cell, and roughly the part of each in a score.

        `parts` has shape (labels, the cell's `features`), and the result (labels, pieces).
        """

    def without(self, cell: str | None, pieces: list[str]) -> list[str]:
        """The cell once for each piece, without that piece."""

    def examples(self) -> Sequence[str | None]:
        """Cells like those of the training rows, to try a loaded model on."""


class ColumnData(Protocol):
    """All that can be worked out from a column before the rows are cut into folds."""

    def fit(self, positions: np.ndarray) -> tuple[Encoder, Encoded]:
        """An encoder that has learnt from these rows alone, and all the rows encoded by it."""
