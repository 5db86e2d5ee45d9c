"""The label sets that a scheme allows, and the search for one. Labels are positions here.

Groups whose labels have parents in other groups can state any formula of logic, so no quick method
always finds a set. The search backtracks, and gives up after a fixed number of steps.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_SPARE_STEPS = 2000


class Group(NamedTuple):
    name: str
    members: Sequence[int]
    min: int
    max: int


Candidates = Callable[[Group | None], Sequence[int]]
"""The labels that may fill a group, or for None a whole answer, with the best first."""


class Constraints:
    def __init__(self, lineages: Sequence[tuple[int, ...]], groups: list[Group]) -> None:
        self.lineages = lineages
        """For each label: itself, then its ancestors."""
        self.groups = groups
        self.group_of = {label: at for at, group in enumerate(groups) for label in group.members}
        self.required = [at for at, group in enumerate(groups) if group.min]
        self.n_required = sum(group.min for group in groups)

    def with_ancestors(self, labels: Iterable[int]) -> set[int]:
        return {each for label in labels for each in self.lineages[label]}

    def allows(self, labels: Collection[int]) -> bool:
        """Most rows' labels are allowed as they are, and this is far quicker than a search."""
        counts: dict[int, int] = {}
        n_lacking = self.n_required
        for label in labels:
            lineage = self.lineages[label]
            if len(lineage) > 1 and lineage[1] not in labels:
                return False
            if (at := self.group_of.get(label)) is not None:
                counts[at] = n_present = counts.get(at, 0) + 1
                if n_present > self.groups[at].max:
                    return False
                n_lacking -= n_present <= self.groups[at].min
        return not n_lacking

    def crowded(self, labels: Collection[int]) -> set[int]:
        """Those of the labels whose group has more than its `max` among them."""
        present: dict[int, list[int]] = {}
        for label in labels:
            if label in self.group_of:
                present.setdefault(self.group_of[label], []).append(label)
        full = (each for at, each in present.items() if len(each) > self.groups[at].max)
        return {label for each in full for label in each}

    def select(
        self, wanted: Sequence[int], candidates: Candidates, fewest: int, most: int
    ) -> list[int] | None:
        """An allowed set of `fewest` to `most` labels, or None if none is found.

        It has every label of `wanted` that those before it leave room for.
        """
        search = _Search(self, candidates, fewest, most)
        for label in wanted:
            search.add(label)
        if search.complete():
            return list(search.labels)
        # A wanted label stands in the way of a minimum, so look ahead before taking each.
        search = _Search(self, candidates, fewest, most)
        if not search.complete():
            return None
        best, n_kept = list(search.labels), 0
        for label in wanted:
            search.undo(n_kept)
            if search.add(label):
                n_with = len(search.labels)
                if search.complete():
                    best, n_kept = list(search.labels), n_with
        return best


@dataclass(slots=True)
class _Choice:
    """A place that the search fills: which candidate is next, and the set's size before it."""

    group: Group | None
    candidates: Sequence[int]
    next: int
    size: int


class _Search:
    """A growing set that has its labels' ancestors and exceeds no maximum."""

    def __init__(
        self, constraints: Constraints, candidates: Candidates, fewest: int, most: int
    ) -> None:
        self._constraints, self._candidates = constraints, candidates
        self._fewest, self._most = fewest, most
        self.labels: dict[int, None] = {}
        """In the order of adding."""
        self._counts = [0] * len(constraints.groups)
        self._n_lacking = constraints.n_required
        self._steps_left = _SPARE_STEPS + 4 * len(constraints.lineages)

    def add(self, label: int) -> bool:
        """Add a label and its ancestors, if that leaves room for what the groups still lack."""
        constraints, size, fits = self._constraints, len(self.labels), True
        for each in constraints.lineages[label]:
            if each in self.labels:
                break
            self.labels[each] = None
            if (at := constraints.group_of.get(each)) is not None:
                self._counts[at] += 1
                self._n_lacking -= self._counts[at] <= constraints.groups[at].min
                fits &= self._counts[at] <= constraints.groups[at].max
        if fits and len(self.labels) + self._n_lacking <= self._most:
            return True
        self.undo(size)
        return False

    def undo(self, size: int) -> None:
        while len(self.labels) > size:
            label, _ = self.labels.popitem()
            if (at := self._constraints.group_of.get(label)) is not None:
                self._n_lacking += self._counts[at] <= self._constraints.groups[at].min
                self._counts[at] -= 1

    def complete(self) -> bool:
        """Add the best labels that meet every minimum."""
        choices: list[_Choice] = []
        while self._n_lacking or len(self.labels) < self._fewest:
            group = self._short_group()
            if choices and choices[-1].group is group:
                candidates, start = choices[-1].candidates, choices[-1].next
            else:
                candidates, start = self._candidates(group), 0
            choices.append(_Choice(group, candidates, start, len(self.labels)))
            while not self._advance(choices[-1]):
                choices.pop()
                if not choices:
                    return False
        return True

    def _short_group(self) -> Group | None:
        groups = self._constraints.groups
        for at in self._constraints.required:
            if self._counts[at] < groups[at].min:
                return groups[at]
        return None

    def _advance(self, choice: _Choice) -> bool:
        """Fill a place with the next of its candidates that fits."""
        self.undo(choice.size)
        while choice.next < len(choice.candidates) and self._steps_left > 0:
            label = choice.candidates[choice.next]
            choice.next += 1
            self._steps_left -= 1
            if label not in self.labels and self.add(label):
                return True
        return False
