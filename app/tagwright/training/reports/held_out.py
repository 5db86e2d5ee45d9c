"""A version's own report, and the cuts that deliver each precision."""

import msgspec
import numpy as np

from tagwright.schemas.prediction import MIN_FAMILIARITY, ChoiceOptions
from tagwright.schemas.report import Report
from tagwright.schemas.spec import Objective
from tagwright.tagger.precision import PrecisionCurve
from tagwright.training.holdout.assurance import (
    assured_share,
    fit_label_curves,
    fit_precision_curve,
)
from tagwright.training.holdout.predictions import DefaultRule, HeldPredictions
from tagwright.training.holdout.splits import Split
from tagwright.training.reports.report import add_shares, build_report, precision_levels


def held_report(
    held: HeldPredictions, rule: DefaultRule, cuts: np.ndarray, split: Split, objective: Objective
) -> tuple[Report, PrecisionCurve]:
    held = held.among(split.reported)
    curve = _precision_curve(held.among(split.latest), rule, cuts, split)
    report = build_report(split.method, rule.labels, held.answers, rule.targets.rates, objective)
    add_shares(report, held.answers, held.chosen, held.familiarity < MIN_FAMILIARITY)
    for label in rule.guessed:
        # These rows do not foretell how often a guess is given.
        report.labels[rule.labels[label]].n_given = None
    report.precision_levels = precision_levels(rule.decider(cuts, curve), held.scores, held.answers)
    report.split, report.precision_basis = split.kind, curve.basis
    report.n_near_copies = split.n_near_copies
    return report, curve


def _precision_curve(
    held: HeldPredictions, rule: DefaultRule, cuts: np.ndarray, split: Split
) -> PrecisionCurve:
    answers, scores, groups = held.answers, held.scores, split.groups[held.rows]
    usual = rule.decider(cuts).decide(scores, ChoiceOptions()).chosen
    familiar, cuts = held.familiarity >= MIN_FAMILIARITY, np.broadcast_to(cuts, len(rule.labels))
    # What `precision` could apply: the default rule's labels on familiar rows, and no guess.
    bars = cuts.copy()
    bars[rule.guessed] = np.inf
    given = usual & (answers.scores >= scores.by_entry(bars)) & familiar[:, None]
    rows, labels = scores.marked(given)
    entries = (answers.scores[given], answers.truth[given], groups[rows])
    # A row that was judged on only a few labels does not show that it has none.
    empty = familiar & ~usual.any(axis=1) & (2 * held.targets.n_known >= len(cuts))
    return msgspec.structs.replace(
        fit_precision_curve(*entries, cuts.min()),
        basis="held_out" if split.latest is None else "latest_rows",
        by_label=fit_label_curves(*entries, labels, cuts),
        no_label=assured_share(np.diff(held.targets.labels.indptr)[empty] == 0, groups[empty]),
    )
