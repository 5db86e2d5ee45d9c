"""Which changes brought labels that the other rows cannot explain."""

import numpy as np

from tagwright.training.gate.answers import HeldOutAnswers

_MOST_NAMED = 3
_STANDARD_ERRORS = 2
# Right corrections are hard rows, and fit badly too. So unless a version was shown to be harmed,
# a change must cost this much: by itself, or as the only one of several that stands out.
_LARGE_HARM, _NOTABLE_HARM, _SEVERAL = 0.04, 0.015, 3


def harmful_changes(
    answers: HeldOutAnswers, changes: np.ndarray, usual_f1: float, *, proven: bool
) -> list[int]:
    """The worst first. `changes` has one for each of the answers' rows, and 0 is never named.

    A change's harm is how much higher the candidate's held-out micro-F1 would be, if that change's
    rows had `usual_f1`. The incumbent's answers would not do, since they also disagree with a
    label whose meaning was changed on purpose.
    """
    truth, given = answers.targets.labels, answers.given[0]
    sizes = truth.sum(axis=1) + given.sum(axis=1)
    shortfalls = (usual_f1 * sizes - 2 * truth.multiply(given).sum(axis=1)) / max(sizes.sum(), 1)
    ids, change_of_row = np.unique(changes, return_inverse=True)
    harms = np.bincount(change_of_row, shortfalls) * (ids != 0)
    variances = np.bincount(change_of_row, shortfalls**2) * answers.design_effect()
    largest = harms > harms.max(initial=0) / 2
    stands_out = np.count_nonzero(ids) >= _SEVERAL and largest.sum() == 1
    least = 0 if proven else _NOTABLE_HARM if stands_out else _LARGE_HARM
    named = np.flatnonzero(largest & (harms > np.maximum(_STANDARD_ERRORS * variances**0.5, least)))
    return ids[named[np.argsort(-harms[named], kind="stable")][:_MOST_NAMED]].tolist()
