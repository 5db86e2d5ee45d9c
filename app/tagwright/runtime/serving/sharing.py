"""Small requests that arrive together are scored in one pass.

Most of one row's cost is in calls and in reading the model from memory, and rows can share both.
Nobody waits for company: a request only lets those run first that the event loop already holds.
"""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import Executor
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
    scoring: asyncio.Future[Scores] | None = None

    def rows(self) -> Rows:
        return stack_rows([entry.rows for alike in self.kinds.values() for entry in alike])


class SharedPasses:
    """Belongs to one event loop. The rows have been checked, so a bad one never gets here.

    A pass that would hold the loop for more than `seconds` is scored in one of `threads`.
    """

    def __init__(self, threads: Executor, seconds: float) -> None:
        self._threads, self._seconds = threads, seconds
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
        # Texts are counted by Python, which a thread would not speed up.
        if shared.n_rows * tagger.row_cost > self._seconds and not rows.strings:
            del self._open[key]
            loop = asyncio.get_running_loop()
            shared.scoring = loop.run_in_executor(self._threads, tagger.score, shared.rows())
        try:
            await asyncio.sleep(0)
        finally:
            if self._open.get(key) is shared:
                del self._open[key]
        # Whatever fails here fails again, alone, for the request that causes it.
        with suppress(Exception):
            scores = await asyncio.shield(shared.scoring) if shared.scoring else None
            if shared.kinds and (scores or shared.n_rows > len(ids)):
                _answer_together(tagger, shared, scores)  # the first to wake does it for all
        return answer(rows, None, ids) if entry.result is _UNANSWERED else entry.result


def _answer_together(tagger: Tagger, shared: _Pass, scores: Scores | None) -> None:
    rows, kinds, start = shared.rows(), shared.kinds.values(), 0
    shared.kinds = {}
    scores = scores or tagger.score(rows)
    for alike in kinds:
        ids = [row_id for entry in alike for row_id in entry.ids]
        own, start = slice(start, start + len(ids)), start + len(ids)
        results = alike[0].answer(rows.part(own), scores.take(own), ids)
        for entry in alike[:-1]:
            entry.result, results = results[: len(entry.ids)], results[len(entry.ids) :]
        alike[-1].result = results
