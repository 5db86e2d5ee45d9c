"""Which of the pool's rows each row of a write is, and what the write would change."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

import msgspec
from sqlalchemy import Connection

from tagwright.rows.identity import derived_id, digest_in
from tagwright.rows.judgements import Judgement, are_unrelated, merge
from tagwright.store.pool.labels import StoredLabelHistory
from tagwright.store.pool.records import (
    JudgementReader,
    erased_among,
    numbers_by_id,
    rows_with_digests,
)


@dataclass
class Matching:
    targets: list[list[str]]
    """For each row of the write, the ids that it judges. None, if it has been erased."""
    renames: dict[str, str] = field(default_factory=dict)
    """Rows that had no id of their own, and get one."""
    unrelated: list[int] = field(default_factory=list)
    """The positions whose id the pool has for other inputs."""
    n_known_ids: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    """How many rows are `added`, `changed` and `unchanged`."""
    n_added_rows: int = 0
    n_newly_corrected: int = 0
    """Rows that get their first feedback."""


class Matcher:
    def __init__(self, connection: Connection, model: str) -> None:
        self._connection, self._model = connection, model
        self._reader = JudgementReader(connection)
        self._history = StoredLabelHistory(connection, model)
        self._stored: dict[str, list[Judgement]] = {}

    def match(
        self, ids: Sequence[str | None], new: Sequence[Judgement], *, replace: bool
    ) -> Matching:
        gone = erased_among(self._connection, self._model, (each.digest for each in new))
        known = numbers_by_id(self._connection, self._model, filter(None, ids))
        self._load({number: row_id for row_id, number in known.items()})
        matching, by_digest = Matching([[] for _ in new]), defaultdict(list)
        ids = list(ids)
        for judgement in (each for each in new if each.digest not in gone):
            position, row_id = judgement.position, ids[judgement.position]
            if row_id and (stored := self._stored.get(row_id)):
                matching.n_known_ids += 1
                row = merge(stored, self._history)
                if are_unrelated(row.shown, judgement):
                    matching.unrelated.append(position)
                    # The other row's feedback would outrank it, and so hide it for good.
                    if (row.source, judgement.source, replace) == ("feedback", "file", False):
                        row_id = ids[position] = None
            if row_id is not None and row_id in known:
                matching.targets[position] = [row_id]
            else:
                by_digest[judgement.digest].append(position)
        having = rows_with_digests(self._connection, self._model, by_digest)
        self._load({number: row_id for each in having.values() for number, row_id in each.items()})
        given = set(filter(None, ids))
        for digest, positions in by_digest.items():
            sent = [(ids[position], new[position]) for position in positions]
            self._match_by_inputs(sent, list(having.get(digest, {}).values()), given, matching)
        self._count(new, set(matching.unrelated) if replace else set(), matching)
        return matching

    def _load(self, ids: dict[int, str]) -> None:
        for number, judgements in self._reader.in_force(ids).items():
            self._stored[ids[number]] = judgements

    def _match_by_inputs(
        self,
        sent: list[tuple[str | None, Judgement]],
        once_had: list[str],
        given: set[str],
        matching: Matching,
    ) -> None:
        """For rows of one digest that have no id, or one that the pool lacks."""
        digest, is_feedback = sent[0][1].digest, sent[0][1].source == "feedback"
        twins = [each for each in once_had if self._has_inputs(each, digest)]
        # A displaced row may come back, and must then be the same row.
        displaced = [each for each in once_had if each not in self._stored]
        if not is_feedback or not twins:
            twins += displaced[:1] if is_feedback else displaced
        nameless = deque(each for each in twins if each not in given and digest_in(each))
        for row_id, judgement in sent:
            if row_id is not None:
                if nameless:
                    matching.renames[old := nameless.popleft()] = row_id
                    self._stored[row_id] = self._stored.pop(old, [])
                matching.targets[judgement.position] = [row_id]
        twins = [matching.renames.get(each, each) for each in twins]
        unused = _unused_ids(digest, set(once_had), given)
        free = deque(each for each in twins if each not in given)
        for row_id, judgement in sent:
            if row_id is not None:
                matching.targets[judgement.position] += nameless if is_feedback else ()
            elif is_feedback:
                twins = matching.targets[judgement.position] = twins or [next(unused)]
            else:
                matching.targets[judgement.position] = [free.popleft() if free else next(unused)]

    def _has_inputs(self, row_id: str, digest: int) -> bool:
        stored = self._stored.get(row_id)
        return bool(stored and merge(stored, self._history).shown.digest == digest)

    def _count(self, new: Sequence[Judgement], replacing: set[int], matching: Matching) -> None:
        for judgement, targets in zip(new, matching.targets, strict=True):
            if judgement.position in replacing:
                judgement = msgspec.structs.replace(judgement, replaces=True)
            outcomes = {self._judge(row_id, judgement, matching) for row_id in targets}
            if outcomes:
                matching.outcomes[min(outcomes)] += 1  # Their names sort by how much is new.

    def _judge(self, row_id: str, judgement: Judgement, matching: Matching) -> str:
        before = self._stored.get(row_id, [])
        after = self._stored[row_id] = [*before, judgement]
        if judgement.source == "feedback" and all(each.source != "feedback" for each in before):
            matching.n_newly_corrected += 1
        if not before:
            matching.n_added_rows += 1
            return "added"
        same = merge(before, self._history).content == merge(after, self._history).content
        return "unchanged" if same else "changed"


def _unused_ids(digest: int, *taken: set[str]) -> Iterator[str]:
    for repeat in count(1):
        row_id = derived_id(digest, repeat)
        if not any(row_id in each for each in taken):
            yield row_id
