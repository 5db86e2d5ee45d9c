"""The precision that each cut can promise, from held-out rows.

The precision measured at a cut flatters it once the cut is picked for that figure. So this follows
Learn-then-Test (Angelopoulos and others, 2021): go down the cuts from a strict one, and promise at
each no more than the least lower confidence bound so far.
"""

import numpy as np
from scipy.special import betaincinv

from tagwright.tagger.precision import LabelCurves, PrecisionCurve

# Half the risk that is promised. The rest allows for picking the start from the same rows, and for
# a final model that is not the folds' model.
_RISK = 0.05
_MOST_CUTS, _MOST_CUTS_A_LABEL = 200, 30
# Fewer could not promise three in four, even if all were right.
_FEWEST_GIVEN = 10


def fit_precision_curve(
    probabilities: np.ndarray,
    correct: np.ndarray,
    groups: np.ndarray,
    lowest: float,
    n_cuts: int = _MOST_CUTS,
) -> PrecisionCurve:
    """The arrays have an entry for each label that the default rule gave a held-out row.

    `lowest` is the least of that rule's cuts.
    """
    if not len(probabilities):
        return PrecisionCurve(np.empty(0), np.empty(0))
    steps = np.quantile(probabilities, np.linspace(1, 0, n_cuts)[:-1], method="higher")
    cuts = np.append(np.unique(steps[steps > lowest])[::-1], lowest)
    groups = np.unique_inverse(groups)[1]
    passing = (probabilities >= cut for cut in cuts)
    bounds = np.array([assured_share(correct[given], groups[given]) for given in passing])
    # The strictest cuts pass too few labels to prove anything, so the descent starts at the best.
    start = bounds.argmax()
    return PrecisionCurve(cuts[start:].copy(), np.minimum.accumulate(bounds[start:]))


def fit_label_curves(
    probabilities: np.ndarray,
    correct: np.ndarray,
    groups: np.ndarray,
    labels: np.ndarray,
    cuts: np.ndarray,
) -> LabelCurves:
    """The same for each label alone. `labels` has each entry's, and `cuts` the default rule's."""
    points = [np.empty((3, 0))]
    for label in np.flatnonzero(np.bincount(labels) >= _FEWEST_GIVEN):
        own = np.flatnonzero(labels == label)
        curve = fit_precision_curve(
            probabilities[own], correct[own], groups[own], cuts[label], _MOST_CUTS_A_LABEL
        )
        points.append(np.array([np.full(len(curve.cuts), label), curve.cuts, curve.assured]))
    owners, point_cuts, assured = np.hstack(points)
    return LabelCurves(owners.astype(np.int32), point_cuts, assured, len(cuts))


def assured_share(correct: np.ndarray, groups: np.ndarray) -> float:
    """Clopper and Pearson's lower bound on the share that is correct."""
    if not correct.any():
        return 0.0
    share, size = correct.mean(), _effective_size(correct, groups)
    return float(betaincinv(share * size, (1 - share) * size + 1, _RISK))


def _effective_size(correct: np.ndarray, groups: np.ndarray) -> float:
    """As many independent labels as these are worth: those of one row or group err together."""
    errors = correct - correct.mean()
    together, apart = (np.bincount(groups, errors) ** 2).sum(), errors @ errors
    return len(correct) * apart / together if together > apart else len(correct)
