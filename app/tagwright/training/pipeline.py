"""Training from end to end: try on held-out rows, choose, calibrate, then fit on all rows."""

import time
from collections.abc import Callable
from itertools import product
from typing import Any

import msgspec
import numpy as np

from tagwright.algorithms.cuts import best_f1_cut
from tagwright.algorithms.matrices import density
from tagwright.algorithms.member import Learner, Outline, Setting
from tagwright.algorithms.parallel import Work, one_blas_thread
from tagwright.algorithms.tmlc.learner import GRID
from tagwright.datasets import read_inline
from tagwright.datasets.dataset import Dataset
from tagwright.schemas.base import plain
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.ensemble import Ensemble
from tagwright.tagger.scaling import SPARSE_BELOW
from tagwright.tagger.tagger import Fitted, Tagger
from tagwright.training.description import describe
from tagwright.training.fitting import Menu, Prepared
from tagwright.training.holdout import Trial
from tagwright.training.limits import check_trainable
from tagwright.training.plan import MEMBERS, effort_of, plan_views
from tagwright.training.report import build_report
from tagwright.training.tuning import Verdict, merit, tune

Progress = Callable[[str, float], None]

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
    progress: Progress | None = None,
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
    dataset: Dataset, spec: TrainSpec, *, n_jobs: int | None = -1, progress: Progress | None = None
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
    if spec.algorithm == "tmlc":
        ensemble = _with_gamma_cut(ensemble, verdict.gamma_cut, trial)
    counts = trial.Y.sum(axis=0, dtype=np.int32)
    fitted = Fitted(dataset.columns, counts, ensemble, verdict.calibrator)
    return Tagger(
        describe(dataset, spec, trial, fitted, verdict, time.monotonic() - started), fitted
    )


def _validate(trial: Trial, spec: TrainSpec, labels: list[str], work: Work) -> Verdict:
    menu = {name: learner.settings for name, learner in trial.learners.items()}
    if spec.params.get("search"):
        menu = _search_grid(trial, menu["tmlc"][0], spec, work.part(0, 0.4, "searching"))
        work = work.part(0.4, 1)
    held = trial.run(menu, work.part(0, 0.9, "validating"))
    tuned = tune(held, trial.Y, spec.optimize, spec.seed, work.part(0.9, 1, "calibrating"))
    choices, rates = tuned.choices, trial.Y.mean(axis=0)
    report = build_report(
        held.method, labels, held.truth, tuned.predicted, tuned.probabilities, rates, spec.optimize
    )
    if (familiar := trial.n_familiar) > _FEW_FAMILIAR * report.n_rows:
        report.warnings.append(
            f"{familiar:,} of the {report.n_rows:,} rows in the report have the same features as a "
            "row that their model was fitted on. Expect lower figures on rows unlike any seen."
        )
    report.members = tuned.members if spec.algorithm == "auto" else []
    gamma_cut = None
    if spec.algorithm == "tmlc":
        gamma_cut = best_f1_cut(held.signals["tmlc"][choices.settings["tmlc"]], held.truth)
    settings = {name: menu[name][choices.settings[name]] for name in choices.kept}
    return Verdict(settings, choices.calibrator, choices.cuts, gamma_cut, report)


def _prepare(dataset: Dataset, spec: TrainSpec) -> tuple[Prepared, Trial]:
    Y, plans = dataset.labels.toarray().astype(bool), plan_views(dataset, spec)
    prepared = Prepared.of(dataset.columns, dataset.rows, Y, plans)
    params = {} if spec.algorithm == "auto" else spec.params
    learners: dict[str, Learner] = {}
    for view in prepared.views:
        outline = Outline(
            len(Y), Y.sum(axis=0), view.variance, effort_of(spec), density(view.X) < SPARSE_BELOW
        )
        learners |= {name: MEMBERS[name].learner(params, outline) for name in view.plan.members}
    return prepared, Trial(dataset.columns, dataset.rows, Y, plans, learners, spec.seed)


def _search_grid(trial: Trial, start: Setting, spec: TrainSpec, work: Work) -> Menu:
    """Pick TMLC's λ and σ, and return the settings of α and β to try with them.

    The paper's grid has 784 points. Its two planes in turn have 65, and need only 17 fits.
    """

    def plane(base: Setting, axes: dict[str, tuple[float, ...]]) -> list[Setting]:
        free = {name: values for name, values in axes.items() if name not in spec.params}
        return [base | dict(zip(free, point, strict=True)) for point in product(*free.values())]

    options = plane(start, GRID[0])
    held = trial.run({"tmlc": options}, work)
    best = np.argmax([merit(held.truth, each) for each in held.signals["tmlc"]])
    return {"tmlc": plane(options[best], GRID[1])}


def _with_gamma_cut(ensemble: Ensemble, cut: float | None, trial: Trial) -> Ensemble:
    """Give a TMLC model its cut on Yˢ, from the training rows if none could be held out."""
    if cut is None:
        cut = best_f1_cut(ensemble.signals(trial.rows)[0].values, trial.Y)
    model = msgspec.structs.replace(ensemble.members[0], cut=cut)
    return Ensemble(ensemble.strings, [msgspec.structs.replace(ensemble.views[0], members=[model])])
