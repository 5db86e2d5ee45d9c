"""Small requests that arrive together are scored in one pass.

Most of one row's cost is in calls and in reading the model from memory, and rows can share both.
Nobody waits for company: a request only lets those run first that the event loop already holds.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from tagwright.algorithms.matrices import FEW_ROWS
from tagwright.rows.dataset import Rows, stack_rows
from tagwright.tagger import Tagger
from tagwright.tagger.scores import Scores


@dataclass(slots=True, eq=False)
class _Entry:
    rows: Rows
    scores: Scores | None = None


@dataclass(slots=True, eq=False)
class _Group:
    entries: list[_Entry] = field(default_factory=list)
    n_rows: int = 0


class SharedPasses:
    """Belongs to one event loop. The rows have been checked, so a bad one never gets here."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[Tagger, type], _Group] = {}

    async def score(self, tagger: Tagger, rows: Rows) -> Scores | None:
        """The rows' part of a shared pass, or None if they are to be scored alone."""
        key, entry = (tagger, type(rows.numbers)), _Entry(rows)
        group = self._waiting.get(key)
        # In a larger pass, a row's last bits would depend on its company.
        if group is None or group.n_rows + len(rows) > FEW_ROWS:
            group = self._waiting[key] = _Group()
        group.entries.append(entry)
        group.n_rows += len(rows)
        try:
            await asyncio.sleep(0)
        finally:
            if self._waiting.get(key) is group:
                del self._waiting[key]
        entries, group.entries = group.entries, []  # The first to wake scores them all.
        if len(entries) > 1:
            # Whatever fails here fails again, alone, for the request that causes it.
            with suppress(Exception):
                _score_together(tagger, entries)
        return entry.scores


def _score_together(tagger: Tagger, group: list[_Entry]) -> None:
    scores = tagger.score(stack_rows([entry.rows for entry in group]))
    ends = accumulate((len(entry.rows) for entry in group), initial=0)
    for entry, (start, stop) in zip(group, pairwise(ends), strict=True):
        entry.scores = scores.take(slice(start, stop))
