"""Probabilities from a prior, for texts of which too few are labelled to hold any out.

The labels' names and descriptions are training rows then. A label's log-odds add how well a text
matches them to the member's own signal, at fixed weights. Nothing vouches for the result, so such
a version promises no precision.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from tagwright.algorithms.parallel import blocks
from tagwright.algorithms.shortlist.model import first_guess
from tagwright.tagger.calibration import TERMS_A_SIGNAL, Calibrator
from tagwright.tagger.descriptions import N_SIGNALS, Descriptions
from tagwright.tagger.ensemble import Ensemble
from tagwright.tagger.precision import PrecisionCurve
from tagwright.training.fitting.label_matching import GUESS, USUAL_CUT, LabelMatching
from tagwright.training.fitting.members import TrainingData
from tagwright.training.holdout.validation import Validated
from tagwright.training.preparing import PreparedDataset

# In log-odds: how far the member raises a text that is just like one of a label's rows.
_MEMBER_WEIGHT = 5.0
# The labels that a text has on average, and the rows that this belief counts for.
_USUAL_LABELS, _USUAL_ROWS = 2.0, 10
# Some labels leave no trace in the wording, so giving as many as are true would add only mistakes.
_FINDABLE = 0.75
# In log-odds: no label is given on less evidence, however few texts then get one.
_LEAST_EVIDENCE = 1.0
_FEWEST_UNLABELLED = 30


def prior_choices(found: Validated, labels: list[str], *, shortlist: bool) -> Validated:
    """A shortlist needs no more than this, as its stack weighs names and descriptions already."""
    return replace(
        found,
        calibrator=first_guess() if shortlist else None,
        cuts=dict.fromkeys(labels, float(expit(USUAL_CUT))),
        precision=PrecisionCurve(np.empty(0), np.empty(0)),
    )


def calibrate_by_prior(
    found: Validated,
    prepared: PreparedDataset,
    data: TrainingData,
    ensemble: Ensemble,
    matching: LabelMatching,
) -> Validated:
    (view,), member, targets = ensemble.views, ensemble.members[0], data.targets
    n_labels = len(targets.counts)
    own = member.signals(view.scaled(data.whole.views[0].encoded)).values[..., 0]
    truth = targets.true_at(None)
    absent = np.where(truth, 0, own).sum(axis=0) / (~truth).sum(axis=0)
    slope = _MEMBER_WEIGHT / max((own - absent)[truth].mean(), 1e-9)

    weights = np.zeros((member.n_signals + N_SIGNALS, TERMS_A_SIGNAL))
    weights[0, 0], weights[-N_SIGNALS:, 0] = slope, GUESS[ensemble.pretrained is not None][:-1]
    evidence = Calibrator(weights, np.zeros(n_labels), np.ones(n_labels), -slope * absent)
    enough = _enough_evidence(evidence, prepared, ensemble, matching)
    calibrator = Calibrator(
        weights, evidence.priors, evidence.slopes, evidence.offsets - enough + USUAL_CUT
    )
    no_guesses = np.empty(0, np.int32), np.empty((0, N_SIGNALS + 1))
    descriptions = Descriptions(matching.matcher, True, *no_guesses)
    return replace(found, calibrator=calibrator, descriptions=descriptions)


def _enough_evidence(
    evidence: Calibrator, prepared: PreparedDataset, ensemble: Ensemble, matching: LabelMatching
) -> float:
    """The bar at which the unlabelled texts get about as many labels as they should."""
    rows, n_labels = prepared.unlabelled, len(evidence.priors)
    # Among more labels, each is less likely, and takes more evidence.
    rarity = float(np.log(n_labels))
    if len(rows) < _FEWEST_UNLABELLED:
        return max(0.7 * rarity, _LEAST_EVIDENCE)
    odds = []
    for block in blocks(len(rows), ensemble.block_rows):
        positions = np.arange(len(rows))[block]
        (signals,) = ensemble.signals(ensemble.scaled(ensemble.encode(rows.take(positions))))
        matches = matching.signals(len(prepared.dataset.rows) + positions)
        odds.append(evidence.log_odds(np.concatenate([signals.values, matches], axis=2)))
    n_rows, n_given = len(prepared.positions), prepared.label_counts.sum()
    a_row = (_USUAL_LABELS * _USUAL_ROWS + n_given) / (_USUAL_ROWS + n_rows)
    bar = np.quantile(np.concatenate(odds), 1 - min(_FINDABLE * a_row / n_labels, 0.5))
    return float(np.clip(bar, _LEAST_EVIDENCE, _LEAST_EVIDENCE + rarity))
