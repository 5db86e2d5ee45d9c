"""The precision that each cut can promise, from held-out rows.

The precision measured at a cut flatters it once the cut is picked for that figure. So this follows
Learn-then-Test (Angelopoulos and others, 2021): go down the cuts from a strict one, and promise at
each no more than the least lower confidence bound so far.
"""

import numpy as np
from scipy.special import betaincinv

from tagwright.tagger.precision import PrecisionCurve

# Half the risk that is promised. The rest allows for picking the start from the same rows, and for
# a final model that is not the folds' model.
_RISK = 0.05
_MOST_CUTS = 200


def fit_precision_curve(
    probabilities: np.ndarray, correct: np.ndarray, groups: np.ndarray, lowest: float
) -> PrecisionCurve:
    """The arrays have an entry for each label that the default rule gave a held-out row.

    `lowest` is the least of that rule's cuts.
    """
    if not len(probabilities):
        return PrecisionCurve(np.empty(0), np.empty(0))
    steps = np.quantile(probabilities, np.linspace(1, 0, _MOST_CUTS)[:-1], method="higher")
    cuts = np.append(np.unique(steps[steps > lowest])[::-1], lowest)
    bounds = np.empty(len(cuts))
    for place, cut in enumerate(cuts):
        given = probabilities >= cut
        size = _effective_size(correct[given], groups[given])
        bounds[place] = _lower_bound(correct[given].mean(), size)
    # The strictest cuts pass too few labels to prove anything, so the descent starts at the best.
    start = bounds.argmax()
    return PrecisionCurve(cuts[start:].copy(), np.minimum.accumulate(bounds[start:]))


def _effective_size(correct: np.ndarray, groups: np.ndarray) -> float:
    """As many independent labels as these are worth: those of one row or group err together."""
    errors = correct - correct.mean()
    together, apart = (np.bincount(groups, errors) ** 2).sum(), errors @ errors
    return len(correct) * apart / together if together > apart else len(correct)


def _lower_bound(precision: float, size: float) -> float:
    """Clopper and Pearson's."""
    if precision <= 0:
        return 0.0
    return float(betaincinv(precision * size, (1 - precision) * size + 1, _RISK))
