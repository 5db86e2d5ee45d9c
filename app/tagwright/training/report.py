"""The report on a model, from held-out rows or new ones."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from tagwright.algorithms.parallel import Work
from tagwright.datasets import align, fingerprint, label_key
from tagwright.datasets.dataset import Dataset
from tagwright.schemas.prediction import PredictOptions
from tagwright.schemas.report import Baseline, CutPoint, LabelReport, Metrics, Report
from tagwright.schemas.spec import Objective
from tagwright.tagger import Tagger
from tagwright.training.metrics import calibration_bins, label_aucs, measure, ratio

_CURVE = np.arange(1, 50) / 50
_GOALS = {
    "micro_f1": ("micro_f1", "micro-F1"),
    "macro_f1": ("macro_f1", "macro-F1"),
    "example_f1": ("example_f1", "example F1"),
    "hamming": ("hamming_loss", "Hamming loss"),
}
# A label with this many rows to be expected is hardly ever absent by chance.
_FEWEST_TO_MISS = 10


def evaluate(
    tagger: Tagger,
    dataset: Dataset,
    options: PredictOptions | None = None,
    *,
    n_jobs: int | None = -1,
    progress: Callable[[str, float], None] | None = None,
) -> Report:
    """How `tagger` does on `dataset`. Labels are matched by name."""
    labels = tagger.info.labels
    truth, unseen = np.zeros((len(dataset.rows), len(labels)), bool), {}
    by_label = dataset.labels.tocsc()
    for column, name in enumerate(dataset.label_names):
        rows = by_label.indices[by_label.indptr[column] : by_label.indptr[column + 1]]
        if (position := tagger.decider.positions.get(label_key(name))) is not None:
            truth[rows, position] = True
        elif len(rows):
            unseen[name] = len(rows)
    rates = tagger.fitted.label_counts / max(tagger.info.n_rows, 1)
    work = Work(n_jobs, progress, "predicting", 0, 0.9)
    decided = tagger.decide(align(dataset, tagger.columns), options or PredictOptions(), work)
    scores = decided.scores
    report = build_report(
        "evaluation",
        labels,
        truth,
        decided.chosen,
        scores.gamma if scores.probabilities is None else scores.probabilities,
        rates,
        tagger.info.optimize,
        calibrated=scores.probabilities is not None,
    )
    report.unseen_labels = unseen
    if fingerprint(dataset) == tagger.info.data_fingerprint:
        report.warnings.append(
            "This version was trained on these very rows, so the figures flatter it. Its own "
            "report is from held-out rows."
        )
    missed = np.flatnonzero(~truth.any(axis=0) & (rates * len(truth) >= _FEWEST_TO_MISS))
    if len(missed):
        report.warnings.append(
            "No row has these labels, which were common in training, so each use of them counts "
            f"as a mistake: {list_names([labels[u] for u in missed])}."
        )
    if unseen:
        report.warnings.append(
            f"The model has never seen {len(unseen)} of the labels, and the metrics leave them "
            f"out: {list_names(list(unseen))}."
        )
    return report


def build_report(
    method: Literal["cross_validation", "holdout", "evaluation"],
    labels: list[str],
    truth: np.ndarray,
    predicted: np.ndarray,
    scores: np.ndarray,
    training_rates: np.ndarray,
    objective: Objective,
    *,
    calibrated: bool = True,
) -> Report:
    metrics = measure(truth, predicted, scores, scores if calibrated else None)
    baseline = _baseline(labels, truth, training_rates, objective)
    return Report(
        method=method,
        n_rows=len(truth),
        metrics=metrics,
        labels=dict(zip(labels, _label_reports(truth, predicted, scores), strict=True)),
        baseline=baseline,
        calibration=calibration_bins(truth, scores) if calibrated else [],
        cut_curve=_cut_curve(truth, scores) if calibrated else [],
        warnings=_shortfall(metrics, baseline.metrics, objective) if truth.any() else [],
    )


def list_names(names: list[str]) -> str:
    shown = ", ".join(repr(name) for name in names[:10])
    return shown if len(names) <= 10 else f"{shown} and {len(names) - 10} more"


def _baseline(
    labels: list[str], truth: np.ndarray, rates: np.ndarray, objective: Objective
) -> Baseline:
    """Give every row as many of the commonest labels as does best on the training rows."""
    order = np.argsort(-rates, kind="stable")
    if objective == "hamming":
        size = np.count_nonzero(rates > 0.5)
    elif objective == "macro_f1":
        size = np.count_nonzero(rates)
    else:
        micro_f1 = np.cumsum(rates[order]) / (np.arange(1, len(rates) + 1) + rates.sum())
        size = micro_f1.argmax() + 1
    predicted = np.broadcast_to(np.isin(np.arange(len(rates)), order[:size]), truth.shape)
    return Baseline(
        labels=[labels[u] for u in order[:size]],
        metrics=measure(truth, predicted, np.broadcast_to(rates, truth.shape)),
    )


def _shortfall(model: Metrics, baseline: Metrics, objective: Objective) -> list[str]:
    """A warning, if the model is no better at what its cuts were tuned for."""
    metric, name = _GOALS[objective]
    ours, theirs = getattr(model, metric) or 0, getattr(baseline, metric) or 0
    if ours < theirs if objective == "hamming" else ours > theirs:
        return []
    return [
        f"The model's {name} ({ours:.3f}) does not beat the baseline of giving every row the "
        f"commonest labels ({theirs:.3f}). The features may say little about the labels."
    ]


def _label_reports(
    truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray
) -> list[LabelReport]:
    counts = (each.sum(axis=0) for each in (truth & predicted, truth, predicted))
    return [
        LabelReport(
            support=support,
            precision=ratio(hits, given),
            recall=ratio(hits, support),
            f1=ratio(2 * hits, support + given),
            auc=None if np.isnan(auc) else auc,
        )
        for hits, support, given, auc in zip(*counts, label_aucs(truth, scores), strict=True)
    ]


def _cut_curve(truth: np.ndarray, probabilities: np.ndarray) -> list[CutPoint]:
    true, everything = np.sort(probabilities[truth]), np.sort(probabilities, axis=None)
    all_hits = len(true) - true.searchsorted(_CURVE)
    all_given = len(everything) - everything.searchsorted(_CURVE)
    return [
        CutPoint(
            threshold=threshold,
            precision=ratio(hits, given),
            recall=ratio(hits, len(true)),
            micro_f1=ratio(2 * hits, given + len(true)),
        )
        for threshold, hits, given in zip(_CURVE, all_hits, all_given, strict=True)
    ]
