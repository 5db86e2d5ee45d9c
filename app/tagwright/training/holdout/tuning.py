"""Every choice that is made on held-out scores, and an honest estimate of the result.

The settings, the members, the calibrator and the cuts are all fitted on held-out scores. For the
report those rows are split again, and each part is judged by choices made on the other parts.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from tagwright.algorithms.members import MEMBERS
from tagwright.algorithms.parallel import Work
from tagwright.algorithms.shortlist.model import first_guess
from tagwright.algorithms.shortlist.stack import Stack
from tagwright.rows.identity import mix
from tagwright.schemas.report import MemberReport
from tagwright.schemas.spec import Objective
from tagwright.tagger.calibration import Calibrator
from tagwright.training.holdout.cross_validation import CrossValidation, HeldOut
from tagwright.training.holdout.cuts import fit_cuts, fit_shared_cut
from tagwright.training.holdout.splits import assign_folds
from tagwright.training.holdout.stacking import fit_calibrator
from tagwright.training.reports.metrics import Answers, mean, pooled_precision
from tagwright.training.reports.ranking import rank_rows
from tagwright.training.targets import Targets

N_PARTS = 3
_ALL = slice(None)


@dataclass(frozen=True)
class Choices:
    settings: dict[str, int]
    """The position of each member's best setting."""
    kept: list[str]
    calibrator: Calibrator | Stack
    """A stack is for shortlists."""
    cuts: np.ndarray
    """Shape (labels,), or (1,) with shortlists."""

    def probabilities(self, held: HeldOut, rows: np.ndarray | slice = _ALL) -> np.ndarray:
        signals = [held.signals[name][self.settings[name]][rows] for name in self.kept]
        if isinstance(self.calibrator, Stack):
            return expit(self.calibrator.odds(signals[0])) * held.learnt[rows]
        return self.calibrator.probabilities(np.concatenate(signals, axis=2, dtype=np.float64))


@dataclass(frozen=True)
class Tuned:
    choices: Choices
    """Made on all the held-out rows."""
    parts: list[tuple[np.ndarray, Choices]]
    """A mask of the held-out rows in each part, and the choices that were made without them."""

    def member_report(self, held: HeldOut, name: str) -> MemberReport:
        alone = np.empty(held.truth.shape, np.float32)
        for mask, choices in self.parts:
            alone[mask] = held.signals[name][choices.settings[name]][mask, :, 0]
        alone[~held.known] = -np.inf
        precision = mean(rank_rows(held.truth, alone).average_precision)
        return MemberReport(name=name, kept=name in self.choices.kept, average_precision=precision)


@dataclass(frozen=True)
class _Evidence:
    held: HeldOut
    parts: np.ndarray
    qualities: dict[str, np.ndarray]
    """By member, shape (settings, parts)."""
    targets: Targets
    """Of all rows, held out or not."""
    objective: Objective
    seed: int


def ranking_quality(held: HeldOut, signals: np.ndarray, rows: np.ndarray | slice = _ALL) -> float:
    """How well a member's first signal ranks, both within each row and across rows."""
    truth, scores = held.truth[rows], np.where(held.known[rows], signals[rows, :, 0], -np.inf)
    return (mean(rank_rows(truth, scores).average_precision) or 0) + pooled_precision(truth, scores)


def tune(held: HeldOut, validation: CrossValidation, objective: Objective, work: Work) -> Tuned:
    groups, draws = validation.split.groups[held.rows], mix(validation.split.draws[held.rows])
    parts = assign_folds(held.targets.labels, groups, draws, N_PARTS)
    if len(np.unique(parts)) < N_PARTS:
        # Too few groups were held out to go round.
        parts = np.arange(len(parts)) % N_PARTS
    masks = [parts == part for part in range(N_PARTS)]
    qualities = {
        name: np.array([[ranking_quality(held, each, mask) for mask in masks] for each in signals])
        if len(signals) > 1
        else np.zeros((1, N_PARTS))
        for name, signals in held.signals.items()
    }
    evidence = _Evidence(held, parts, qualities, validation.targets, objective, validation.seed)
    choose = _choose if held.shortlists is None else _choose_for_shortlists
    final, *partial = work.map(choose, evidence, [-1, *range(N_PARTS)])
    return Tuned(final, list(zip(masks, partial, strict=True)))


def _choose(evidence: _Evidence, left_out: int) -> Choices:
    """Make every choice on the held-out rows that are not in one part."""
    held, names = evidence.held, list(evidence.qualities)
    rows, others = evidence.parts != left_out, np.arange(N_PARTS) != left_out
    settings = {
        name: int(qualities[:, others].sum(axis=1).argmax())
        for name, qualities in evidence.qualities.items()
    }
    unseen = held.targets.take(np.flatnonzero(~rows))
    calibrator, used = fit_calibrator(
        [held.signals[name][settings[name]][rows] for name in names],
        held.truth[rows],
        held.learnt[rows] & held.known[rows],
        evidence.targets.counts - unseen.counts,
        evidence.targets.n_judged - unseen.n_judged,
        evidence.seed,
        [MEMBERS[name].serving_cost if name in MEMBERS else 1 for name in names],
    )
    choices = Choices(settings, [names[position] for position in used], calibrator, np.empty(0))
    # At a probability of 0, an unknown label counts for and against no cut.
    probabilities = held.with_guesses(choices.probabilities(held, rows), rows) * held.known[rows]
    guessed = 0.0 if held.guesses is None else held.guesses.any(axis=0).mean()
    cuts = fit_cuts(probabilities, held.truth[rows], evidence.objective, guessed)
    return replace(choices, cuts=cuts)


def _choose_for_shortlists(evidence: _Evidence, left_out: int) -> Choices:
    """The same where most labels are too rare for a calibration or a cut of their own."""
    held, seen, rows = evidence.held, evidence.held.seen, evidence.parts != left_out
    assert seen is not None
    assert held.shortlists is not None
    pairs = [(held, held.known & rows[:, None]), (seen, seen.known)]
    signals = np.concatenate([each.signals["bilas"][0][mask] for each, mask in pairs])
    truth = np.concatenate([each.truth[mask] for each, mask in pairs])
    stack = first_guess().refined(signals, truth, evidence.seed) if len(truth) else first_guess()
    choices = Choices({"bilas": 0}, ["bilas"], stack, np.empty(0))
    targets, probabilities = (
        held.targets.take(np.flatnonzero(rows)),
        choices.probabilities(held, rows),
    )
    answers = Answers.of(
        targets, held.known[rows], probabilities, calibrated=True, labels=held.shortlists[rows]
    )
    return replace(choices, cuts=np.array([fit_shared_cut(answers, evidence.objective)]))
