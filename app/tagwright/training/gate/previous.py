"""Which of two versions is better, judged on rows that neither was fitted on, and the gate."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from tagwright.algorithms.matrices import listed_marks
from tagwright.algorithms.parallel import Work, blocks
from tagwright.errors import InvalidInputError
from tagwright.readers import align
from tagwright.rows.dataset import Dataset, Rows
from tagwright.rows.identity import row_keys
from tagwright.rows.labels import label_key
from tagwright.rows.relabelling import relabel
from tagwright.schemas.comparison import Comparison, PairedFigures, Verdict
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.tagger import Tagger
from tagwright.training.reports.paired import GOALS, Goal, contest, label_f1, lead
from tagwright.training.targets import Targets, label_routes, renamer

# On fewer rows the bootstrap's interval means little.
FEWEST_ROWS = 10
_LISTED_LABELS = 10
_BLOCK_ROWS = 4096
# In place of a row's position among a version's held-out answers: it never saw the row, or it
# was fitted on it and has no other answer.
_NEW, _UNFAIR = -1, -2


class Ruling(NamedTuple):
    comparison: Comparison
    promote: bool


class _Match(NamedTuple):
    result: PairedFigures
    labels: dict[str, float]


def judge(
    candidate: Tagger,
    dataset: Dataset,
    incumbent: Tagger,
    incumbent_data: Dataset | None,
    *,
    against: int,
    n_jobs: int | None = -1,
) -> Ruling:
    """Whether `candidate`, trained on `dataset`, has earned the incumbent's place.

    It is judged twice. On its own data alone, a model of shuffled labels ties with a good one,
    since both look equally bad there. The incumbent's rows, with the labels that it knew, tell
    the two apart.
    """
    goal = GOALS[candidate.info.optimize]
    try:
        new = _on_own_labels(candidate, incumbent, dataset, n_jobs)
        old = PairedFigures()
        if incumbent_data is not None:
            own = incumbent.info
            known = relabel(incumbent_data, 1, own.ignore_labels, own.label_map)
            old = _on_own_labels(candidate, incumbent, known, n_jobs).result
    except InvalidInputError as error:
        reason = f"Not promoted: it cannot be compared with version {against}. {error.detail}"
        return Ruling(
            _comparison(goal, against, _Match(PairedFigures(), {}), "unknown", reason), False
        )
    verdict, obstacle = _rule(goal, candidate, new.result, old)
    finding = _in_words(goal, against, new.result)
    reason = f"Promoted. {finding}." if obstacle is None else f"Not promoted. {finding}{obstacle}."
    if incumbent.fitted.history is None and obstacle is not None:
        reason += (
            f" Version {against} is from an earlier release, and is flattered on any rows that it "
            "trained on: compare the two on new rows with /evaluate."
        )
    comparison = _comparison(goal, against, new, verdict, reason)
    comparison.on_incumbent_rows = old if old.n_rows else None
    return Ruling(comparison, obstacle is None)


def _rule(
    goal: Goal, candidate: Tagger, new: PairedFigures, old: PairedFigures
) -> tuple[Verdict, str | None]:
    """The verdict, and what stands in the way of promotion, as the end of a sentence."""
    verdict, on_old = _verdict(goal, new), _verdict(goal, old)
    behind = ""
    if on_old != "unknown":
        behind = (
            f"on that version's own rows it has {old.candidate:.3f} against {old.incumbent:.3f}"
        )
    if on_old == "worse":
        return "worse", f"; {behind}, which is worse"
    if verdict in ("worse", "unknown") or lead(goal, new)[1] <= 0:
        return verdict, ""
    report = candidate.info.report
    if report is None or not report.beats_baseline:
        return "unknown", ", but it does no better than giving every row the commonest labels"
    # A lead that may be chance is no reason to accept a larger loss.
    if verdict == on_old == "same" and lead(goal, new)[1] + lead(goal, old)[1] < 0:
        return verdict, f"; {behind}"
    return verdict, None


def _on_own_labels(
    candidate: Tagger, incumbent: Tagger, dataset: Dataset, n_jobs: int | None
) -> _Match:
    """On a dataset's labels, under the names that the candidate gives them."""
    dataset = relabel(dataset, 1, candidate.info.ignore_labels, candidate.info.label_map)
    renamed = renamer(candidate.info.label_map)
    known = {*map(label_key, candidate.info.labels)}
    known |= {label_key(renamed(name)) for name in incumbent.info.labels}
    labels = [name for name in dataset.label_names if label_key(name) in known]
    targets = Targets.of(dataset).moved(label_routes(dataset.label_names, labels))
    return _match(candidate, incumbent, dataset, targets, labels, None, n_jobs)


