"""What people have said of a row, and what that comes to.

Judgements merge label by label, and the later one wins. Feedback outranks a file, however late
the file. Names are read through today's scheme, so a merge of labels can be undone.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

import msgspec

from tagwright.rows.inputs import Inputs
from tagwright.rows.labels import label_key
from tagwright.rows.scheme import Scheme
from tagwright.schemas.rows import Source

_RANKS: dict[Source, int] = {"traffic": 0, "file": 1, "feedback": 2}
_key = lru_cache(2**17)(label_key)


class Judgement(msgspec.Struct, frozen=True, kw_only=True):
    """What one change said of one row. A row with no label is one that says nothing."""

    change: int
    position: int
    """The row's place in its write."""
    source: Source
    digest: int
    inputs: Inputs
    labels: Sequence[str] = ()
    rejected: Sequence[str] = ()
    complete: bool = False
    label_set: int | None = None
    """Which of its change's sets of labels `complete` covers. None: all that were in use."""
    time: float | None = None
    group: str | None = None
    replaces: bool = False
    """Whether the caller said that the id's earlier judgements are of another row."""
    created_at: float = 0

    @property
    def is_labelled(self) -> bool:
        return bool(self.complete or self.labels or self.rejected)


class LabelHistory(Protocol):
    scheme: Scheme

    def scheme_at(self, change: int) -> Scheme: ...

    def was_in_use(self, name: str, change: int) -> bool: ...


class MergedRow(msgspec.Struct, frozen=True):
    shown: Judgement
    """The one whose inputs the row has."""
    labels: list[str]
    rejected: list[str]
    as_sent: tuple[list[str], list[str]]
    """The same two under the names that people used, and with no parents added."""
    time: float | None
    group: str | None
    judgements: list[Judgement]
    """Those that count, the strongest last."""

    @property
    def complete(self) -> bool:
        return any(each.complete for each in self.judgements)

    @property
    def is_labelled(self) -> bool:
        return any(each.is_labelled for each in self.judgements)

    @property
    def source(self) -> Source:
        return self.judgements[-1].source

    @property
    def content(self) -> tuple[object, ...]:
        """Equal for two states of a row that would train alike."""
        verdicts = {*map(_key, self.labels)}, {*map(_key, self.rejected)}, self.complete
        return self.shown.digest, *verdicts, self.time, self.group


class _Verdict(NamedTuple):
    name: str
    """By today's scheme."""
    sent_as: str
    change: int


def merge(judgements: Sequence[Judgement], history: LabelHistory) -> MergedRow:
    """There must be at least one."""
    counted = _of_one_row(judgements) if len(judgements) > 1 else list(judgements)
    present: dict[str, _Verdict] = {}
    absent: dict[str, _Verdict] = {}
    shown, time, group = counted[0], None, None
    for judgement in counted:
        _apply(judgement, present, absent, history)
        shown = judgement if judgement.change > shown.change else shown
        time = time if judgement.time is None else judgement.time
        group = judgement.group or group
    labels = {key: each.name for key, each in present.items()}
    for each in present.values():
        labels.update((_key(name), name) for name in history.scheme.ancestors(each.name))
    rejected = [each.name for key, each in absent.items() if key not in labels]
    as_sent = (
        [each.sent_as for each in present.values()],
        [each.sent_as for each in absent.values()],
    )
    return MergedRow(shown, list(labels.values()), rejected, as_sent, time, group, counted)


def _of_one_row(judgements: Sequence[Judgement]) -> list[Judgement]:
    """In order of strength, without those of other inputs that once had the same id."""
    first = max((each.change for each in judgements if each.replaces), default=0)
    counted: list[Judgement] = []
    for each in sorted(judgements, key=lambda one: (_RANKS[one.source], one.change, one.position)):
        if each.change < first:
            continue
        if counted and are_unrelated(counted[-1], each):
            counted.clear()
        counted.append(each)
    return counted


def are_unrelated(one: Judgement, other: Judgement) -> bool:
    return one.digest != other.digest and not one.inputs.is_related_to(other.inputs)


def _apply(
    judgement: Judgement,
    present: dict[str, _Verdict],
    absent: dict[str, _Verdict],
    history: LabelHistory,
) -> None:
    scheme, change = history.scheme, judgement.change
    if judgement.complete:
        for verdicts in (present, absent):
            for key, earlier in list(verdicts.items()):
                if earlier.change <= change or history.was_in_use(earlier.name, change):
                    del verdicts[key]
    for verdict in _read(judgement.rejected, change, scheme):
        absent[_key(verdict.name)] = verdict
        for key, earlier in list(present.items()):
            if _contradicts(verdict, earlier, history):
                del present[key]
    accepted = _read(judgement.labels, change, scheme)
    if present:
        for verdict in accepted:
            for name in (verdict.name, *scheme.ancestors(verdict.name)):
                _drop_under({*map(_key, scheme.rivals(name))}, present, scheme)
    for verdict in accepted:
        present[_key(verdict.name)] = verdict
        absent.pop(_key(verdict.name), None)


def _read(names: Sequence[str], change: int, scheme: Scheme) -> list[_Verdict]:
    return [_Verdict(today, name, change) for name in names if (today := scheme.canonical(name))]


def _contradicts(rejection: _Verdict, acceptance: _Verdict, history: LabelHistory) -> bool:
    if _key(rejection.name) != _key(acceptance.name):
        return _key(rejection.name) in map(_key, history.scheme.ancestors(acceptance.name))
    if _key(rejection.sent_as) == _key(acceptance.sent_as):
        return True
    # To reject one of two labels that were merged later says nothing against the other.
    then = history.scheme_at(max(rejection.change, acceptance.change))
    return len({_key(then.canonical(each.sent_as) or "") for each in (rejection, acceptance)}) == 1


def _drop_under(keys: set[str], present: dict[str, _Verdict], scheme: Scheme) -> None:
    for key, verdict in list(present.items()) if keys else ():
        if keys & {key, *map(_key, scheme.ancestors(verdict.name))}:
            del present[key]
