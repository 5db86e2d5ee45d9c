"""Small requests that arrive together are scored in one pass.

Most of one row's cost is in calls and in reading the model from memory, and rows can share both.
Nobody waits for company: a request only lets those run first that the event loop already holds.
"""

import asyncio
from collections.abc import Callable, Collection, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tagwright.algorithms.matrices import FEW_ROWS
from tagwright.rows.dataset import Rows, stack_rows
from tagwright.tagger import Tagger
from tagwright.tagger.scores import Scores

Ids = list[str | int | None]
Answer = Callable[[Rows, Scores | None, Ids], Any]

_UNANSWERED = object()


@dataclass(slots=True, eq=False)
class _Entry:
    rows: Rows
    ids: Ids
    answer: Answer
    result: Any = _UNANSWERED


@dataclass(slots=True, eq=False)
class _Pass:
    kinds: dict[Hashable, list[_Entry]] = field(default_factory=dict)
    n_rows: int = 0


class SharedPasses:
    """Belongs to one event loop. The rows have been checked, so a bad one never gets here."""

    def __init__(self) -> None:
        self._open: dict[tuple[Tagger, type], _Pass] = {}

    async def answer(
        self, tagger: Tagger, rows: Rows, ids: Ids, answer: Answer, kind: Hashable
    ) -> Any:
        """What `answer` makes of the rows, their scores if they had company, and their ids.

        Requests of one `kind` but None share a call of it too, which must give a list by row.
        """
        key, entry = (tagger, type(rows.numbers)), _Entry(rows, ids, answer)
        shared = self._open.get(key)
        # In a larger pass, a row's last bits would depend on its company.
        if shared is None or shared.n_rows + len(ids) > FEW_ROWS:
            shared = self._open[key] = _Pass()
        shared.kinds.setdefault(entry if kind is None else kind, []).append(entry)
        shared.n_rows += len(ids)
        try:
            await asyncio.sleep(0)
        finally:
            if self._open.get(key) is shared:
                del self._open[key]
        kinds, shared.kinds = shared.kinds, {}  # The first to wake answers them all.
        if kinds and shared.n_rows > len(ids):
            # Whatever fails here fails again, alone, for the request that causes it.
            with suppress(Exception):
                _answer_together(tagger, kinds.values())
        return answer(rows, None, ids) if entry.result is _UNANSWERED else entry.result


def _answer_together(tagger: Tagger, kinds: Collection[list[_Entry]]) -> None:
    rows = stack_rows([entry.rows for alike in kinds for entry in alike])
    scores, start = tagger.score(rows), 0
    for alike in kinds:
        ids = [row_id for entry in alike for row_id in entry.ids]
        own, start = slice(start, start + len(ids)), start + len(ids)
        results = alike[0].answer(rows.part(own), scores.take(own), ids)
        for entry in alike[:-1]:
            entry.result, results = results[: len(entry.ids)], results[len(entry.ids) :]
        alike[-1].result = results
