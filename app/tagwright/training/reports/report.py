"""The report on a model's answers, whether to held-out rows or to new ones."""

import math
from typing import Literal

import numpy as np

from tagwright.schemas.prediction import ChoiceOptions
from tagwright.schemas.report import Baseline, CutPoint, LabelReport, PrecisionLevel, Report
from tagwright.schemas.spec import Objective
from tagwright.tagger.decision import Decider
from tagwright.tagger.scores import Scores
from tagwright.training.reports.metrics import Answers, calibration_bins, ratio
from tagwright.training.reports.paired import GOALS, lead, paired_bootstrap

_CURVE = np.arange(1, 50) / 50
_PRECISIONS = (0.8, 0.9, 0.95, 0.99)


def build_report(
    method: Literal["cross_validation", "holdout", "evaluation"],
    labels: list[str],
    answers: Answers,
    training_rates: np.ndarray,
    objective: Objective,
) -> Report:
    targets, truth, scores, known = answers.targets, answers.truth, answers.scores, answers.known
    commonest = _commonest(training_rates, objective)[: scores.shape[1]]
    baseline = _baseline(answers, training_rates, commonest)
    hits, n_true = np.count_nonzero(truth & answers.predicted), targets.labels.nnz
    report = Report(
        method=method,
        n_rows=len(truth),
        metrics=answers.metrics(),
        precision=ratio(hits, answers.predicted.sum()),
        recall=ratio(hits, n_true),
        labels=dict(zip(labels, _label_reports(answers), strict=True)),
        baseline=Baseline(labels=[labels[u] for u in commonest], metrics=baseline.metrics()),
    )
    if answers.calibrated:
        report.calibration = calibration_bins(truth[known], scores[known])
        report.cut_curve = _cut_curve(truth, scores, n_true)
    if n_true:
        goal = GOALS[objective]
        given, common = (each.sparse(each.predicted) for each in (answers, baseline))
        result = paired_bootstrap(goal, targets.labels, given, common, targets.n_known)
        report.beats_baseline = bool(lead(goal, result)[0] > 0)
        if not report.beats_baseline:
            report.warnings.append(
                f"The model's {goal.name} ({result.candidate:.3f}) does not beat the baseline of "
                f"giving every row the commonest labels ({result.incumbent:.3f}) by more than "
                "chance would. The features may say little about the labels, or the rows be few."
            )
    return report


def add_shares(
    report: Report, answers: Answers, chosen: np.ndarray, novel: np.ndarray | None
) -> None:
    """What the model gave, whether or not it was judged. Traffic is held against these."""
    report.empty_share = float(1 - chosen.any(axis=1).mean())
    report.novel_share = None if novel is None else float(novel.mean())
    # A tag that came late, or by feedback, has no past that traffic should resemble.
    settled = 2 * answers.targets.n_judged >= len(chosen)
    for label, n_given, counts in zip(
        report.labels.values(), answers.count_by_label(chosen), settled, strict=True
    ):
        label.n_given = int(n_given) if counts else None


def precision_levels(
    decider: Decider, scores: Scores, answers: Answers
) -> dict[str, PrecisionLevel]:
    levels = {}
    for precision in _PRECISIONS:
        decided = decider.decide(scores, ChoiceOptions(precision=precision))
        hits = np.count_nonzero(decided.chosen & answers.truth)
        levels[str(precision)] = PrecisionLevel(
            cut=decided.precision_cut,
            recall=ratio(hits, answers.targets.labels.nnz),
            precision=ratio(hits, np.count_nonzero(decided.chosen & answers.known)),
            automatic_share=decided.automatic().mean(),
        )
    return levels


def list_names(names: list[str]) -> str:
    shown = ", ".join(repr(name) for name in names[:10])
    return shown if len(names) <= 10 else f"{shown} and {len(names) - 10:,} more"


def _commonest(rates: np.ndarray, objective: Objective) -> np.ndarray:
    """As many of the commonest labels as it is best to give every training row."""
    order = np.argsort(-rates, kind="stable")
    if objective == "hamming":
        return order[: np.count_nonzero(rates > 0.5)]
    if objective == "macro_f1":
        return order[: np.count_nonzero(rates)]
    micro_f1 = np.cumsum(rates[order]) / (np.arange(1, len(rates) + 1) + rates.sum())
    return order[: micro_f1.argmax() + 1]


def _baseline(answers: Answers, rates: np.ndarray, commonest: np.ndarray) -> Answers:
    """Against a shortlist, it has one too: the same for every row."""
    shape, listed = answers.scores.shape, np.arange(len(rates))
    labels = None
    if answers.labels is not None:
        listed = np.argsort(-rates, kind="stable")[: shape[1]]
        labels = np.broadcast_to(listed, shape)
    given, scores = (
        np.broadcast_to(each, shape) for each in (np.isin(listed, commonest), rates[listed])
    )
    return Answers.of(answers.targets, given, scores, calibrated=False, labels=labels)


def _label_reports(answers: Answers) -> list[LabelReport]:
    all_hits = answers.count_by_label(answers.truth & answers.predicted)
    columns = (
        all_hits,
        answers.targets.counts,
        answers.count_by_label(answers.predicted),
        answers.aucs(),
    )
    return [
        LabelReport(
            support=support,
            precision=ratio(hits, given),
            recall=ratio(hits, support),
            f1=ratio(2 * hits, support + given),
            auc=None if math.isnan(auc) else auc,
        )
        for hits, support, given, auc in zip(*(each.tolist() for each in columns), strict=True)
    ]


def _cut_curve(truth: np.ndarray, probabilities: np.ndarray, n_true: int) -> list[CutPoint]:
    true, everything = np.sort(probabilities[truth]), np.sort(probabilities, axis=None)
    all_hits = len(true) - true.searchsorted(_CURVE)
    all_given = len(everything) - everything.searchsorted(_CURVE)
    return [
        CutPoint(
            threshold=threshold,
            precision=ratio(hits, given),
            recall=ratio(hits, n_true),
            micro_f1=ratio(2 * hits, given + n_true),
        )
        for threshold, hits, given in zip(_CURVE, all_hits, all_given, strict=True)
    ]
