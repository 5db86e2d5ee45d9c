"""The cuts that deliver a precision, as training found them on held-out rows."""

from typing import Literal

import numpy as np

from tagwright.algorithms.stored import Part, check_array, check_indices, require

Basis = Literal["held_out", "latest_rows"]


class LabelCurves(Part, frozen=True):
    """Each label's own curve. The first three arrays have an entry for each point of any curve."""

    labels: np.ndarray
    cuts: np.ndarray
    assured: np.ndarray
    n_labels: int

    def __post_init__(self) -> None:
        check_indices("a precision curve's label", self.labels, self.n_labels, None)
        for array in (self.cuts, self.assured):
            check_array("the labels' precision curves", array, np.float64, len(self.labels))


class PrecisionCurve(Part, frozen=True):
    cuts: np.ndarray
    """From the strictest down. With none, no precision is promised."""
    assured: np.ndarray
    """The precision that each cut can promise. It never rises."""
    basis: Basis = "held_out"
    """Whether all the held-out rows chose the cuts, or only the latest."""
    by_label: LabelCurves | None = None
    """None before format 3."""
    no_label: float = 0.0
    """Of the rows that are given no label, the share that can be promised to have none."""

    def __post_init__(self) -> None:
        check_array("the precision's cuts", self.cuts, np.float64, None)
        check_array("the assured precision", self.assured, np.float64, len(self.cuts))
        require((np.diff(self.assured) <= 0).all(), "the assured precision is not in order")

    def cut_for(self, precision: float) -> float | None:
        """The lowest cut that is good enough, if any is."""
        n_enough = np.count_nonzero(self.assured >= precision)
        return float(self.cuts[n_enough - 1]) if n_enough else None

    def cuts_by_label(self, precision: float) -> np.ndarray | None:
        """Shape (labels,): the lowest cut at which each label is that precise by itself, or ∞."""
        if self.by_label is None:
            return None
        curves = self.by_label
        cuts, enough = np.full(curves.n_labels, np.inf), curves.assured >= precision
        np.minimum.at(cuts, curves.labels[enough], curves.cuts[enough])
        return cuts

    def no_label_is_sure(self, precision: float) -> bool:
        """Whether a familiar row to which the default rule gives no label needs no person."""
        return self.no_label >= precision > 0
