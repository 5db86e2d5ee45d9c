"""Small requests that arrive together are scored in one pass.

Most of one row's cost is in calls and in reading the model from memory, and rows can share both.
Nobody waits for company: a request only lets those run first that the event loop already holds.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, pairwise

from tagwright.datasets.dataset import Rows, stack_rows
from tagwright.tagger import Tagger
from tagwright.tagger.scores import Scoring


@dataclass(slots=True, eq=False)
class _Entry:
    rows: Rows
    scoring: Scoring | None = None


class SharedPasses:
    """Belongs to one event loop. The rows have been checked, so a bad one never gets here."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[Tagger, type], list[_Entry]] = {}

    async def score(self, tagger: Tagger, rows: Rows) -> Scoring | None:
        """The rows' part of a shared pass, or None if they are to be scored alone."""
        key, entry = (tagger, type(rows.numbers)), _Entry(rows)
        group = self._waiting.setdefault(key, [])
        group.append(entry)
        try:
            await asyncio.sleep(0)
        finally:
            is_first = self._waiting.get(key) is group
            if is_first:
                del self._waiting[key]
        if is_first and len(group) > 1:
            # Whatever fails here fails again, alone, for the request that causes it.
            with suppress(Exception):
                _score_together(tagger, group)
        return entry.scoring


def _score_together(tagger: Tagger, group: list[_Entry]) -> None:
    scoring = tagger.scoring(stack_rows([entry.rows for entry in group]))
    ends = accumulate((len(entry.rows) for entry in group), initial=0)
    for entry, (start, stop) in zip(group, pairwise(ends), strict=True):
        entry.scoring = scoring.take(slice(start, stop))