def _match(
    candidate: Tagger,
    incumbent: Tagger,
    dataset: Dataset,
    targets: Targets,
    labels: list[str],
    options: ChoiceOptions | None,
    n_jobs: int | None,
) -> _Match:
    options, taggers = options or ChoiceOptions(), (candidate, incumbent)
    rows = [align(dataset, tagger.columns) for tagger in taggers]
    places = [_held_places(*each, options) for each in zip(taggers, rows, strict=True)]
    fair = np.flatnonzero((places[0] != _UNFAIR) & (places[1] != _UNFAIR) & (targets.n_known > 0))
    targets, answers = targets.take(fair), []
    renamers = (str, renamer(candidate.info.label_map))
    for tagger, own_rows, own_places, renamed in zip(taggers, rows, places, renamers, strict=True):
        given = _answers(tagger, own_rows.take(fair), own_places[fair], options, Work(n_jobs))
        routes = label_routes(tagger.info.labels, labels, renamed)
        answers.append(targets.where_known(given @ routes))
    ours, theirs = answers
    result = contest(GOALS[candidate.info.optimize], targets.labels, ours, theirs, targets.n_known)
    changes = label_f1(targets.labels, ours) - label_f1(targets.labels, theirs)
    largest = np.argsort(-np.abs(changes), kind="stable")[:_LISTED_LABELS]
    return _Match(result, {labels[u]: float(changes[u]) for u in largest if changes[u]})


def _held_places(tagger: Tagger, rows: Rows, options: ChoiceOptions) -> np.ndarray:
    history = tagger.fitted.history
    if history is None:
        return np.full(len(rows), _NEW)
    keys = row_keys(rows)
    places = history.held_places(keys)
    # Held-out answers are the default rule's, and stand for no other.
    unusable = (places < 0) | (options != ChoiceOptions())
    return np.where(history.trained_on(keys) & unusable, _UNFAIR, places)


def _answers(
    tagger: Tagger, rows: Rows, places: np.ndarray, options: ChoiceOptions, work: Work
) -> csr_array:
    """Shape (rows, labels): the held-out answer where there is one, and otherwise a fresh one."""
    new, held = np.flatnonzero(places == _NEW), np.flatnonzero(places != _NEW)
    pieces = [csr_array((0, len(tagger.info.labels)), dtype=bool)]
    for block in blocks(len(new), _BLOCK_ROWS):
        decided = tagger.decide(rows.take(new[block]), options, work)
        pieces.append(listed_marks(decided.chosen, decided.scores.labels, len(tagger.info.labels)))
    history = tagger.fitted.history
    if history and history.held:
        pieces.append(history.held.chosen.csr[places[held]])
    return vstack(pieces, format="csr", dtype=bool)[np.argsort(np.concatenate([new, held]))]


def _verdict(goal: Goal, result: PairedFigures) -> Verdict:
    least, _, greatest = lead(goal, result)
    if result.n_rows < FEWEST_ROWS:
        return "unknown"
    if least > 0:
        return "better"
    return "worse" if greatest < 0 else "same"


def _in_words(goal: Goal, against: int, result: PairedFigures) -> str:
    verdict = _verdict(goal, result)
    if verdict == "unknown":
        return (
            f"Only {result.n_rows} rows are new to both it and version {against} or were held out "
            f"by them, and a comparison takes {FEWEST_ROWS}"
        )
    findings = {"better": "which is better", "worse": "which is worse"}
    if lead(goal, result)[1] > 0:
        findings["same"] = "which is ahead, though within chance"
    return (
        f"On {result.n_rows:,} rows its {goal.name} is {result.candidate:.3f} against version "
        f"{against}'s {result.incumbent:.3f}, {findings.get(verdict, 'which is no better')}"
    )


def _comparison(
    goal: Goal, against: int, match: _Match, verdict: Verdict, reason: str
) -> Comparison:
    return Comparison(
        **match.result.model_dump(),
        against=against,
        metric=goal.metric,
        verdict=verdict,
        reason=reason,
        labels=match.labels,
    )
