"""A model's numbers for some rows, before any label is chosen."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from tagwright.algorithms.member import ScaledRows


class _Triple(NamedTuple):
    gamma: np.ndarray
    """Shape (rows, labels), like `probabilities`."""
    gamma_threshold: np.ndarray
    """Shape (rows,)."""
    probabilities: np.ndarray | None


class Scores(_Triple):
    """Callers unpack these as three, so `labels` is no part of the tuple."""

    labels: np.ndarray | None = None
    """With a shortlist: the label of each entry of `gamma` and `probabilities`, the best first."""

    def __new__(
        cls,
        gamma: np.ndarray,
        gamma_threshold: np.ndarray,
        probabilities: np.ndarray | None,
        labels: np.ndarray | None = None,
    ) -> Self:
        scores = tuple.__new__(cls, (gamma, gamma_threshold, probabilities))
        scores.labels = labels
        return scores

    def place(self, row: int, label: int) -> int | None:
        """The column that has a label's scores in this row, if it has any."""
        if self.labels is None:
            return label
        return next(iter(np.flatnonzero(self.labels[row] == label).tolist()), None)

    def by_entry(self, by_label: np.ndarray) -> np.ndarray:
        """An array of shape (labels,), in a form that lines up with the scores."""
        return by_label if self.labels is None else by_label[self.labels]

    def spread(self, n_labels: int) -> "Scores":
        """With a column for every label, and 0 for those that are not shortlisted."""
        assert self.labels is not None
        gamma, probabilities = np.zeros((2, len(self.gamma), n_labels))
        np.put_along_axis(gamma, self.labels, self.gamma, axis=1)
        if self.probabilities is None:
            return Scores(gamma, self.gamma_threshold, None)
        np.put_along_axis(probabilities, self.labels, self.probabilities, axis=1)
        return Scores(gamma, self.gamma_threshold, probabilities)


class Scoring(NamedTuple):
    """`Scores`, with what decisions and explanations need besides."""

    scores: Scores
    familiarity: np.ndarray | None = None
    """Shape (rows,), like `ceilings`. Both are None for a version that cannot tell."""
    ceilings: np.ndarray | None = None
    scaled: ScaledRows | None = None
    """The rows as the first view has them. Kept for a single block only."""

    def take(self, rows: slice) -> "Scoring":
        (gamma, threshold, probabilities), labels = self.scores, self.scores.labels
        return Scoring(
            Scores(gamma[rows], threshold[rows], _part(probabilities, rows), _part(labels, rows)),
            _part(self.familiarity, rows),
            _part(self.ceilings, rows),
        )


def _part(array: np.ndarray | None, rows: slice) -> np.ndarray | None:
    return None if array is None else array[rows]


def join_blocks(blocks: Sequence[Scoring]) -> Scoring:
    def joined(arrays: Sequence[np.ndarray | None]) -> np.ndarray | None:
        present = [array for array in arrays if array is not None]
        return np.concatenate(present) if present else None

    gamma, thresholds, probabilities = zip(*(block.scores for block in blocks), strict=True)
    labels = [block.scores.labels for block in blocks]
    return Scoring(
        Scores(
            np.concatenate(gamma), np.concatenate(thresholds), joined(probabilities), joined(labels)
        ),
        joined([block.familiarity for block in blocks]),
        joined([block.ceilings for block in blocks]),
    )
