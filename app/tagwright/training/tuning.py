"""Every choice that is made on held-out scores, and an honest estimate of the result.

The settings, the members, the calibrator and the cuts are all fitted on held-out scores. For the
report those rows are split again, and each part is judged by choices made on the other parts.
"""

from dataclasses import dataclass

import numpy as np

from tagwright.algorithms.member import Scored, Setting
from tagwright.algorithms.parallel import Work
from tagwright.schemas.report import MemberReport, Report
from tagwright.schemas.spec import Objective
from tagwright.tagger.calibration import Calibrator
from tagwright.training.copies import grouped_folds
from tagwright.training.cuts import fit_cuts
from tagwright.training.holdout import HeldOut
from tagwright.training.metrics import mean, pooled_precision, rank_rows
from tagwright.training.stacking import fit_calibrator
from tagwright.training.targets import Targets

_N_PARTS = 3


@dataclass(frozen=True)
class Verdict:
    """What the final fit goes by. With too few rows to hold any out, there are only settings."""

    settings: dict[str, Setting]
    """For each member that is kept."""
    calibrator: Calibrator | None = None
    cuts: np.ndarray | None = None
    scored: Scored | None = None
    """What the first member made of the held-out rows."""
    report: Report | None = None


@dataclass(frozen=True)
class Choices:
    settings: dict[str, int]
    """The position of each member's best setting."""
    kept: list[str]
    calibrator: Calibrator
    cuts: np.ndarray


@dataclass(frozen=True)
class Tuned:
    choices: Choices
    probabilities: np.ndarray
    """For the held-out rows, like `predicted`, from choices that never saw the row."""
    predicted: np.ndarray
    members: list[MemberReport]


@dataclass(frozen=True)
class _Evidence:
    held: HeldOut
    parts: np.ndarray
    merits: dict[str, np.ndarray]
    """By member, shape (settings, parts)."""
    counts: np.ndarray
    n_rows: int
    objective: Objective
    seed: int

    def signals(
        self, settings: dict[str, int], names: list[str], rows: np.ndarray
    ) -> list[np.ndarray]:
        return [self.held.signals[name][settings[name]][rows] for name in names]

    def probabilities(
        self, calibrator: Calibrator, settings: dict[str, int], kept: list[str], rows: np.ndarray
    ) -> np.ndarray:
        values = np.concatenate(self.signals(settings, kept, rows), axis=2, dtype=np.float64)
        return calibrator.probabilities(values)


def merit(truth: np.ndarray, signals: np.ndarray) -> float:
    """How well a member's first signal ranks, both within each row and across rows."""
    scores = signals[..., 0]
    return (mean(rank_rows(truth, scores).average_precision) or 0) + pooled_precision(truth, scores)


def tune(held: HeldOut, targets: Targets, objective: Objective, seed: int, work: Work) -> Tuned:
    truth = held.truth
    parts = grouped_folds(truth, held.groups, [1.0] * _N_PARTS, seed)
    masks = [parts == part for part in range(_N_PARTS)]
    merits = {
        name: np.array([[merit(truth[mask], each[mask]) for mask in masks] for each in signals])
        for name, signals in held.signals.items()
    }
    evidence = _Evidence(held, parts, merits, targets.counts, len(targets), objective, seed)
    final, *blind = work.map(_choose, evidence, [-1, *range(_N_PARTS)])
    probabilities, predicted = np.empty(truth.shape), np.empty(truth.shape, bool)
    alone = {name: np.empty(truth.shape, np.float32) for name in held.signals}
    for mask, choices in zip(masks, blind, strict=True):
        own = evidence.probabilities(choices.calibrator, choices.settings, choices.kept, mask)
        probabilities[mask], predicted[mask] = own, own >= choices.cuts
        for name, scores in alone.items():
            scores[mask] = held.signals[name][choices.settings[name]][mask, :, 0]
    members = [
        MemberReport(
            name=name,
            kept=name in final.kept,
            average_precision=mean(rank_rows(truth, scores).average_precision),
        )
        for name, scores in alone.items()
    ]
    return Tuned(final, probabilities, predicted, members)


def _choose(evidence: _Evidence, left_out: int) -> Choices:
    """Make every choice on the held-out rows that are not in one part."""
    rows, others = evidence.parts != left_out, np.arange(_N_PARTS) != left_out
    truth, names = evidence.held.truth[rows], list(evidence.merits)
    settings = {name: int(evidence.merits[name][:, others].sum(axis=1).argmax()) for name in names}
    signals = evidence.signals(settings, names, rows)
    unseen = evidence.held.truth[~rows]
    counts, n_rows = evidence.counts - unseen.sum(axis=0), evidence.n_rows - len(unseen)
    usable = evidence.held.usable[rows]
    calibrator, used = fit_calibrator(signals, truth, usable, counts, n_rows, evidence.seed)
    kept = [names[position] for position in used]
    probabilities = evidence.probabilities(calibrator, settings, kept, rows)
    return Choices(settings, kept, calibrator, fit_cuts(probabilities, truth, evidence.objective))
