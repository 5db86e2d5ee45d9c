"""Label sets that obey a scheme, a request's limits and people's corrections.

A row has few labels, so this works on lists, one row at a time. No row affects another.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from tagwright.rows.constraints import Constraints, Group
from tagwright.tagger.corrections import Correction
from tagwright.tagger.scores import Scores


class Limits(NamedTuple):
    """What one request allows in every row."""

    allowed: np.ndarray | None
    """Shape (labels,), or None for all. A label is allowed only if its ancestors are."""
    fewest: int
    most: int
    fallback: list[int]
    """A set within these limits, for a row whose own search gives up."""


class Selector:
    def __init__(self, constraints: Constraints, label_counts: np.ndarray) -> None:
        self.constraints = constraints
        self._label_counts = label_counts
        lineages = constraints.lineages
        self._depth = max(map(len, lineages))
        pairs = sorted((above, line[0]) for line in lineages for above in line[1:])
        self._above, self._below = np.array(pairs, np.intp).reshape(-1, 2).T.copy()
        self._parents, self._starts = np.unique(self._above, return_index=True)
        self._members = {
            group.name: sorted(group.members, key=label_counts.item, reverse=True)
            for group in constraints.groups
        }

    def width(self, shortlist: int) -> int:
        """How many entries a row needs, so that a short shortlist can hold a whole answer."""
        needed = self._depth * (1 + self.constraints.n_required)
        return min(max(shortlist, needed), len(self._label_counts))

    def with_descendants(self, marked: np.ndarray) -> np.ndarray:
        """Both have shape (labels,)."""
        marked = marked.copy()
        marked[self._below[marked[self._above]]] = True
        return marked

    def limits(self, allowed: np.ndarray | None, fewest: int, most: int) -> Limits | None:
        """None if no answer can keep to them."""

        def candidates(group: Group | None) -> Sequence[int]:
            return _among(self._members[group.name] if group else self._commonest, allowed)

        fallback = self.constraints.select([], candidates, fewest, most)
        return None if fallback is None else Limits(allowed, fewest, most, fallback)

    def lifted(self, scores: Scores) -> Scores:
        """With each parent as probable as its likeliest descendant, and on the same shortlists."""
        if scores.probabilities is None:
            return scores
        if scores.labels is not None:
            same = self._depth == 1 and self.width(scores.labels.shape[1]) == scores.labels.shape[1]
            return scores if same else self._lifted_shortlists(scores)
        if self._depth == 1:
            return scores
        lifted = np.zeros(scores.probabilities.shape, scores.probabilities.dtype)
        below = scores.probabilities.take(self._below, axis=1)
        lifted[:, self._parents] = np.maximum.reduceat(below, self._starts, axis=1)
        return replace(scores, probabilities=np.maximum(lifted, scores.probabilities, out=lifted))

    def select(
        self,
        scores: Scores,
        ranked: np.ndarray,
        wanted: np.ndarray,
        limits: Limits,
        corrections: Mapping[int, Correction],
    ) -> dict[int, list[int]]:
        """The allowed set that keeps the best of `wanted`, for each row that must change."""
        answers = {}
        for row, labels in enumerate(label_lists(scores, wanted)):
            correction = corrections.get(row)
            within = limits.allowed is None and limits.fewest <= len(labels) <= limits.most
            if correction or not within or not self.constraints.allows(labels):
                listed = None if scores.labels is None else scores.labels[row]
                answers[row] = self._answer(labels, ranked[row], listed, limits, correction)
        return answers

    def rejected(self, correction: Correction) -> np.ndarray:
        """Shape (labels,). To reject a label is to reject those below it."""
        rejected = np.zeros(len(self._label_counts), bool)
        rejected[correction.judged] = True
        rejected[list(self.constraints.with_ancestors(correction.accepted))] = False
        return self.with_descendants(rejected)

    def sure(
        self, chosen: Collection[int], passing: Sequence[int], correction: Correction | None
    ) -> set[int]:
        """Those of a row's labels that need no review, given all that pass the precision's cut.

        Where more of a group pass than it allows, none of them is sure.
        """
        constraints, accepted = self.constraints, []
        if correction:
            accepted, passing = correction.accepted, _among(passing, ~self.rejected(correction))
        crowded = constraints.crowded(passing)
        sure = [
            label
            for label in passing
            if label in chosen and crowded.isdisjoint(constraints.lineages[label])
        ]
        return constraints.with_ancestors([*sure, *accepted]).intersection(chosen)

    def _answer(
        self,
        wanted: Sequence[int],
        ranked: np.ndarray,
        listed: np.ndarray | None,
        limits: Limits,
        correction: Correction | None,
    ) -> list[int]:
        rank, rejected = _ranking(ranked, listed), None
        wanted = sorted(wanted, key=rank, reverse=True)
        if correction:
            rejected = self.rejected(correction)
            accepted = sorted(correction.accepted, key=rank, reverse=True)
            wanted = [*accepted, *_among(wanted, ~rejected)]

        def candidates(group: Group | None) -> Sequence[int]:
            """The best first, then the commonest, and last of all those that a person rejected."""
            if group is not None:
                labels = sorted(self._members[group.name], key=rank, reverse=True)
            elif listed is None:
                labels = np.argsort(-ranked, kind="stable").tolist()
            else:
                labels = sorted(listed.tolist(), key=rank, reverse=True) + self._commonest
            if rejected is not None:
                labels.sort(key=rejected.item)
            return _among(labels, limits.allowed)

        wanted = _among(wanted, limits.allowed)
        found = self.constraints.select(wanted, candidates, limits.fewest, limits.most)
        return limits.fallback if found is None else found

    @cached_property
    def _commonest(self) -> list[int]:
        return np.argsort(-self._label_counts, kind="stable").tolist()

    def _lifted_shortlists(self, scores: Scores) -> Scores:
        """Ancestors take the places of the least probable entries. Their Γ is 0."""
        assert scores.labels is not None
        assert scores.probabilities is not None
        lineages, shape = self.constraints.lineages, scores.labels.shape
        shape = (shape[0], self.width(shape[1]))
        labels, (gamma, probabilities) = np.zeros(shape, np.int32), np.zeros((2, *shape))
        for row, own in enumerate(scores.labels):
            listed = own.tolist()
            entries = zip(scores.probabilities[row].tolist(), listed, strict=True)
            spare = [(0.0, label) for label in self._commonest[: shape[1]]]
            best: dict[int, float] = {}
            for probability, label in sorted([*entries, *spare], key=lambda entry: -entry[0]):
                for each in reversed(lineages[label]):
                    best.setdefault(each, probability)
                if len(best) >= shape[1]:
                    break
            kept = list(best)[: shape[1]]
            gamma_of = dict(zip(listed, scores.gamma[row].tolist(), strict=True))
            labels[row], probabilities[row] = kept, list(best.values())[: shape[1]]
            gamma[row] = [gamma_of.get(label, 0.0) for label in kept]
        return replace(scores, gamma=gamma, probabilities=probabilities, labels=labels)


def label_lists(scores: Scores, marks: np.ndarray) -> list[list[int]]:
    """The labels that are marked in each row."""
    if scores.labels is None:
        return [marks[row].nonzero()[0].tolist() for row in range(len(marks))]
    return [scores.labels[row][marks[row]].tolist() for row in range(len(marks))]


def marks_with(
    scores: Scores, marks: np.ndarray, answers: Mapping[int, Collection[int]]
) -> np.ndarray:
    """A copy of `marks`, in which the rows of `answers` have just those labels."""
    marks = marks.copy()
    for row, labels in answers.items():
        own = marks[row]
        own.fill(False)
        for label in labels:
            own[scores.place(row, label)] = True
    return marks


def with_entries_for(scores: Scores, answers: Mapping[int, Collection[int]]) -> Scores:
    """An answer's labels that are off the shortlist replace its last entries, with scores of 0."""
    if scores.labels is None or scores.probabilities is None:
        return scores
    labels, gamma, probabilities = map(np.copy, (scores.labels, scores.gamma, scores.probabilities))
    for row, answer in answers.items():
        listed = labels[row].tolist()
        if missing := [label for label in answer if label not in listed]:
            free = [place for place, label in enumerate(listed) if label not in answer]
            places = free[-len(missing) :]
            labels[row, places], gamma[row, places], probabilities[row, places] = missing, 0, 0
    return replace(scores, gamma=gamma, probabilities=probabilities, labels=labels)


def _ranking(ranked: np.ndarray, listed: np.ndarray | None) -> Callable[[int], float]:
    """One row's score for a label."""
    if listed is None:
        return ranked.item
    by_label = dict(zip(listed.tolist(), ranked.tolist(), strict=True))
    return lambda label: by_label.get(label, -inf)


def _among(labels: Sequence[int], allowed: np.ndarray | None) -> Sequence[int]:
    return labels if allowed is None else list(filter(allowed.item, labels))
