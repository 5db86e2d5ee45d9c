"""Numbers as normal scores of their ranks, so that a column's long tail cannot rule a distance."""

from typing import Self

import numpy as np
from scipy.special import ndtri

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.matrices import Matrix, as_dense
from tagwright.algorithms.stored import Part, check_array, require

_SHARES = np.linspace(0, 1, 33)


class Ranks(Part, frozen=True):
    knots: np.ndarray
    """Shape (columns, knots): quantiles of the training rows."""
    scores: np.ndarray
    """What each knot becomes. Equal knots have equal scores."""

    def __post_init__(self) -> None:
        check_array("the ranks' knots", self.knots, np.float64, None, len(_SHARES))
        check_array("the ranks' scores", self.scores, np.float64, *self.knots.shape)
        require((np.diff(self.knots) >= 0).all(), "the ranks' knots are not in order")

    @classmethod
    def fit(cls, numbers: Matrix) -> Self:
        knots, shares = np.zeros((2, numbers.shape[1], len(_SHARES)))
        for column, values in enumerate(as_dense(numbers).T):
            present = values[~np.isnan(values)]
            if len(present):
                knots[column] = np.quantile(present, _SHARES, method="nearest")
            _, ties = np.unique(knots[column], return_inverse=True)
            shares[column] = (np.bincount(ties, _SHARES) / np.bincount(ties))[ties]
        return cls(knots, ndtri(0.01 + 0.98 * shares))

    def apply(self, numbers: Matrix) -> np.ndarray:
        return _apply(np.require(as_dense(numbers), requirements="W"), self.knots, self.scores)


@kernel
def _apply(numbers: np.ndarray, all_knots: np.ndarray, all_scores: np.ndarray) -> np.ndarray:
    out = np.full(numbers.shape, np.nan)
    for row in range(len(numbers)):
        for column, value in enumerate(numbers[row]):
            knots, scores = all_knots[column], all_scores[column]
            # Past the ends it grows slowly and without bound, so that a wild row is still strange.
            span = max(knots[-1] - knots[0], 1e-300)
            if value <= knots[0]:
                out[row, column] = scores[0] - np.log1p(min((knots[0] - value) / span, 1e300))
            elif value >= knots[-1]:
                out[row, column] = scores[-1] + np.log1p(min((value - knots[-1]) / span, 1e300))
            elif not np.isnan(value):
                above = np.searchsorted(knots, value)
                share = (knots[above] - value) / (knots[above] - knots[above - 1])
                out[row, column] = scores[above] + share * (scores[above - 1] - scores[above])
    return out
