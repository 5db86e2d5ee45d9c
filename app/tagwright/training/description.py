"""What a version says about itself."""

import numpy as np

from tagwright.algorithms.member import Setting
from tagwright.datasets import fingerprint
from tagwright.datasets.dataset import Dataset
from tagwright.schemas.info import InputColumn, ModelInfo
from tagwright.schemas.report import Report
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.fitted import Fitted
from tagwright.training.holdout import FEWEST_TO_CALIBRATE, Trial
from tagwright.training.plan import effort_of
from tagwright.training.report import list_names
from tagwright.training.tuning import Verdict

_LISTED_CATEGORIES = 50


def describe(
    dataset: Dataset,
    spec: TrainSpec,
    trial: Trial,
    fitted: Fitted,
    verdict: Verdict,
    seconds: float,
) -> ModelInfo:
    settings, cuts, report = verdict.settings, verdict.cuts, verdict.report
    labels, is_auto = dataset.label_names, spec.algorithm == "auto"
    plans = trial.ingredients.plans
    scaling = {name: plan.method for plan in plans for name in plan.members if name in settings}
    stack: Setting = {"effort": effort_of(spec), "members": list(settings), **settings}
    budgets: dict[str, int] = {}
    for name, setting in settings.items():
        budgets |= trial.learners[name].budgets_applied(trial.targets.labels, setting)
    return ModelInfo(
        algorithm=spec.algorithm,
        params=stack if is_auto else settings[spec.algorithm],
        scaling=dict(scaling) if is_auto else scaling[spec.algorithm],
        budgets=budgets,
        optimize=spec.optimize,
        seed=spec.seed,
        description=spec.description,
        labels=labels,
        cuts=None if cuts is None else dict(zip(labels, cuts.tolist(), strict=True)),
        n_rows=len(dataset.rows),
        n_features=dataset.columns.n_features,
        columns=_columns(fitted),
        ignored_columns=list(dataset.columns.ignored),
        report=report,
        warnings=[
            *dataset.summary.warnings,
            *_untried(spec, trial),
            *_warnings(dataset, fitted.label_counts, report),
        ],
        data_fingerprint=fingerprint(dataset),
        training_seconds=round(seconds, 3),
    )


def _columns(fitted: Fitted) -> list[InputColumn] | None:
    columns = fitted.columns
    if columns.numeric is None and columns.n_numeric:
        return None
    listed = [
        InputColumn(name=name, type="numeric", decimal=columns.decimal_mark(name))
        for name in columns.numeric or ()
    ]
    examples = {encoder.column: encoder.examples() for encoder in fitted.ensemble.encoders}
    for name in columns.categorical:
        values = [value for value in examples[name][:_LISTED_CATEGORIES] if value is not None]
        listed.append(InputColumn(name=name, type="categorical", categories=values))
    listed += [InputColumn(name=name, type="text") for name in columns.text]
    for column in listed:
        column.optional = column.name in columns.optional
    return listed


def _untried(spec: TrainSpec, trial: Trial) -> list[str]:
    return [
        f"The member {name} was not tried: it needs features of 0 or more, and some are negative "
        "after scaling."
        for name in spec.params.get("members") or ()
        if name not in trial.learners
    ]


def _warnings(dataset: Dataset, counts: np.ndarray, report: Report | None) -> list[str]:
    warnings, n_rows = [], len(dataset.rows)
    for count, finding in (
        (0, "No row has these labels, so nothing is learnt of them"),
        (n_rows, "Every row has these labels, so nothing is learnt of them"),
    ):
        if names := [dataset.label_names[u] for u in np.flatnonzero(counts == count)]:
            warnings.append(f"{finding}: {list_names(names)}.")
    if report is None:
        warnings.append(
            f"There are too few rows to hold any out: that takes {FEWEST_TO_CALIBRATE}, and a "
            "label that at least two have and two lack. This version has no probabilities and no "
            "report, and decides by the paper's rule."
        )
    return warnings + (report.warnings if report else [])
