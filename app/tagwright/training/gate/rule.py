"""The rule for promotion: a pure function from held-out answers and a few facts to a decision.

People are right until they are shown wrong, so `unless_worse` looks only for evidence of harm.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from tagwright.rows.scheme import Scheme
from tagwright.rows.values import count, listing
from tagwright.schemas.comparison import Comparison, PairedFigures
from tagwright.schemas.info import ModelInfo
from tagwright.training.gate.answers import HeldOutAnswers
from tagwright.training.gate.comparison import FEWEST_ROWS, both_scores, comparison_of, not_compared
from tagwright.training.gate.harmful_changes import harmful_changes
from tagwright.training.gate.learnability import LARGE_FALL, SEVERE_FALL, fall_between, standards
from tagwright.training.reports.paired import GOALS, Goal, figure, lead

Rule = Literal["unless_worse", "if_better"]

# The least loss that a user would notice: of an F1, and as a share of a Hamming loss.
_MARGIN, _HAMMING_MARGIN = 0.02, 0.06
# In margins: what a model loses by learning from a fifth fewer rows.
_HANDICAP = 1.5
# Versions of fewer rows differ mostly by luck.
_FEWEST_STEADY_ROWS = 100
# A file of fewer rows was hardly meant to replace a larger one.
_FEW_ROWS = 50


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What is known of a job before any row is scored."""

    model: str
    rule: Rule
    against: int
    """The incumbent's version."""
    incumbent_info: ModelInfo
    earlier: Mapping[int, ModelInfo] = field(default_factory=dict)
    """By version: those that were `production` before the incumbent."""
    changes: np.ndarray | None = None
    """Shape (rows,): the change that last judged each of the candidate's rows, or 0."""
    new_changes: Mapping[int, str] = field(default_factory=dict)
    """By id, a few words on each change since the incumbent."""
    rolled_back: bool = False


@dataclass(frozen=True, kw_only=True)
class Evidence:
    candidate: ModelInfo
    scheme: Scheme
    today: HeldOutAnswers | str
    """On the candidate's rows, or why the two cannot be compared."""
    incumbent_rows: HeldOutAnswers | None = None
    """On the rows that the model had before, which no new label can have spoilt."""
    best_version: int | None = None
    """The version whose answers come third in `today`."""
    other_inputs: str | None = None
    """What the incumbent takes and what the candidate does, if they differ."""
    lost_labels: list[str] = field(default_factory=list)
    new_share: float = 0
    """Of the candidate's rows, those that the incumbent was not trained on."""
    flattered: bool = False
    """The incumbent kept no held-out answers, and may have been fitted on any row."""


class GateResult(NamedTuple):
    comparison: Comparison
    promote: bool
    warning: str | None = None
    """For a job that promotes the version whatever the gate says, if it looks worse."""


class _Harm(NamedTuple):
    finding: str
    remedy: str = "Check the rows and their labels, and train again"
    from_labels: bool = True
    """Whether some change to the labels may have caused it."""


def decide(evidence: Evidence, facts: Facts) -> GateResult:
    goal = GOALS[evidence.candidate.optimize]
    comparison = _comparison(goal, evidence, facts)
    harm = (
        _mismatch(evidence, facts)
        or _unlearnable(goal, comparison, evidence, facts)
        or _worse(goal, comparison, evidence, facts)
    )
    if harm is None or harm.from_labels:
        comparison.harmful_changes = _blamed(evidence, facts, proven=harm is not None)
    take_back = _take_back(comparison.harmful_changes, facts)
    warning, obstacle = None, None
    if harm:
        warning = (
            f"This version took `production`, but looks worse than version {facts.against}. "
            f"{harm.finding} Roll back to undo that, and leave `promote` out to prevent it."
        )
        obstacle = f"{harm.finding} {take_back or harm.remedy + '.'}"
        if harm.from_labels:
            comparison.verdict = "worse"
    elif facts.rolled_back:
        obstacle = (
            "`production` was rolled back, and this version may have learnt the same mistake. "
            f"Take back the change that did the harm (`GET /models/{facts.model}/changes` lists "
            "them), and retrain."
        )
    elif facts.rule == "if_better" and not _is_ahead(goal, comparison, evidence.candidate):
        obstacle = f"{comparison.reason} `if_better` asks for a gain; `unless_worse` does not."
    if obstacle:
        comparison.reason = (
            f"Not promoted. {obstacle} To use this version as it is, promote it yourself "
            f"(`PUT /models/{facts.model}/aliases/production`)."
        )
    else:
        excuse = "That is not enough to hold it back." if comparison.verdict == "worse" else ""
        comparison.reason = " ".join(
            filter(None, ("Promoted.", comparison.reason, excuse, take_back))
        )
    return GateResult(comparison, obstacle is None, warning)


