"""A model's numbers for some rows, before any label is chosen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tagwright.algorithms.member import ScaledRows


class Scores(NamedTuple):
    gamma: np.ndarray
    """Shape (rows, labels), like `probabilities`."""
    gamma_threshold: np.ndarray
    """Shape (rows,)."""
    probabilities: np.ndarray | None


class Scoring(NamedTuple):
    """`Scores`, with what decisions and explanations need besides."""

    scores: Scores
    familiarity: np.ndarray | None = None
    """Shape (rows,), like `ceilings`. Both are None for a version that cannot tell."""
    ceilings: np.ndarray | None = None
    untempered: np.ndarray | None = None
    """The probabilities before the ceilings. Kept for a single block only, like `scaled`."""
    scaled: ScaledRows | None = None
    """The rows as the first view has them."""


def join_blocks(blocks: Sequence[Scoring]) -> Scoring:
    def joined(arrays: Sequence[np.ndarray | None]) -> np.ndarray | None:
        present = [array for array in arrays if array is not None]
        return np.concatenate(present) if present else None

    gamma, thresholds, probabilities = zip(*(block.scores for block in blocks), strict=True)
    return Scoring(
        Scores(np.concatenate(gamma), np.concatenate(thresholds), joined(probabilities)),
        joined([block.familiarity for block in blocks]),
        joined([block.ceilings for block in blocks]),
    )
