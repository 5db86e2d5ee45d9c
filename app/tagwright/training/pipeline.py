"""Training from end to end: try on held-out rows, choose, calibrate, then fit on all rows."""

import time
from collections.abc import Callable
from itertools import product
from typing import Any

import msgspec
import numpy as np

from tagwright.algorithms.cuts import best_f1_cut
from tagwright.algorithms.member import Outline, Setting
from tagwright.algorithms.parallel import Work, one_blas_thread
from tagwright.algorithms.tmlc.learner import GRID
from tagwright.algorithms.tmlc.model import TopicModel
from tagwright.datasets import read_inline
from tagwright.datasets.dataset import Dataset
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.ensemble import Ensemble
from tagwright.tagger.tagger import Fitted, Tagger
from tagwright.training.description import describe
from tagwright.training.fitting import Menu, Prepared
from tagwright.training.holdout import Trial
from tagwright.training.limits import check_trainable
from tagwright.training.plan import FEWEST_TO_CALIBRATE, MEMBERS, effort_of, plan_views
from tagwright.training.report import build_report
from tagwright.training.tuning import merit, tune

Progress = Callable[[str, float], None]
_DATA_FIELDS = (
    "features", "sparse", "records", "texts", "labels", "label_names", "feature_names", "n_features",
)  # fmt: skip


def train(*, n_jobs: int | None = -1, progress: Progress | None = None, **fields: Any) -> Tagger:
    """What a job does, with no server.

    Takes the fields of `/train`: rows as `features`, `sparse`, `records` or `texts`; `labels`; and
    `label_names`, `feature_names`, `n_features`, `algorithm`, `params`, `scaling`, `optimize`,
    `seed` and `description`. Rows may be arrays, sparse matrices or data frames.
    """
    data = {name: fields.pop(name) for name in _DATA_FIELDS if name in fields}
    spec = TrainSpec.parse(fields)
    return fit_tagger(read_inline(**data), spec, n_jobs=n_jobs, progress=progress)


@one_blas_thread()
def fit_tagger(
    dataset: Dataset, spec: TrainSpec, *, n_jobs: int | None = -1, progress: Progress | None = None
) -> Tagger:
    started, work = time.monotonic(), Work(n_jobs, progress, "preparing")
    work.report(0)
    check_trainable(dataset, spec)
    prepared, trial = _prepare(dataset, spec)
    Y, menu = prepared.Y, {name: learner.settings for name, learner in trial.learners.items()}
    settings = {name: options[0] for name, options in menu.items()}
    kept, choices, report, held_scores = list(menu), None, None, None
    if len(Y) >= FEWEST_TO_CALIBRATE:
        trying = work.part(0.02, 0.75 if trial.uses_folds else 0.5, "validating")
        if spec.algorithm == "tmlc" and settings["tmlc"]["search"]:
            menu = _search_grid(trial, settings["tmlc"], spec, trying.part(0, 0.4, "searching"))
            trying = trying.part(0.4, 1)
        held = trial.run(menu, trying)
        calibrating = work.part(trying.stop, trying.stop + 0.05, "calibrating")
        tuned, work = (
            tune(held, Y, spec.optimize, spec.seed, calibrating),
            work.part(calibrating.stop, 1),
        )
        choices, kept = tuned.choices, tuned.choices.kept
        settings = {name: menu[name][position] for name, position in choices.settings.items()}
        report = build_report(
            held.method,
            dataset.label_names,
            held.truth,
            tuned.predicted,
            tuned.probabilities,
            Y.mean(axis=0),
        )
        report.members = tuned.members if spec.algorithm == "auto" else []
        held_scores = held.signals[kept[0]][choices.settings[kept[0]]][..., 0], held.truth
        del held, tuned
    final = {name: [settings[name]] for name in kept}
    ensemble = prepared.fit(trial.learners, final, spec.seed, work.part(0, 1, "fitting"))
    ensemble = _with_gamma_cut(ensemble, dataset, Y, held_scores)
    fitted = Fitted(
        dataset.columns,
        Y.sum(axis=0, dtype=np.int32),
        ensemble,
        choices.calibrator if choices else None,
    )
    info = describe(
        dataset, spec, trial, fitted, {name: settings[name] for name in kept},
        choices.cuts if choices else None, report, time.monotonic() - started,
    )  # fmt: skip
    return Tagger(info, fitted)


def _prepare(dataset: Dataset, spec: TrainSpec) -> tuple[Prepared, Trial]:
    Y, plans = dataset.labels.toarray().astype(bool), plan_views(dataset, spec)
    prepared = Prepared.of(dataset.columns, dataset.rows, Y, plans)
    params = {} if spec.algorithm == "auto" else spec.params
    learners = {}
    for view in prepared.views:
        outline = Outline(len(Y), Y.sum(axis=0), view.variance, effort_of(spec))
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


def _with_gamma_cut(
    ensemble: Ensemble, dataset: Dataset, Y: np.ndarray, held: tuple[np.ndarray, np.ndarray] | None
) -> Ensemble:
    """Give a TMLC model its cut on Yˢ, from the training rows if none could be held out."""
    model = ensemble.members[0]
    if not isinstance(model, TopicModel):
        return ensemble
    scores, truth = held or (ensemble.signals(dataset.rows)[0].values[..., 0], Y)
    model = msgspec.structs.replace(model, cut=best_f1_cut(scores, truth))
    return Ensemble(ensemble.strings, [msgspec.structs.replace(ensemble.views[0], members=[model])])