def _comparison(goal: Goal, evidence: Evidence, facts: Facts) -> Comparison:
    if isinstance(evidence.today, str):
        return not_compared(goal, facts.against, evidence.today)
    comparison = comparison_of(goal, facts.against, evidence.today)
    if evidence.flattered and comparison.verdict != "better":
        comparison.verdict = "unknown"
        comparison.reason = (
            f"Version {facts.against} is from an earlier release, and is flattered on any rows "
            "that it trained on: compare the two on new rows with /evaluate."
        )
    elif evidence.incumbent_rows and len(evidence.incumbent_rows.rows) and not evidence.flattered:
        comparison.on_incumbent_rows = evidence.incumbent_rows.figures(goal)
    return comparison


def _mismatch(evidence: Evidence, facts: Facts) -> _Harm | None:
    """What would fail callers whatever the scores say."""
    n_rows, before = evidence.candidate.n_rows, facts.incumbent_info
    if evidence.other_inputs:
        finding = f"It takes other inputs, so today's requests may fail: {evidence.other_inputs}."
        remedy = "Train on the same columns, or under another model's name"
    elif before.report and n_rows < min(_FEW_ROWS, before.n_rows / 2):
        finding = (
            f"It learnt from only {count(n_rows, 'row')}, and version {facts.against} from "
            f"{before.n_rows:,}."
        )
        remedy = "To add rows to those that the model has, send them to /retrain"
    elif evidence.lost_labels:
        finding = (
            f"It lacks {count(len(evidence.lost_labels), 'label')} that version {facts.against} "
            f"gives: {listing(evidence.lost_labels)}."
        )
        remedy = "Add rows that have them, or retire them in the scheme, and train again"
    else:
        return None
    return _Harm(finding, remedy, from_labels=False)


def _unlearnable(goal: Goal, today: Comparison, evidence: Evidence, facts: Facts) -> _Harm | None:
    candidate, scheme, before = evidence.candidate, evidence.scheme, facts.incumbent_info
    # Labels with a new meaning, or rows of a new kind, teach it what the incumbent does not know.
    # A lead alone is not enough: on shuffled labels, it leads by giving the commonest ones.
    is_better = today.verdict == "better" and lead(goal, today)[1] > _margin(goal, today)
    if is_better and fall_between(before, candidate, scheme).leaves_real_skill():
        return None
    if evidence.new_share > 0.5 and _incumbent_agrees(goal, evidence.today, before):
        return None
    # New rows may be right but hard, as most feedback is. Then they do the older rows no harm.
    older = today.on_incumbent_rows
    harmless = older is not None and lead(goal, older)[1] > -_margin(goal, older) / 2
    design_effect = 1 if isinstance(evidence.today, str) else evidence.today.design_effect()
    for share in [SEVERE_FALL] if harmless and evidence.new_share else [LARGE_FALL, SEVERE_FALL]:
        earlier = standards(before, facts.earlier, scheme, share)
        for version, info in {facts.against: before, **earlier}.items():
            if (fall := fall_between(info, candidate, scheme)).exceeds(share, design_effect):
                return _Harm(
                    "Many of its labels look wrong, since they cannot be learnt from the rows. "
                    "Where guessing scores 0 and the best is 100, it scores "
                    f"{max(fall.after, 0) * 100:.0f} on its own rows, and version {version} "
                    f"scored {fall.before * 100:.0f} on its own."
                )
    return None


