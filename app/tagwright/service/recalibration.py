"""The cuts that recent spot checks call for. Nothing here reads the store.

Too few checks lie above any one cut to read its precision off them. So a logistic curve from the
model's probability to the chance of being right is fitted to all of them, starting from the
model's own word, and a cut's precision is that curve's mean over the labels that pass it. The curve
cannot see errors that are as common at every probability, so the checks must bear a cut out too.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import numpy as np
from scipy.special import expit, logit

from tagwright.service.spot_checks import Check
from tagwright.tagger.decision import LiveCuts

NOTHING_PASSES = 2.0

_FEWEST_CHECKS = 10
# A plain count of errors needs more checks than the curve does.
_CURVE_HALF_LIFE, _COUNT_HALF_LIFE = 60, 150
# A count is read over enough labels to be allowed this many errors, and only once those are the
# surest third. Before that they include labels that no cut would give.
_FEWEST_ERRORS, _SUREST_SHARE = 3, 1 / 3
# Of the shift and the slope of the log-odds, which turn about a probability of 0.82.
_PRIOR_PRECISION = np.diag([1 / 0.8**2, 1 / 0.3**2])
_PIVOT = 1.5
_NEWTON_STEPS = 12
# Tomorrow's rows are not today's, so a cut aims at fewer errors than are allowed: always at the
# first share of them, and at the second as far as that leaves the third share of the labels.
_LOOSEST_AIM, _STRICTEST_AIM, _LABELS_LEFT = 0.85, 1 / 3, 0.76


@dataclass(frozen=True)
class _Labels:
    """Judged candidates, the likeliest first. Each array has the shape (labels,)."""

    probabilities: np.ndarray
    right: np.ndarray
    shares: np.ndarray
    ages: np.ndarray
    """In checks."""

    @classmethod
    def of(cls, checks: Sequence[Check]) -> Self:
        """The checks are newest first. Those of one stratum are equally old."""
        sizes: dict[int, float] = defaultdict(float)
        for check in checks:
            sizes[check.stratum] += check.share
        ages = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
        found = [
            (probability, right, check.share, ages[check.stratum])
            for check in checks
            for _, probability, right in check.candidates
        ]
        return cls(*np.array(sorted(found, reverse=True), float).reshape(-1, 4).T)

    def weights(self, half_life: int) -> np.ndarray:
        return self.shares * 0.5 ** (self.ages / half_life)

    def recalibrated(self, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest shift and slope under a prior at `start`, and each label's chance."""
        odds = logit(self.probabilities.clip(1e-3, 1 - 1e-3))
        design, fitted = np.column_stack([np.ones_like(odds), odds - _PIVOT]), start
        weights = self.weights(_CURVE_HALF_LIFE)
        for _ in range(_NEWTON_STEPS):
            chances = expit(odds + design @ fitted)
            gradient = design.T @ (weights * (self.right - chances))
            curvature = (design.T * (weights * chances * (1 - chances))) @ design
            gradient -= _PRIOR_PRECISION @ (fitted - start)
            step = np.linalg.solve(curvature + _PRIOR_PRECISION, gradient)
            fitted = fitted + step / max(1, np.abs(design @ step).max() / 2)  # or it overshoots
        return fitted, expit(odds + design @ fitted)

    def cut(self, chances: np.ndarray, precision: float) -> float:
        """0 where the checks give no cause to raise the version's own."""
        allowed, weights = 1 - precision, self.weights(_CURVE_HALF_LIFE)
        if np.average(1 - self.right, weights=weights) <= _STRICTEST_AIM * allowed:
            return 0
        passed = np.cumsum(weights)
        errors = np.cumsum(weights * (1 - chances)) / passed
        is_cut = np.append(np.diff(self.probabilities) < 0, True)  # Equals pass together.

        def n_passing(enough: np.ndarray) -> int:
            return int(np.flatnonzero(enough & is_cut).max(initial=-1)) + 1

        borne_out = is_cut & self._borne_out(allowed)
        n_most = n_passing(borne_out & (errors <= _LOOSEST_AIM * allowed))
        if not n_most:
            return NOTHING_PASSES
        n_affordable = n_passing(passed <= _LABELS_LEFT * passed[n_passing(errors <= allowed) - 1])
        n_safe = n_passing(errors <= _STRICTEST_AIM * allowed)
        n_kept = min(n_most, max(n_affordable, n_safe) or n_most)
        n_kept += int(borne_out[n_kept - 1 :].argmax())
        return 0 if n_kept == len(passed) else float(self.probabilities[n_kept - 1])

    def _borne_out(self, allowed: float) -> np.ndarray:
        """Whether the labels down to each were as often right as promised, or too few to tell."""
        weights = self.weights(_COUNT_HALF_LIFE)
        passed, wrong = np.cumsum(weights), np.cumsum(weights * (1 - self.right))
        if _SUREST_SHARE * passed[-1] < _FEWEST_ERRORS / allowed:
            return np.ones(len(passed), bool)
        enough = np.searchsorted(passed, _FEWEST_ERRORS / allowed)
        return (wrong <= allowed * passed)[np.maximum(np.arange(len(passed)), enough)]


def live_cuts(checks: Sequence[Check], precision: float, *, by_label: bool) -> LiveCuts | None:
    """None while there are too few checks. They are weighed, and newest first."""
    if sum(bool(check.candidates) for check in checks) < _FEWEST_CHECKS:
        return None
    labels = _Labels.of(checks)
    overall, chances = labels.recalibrated(np.zeros(2))
    if not by_label:
        return LiveCuts(labels.cut(chances, precision), {})
    of_label = defaultdict(list)
    for check in checks:
        for candidate in check.candidates:
            own = Check(check.stratum, check.row, {}, candidates=[candidate], share=check.share)
            of_label[candidate[0]].append(own)
    cuts = {}
    for name, own_checks in of_label.items():
        labels = _Labels.of(own_checks)
        cuts[name] = labels.cut(labels.recalibrated(overall)[1], precision)
    return LiveCuts(None, cuts)
