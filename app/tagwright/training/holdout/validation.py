"""What held-out rows say: the settings to fit, how far to trust the result, and the report."""

from dataclasses import dataclass, field

import numpy as np

from tagwright.algorithms.member import Setting, TriedRows
from tagwright.algorithms.parallel import Work
from tagwright.schemas.report import Report
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.calibration import Calibrator
from tagwright.tagger.descriptions import Descriptions
from tagwright.tagger.familiarity import Familiarity
from tagwright.tagger.precision import PrecisionCurve
from tagwright.training.fitting.wording import DESCRIPTIONS, Wording
from tagwright.training.holdout.history import Answered
from tagwright.training.holdout.trial import Trial
from tagwright.training.holdout.tuning import Choices, merit, tune
from tagwright.training.reports.metrics import Answers
from tagwright.training.reports.report import BlindAnswers, held_report


@dataclass(frozen=True)
class Findings:
    """What the final fit goes by. With too few rows to hold any out, there are only settings."""

    settings: dict[str, Setting]
    """For each member that is kept."""
    calibrator: Calibrator | None = None
    cuts: dict[str, float] | None = None
    familiarity: Familiarity | None = None
    precision: PrecisionCurve | None = None
    scored: TriedRows | None = None
    """What the first member made of the held-out rows."""
    answered: list[Answered] = field(default_factory=list)
    report: Report | None = None
    descriptions: Descriptions | None = None


def validate(
    trial: Trial,
    spec: TrainSpec,
    labels: list[str],
    n_features: int,
    wording: Wording | None,
    work: Work,
) -> Findings:
    """`n_features` is the width of the first view, where familiarity is measured."""
    auditing = work.part(0.3, 1, "auditing")
    if trial.split.audited:
        work = work.part(0, 0.3)
    menu = {name: _narrow(trial, name, work.part(0, 0.4, "searching")) for name in trial.learners}
    if any(learner.searches for learner in trial.learners.values()):
        work = work.part(0.4, 1)
    held = trial.run(menu, work.part(0, 0.9, "validating"))
    if wording is not None and wording.is_telling:
        held.signals[DESCRIPTIONS] = [wording.signals(held.rows)]
    tuned = tune(held, trial.targets, spec.optimize, spec.seed, work.part(0.9, 1, "calibrating"))
    choices, rates = tuned.choices, trial.targets.rates
    settings = {name: menu[name][choices.settings[name]] for name in choices.kept if name in menu}
    stacked = wording if DESCRIPTIONS in choices.kept else None
    cuts = dict(zip(labels, choices.cuts.tolist(), strict=True))

    familiarity = Familiarity.of(held.contrasts, n_features, rates)
    ranks, _, probabilities = familiarity.temper(held.contrasts, tuned.probabilities)
    chosen = probabilities >= tuned.cuts
    answers = Answers.of(held.targets, chosen, probabilities, calibrated=True)
    verdict = BlindAnswers(answers, probabilities, chosen, ranks, held.groups)
    report, curve = held_report(verdict, trial.split, spec, cuts, rates)
    if spec.algorithm == "auto":
        report.members = [member for member in tuned.members if member.name in menu]

    first = choices.kept[0]
    best = choices.settings[first]
    signals, ballots = held.signals[first][best], held.ballots[first][best]
    scored = TriedRows(signals, held.truth, chosen, held.targets.known(), held.rows, ballots)
    answered = [Answered.of(held.rows, answers, chosen, held.usable)]
    answered += _audit(trial, settings, choices, familiarity, stacked, auditing)
    descriptions = None if wording is None else wording.descriptions(stacked is not None)
    for label in descriptions.guessed if descriptions else ():
        # The held-out answers have no guesses, so they do not foretell how often these are given.
        report.labels[labels[label]].n_given = None
    return Findings(
        settings,
        choices.calibrator,
        cuts,
        familiarity,
        curve,
        scored,
        answered,
        report,
        descriptions,
    )


def _narrow(trial: Trial, name: str, work: Work) -> list[Setting]:
    """A member's settings for the last trial, after any rounds of its own."""

    def best_of(settings: list[Setting]) -> Setting:
        held = trial.run({name: settings}, work)
        return settings[np.argmax([merit(held, each) for each in held.signals[name]])]

    return trial.learners[name].narrow(best_of)


def _audit(
    trial: Trial,
    settings: dict[str, Setting],
    choices: Choices,
    familiarity: Familiarity,
    stacked: Wording | None,
    work: Work,
) -> list[Answered]:
    """Held-out answers for the rows that no trial left out, a fold at a time."""
    menu, folds = {name: [setting] for name, setting in settings.items()}, trial.split.audited
    answered = []
    for done, fold in enumerate(folds):
        held = trial.run(menu, work.step(done, len(folds)), [fold])
        parts = [held.signals[name][0] for name in menu]
        if stacked is not None:
            parts.append(stacked.signals(held.rows))
        signals = np.concatenate(parts, 2, dtype=np.float64)
        *_, probabilities = familiarity.temper(
            held.contrasts, choices.calibrator.probabilities(signals)
        )
        chosen = probabilities >= choices.cuts
        answers = Answers.of(held.targets, chosen, probabilities, calibrated=True)
        answered.append(Answered.of(held.rows, answers, chosen, held.usable))
    return answered
