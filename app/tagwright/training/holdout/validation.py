"""What held-out rows say: the settings to fit, how far to trust the result, and the report."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from tagwright.algorithms.distances import anchors_of
from tagwright.algorithms.member import Setting, ValidationRows
from tagwright.algorithms.parallel import Work
from tagwright.algorithms.shortlist.stack import Stack
from tagwright.rows.dataset import Rows
from tagwright.schemas.report import Report
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.calibration import Calibrator
from tagwright.tagger.descriptions import Descriptions
from tagwright.tagger.encoders.numbers import unit_rows
from tagwright.tagger.familiarity import Familiarity, contrasts
from tagwright.tagger.precision import PrecisionCurve
from tagwright.training.fitting.label_matching import DESCRIPTIONS, LabelMatching
from tagwright.training.holdout.cross_validation import CrossValidation, HeldOut
from tagwright.training.holdout.history import Answered
from tagwright.training.holdout.predictions import DefaultRule
from tagwright.training.holdout.tuning import ranking_quality, tune
from tagwright.training.preparing import PreparedDataset
from tagwright.training.reports.held_out import held_report

_FEWEST_DIMENSIONS, _NOISE_ROWS, _NOISE_ANCHORS = 20, 200, 2000


@dataclass(frozen=True)
class Validated:
    """What the final fit goes by. With too few rows to hold any out, there may be only settings."""

    settings: dict[str, Setting]
    """For each member that is kept."""
    calibrator: Calibrator | Stack | None = None
    cuts: dict[str, float] | None = None
    precision: PrecisionCurve | None = None
    descriptions: Descriptions | None = None
    familiarity: Familiarity | None = None
    scored: ValidationRows | None = None
    """What the first member made of the held-out rows."""
    answered: list[Answered] = field(default_factory=list)
    report: Report | None = None


def validate(
    validation: CrossValidation,
    prepared: PreparedDataset,
    spec: TrainSpec,
    matching: LabelMatching | None,
    work: Work,
) -> Validated:
    split, learners, auditing = validation.split, validation.learners, work.part(0.3, 1, "auditing")
    if split.audited:
        work = work.part(0, 0.3)
    grid = {name: _narrow(validation, name, work.part(0, 0.4, "searching")) for name in learners}
    if any(learner.searches for learner in learners.values()):
        work = work.part(0.4, 1)
    held = _with_matches(validation.run(grid, work.part(0, 0.9, "validating")), matching)
    tuned = tune(held, validation, spec.optimize, work.part(0.9, 1, "calibrating"))
    choices, targets = tuned.choices, validation.targets
    settings = {name: grid[name][choices.settings[name]] for name in choices.kept if name in grid}

    familiarity = _fit_familiarity(held, validation)
    guessed = np.empty(0, np.int32) if matching is None else matching.guessed
    rule = DefaultRule(prepared.dataset.label_names, prepared.scheme, targets, familiarity, guessed)
    predictions = rule.predict(held, tuned.parts)
    report, curve = held_report(predictions, rule, choices.cuts, split, spec.optimize)
    if spec.algorithm == "auto" and held.shortlists is None:
        report.members = [tuned.member_report(held, name) for name in grid]

    answered = [Answered.of(predictions)]
    final_grid = {name: [setting] for name, setting in settings.items()}
    final = replace(choices, settings=dict.fromkeys(choices.kept, 0))
    for done, fold in enumerate(split.audited):
        step = auditing.step(done, len(split.audited))
        other = _with_matches(validation.run(final_grid, step, [fold]), matching)
        answered.append(Answered.of(rule.predict(other, [(np.ones(len(fold), bool), final)])))

    first = choices.kept[0]
    signals, extras = (each[first][choices.settings[first]] for each in (held.signals, held.extras))
    return Validated(
        settings,
        choices.calibrator,
        rule.named(choices.cuts),
        curve,
        None if matching is None else matching.descriptions(DESCRIPTIONS in choices.kept),
        familiarity,
        ValidationRows(signals, held.truth, predictions.chosen, held.known, held.rows, extras),
        answered,
        report,
    )


def _narrow(validation: CrossValidation, name: str, work: Work) -> list[Setting]:
    """A member's settings for the last round, after any rounds of its own."""

    def best_of(settings: list[Setting]) -> Setting:
        held = validation.run({name: settings}, work)
        return settings[np.argmax([ranking_quality(held, each) for each in held.signals[name]])]

    return validation.learners[name].narrow(best_of)


def _fit_familiarity(held: HeldOut, validation: CrossValidation) -> Familiarity:
    data, noise = validation.data, None
    X = data.whole.views[0].encoded.features
    if isinstance(X, np.ndarray) and X.shape[1] >= _FEWEST_DIMENSIONS:
        # Among few dimensions, or after SVD, a random vector has near neighbours by chance.
        generator = np.random.default_rng(validation.seed)
        anchors = anchors_of(X[generator.permutation(len(data.targets))[:_NOISE_ANCHORS]])
        vectors = unit_rows(generator.normal(size=(_NOISE_ROWS, data.numbers.shape[1])))
        distances = anchors.distances(data.whole.features_of(Rows(vectors)))
        noise = float(np.quantile(contrasts(distances, np.ones(_NOISE_ROWS))[:, 0], 0.9))
    return Familiarity.of(held.contrasts, X.shape[1], data.targets.rates, noise)


def _with_matches(held: HeldOut, matching: LabelMatching | None) -> HeldOut:
    if matching is None:
        return held
    matches = matching.signals(held.rows)
    if matching.is_telling:
        held.signals[DESCRIPTIONS] = [matches]
    if (descriptions := matching.descriptions(stacked=False)) is None:
        return held
    # The rows were not labelled with a new label in mind, so they say nothing against its guesses.
    return replace(held, guesses=expit(descriptions.guesses(matches)) * ~matching.unused)
