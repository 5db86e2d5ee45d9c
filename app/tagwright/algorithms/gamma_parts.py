"""What one label's Γ is made of, for one row. Labels, features and rows are positions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MOST_PARTS = 5


class Vote(NamedTuple):
    against: int | None
    """None is the virtual label."""
    won: bool
    weight: float
    margin: float


class Topic(NamedTuple):
    topic: int
    share: float
    contribution: float
    labels: list[int]
    features: list[int]
    """Columns of the scaled rows, the most telling first: enough to pick a readable few from."""


class KeptRow(NamedTuple):
    row: int
    """Its position in the training set."""
    weight: float
    labels: list[int]


class GammaParts(NamedTuple):
    remainder: float
    """What the votes, topics and rows that are not listed add to Γ."""
    votes: Sequence[Vote] = ()
    topics: Sequence[Topic] = ()
    rows: Sequence[KeptRow] = ()
    anchor_pulls: np.ndarray | None = None
    """Shape (anchors,): how far being near each one moved the votes toward the label, or 0."""
    shortlisted: bool | None = None
    """None if the model scores every label."""


def largest(values: np.ndarray, count: int = MOST_PARTS) -> np.ndarray:
    """The positions of the few values that are furthest from 0, the furthest first."""
    sizes = np.abs(values)
    positions = np.flatnonzero(sizes)
    if len(positions) > count:
        positions = np.sort(np.argpartition(-sizes, count)[:count])
    return positions[np.argsort(-sizes[positions], kind="stable")]
