"""Every choice that is made on held-out scores, and an honest estimate of the result.

The settings, the members, the calibrator and the cuts are all fitted on held-out scores. For the
report those rows are split again, and each part is judged by choices made on the other parts.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.members import MEMBERS
from tagwright.algorithms.parallel import Work
from tagwright.schemas.report import MemberReport
from tagwright.schemas.spec import Objective
from tagwright.tagger.calibration import Calibrator
from tagwright.training.holdout.cuts import fit_cuts
from tagwright.training.holdout.splits import grouped_folds
from tagwright.training.holdout.stacking import fit_calibrator
from tagwright.training.holdout.trial import HeldOut
from tagwright.training.reports.metrics import mean, pooled_precision
from tagwright.training.reports.ranking import rank_rows
from tagwright.training.targets import Targets

N_PARTS = 3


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
    """Shape (held-out rows, labels), like `cuts`: from choices that never saw the row."""
    cuts: np.ndarray
    members: list[MemberReport]


@dataclass(frozen=True)
class _Evidence:
    held: HeldOut
    parts: np.ndarray
    merits: dict[str, np.ndarray]
    """By member, shape (settings, parts)."""
    targets: Targets
    """Of all rows, held out or not."""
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


def merit(held: HeldOut, signals: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
    """How well a member's first signal ranks, both within each row and across rows."""
    truth, scores = held.truth[rows], np.where(held.known[rows], signals[rows, :, 0], -np.inf)
    return (mean(rank_rows(truth, scores).average_precision) or 0) + pooled_precision(truth, scores)


def blind_parts(labels: csr_array, groups: np.ndarray, seed: int) -> np.ndarray:
    """Each held-out row's part."""
    parts = grouped_folds(labels, groups, N_PARTS, seed)
    if len(np.unique(parts)) < N_PARTS:
        # Too few groups were held out to go round.
        return np.arange(len(parts)) % N_PARTS
    return parts


def tune(held: HeldOut, targets: Targets, objective: Objective, seed: int, work: Work) -> Tuned:
    parts = blind_parts(held.targets.labels, held.groups, seed)
    masks = [parts == part for part in range(N_PARTS)]
    merits = {
        name: np.array([[merit(held, each, mask) for mask in masks] for each in signals])
        for name, signals in held.signals.items()
    }
    evidence = _Evidence(held, parts, merits, targets, objective, seed)
    final, *blind = work.map(_choose, evidence, [-1, *range(N_PARTS)])

    probabilities, cuts = np.empty((2, *held.truth.shape))
    for mask, choices in zip(masks, blind, strict=True):
        own = evidence.probabilities(choices.calibrator, choices.settings, choices.kept, mask)
        probabilities[mask], cuts[mask] = own, choices.cuts
    members = []
    for name, signals in held.signals.items():
        alone = np.empty(held.truth.shape, np.float32)
        for mask, choices in zip(masks, blind, strict=True):
            alone[mask] = signals[choices.settings[name]][mask, :, 0]
        alone[~held.known] = -np.inf
        precision = mean(rank_rows(held.truth, alone).average_precision)
        members.append(
            MemberReport(name=name, kept=name in final.kept, average_precision=precision)
        )
    return Tuned(final, probabilities, cuts, members)


def _choose(evidence: _Evidence, left_out: int) -> Choices:
    """Make every choice on the held-out rows that are not in one part."""
    held, names = evidence.held, list(evidence.merits)
    rows, others = evidence.parts != left_out, np.arange(N_PARTS) != left_out
    settings = {name: int(evidence.merits[name][:, others].sum(axis=1).argmax()) for name in names}
    unseen = held.targets.take(np.flatnonzero(~rows))
    calibrator, used = fit_calibrator(
        evidence.signals(settings, names, rows),
        held.truth[rows],
        held.usable[rows],
        evidence.targets.counts - unseen.counts,
        evidence.targets.n_judged - unseen.n_judged,
        evidence.seed,
        [MEMBERS[name].dearness if name in MEMBERS else 1 for name in names],
    )
    kept = [names[position] for position in used]
    # At a probability of 0, an unknown label counts for and against no cut.
    probabilities = evidence.probabilities(calibrator, settings, kept, rows) * held.known[rows]
    cuts = fit_cuts(probabilities, held.truth[rows], evidence.objective)
    return Choices(settings, kept, calibrator, cuts)
