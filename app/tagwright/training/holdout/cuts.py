"""The cuts on calibrated probabilities that suit each objective."""

import numpy as np

from tagwright.algorithms.cuts import best_f1_cut
from tagwright.schemas.spec import Objective
from tagwright.training.reports.metrics import Answers
from tagwright.training.reports.paired import GOALS, figure

# No F1 is best with a cut above ½ on calibrated probabilities (Lipton, Elkan and Narayanaswamy,
# 2014); the margin allows for imperfect calibration.
_LOWEST, _HIGHEST = 0.01, 0.6
# Where most labels are guessed, the rows are few, and a label of one row is surer than any held-out
# row can show. The cut then starts from this, which counts for so many true labels.
_CUT_FOR_GUESSES, _PRIOR_LABELS = 0.65, 80
_SHARED_CUTS = np.arange(0.04, 0.61, 0.02)


def fit_cuts(
    probabilities: np.ndarray, truth: np.ndarray, objective: Objective, guessed: float = 0
) -> np.ndarray:
    """One cut a label, from held-out rows. `guessed` is the share of labels that wording gives."""
    n_labels = truth.shape[1]
    if objective == "hamming":
        return np.full(n_labels, 0.5)
    # The best cut for the observed labels is noisy, above all for a rare label. Mixing in the
    # probabilities pulls it toward the cut with the best expected F1.
    soft = (truth + probabilities) / 2
    if objective == "macro_f1":
        cuts = [best_f1_cut(probabilities[:, u], soft[:, u]) for u in range(n_labels)]
        return np.where(truth.any(axis=0), np.clip(cuts, _LOWEST, _HIGHEST), 0.5)
    if objective == "micro_f1":
        cut = best_f1_cut(probabilities, soft)
    else:
        cut = max(
            np.arange(0.02, _HIGHEST, 0.01), key=lambda c: _example_f1(probabilities >= c, truth)
        )
    prior = _PRIOR_LABELS * guessed**2
    cut += (_CUT_FOR_GUESSES - cut) * prior / max(prior + truth.sum(), 1)
    return np.full(n_labels, np.clip(cut, _LOWEST, _HIGHEST))


def fit_shared_cut(answers: Answers, objective: Objective) -> float:
    """One cut for all labels, from held-out rows with shortlists."""
    if objective == "hamming":
        return 0.5
    goal, truth, n_known = GOALS[objective], answers.targets.labels, answers.targets.n_known
    figures = [
        figure(goal, truth, answers.sparse(answers.scores >= cut), n_known) for cut in _SHARED_CUTS
    ]
    # Of equally good cuts, the one in the middle is the safest.
    return round(float(np.median(_SHARED_CUTS[np.isclose(figures, max(figures))])), 2)


def _example_f1(predicted: np.ndarray, truth: np.ndarray) -> float:
    sizes = predicted.sum(axis=1) + truth.sum(axis=1)
    return float((2 * (predicted & truth).sum(axis=1) / np.maximum(sizes, 1) + (sizes == 0)).mean())
