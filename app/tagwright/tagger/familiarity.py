"""How like the training data a row is, and how sure the model may be of one that is not.

A row's *contrast* is how much nearer its nearest training rows are than training rows are on
average. It is near 0 far from the data, where all are about equally distant, and as much so in the
empty middle of wide data, where a row of zeros or of means lies. It needs no unit, so it serves
every kind of input. Its rank among the held-out rows' contrasts is a conformal p-value.
"""

from typing import NamedTuple, Self

import numpy as np

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.stored import Part, check_array, require
from tagwright.schemas.prediction import MIN_FAMILIARITY

_NEIGHBOURS = 5
# The highest probability for a novel row. It is above every tuned cut, so such a row keeps its
# labels: training rows are often more alike than real ones, and a text in other words is novel.
UNSURE = 0.75
# The familiarity at which the ceiling has risen to 1.
_FAMILIAR = 0.07
# Under this contrast, unless held-out rows have as little, no training row is near in any real
# sense. The ceiling then falls, and at half of it leaves each label no more than its base rate.
_FAINT, _FAINT_SHARE = 0.25, 0.01
# With few features, even noise has a contrast: about this over the root of their number.
_BY_CHANCE = 2.7
_PAST_NOISE = 1.25
_NAMED = 0.6


class Listed(NamedTuple):
    """The rows' shortlists, where the probabilities are of those alone."""

    labels: np.ndarray
    coverage: np.ndarray
    """How much of each label's name or description its row has, from 0 to 1."""


def contrasts(distances: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Shape (rows, 2), from 0 to 1, given the distances to the anchors, shape (rows, anchors).

    What the encoders had to drop counts against a row. Otherwise a foreign text with one known
    word would look just like the training texts that have that word. The first column counts it
    as a distance would, and sets the ceiling. The second counts it four times over, since strange
    words tell another domain better than distance does, and sets the rank.
    """
    return _contrasts(distances, known)


class Familiarity(Part, frozen=True):
    held_out: np.ndarray
    """The held-out rows' contrasts that set the rank, ascending."""
    faint: float
    rates: np.ndarray
    """Shape (labels,): each label's share of the training rows."""
    noise: float | None = None
    """The contrast of random vectors, where the ceiling reaches 0. None stands for half `faint`."""

    def __post_init__(self) -> None:
        check_array("the held-out contrasts", self.held_out, np.float64, None)
        check_array("the labels' rates", self.rates, np.float64, None)
        ascends = len(self.held_out) and (np.diff(self.held_out) >= 0).all()
        require(ascends and 0 <= self.faint <= 1, "the held-out contrasts are inconsistent")
        require(self.noise is None or self.noise < self.faint, "noise would count as familiar")

    @classmethod
    def of(
        cls, held_out: np.ndarray, n_features: int, rates: np.ndarray, noise: float | None = None
    ) -> Self:
        """`noise` is a contrast that random vectors seldom pass, if that was measured."""
        least, low = np.quantile(held_out[:, 0], [_FAINT_SHARE, MIN_FAMILIARITY]).tolist()
        faint = min(max(_FAINT, 2 * _BY_CHANCE / max(n_features, 1) ** 0.5), least)
        if noise is None or not faint / 2 < noise < least:
            return cls(np.sort(held_out[:, 1]), faint, rates)
        return cls(np.sort(held_out[:, 1]), max(faint, min(_PAST_NOISE * noise, low)), rates, noise)

    def temper(
        self, contrast: np.ndarray, probabilities: np.ndarray, listed: Listed | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's familiarity, its ceiling, and its probabilities under that ceiling."""
        floors = self.rates[None]
        if listed is not None:
            # A text on a rare label's subject is unfamiliar by nature, yet may well name it.
            floors = np.where(listed.coverage >= _NAMED, UNSURE, self.rates[listed.labels])
        if self.noise is not None:
            height = (contrast[:, 0] - self.noise) / (self.faint - self.noise)
            contrast = np.column_stack([self.faint * (1 + height) / 2, contrast[:, 1]])
        return _temper(contrast, probabilities, self.held_out, self.faint, floors)


@kernel
def _contrasts(distances: np.ndarray, known: np.ndarray) -> np.ndarray:
    n_rows, n_anchors = distances.shape
    # With few anchors, five would be most of them.
    nearest = np.empty(min(_NEIGHBOURS, n_anchors // 10 + 1))
    out = np.empty((n_rows, 2))
    for row in range(n_rows):
        own, squares = distances[row], 0.0
        for j in range(n_anchors):
            squares += own[j] * own[j]
        nearest[:] = furthest = np.inf
        for j in range(n_anchors):
            if own[j] < furthest:
                place = len(nearest) - 1
                while place > 0 and nearest[place - 1] > own[j]:
                    nearest[place] = nearest[place - 1]
                    place -= 1
                nearest[place] = own[j]
                furthest = nearest[-1]
        near = 0.0
        for distance in nearest:
            near += distance * distance / len(nearest)
        contrast = max(1 - near * n_anchors / squares, 0.0) if squares > 0 else 1.0
        out[row, 0] = contrast * known[row]
        # Rounding keeps a tie a tie, whichever way a batch's distances were summed.
        out[row, 1] = np.rint(1e7 * contrast * known[row] ** 4) / 1e7
    return out


@kernel
def _temper(
    contrast: np.ndarray,
    probabilities: np.ndarray,
    held_out: np.ndarray,
    faint: float,
    floors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    familiarity, ceilings = np.empty(len(contrast)), np.ones(len(contrast))
    tempered = probabilities.copy()
    for row in range(len(contrast)):
        rank = np.searchsorted(held_out, contrast[row, 1], side="right") / len(held_out)
        familiarity[row] = rank
        if contrast[row, 0] < faint:
            ceilings[row] = UNSURE * max(2 * contrast[row, 0] / faint - 1, 0.0)
        elif rank < _FAMILIAR:
            rise = max(rank - MIN_FAMILIARITY, 0.0) / (_FAMILIAR - MIN_FAMILIARITY)
            ceilings[row] = UNSURE + (1 - UNSURE) * rise
        else:
            continue
        for label, floor in enumerate(floors[row % len(floors)]):
            # The ceiling slopes a little, so that the labels under it keep their order.
            probability = probabilities[row, label]
            most = max(ceilings[row], floor) * (0.9 + 0.1 * probability)
            tempered[row, label] = min(probability, most)
    return familiarity, ceilings, tempered
