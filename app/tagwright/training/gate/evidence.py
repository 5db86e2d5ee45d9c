"""From two versions and their rows to the evidence that the rule weighs."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from tagwright.algorithms.parallel import Work, one_blas_thread
from tagwright.errors import InvalidInputError
from tagwright.readers import align
from tagwright.rows.dataset import Columns, Dataset, columns_of
from tagwright.rows.identity import row_keys
from tagwright.rows.labels import label_key
from tagwright.rows.scheme import stored_scheme
from tagwright.rows.values import count, listing
from tagwright.schemas.comparison import Comparison
from tagwright.schemas.info import ModelInfo
from tagwright.tagger import Tagger
from tagwright.training.gate.answers import held_out_answers
from tagwright.training.gate.comparison import NO_SHARED_LABEL
from tagwright.training.gate.labels import by_key, current_names, share_labels
from tagwright.training.gate.learnability import SEVERE_FALL, fall_between, standards
from tagwright.training.gate.rule import Evidence, Facts, GateResult, decide
from tagwright.training.reports.paired import GOALS
from tagwright.training.targets import Targets

# Scoring is most of the gate's time. It takes a quarter as many rows as were trained on, or these.
_FEWEST_SCORED, _MOST_SCORED = 300, 3000
# New rows may lack a label by chance, if no more than these were to be expected.
_MOST_MISSED_ROWS = 7


@dataclass(frozen=True, kw_only=True)
class GateContext(Facts):
    benchmark: tuple[int, Tagger] | None = None
    """The version that `best_version` names, with its number."""
    emptied: Collection[str] = ()
    """Labels that feedback or erasing left with no row."""
    pool_rows: Dataset | None = None
    """The model's rows as they stand, if the candidate was trained on others."""


@one_blas_thread()
def judge(
    candidate: Tagger,
    dataset: Dataset,
    incumbent: Tagger | None,
    context: GateContext | None,
    n_jobs: int | None = -1,
) -> GateResult:
    """Whether `candidate`, trained on `dataset`, may become `production`.

    `context` is None if no version is `production`, and `incumbent` also if it cannot be loaded.
    """
    if context is None:
        reason = "Promoted. There was no `production` to compare it with."
        metric = GOALS[candidate.info.optimize].metric
        comparison = Comparison(against=None, metric=metric, verdict="unknown", reason=reason)
        return GateResult(comparison, promote=True)
    return decide(gather_evidence(candidate, dataset, incumbent, context, Work(n_jobs)), context)


def best_version(incumbent: ModelInfo, earlier: Mapping[int, ModelInfo]) -> int | None:
    """The earlier version that learnt its labels best, if it did so better than the incumbent."""
    scheme, leads = stored_scheme(incumbent), {}
    for version, info in standards(incumbent, earlier, scheme, SEVERE_FALL).items():
        fall = fall_between(info, incumbent, scheme)
        if fall.before > fall.after:
            leads[version] = fall.before - fall.after
    return max(leads, key=leads.__getitem__, default=None)


def gather_evidence(
    candidate: Tagger, dataset: Dataset, incumbent: Tagger | None, context: GateContext, work: Work
) -> Evidence:
    before = context.incumbent_info
    evidence = Evidence(
        candidate=candidate.info,
        scheme=candidate.scheme,
        today="they take other inputs",
        other_inputs=_other_inputs(columns_of(before), candidate.columns),
    )
    if evidence.other_inputs:
        return evidence
    try:
        new_share = _new_share(dataset, incumbent)
        lost = _lost_labels(candidate, dataset, context, may_be_chance=new_share > 0.5)
        evidence = replace(evidence, new_share=new_share, lost_labels=lost)
        if not share_labels(candidate.info, before, candidate.scheme):
            return replace(evidence, today=NO_SHARED_LABEL)
        if incumbent is None:
            return replace(evidence, today="that version cannot be loaded")
        return _with_answers(evidence, [candidate, incumbent], dataset, context, work)
    except InvalidInputError:
        # The error itself may quote a cell, and a reason is shown to keys that may not read rows.
        return replace(evidence, other_inputs="its columns hold another kind of value")


def _with_answers(
    evidence: Evidence, pair: list[Tagger], dataset: Dataset, context: GateContext, work: Work
) -> Evidence:
    most_scored = int(np.clip(len(dataset.rows) // 4, _FEWEST_SCORED, _MOST_SCORED))
    taggers, older = pair, None
    if context.benchmark:
        version, best = context.benchmark
        if best.fitted.history and best.columns == pair[1].columns:
            taggers, evidence = [*pair, best], replace(evidence, best_version=version)
    today = held_out_answers(taggers, dataset, work, most_scored=most_scored)
    if context.pool_rows is not None:
        with suppress(InvalidInputError):
            older = held_out_answers(pair, context.pool_rows, work, most_scored=most_scored)
    elif context.changes is not None:
        older = today.where(~np.isin(context.changes[today.rows], list(context.new_changes)))
    flattered = pair[1].fitted.history is None
    return replace(evidence, today=today, incumbent_rows=older, flattered=flattered)


def _other_inputs(before: Columns, now: Columns) -> str | None:
    if before.names and set(before.names) == set(now.names):
        return None
    # Requests to a model of unnamed numbers give them by position, which any such model takes.
    if not before.names and before.n_numeric == now.n_numeric == now.n_features:
        return None
    if before.names and now.names:
        added = [name for name in now.names if name not in before.names]
        dropped = [name for name in before.names if name not in now.names]
        differences = (("adds", added), ("lacks", dropped))
        return " and ".join(f"it {verb} {listing(names)}" for verb, names in differences if names)
    now_takes, took = (
        listing(each.names) or count(each.n_features, "unnamed feature") for each in (now, before)
    )
    return f"{now_takes} in place of {took}"


def _new_share(dataset: Dataset, incumbent: Tagger | None) -> float:
    if incumbent is None or incumbent.fitted.history is None:
        return 0
    keys = row_keys(align(dataset, incumbent.columns))
    is_new = ~incumbent.fitted.history.trained_on(keys[Targets.of(dataset).n_known > 0])
    return float(is_new.sum() / max(len(is_new), 1))


def _lost_labels(
    candidate: Tagger, dataset: Dataset, context: GateContext, *, may_be_chance: bool
) -> list[str]:
    """Those that the incumbent gives, and that nobody chose to do without."""
    scheme, before = candidate.scheme, context.incumbent_info
    report, named = before.report, set(map(label_key, candidate.info.labels))
    # A label that has rows and was not learnt was dropped by `min_label_count`.
    with_rows = [name for name, n_rows in dataset.summary.label_counts.items() if n_rows]
    learnt = compress(candidate.info.labels, candidate.fitted.label_counts)
    accounted_for = by_key([*learnt, *map(scheme.canonical, [*with_rows, *context.emptied])])
    lost = []
    for name, current in zip(before.labels, current_names(before, scheme), strict=True):
        if current is None or label_key(current) in accounted_for:
            continue
        is_lost = label_key(current) not in named
        if report is not None:
            own = report.labels[name]
            expected_rows = own.support / report.n_rows * candidate.info.n_rows
            is_chance = may_be_chance and expected_rows < _MOST_MISSED_ROWS
            is_lost = (is_lost or own.support > 0) and own.n_given != 0 and not is_chance
        if is_lost:
            lost.append(current)
    return list(dict.fromkeys(lost))
