"""The cuts that deliver a precision, as training found them on held-out rows."""

import numpy as np

from tagwright.algorithms.stored import Part, check_array, require


class PrecisionCurve(Part, frozen=True):
    cuts: np.ndarray
    """From the strictest down."""
    assured: np.ndarray
    """The precision that each cut can promise. It never rises."""

    def __post_init__(self) -> None:
        check_array("the precision's cuts", self.cuts, np.float64, None)
        check_array("the assured precision", self.assured, np.float64, len(self.cuts))
        require((np.diff(self.assured) <= 0).all(), "the assured precision is not in order")

    def cut_for(self, precision: float) -> float | None:
        """The lowest cut that is good enough, if any is."""
        n_enough = np.count_nonzero(self.assured >= precision)
        return float(self.cuts[n_enough - 1]) if n_enough else None
