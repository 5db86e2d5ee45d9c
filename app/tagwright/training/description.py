"""What a version says about itself."""

from collections.abc import Iterator

import numpy as np

from tagwright.algorithms.member import Setting
from tagwright.readers import fingerprint
from tagwright.rows.dataset import Dataset
from tagwright.rows.identity import row_keys
from tagwright.schemas.info import InputColumn, ModelInfo
from tagwright.schemas.scheme import LabelScheme
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.fitted import Fitted
from tagwright.training.fitting.label_matching import FEWEST_TO_LEARN
from tagwright.training.holdout.cross_validation import CrossValidation
from tagwright.training.holdout.validation import Validated
from tagwright.training.leaks import leak_warnings
from tagwright.training.plan import effort_of
from tagwright.training.preparing import FEWEST_TO_CALIBRATE, PreparedDataset
from tagwright.training.reports.report import list_names
from tagwright.training.targets import Targets

_FEW_COPIES = 0.05
_TOO_FEW = (
    f"There are too few rows to hold any out: that takes {FEWEST_TO_CALIBRATE}, and a label that "
    "at least two have and two lack. This version has no probabilities and no report, and decides "
    "by the paper's rule."
)
_COLD = (
    "Too few rows are labelled to hold any out, so this version goes mostly by the labels' names "
    "and descriptions. It has no report and promises no precision. Label at least "
    f"{FEWEST_TO_CALIBRATE} rows, and train again."
)


def describe(
    prepared: PreparedDataset,
    spec: TrainSpec,
    validation: CrossValidation,
    found: Validated,
    fitted: Fitted,
    seconds: float,
) -> ModelInfo:
    data, split, settings, report = validation.data, validation.split, found.settings, found.report
    budgets: dict[str, int] = {}
    for name, setting in settings.items():
        budgets |= validation.learners[name].budgets_applied(data.targets.labels, setting)
    dataset, scheme = prepared.raw, prepared.scheme.described
    if report is not None:
        report.warnings += _copies_warning(row_keys(prepared.dataset.rows), split.folds)
    labels, is_auto = dataset.label_names, spec.algorithm == "auto"
    scaling = {
        name: plan.method for plan in data.plans for name in plan.members if name in settings
    }
    stack: Setting = {"effort": effort_of(spec), "members": list(settings), **settings}
    params = stack if is_auto else settings[spec.algorithm]
    if spec.algorithm == "bilas" and data.shortlist is None:
        params = params | {"linear": "linear" in settings}
    return ModelInfo(
        algorithm=spec.algorithm,
        params=params,
        scaling=dict(scaling) if is_auto else scaling[spec.algorithm],
        budgets=budgets,
        optimize=spec.optimize,
        seed=spec.seed,
        description=spec.description,
        labels=labels,
        shortlist=fitted.shortlist,
        cuts=found.cuts,
        n_rows=len(prepared.positions),
        n_features=dataset.columns.n_features,
        columns=_columns(fitted),
        ignore_labels=spec.ignore_labels,
        label_map=spec.label_map,
        label_descriptions=spec.label_descriptions,
        scheme=scheme if scheme != LabelScheme() else None,
        encoder=spec.encoder,
        fine_tune=spec.fine_tune,
        encoder_details=fitted.ensemble.pretrained,
        ignored_columns=list(dataset.columns.ignored),
        report=report,
        warnings=[
            *dataset.summary.warnings,
            *_member_warnings(spec, validation, fitted),
            *leak_warnings(dataset),
            *([] if prepared.is_cold else _label_warnings(dataset, data.targets, fitted)),
            *split.warnings,
            *(report.warnings if report else [_COLD if prepared.is_cold else _TOO_FEW]),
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
        values = [value for value in examples[name] if value is not None]
        listed.append(
            InputColumn(name=name, type="categorical", categories=values, all_categories=True)
        )
    listed += [InputColumn(name=name, type="text") for name in columns.text]
    for column in listed:
        column.optional = column.name in columns.optional
    return listed


def _member_warnings(spec: TrainSpec, validation: CrossValidation, fitted: Fitted) -> Iterator[str]:
    if fitted.full_maps:
        yield (
            f"With so many labels, each row is scored on a shortlist of {validation.data.shortlist}"
            ", and the others get 0. `shortlist: false` trains the full method, far more slowly."
        )
    if validation.data.shortlist is None:
        yield from (
            f"The member {name} was not tried: it needs features of 0 or more, and some are "
            "negative after scaling."
            for name in spec.params.get("members") or ()
            if name not in validation.learners
        )
    elif unused := [name for name in spec.params if name != "C"]:
        yield f"With a shortlist, these params do nothing: {', '.join(unused)}."


def _label_warnings(dataset: Dataset, targets: Targets, fitted: Fitted) -> list[str]:
    counts = targets.counts
    # A shortlist has no calibrator, and learns even from a single row.
    rare = targets.varies & (counts < FEWEST_TO_LEARN) & (fitted.calibrator is not None)
    guessed = np.zeros(len(counts), bool)
    if fitted.guessed is not None and fitted.columns.text:
        guessed[fitted.guessed] = True
    findings = {
        "No row has these labels, so nothing is learnt of them": (counts == 0) & ~guessed,
        "No row has these labels, so they are given by their names and descriptions alone, and "
        "the report does not cover that": (counts == 0) & guessed,
        "Every row has these labels, so nothing is learnt of them": (counts > 0) & ~targets.varies,
        f"These labels are too rare to learn, with fewer than {FEWEST_TO_LEARN} rows each. Add "
        "rows, merge them with label_map or drop them with min_label_count": rare,
        "These labels were judged on few rows and hardly ever refused, so they count as absent "
        "wherever they are unknown": Targets.of(dataset).one_sided(),
    }
    return [
        f"{finding}: {list_names([dataset.label_names[u] for u in np.flatnonzero(marked)])}."
        for finding, marked in findings.items()
        if marked.any()
    ]


def _copies_warning(keys: np.ndarray, folds: list[np.ndarray]) -> list[str]:
    """Of held-out rows that still have a copy in the fit that scores them."""
    n_copies = sum(int(np.isin(keys[held], np.delete(keys, held)).sum()) for held in folds)
    n_held = sum(map(len, folds))
    if n_copies <= _FEW_COPIES * n_held:
        return []
    return [
        f"{n_copies:,} of the {n_held:,} rows in the report have the same features as a row that "
        "their model was fitted on. Expect lower figures on rows unlike any seen."
    ]
