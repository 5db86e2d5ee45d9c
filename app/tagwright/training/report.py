"""The report on a model's answers, whether to held-out rows or to new ones."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from tagwright.schemas.prediction import ChoiceOptions
from tagwright.schemas.report import Baseline, CutPoint, LabelReport, PrecisionLevel, Report
from tagwright.schemas.spec import Objective
from tagwright.tagger.decision import Decider
from tagwright.tagger.scores import Scoring
from tagwright.training.metrics import Answers, calibration_bins, label_aucs, measure, ratio
from tagwright.training.paired import GOALS, contest, lead
from tagwright.training.targets import Targets

_CURVE = np.arange(1, 50) / 50
_PRECISIONS = (0.8, 0.9, 0.95, 0.99)


def build_report(
    method: Literal["cross_validation", "holdout", "evaluation"],
    labels: list[str],
    answers: Answers,
    training_rates: np.ndarray,
    objective: Objective,
) -> Report:
    (truth, predicted, scores, calibrated), known = answers, answers.known
    commonest = _commonest(training_rates, objective)
    for_all = known & np.isin(np.arange(len(labels)), commonest)
    baseline = measure(truth, for_all, np.where(known, training_rates, -np.inf))
    hits = np.count_nonzero(truth & predicted)
    report = Report(
        method=method,
        n_rows=len(truth),
        metrics=measure(*answers),
        precision=ratio(hits, predicted.sum()),
        recall=ratio(hits, truth.sum()),
        labels=dict(zip(labels, _label_reports(answers), strict=True)),
        baseline=Baseline(labels=[labels[u] for u in commonest], metrics=baseline),
    )
    if calibrated:
        report.calibration = calibration_bins(truth[known], scores[known])
        report.cut_curve = _cut_curve(truth, scores)
    if truth.any():
        goal = GOALS[objective]
        true, given, common = (csr_array(each) for each in (truth, predicted, for_all))
        result = contest(goal, true, given, common, known.sum(axis=1))
        report.beats_baseline = bool(lead(goal, result)[0] > 0)
        if not report.beats_baseline:
            report.warnings.append(
                f"The model's {goal.name} ({result.candidate:.3f}) does not beat the baseline of "
                f"giving every row the commonest labels ({result.incumbent:.3f}) by more than "
                "chance would. The features may say little about the labels, or the rows be few."
            )
    return report


def add_shares(
    report: Report, targets: Targets, chosen: np.ndarray, novel: np.ndarray | None
) -> None:
    """What the model gave, whether or not it was judged. Traffic is held against these."""
    report.empty_share = float(1 - chosen.any(axis=1).mean())
    report.novel_share = None if novel is None else float(novel.mean())
    # A tag that came late, or by feedback, has no past that traffic should resemble.
    settled = 2 * targets.n_judged >= len(targets)
    for label, n_given, counts in zip(
        report.labels.values(), chosen.sum(axis=0), settled, strict=True
    ):
        label.n_given = int(n_given) if counts else None


def precision_levels(
    decider: Decider, scoring: Scoring, answers: Answers
) -> dict[str, PrecisionLevel]:
    levels = {}
    for precision in _PRECISIONS:
        decided = decider.decide(scoring, ChoiceOptions(precision=precision))
        hits = np.count_nonzero(decided.chosen & answers.truth)
        levels[str(precision)] = PrecisionLevel(
            cut=decided.precision_cut,
            recall=ratio(hits, answers.truth.sum()),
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


def _label_reports(answers: Answers) -> list[LabelReport]:
    truth, predicted = answers.truth, answers.predicted
    counts = (each.sum(axis=0) for each in (truth & predicted, truth, predicted))
    return [
        LabelReport(
            support=support,
            precision=ratio(hits, given),
            recall=ratio(hits, support),
            f1=ratio(2 * hits, support + given),
            auc=None if np.isnan(auc) else auc,
        )
        for hits, support, given, auc in zip(
            *counts, label_aucs(truth, answers.scores), strict=True
        )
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
