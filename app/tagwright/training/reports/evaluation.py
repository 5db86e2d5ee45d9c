"""A version's report on labelled rows that a caller brings."""

from collections.abc import Callable

import numpy as np

from tagwright.algorithms.parallel import Work
from tagwright.readers import align, fingerprint
from tagwright.rows.dataset import Dataset, Rows
from tagwright.rows.identity import row_keys
from tagwright.rows.relabelling import under_scheme
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.schemas.report import NewRows, Report
from tagwright.tagger import Tagger
from tagwright.training.reports.metrics import Answers
from tagwright.training.reports.paired import GOALS
from tagwright.training.reports.report import add_shares, build_report, list_names, precision_levels
from tagwright.training.targets import Targets, label_routes

# A label with this many rows to be expected is hardly ever absent by chance.
_FEWEST_TO_MISS = 10


def evaluate(
    tagger: Tagger,
    dataset: Dataset,
    options: ChoiceOptions | None = None,
    *,
    n_jobs: int | None = -1,
    progress: Callable[[str, float], None] | None = None,
) -> Report:
    """How `tagger` does on `dataset`. Labels are matched by name, under the version's scheme."""
    options, info, fitted = options or ChoiceOptions(), tagger.info, tagger.fitted
    dataset = under_scheme(dataset, tagger.scheme)
    routes = label_routes(dataset.label_names, info.labels)
    targets, rows = Targets.of(dataset).moved(routes), align(dataset, tagger.columns)
    decided = tagger.decide(rows, options, Work(n_jobs, progress, "predicting", 0, 0.9))
    calibrated = decided.rule == "probability"
    answers = Answers.of(
        targets, decided.chosen, decided.ranked, calibrated=calibrated, labels=decided.scores.labels
    )
    rates = fitted.label_counts / max(info.n_rows, 1)
    if fitted.familiarity:
        rates = fitted.familiarity.rates
    report = build_report("evaluation", info.labels, answers, rates, info.optimize)
    add_shares(report, answers, decided.chosen, decided.novel)
    if fitted.precision:
        report.precision_levels = precision_levels(tagger.decider, decided.scores, answers)
        report.precision_basis = fitted.precision.basis
    if options.precision is not None:
        report.automatic_share = float(decided.automatic().mean())
    if options != ChoiceOptions():
        # The cuts were tuned to beat the baseline. A caller's own rule may have other aims.
        report.warnings.clear()
    _note_training_rows(report, tagger, dataset, rows, answers)

    expected = rates * targets.n_judged
    if missed := np.flatnonzero((targets.counts == 0) & (expected >= _FEWEST_TO_MISS)).tolist():
        report.warnings.append(
            "No row has these labels, which were common in training, so each use of them counts "
            f"as a mistake: {list_names([info.labels[u] for u in missed])}."
        )
    for name, n_routes in zip(dataset.label_names, np.diff(routes.indptr), strict=True):
        if not n_routes and dataset.summary.label_counts[name]:
            report.unseen_labels[name] = dataset.summary.label_counts[name]
    if report.unseen_labels:
        report.warnings.append(
            f"The model has never seen {len(report.unseen_labels)} of the labels, and the metrics "
            f"leave them out: {list_names(list(report.unseen_labels))}."
        )
    return report


def _note_training_rows(
    report: Report, tagger: Tagger, dataset: Dataset, rows: Rows, answers: Answers
) -> None:
    """Count the rows that the version trained on, and give the figures without them."""
    if history := tagger.fitted.history:
        trained = history.trained_on(row_keys(rows))
        report.n_trained_on = int(trained.sum())
    else:
        # A version of format 1 knows its training data only as a whole.
        trained = np.full(len(rows), fingerprint(dataset) == tagger.info.data_fingerprint)
    if trained.all():
        report.warnings.append(
            f"This version was trained on these very rows, all {len(rows):,}, so the figures "
            "flatter it. Its own report is from held-out rows."
        )
    elif trained.any():
        new = answers.take(np.flatnonzero(~trained))
        report.new_rows = NewRows(n_rows=len(new.truth), metrics=new.metrics())
        goal = GOALS[tagger.info.optimize]
        honest = getattr(report.new_rows.metrics, goal.metric) or 0
        report.warnings.append(
            f"This version was trained on {trained.sum():,} of the {len(rows):,} rows, so the "
            f"figures flatter it. Without those its {goal.name} is {honest:.3f}; `new_rows` has "
            "the other figures."
        )
