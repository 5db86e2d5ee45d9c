"""The one scoring path of every route.

Small requests run on the event loop, together where they can. Larger ones run in threads, one
short step at a time, so that they take turns, hold little memory, and stop when their caller
leaves.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np
from joblib import cpu_count

from tagwright.errors import InvalidInputError, TooLargeError
from tagwright.rows.dataset import Rows
from tagwright.runtime.serving.cache import Loaded
from tagwright.runtime.serving.sharing import SharedPasses
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.settings import Settings
from tagwright.tagger.decision import Decided, LiveCuts
from tagwright.tagger.scores import Scores

_T = TypeVar("_T")

RUN_CELLS = 2**18
"""About how many values a reader should put in one run of rows."""

# A hand-over to a thread costs about a tenth of this, and other requests wait no longer.
_LOOP_SECONDS = 0.002
# Requests that take longer have threads of their own, so that shorter ones pass them.
_SHORT_SECONDS = 0.2
_STEP_SECONDS = 0.1
_REST_SECONDS = 0.005
_SECONDS_A_BYTE = 6e-8
_SECONDS_A_CHARACTER = 4e-7
_SECONDS_A_CELL = 5e-7
# Python objects take several times the room of their JSON, so only one block exists at a time.
_BLOCK_CELLS = 50_000
_CELLS_A_ROW = 30  # what a row's other fields cost
_EXPLANATION_CELLS = 100
# Past this, checked rows are dropped, and read again when their turn comes.
_KEPT_BYTES = 64 * 2**20
_NUMBER_BYTES = 12  # with its index, if the rows are sparse
_STRING_BYTES = 64
_ROW_NUMBER = re.compile(r"\brow (\d+)(?=[:,])")


class Predictor:
    """`count` is told, on the event loop, of each block of rows that has been decided."""

    def __init__(self, settings: Settings, count: Callable[[Loaded, Decided], None]) -> None:
        self.settings = settings
        self.count = count
        self.passes = SharedPasses()
        self.short_lane = ThreadPoolExecutor(max(2, cpu_count()), "tagwright-predict")
        # One core is left to the event loop, which also has to win the interpreter from these.
        self.long_lane = ThreadPoolExecutor(max(1, cpu_count() - 1), "tagwright-batch")
        self.n_loop_steps = 0

    def giving_way(self, work: Callable[..., _T], *arguments: object) -> _T:
        """Do a step of the long lane, and then rest if small requests came meanwhile.

        Each has to win the interpreter back many times, so with no rest their queue only grows.
        """
        n_before, started = self.n_loop_steps, time.monotonic()
        result = work(*arguments)
        if self.n_loop_steps != n_before:
            time.sleep(min(time.monotonic() - started, _REST_SECONDS))
        return result

    def close(self) -> None:
        for lane in (self.short_lane, self.long_lane):
            lane.shutdown(wait=False, cancel_futures=True)


class Answering:
    """One request's way through a predictor: `accept` its rows, then `score` them.

    `check_caller` raises once nobody waits for the answer.
    """

    def __init__(
        self,
        predictor: Predictor,
        n_bytes: int,
        check_caller: Callable[[], Awaitable[None]],
        explain: bool = False,
    ) -> None:
        self._predictor = predictor
        self._check_caller = check_caller
        self._cells_a_label = _EXPLANATION_CELLS if explain else 1
        # An estimate, which grows as more is known. It chooses where each step runs.
        self._seconds = n_bytes * _SECONDS_A_BYTE
        if explain:
            self._seconds += _LOOP_SECONDS
        self._runs: Iterable[Rows] = ()
        self.n_rows = 0

    async def step(self, work: Callable[..., _T], *arguments: object) -> _T:
        predictor = self._predictor
        if self._seconds <= _LOOP_SECONDS:
            predictor.n_loop_steps += 1
            return work(*arguments)
        lane = predictor.short_lane
        if self._seconds > _SHORT_SECONDS:
            lane, work = predictor.long_lane, partial(predictor.giving_way, work)
        result = await asyncio.get_running_loop().run_in_executor(lane, work, *arguments)
        await self._check_caller()
        return result

    async def accept(self, loaded: Loaded, read: Callable[[], Iterator[Rows]]) -> None:
        """Check every row before any is scored. `read` gives them in runs, anew at each call."""
        kept, kept_bytes, runs = [], 0, read()
        row_seconds = self._row_seconds(loaded)
        while checked := await self.step(self._check_next, runs):
            rows, n_characters = checked
            self.n_rows += len(rows)
            self.check_size(loaded, self.n_rows)
            self._seconds += len(rows) * row_seconds + n_characters * _SECONDS_A_CHARACTER
            kept_bytes += _NUMBER_BYTES * rows.numbers.size + n_characters
            kept_bytes += _STRING_BYTES * len(rows) * len(rows.strings)
            if kept_bytes <= _KEPT_BYTES:
                kept.append(rows)
        self._runs = kept if kept_bytes <= _KEPT_BYTES else read()

    async def score(
        self,
        loaded: Loaded,
        options: ChoiceOptions,
        write: Callable[[Rows, Decided], _T],
        live: LiveCuts | None = None,
    ) -> AsyncIterator[_T]:
        """Decide a block of rows at a time, and yield what `write` makes of each block."""
        blocks, tagger = self._blocks(loaded), loaded.tagger

        def answer(block: Rows, scores: Scores | None = None) -> tuple[Decided, _T]:
            decided = tagger.decide_for_caller(block, options, live, scores)
            return decided, write(block, decided)

        n_left = self.n_rows
        while n_left:
            if self._seconds <= _LOOP_SECONDS:
                block = next(blocks)
                decided, part = answer(block, await self._predictor.passes.score(tagger, block))
            else:
                decided, part = await self.step(lambda: answer(next(blocks)))
            self._predictor.count(loaded, decided)
            n_left -= len(decided.chosen)
            yield part

    def check_size(self, loaded: Loaded, n_rows: int) -> None:
        n_labels = loaded.tagger.n_scores
        max_cells = self._predictor.settings.max_prediction_cells // self._cells_a_label
        if n_rows > 1 and n_rows * n_labels > max_cells:
            raise InvalidInputError(
                f"{n_rows:,} rows × {n_labels:,} labels is more than the {max_cells:,} that this "
                f"request may ask for. Send at most {max(1, max_cells // n_labels):,} rows at a "
                "time, or raise TAGWRIGHT_MAX_PREDICTION_CELLS.",
                code="too_many_rows",
            )

    def _check_next(self, runs: Iterator[Rows]) -> tuple[Rows, int] | None:
        """The next run of rows, and the characters in its strings."""
        try:
            rows = next(runs, None)
        except InvalidInputError as error:
            # A reader counts from the start of its run, and the caller from that of the request.
            detail = _ROW_NUMBER.sub(
                lambda row: f"row {self.n_rows + int(row[1])}", error.detail, count=1
            )
            raise InvalidInputError(detail, code=error.code) from None
        if rows is None:
            return None
        limit, n_characters = self._predictor.settings.max_text_characters, 0
        for name, cells in rows.strings.items():
            lengths = _lengths(cells)
            if (longest := max(lengths)) > limit:
                raise TooLargeError(
                    f"Row {self.n_rows + lengths.index(longest)}, column {name[:80]!r} has "
                    f"{longest:,} characters, and the limit is {limit:,}. Send the start of the "
                    "text, or raise TAGWRIGHT_MAX_TEXT_CHARACTERS."
                )
            n_characters += sum(lengths)
        return rows, n_characters

    def _row_seconds(self, loaded: Loaded) -> float:
        n_cells = loaded.tagger.n_scores * self._cells_a_label
        return loaded.tagger.row_cost + n_cells * _SECONDS_A_CELL

    def _blocks(self, loaded: Loaded) -> Iterator[Rows]:
        """The rows, cut so that a block's time and its reply both stay small."""
        for rows in self._runs:
            if len(rows) == 1:
                yield rows
                continue
            seconds = np.full(len(rows), self._row_seconds(loaded))
            for cells in rows.strings.values():
                seconds += np.array(_lengths(cells)) * _SECONDS_A_CHARACTER
            cell_share = (loaded.tagger.n_scores + _CELLS_A_ROW) / _BLOCK_CELLS
            shares = np.maximum(seconds / _STEP_SECONDS, cell_share)  # (rows,), of one block
            starts = np.flatnonzero(np.diff(np.cumsum(shares) // 1)) + 1
            if not len(starts):
                yield rows
                continue
            for positions in np.split(np.arange(len(rows)), starts):
                yield rows.take(positions)


def _lengths(cells: list[str | None]) -> list[int]:
    return [len(cell or "") for cell in cells]
