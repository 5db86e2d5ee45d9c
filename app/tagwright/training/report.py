"""The report on a model, from held-out rows or new ones."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from tagwright.algorithms.parallel import Work
from tagwright.datasets import align, label_key
from tagwright.datasets.dataset import Dataset
from tagwright.schemas.prediction import PredictOptions
from tagwright.schemas.report import Baseline, CutPoint, LabelReport, Report
from tagwright.tagger import Tagger
from tagwright.training.metrics import calibration_bins, label_aucs, measure, ratio

_CURVE = np.arange(1, 50) / 50


def evaluate(
    tagger: Tagger, dataset: Dataset, *, progress: Callable[[str, float], None] | None = None
) -> Report:
    """How `tagger` does on `dataset`, with its default rule. Labels are matched by name."""
    labels = tagger.info.labels
    truth, unseen = np.zeros((len(dataset.rows), len(labels)), bool), {}
    by_label = dataset.labels.tocsc()
    for column, name in enumerate(dataset.label_names):
        rows = by_label.indices[by_label.indptr[column] : by_label.indptr[column + 1]]
        if (position := tagger.decider.positions.get(label_key(name))) is not None:
            truth[rows, position] = True
        elif len(rows):
            unseen[name] = len(rows)
    scores = tagger.score(align(dataset, tagger.columns), Work(-1, progress, "predicting", 0, 0.9))
    report = build_report(
        "evaluation",
        labels,
        truth,
        tagger.choose(scores, PredictOptions()),
        scores.gamma if scores.probabilities is None else scores.probabilities,
        tagger.fitted.label_counts / max(tagger.info.n_rows, 1),
        calibrated=scores.probabilities is not None,
    )
    report.unseen_labels = unseen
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
    *,
    calibrated: bool = True,
) -> Report:
    metrics = measure(truth, predicted, scores, scores if calibrated else None)
    baseline = _baseline(labels, truth, training_rates)
    warnings = []
    ours, theirs = metrics.micro_f1 or 0, baseline.metrics.micro_f1 or 0
    if ours <= theirs:
        warnings.append(
            f"The model's micro-F1 ({ours:.3f}) does not beat the baseline of giving every row the "
            f"commonest labels ({theirs:.3f}). The features may say little about the labels."
        )
    return Report(
        method=method,
        n_rows=len(truth),
        metrics=metrics,
        labels=dict(zip(labels, _label_reports(truth, predicted, scores), strict=True)),
        baseline=baseline,
        calibration=calibration_bins(truth, scores) if calibrated else [],
        cut_curve=_cut_curve(truth, scores) if calibrated else [],
        warnings=warnings,
    )


def list_names(names: list[str]) -> str:
    shown = ", ".join(repr(name) for name in names[:10])
    return shown if len(names) <= 10 else f"{shown} and {len(names) - 10} more"


def _baseline(labels: list[str], truth: np.ndarray, rates: np.ndarray) -> Baseline:
    """Give every row as many of the commonest labels as does best on the training rows."""
    order = np.argsort(-rates, kind="stable")
    micro_f1 = np.cumsum(rates[order]) / (np.arange(1, len(rates) + 1) + rates.sum())
    commonest = order[: micro_f1.argmax() + 1]
    predicted = np.broadcast_to(np.isin(np.arange(len(rates)), commonest), truth.shape)
    return Baseline(
        labels=[labels[u] for u in commonest],
        metrics=measure(truth, predicted, np.broadcast_to(rates, truth.shape)),
    )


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
