"""Training from end to end: try on held-out rows, choose, calibrate, then fit on all rows."""

import time
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from tagwright.algorithms.matrices import density
from tagwright.algorithms.member import Learner, Outline, Scored, Setting
from tagwright.algorithms.members import MEMBERS
from tagwright.algorithms.parallel import Work, one_blas_thread
from tagwright.datasets import read_inline
from tagwright.datasets.dataset import Dataset
from tagwright.schemas.base import plain
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.encoders.numbers import SPARSE_BELOW
from tagwright.tagger.ensemble import Ensemble
from tagwright.tagger.fitted import Fitted
from tagwright.tagger.tagger import Tagger
from tagwright.training.copies import first_copies
from tagwright.training.description import describe
from tagwright.training.fitting import Ingredients, Menu, Prepared
from tagwright.training.holdout import Trial
from tagwright.training.limits import check_trainable
from tagwright.training.plan import effort_of, own_params, plan_views
from tagwright.training.report import build_report
from tagwright.training.tuning import Verdict, merit, tune

OnProgress = Callable[[str, float], None]

_FEW_FAMILIAR = 0.05


def train(
    *,
    labels: Any,
    features: Any = None,
    sparse: Any = None,
    records: Any = None,
    texts: Any = None,
    label_names: Any = None,
    feature_names: Any = None,
    n_features: int | None = None,
    n_jobs: int | None = -1,
    progress: OnProgress | None = None,
    **spec: Any,
) -> Tagger:
    """What a job does, with no server. Rows may also be arrays, sparse matrices or data frames.

    `spec` takes `algorithm`, `params`, `scaling`, `optimize`, `seed` and `description`.
    """
    parsed = TrainSpec.parse(plain(spec))
    dataset = read_inline(
        features=features,
        sparse=sparse,
        records=records,
        texts=texts,
        labels=labels,
        label_names=label_names,
        feature_names=feature_names,
        n_features=n_features,
    )
    return fit_tagger(dataset, parsed, n_jobs=n_jobs, progress=progress)


@one_blas_thread()
def fit_tagger(
    dataset: Dataset,
    spec: TrainSpec,
    *,
    n_jobs: int | None = -1,
    progress: OnProgress | None = None,
) -> Tagger:
    started, work = time.monotonic(), Work(n_jobs, progress, "preparing")
    work.report(0)
    check_trainable(dataset, spec)
    prepared, trial = _prepare(dataset, spec)
    share = 0.8 if trial.uses_folds else 0.55
    if trial.can_calibrate:
        verdict = _validate(trial, spec, dataset.label_names, work.part(0.02, share))
    else:
        first, learner = next(iter(trial.learners.items()))
        verdict = Verdict({first: learner.settings[0]})
    menu = {name: [setting] for name, setting in verdict.settings.items()}
    ensemble = prepared.fit(trial.learners, menu, spec.seed, work.part(share, 1, "fitting"))
    ensemble = _with_gamma_cut(ensemble, verdict.scored, prepared)
    counts = trial.targets.counts.astype(np.int32)
    fitted = Fitted(dataset.columns, counts, ensemble, verdict.calibrator)
    seconds = time.monotonic() - started
    return Tagger(describe(dataset, spec, trial, fitted, verdict, seconds), fitted)


def _prepare(dataset: Dataset, spec: TrainSpec) -> tuple[Prepared, Trial]:
    ingredients = Ingredients.of(dataset, plan_views(dataset, spec))
    targets = ingredients.targets
    prepared = ingredients.prepare(np.arange(len(targets)))
    learners: dict[str, Learner] = {}
    for view in prepared.views:
        is_sparse = density(view.encoded.features) < SPARSE_BELOW
        outline = Outline(len(targets), targets.counts, view.variance, effort_of(spec), is_sparse)
        learners |= {name: MEMBERS[name](own_params(spec), outline) for name in view.plan.members}
    return prepared, Trial(ingredients, first_copies(dataset.rows), learners, spec.seed)


def _validate(trial: Trial, spec: TrainSpec, labels: list[str], work: Work) -> Verdict:
    menu = {name: _narrow(trial, name, work.part(0, 0.4, "searching")) for name in trial.learners}
    if any(learner.searches for learner in trial.learners.values()):
        work = work.part(0.4, 1)
    held = trial.run(menu, work.part(0, 0.9, "validating"))
    tuned = tune(held, trial.targets, spec.optimize, spec.seed, work.part(0.9, 1, "calibrating"))
    choices, rates = tuned.choices, trial.targets.rates
    report = build_report(
        held.method, labels, held.truth, tuned.predicted, tuned.probabilities, rates, spec.optimize
    )
    if (familiar := trial.n_familiar) > _FEW_FAMILIAR * report.n_rows:
        report.warnings.append(
            f"{familiar:,} of the {report.n_rows:,} rows in the report have the same features as a "
            "row that their model was fitted on. Expect lower figures on rows unlike any seen."
        )
    if spec.algorithm == "auto":
        report.members = tuned.members
    first = choices.kept[0]
    scored = Scored(held.signals[first][choices.settings[first]], held.truth, tuned.predicted)
    settings = {name: menu[name][choices.settings[name]] for name in choices.kept}
    return Verdict(settings, choices.calibrator, choices.cuts, scored, report)


def _narrow(trial: Trial, name: str, work: Work) -> list[Setting]:
    """A member's settings for the last trial, after any rounds of its own."""

    def best_of(settings: list[Setting]) -> Setting:
        menu: Menu = {name: settings}
        held = trial.run(menu, work)
        return settings[np.argmax([merit(held.truth, each) for each in held.signals[name]])]

    return trial.learners[name].narrow(best_of)


def _with_gamma_cut(ensemble: Ensemble, scored: Scored | None, prepared: Prepared) -> Ensemble:
    """Set the level that Γ must beat, from the training rows if none could be held out."""
    view, *other_views = ensemble.views
    first, *others = view.members
    if scored is None:
        signals = first.signals(view.scaled(prepared.views[0].encoded))
        scored = Scored(signals.values, prepared.targets.labels.toarray())
    view = msgspec.structs.replace(view, members=[first.with_gamma_cut(scored), *others])
    return Ensemble(ensemble.encoders, [view, *other_views])