def _incumbent_agrees(goal: Goal, answers: HeldOutAnswers | str, before: ModelInfo) -> bool:
    """If it does as well on new rows as on its own, their labels can evidently be learnt."""
    if isinstance(answers, str) or not (before.report and before.report.beats_baseline):
        return False
    truth, own = answers.targets, getattr(before.report.metrics, goal.metric)
    return figure(goal, truth.labels, answers.given[1], truth.n_known) >= goal.sign * own


def _worse(goal: Goal, today: Comparison, evidence: Evidence, facts: Facts) -> _Harm | None:
    before, answers = facts.incumbent_info, evidence.today
    if isinstance(answers, str) or evidence.flattered or before.report is None:
        return None
    if before.n_rows < _FEWEST_STEADY_ROWS:
        return None
    figures: PairedFigures = today
    older = today.on_incumbent_rows
    if answers.merged.any():
        # One label can be harder to learn than its parts were, and the merge was meant.
        answers = answers.without_merged()
        figures = answers.figures(goal)
        older = evidence.incumbent_rows and evidence.incumbent_rows.without_merged().figures(goal)
    # On a new row, a fit to four fifths of the candidate's rows meets one to all the incumbent's.
    handicap = _HANDICAP * _margin(goal, figures) * evidence.new_share
    if _is_worse(goal, figures, handicap):
        return _behind(goal, facts.against, figures, "rows")
    gain = max(lead(goal, figures)[1], 0)
    if older and today.verdict != "better" and _is_worse(goal, older, gain):
        return _behind(goal, facts.against, older, "of the rows that the model had before")
    if evidence.best_version is not None:
        figures = answers.figures(goal, 0, 2)
        # If the incumbent is as far behind, somebody has accepted that.
        if _is_worse(goal, figures, handicap) and not _is_worse(goal, answers.figures(goal, 1, 2)):
            return _behind(goal, evidence.best_version, figures, "rows")
    return None


def _behind(goal: Goal, version: int, figures: PairedFigures, rows: str) -> _Harm:
    scores = both_scores(goal, version, figures)
    return _Harm(f"It makes more mistakes: on {figures.n_rows:,} {rows} {scores}.")


def _is_ahead(goal: Goal, today: Comparison, candidate: ModelInfo) -> bool:
    gain = lead(goal, today)[1]
    if today.verdict == "same" and today.on_incumbent_rows:
        # A lead that may be chance is no reason to accept a larger loss.
        gain += min(lead(goal, today.on_incumbent_rows)[1], 0)
    return today.verdict != "unknown" and gain > 0 and _beats_baseline(candidate)


def _is_worse(goal: Goal, figures: PairedFigures, allowance: float = 0) -> bool:
    _, measured, greatest = lead(goal, figures)
    margin = _margin(goal, figures)
    # The interval counts the luck of the rows. Half the margin is for the luck of the two fits.
    is_clear = figures.n_rows >= FEWEST_ROWS and greatest + allowance < -margin / 2
    return is_clear and measured + allowance < -margin


def _margin(goal: Goal, figures: PairedFigures) -> float:
    return _MARGIN if goal.sign > 0 else _HAMMING_MARGIN * (figures.incumbent or 0)


def _beats_baseline(info: ModelInfo) -> bool:
    return bool(info.report and info.report.beats_baseline)


def _blamed(evidence: Evidence, facts: Facts, *, proven: bool) -> list[int]:
    report = facts.incumbent_info.report
    if isinstance(evidence.today, str) or facts.changes is None or report is None:
        return []
    changes, usual = facts.changes[evidence.today.rows], report.metrics.micro_f1 or 0
    changes = np.where(np.isin(changes, list(facts.new_changes)), changes, 0)
    return harmful_changes(evidence.today, changes, usual, proven=proven)


def _take_back(changes: list[int], facts: Facts) -> str:
    if not changes:
        return ""
    named = " and ".join(f"change {each} ({facts.new_changes[each]})" for each in changes)
    calls = " and ".join(f"`DELETE /models/{facts.model}/changes/{each}`" for each in changes)
    return (
        f"The labels that fit worst came with {named}. If that was a mistake, take it back with "
        f"{calls}, and retrain."
    )
