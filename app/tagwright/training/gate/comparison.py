"""Which of two versions is better, on rows that neither was fitted on."""

import numpy as np

from tagwright.algorithms.parallel import Work
from tagwright.rows.dataset import Dataset
from tagwright.schemas.comparison import Comparison, PairedFigures, Verdict
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.tagger import Tagger
from tagwright.training.gate.answers import HeldOutAnswers, held_out_answers
from tagwright.training.gate.labels import share_labels
from tagwright.training.reports.paired import GOALS, Goal, label_f1, lead

# On fewer rows the bootstrap's interval means little.
FEWEST_ROWS = 10
NO_SHARED_LABEL = "they share no label"
_LISTED_LABELS = 10
_NOTICEABLE = 0.05


def compare(
    candidate: Tagger,
    incumbent: Tagger,
    dataset: Dataset,
    *,
    against: int,
    options: ChoiceOptions | None = None,
    n_jobs: int | None = -1,
) -> Comparison:
    """Both versions on `dataset`, over the labels that either knows."""
    goal = GOALS[candidate.info.optimize]
    if not share_labels(candidate.info, incumbent.info, candidate.scheme):
        return not_compared(goal, against, NO_SHARED_LABEL)
    answers = held_out_answers([candidate, incumbent], dataset, Work(n_jobs), options)
    return comparison_of(goal, against, answers)


def not_compared(goal: Goal, against: int, why: str) -> Comparison:
    reason = f"It cannot be compared with version {against}: {why}."
    return Comparison(against=against, metric=goal.metric, verdict="unknown", reason=reason)


def comparison_of(goal: Goal, against: int, answers: HeldOutAnswers) -> Comparison:
    figures = answers.figures(goal)
    ours, theirs = (label_f1(answers.targets.labels, given) for given in answers.given[:2])
    changes = ours - theirs
    largest = np.argsort(-np.abs(changes), kind="stable")[:_LISTED_LABELS]
    return Comparison(
        **figures.model_dump(),
        against=against,
        metric=goal.metric,
        verdict=verdict_of(goal, figures),
        reason=_in_words(goal, against, figures),
        labels={answers.labels[u]: float(changes[u]) for u in largest if changes[u]},
    )


def verdict_of(goal: Goal, figures: PairedFigures) -> Verdict:
    least, _, greatest = lead(goal, figures)
    if figures.n_rows < FEWEST_ROWS:
        return "unknown"
    if least > 0:
        return "better"
    return "worse" if greatest < 0 else "same"


def both_scores(goal: Goal, against: int, figures: PairedFigures) -> str:
    return (
        f"its {goal.name} is {figures.candidate:.3f} against version {against}'s "
        f"{figures.incumbent:.3f}"
    )


def _in_words(goal: Goal, against: int, figures: PairedFigures) -> str:
    verdict = verdict_of(goal, figures)
    if verdict == "unknown":
        return (
            f"Only {figures.n_rows} rows are new to both it and version {against} or were held out "
            f"by them, and a comparison takes {FEWEST_ROWS}."
        )
    finding, gain = str(verdict), lead(goal, figures)[1]
    if verdict == "same":
        side = "ahead" if gain > 0 else "behind"
        finding = "about as good" if -_NOTICEABLE < gain <= 0 else f"{side}, though within chance"
    return f"On {figures.n_rows:,} rows {both_scores(goal, against, figures)}, which is {finding}."
