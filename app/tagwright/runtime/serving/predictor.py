"""The one scoring path of every route.

Small requests run on the event loop, together where they can. Larger ones are scored in threads, a
block at a time, so that they hold little memory and stop when their caller leaves.

Their replies are written on the event loop, in short turns. That work holds the interpreter lock
throughout, so from a thread it would delay a small request each time that one let go of the lock.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, pairwise, repeat
from typing import TypeVar

import numpy as np
from joblib import cpu_count

from tagwright.errors import InvalidInputError, TooLargeError
from tagwright.rows.dataset import Rows
from tagwright.runtime.serving.cache import Loaded
from tagwright.runtime.serving.sharing import Ids, SharedPasses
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
# What a block of this length works on stays in the processor's cache.
_BLOCK_SECONDS = 0.05
_SECONDS_A_BYTE = 6e-8
_SECONDS_A_CHARACTER = 4e-7
_SECONDS_A_CELL = 5e-7
_BLOCK_CELLS = 50_000
_TURN_CELLS = 6_000  # of a reply, which take about a millisecond to write
_ROUNDS_A_SMALL_REQUEST = 3  # of the event loop: to read it, to check it, and for its pass
_CELLS_A_ROW = 30  # what a row's other fields cost
_EXPLANATION_CELLS = 100
# Past this, checked rows are dropped, and read again when their turn comes.
_KEPT_BYTES = 64 * 2**20
_NUMBER_BYTES = 12  # with its index, if the rows are sparse
_STRING_BYTES = 64


class Predictor:
    """`count` is told, on the event loop, of each block of rows that has been decided."""

    def __init__(self, settings: Settings, count: Callable[[Loaded, Decided], None]) -> None:
        self.settings = settings
        self.count = count
        self.short_lane = ThreadPoolExecutor(max(2, cpu_count()), "tagwright-predict")
        self.long_lane = ThreadPoolExecutor(cpu_count(), "tagwright-batch")
        self.passes = SharedPasses()
        self._turns = asyncio.Lock()

    async def next_turn(self) -> None:
        """Wait until the small requests that came during the last turn have been answered."""
        async with self._turns:
            for _ in range(_ROUNDS_A_SMALL_REQUEST):
                await asyncio.sleep(0)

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
        self._explain = explain
        self._cells_a_label = _EXPLANATION_CELLS if explain else 1
        # An estimate, which grows as more is known. It chooses where each step runs.
        self._seconds = n_bytes * _SECONDS_A_BYTE
        if explain:
            self._seconds += _LOOP_SECONDS
        self._runs: Iterable[Rows] = ()
        self.n_rows = 0

    async def step(self, work: Callable[..., _T], *arguments: object) -> _T:
        if self._seconds <= _LOOP_SECONDS:
            return work(*arguments)
        result = await self._in_thread(work, *arguments)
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
        write: Callable[[Rows, Decided, Ids], _T],
        live: LiveCuts | None = None,
        ids: Iterable[str | int | None] = (),
        kind: Hashable = None,
    ) -> AsyncIterator[_T]:
        """Decide a few rows at a time, and yield what `write` makes of them and their ids.

        Requests of one `kind` may share a call of `write`, which must then give a list by row.
        """
        predictor, tagger, blocks = self._predictor, loaded.tagger, self._blocks(loaded)
        ids = chain(ids, repeat(None))

        def answer(block: Rows, scores: Scores | None, own_ids: Ids) -> _T:
            decided = tagger.decide_for_caller(block, options, live, scores)
            written = write(block, decided, own_ids)
            predictor.count(loaded, decided)
            return written

        def decide_next() -> tuple[Rows, Decided, Ids] | None:
            if (block := next(blocks, None)) is None:
                return None
            decided = tagger.decide_for_caller(block, options, live)
            return block, decided, list(islice(ids, len(block)))

        if self._seconds <= _LOOP_SECONDS:
            for block in blocks:
                own_ids = list(islice(ids, len(block)))
                yield await predictor.passes.answer(tagger, block, own_ids, answer, kind)
            return
        turn_rows = max(1, _TURN_CELLS // (tagger.n_scores + _CELLS_A_ROW))
        coming = self._in_thread(decide_next)
        try:
            while scored := await coming:
                await self._check_caller()
                coming = self._in_thread(decide_next)  # while this block is written
                block, decided, own_ids = scored
                if self._explain:  # which scores the rows again, many times
                    yield await self._in_thread(write, *scored)
                else:
                    for start in range(0, len(block), turn_rows):
                        own = slice(start, start + turn_rows)
                        await predictor.next_turn()
                        yield write(block.part(own), decided.take(own), own_ids[own])
                predictor.count(loaded, decided)
        finally:
            coming.cancel()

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

    def _in_thread(self, work: Callable[..., _T], *arguments: object) -> asyncio.Future[_T]:
        predictor = self._predictor
        lane = predictor.long_lane if self._seconds > _SHORT_SECONDS else predictor.short_lane
        return asyncio.get_running_loop().run_in_executor(lane, work, *arguments)

    def _check_next(self, runs: Iterator[Rows]) -> tuple[Rows, int] | None:
        """The next run of rows, and the characters in its strings."""
        if (rows := next(runs, None)) is None:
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
        """The rows, cut evenly so that a block's time and its scores both stay small."""
        for rows in self._runs:
            if self._seconds <= _LOOP_SECONDS or len(rows) == 1:
                yield rows
                continue
            seconds = np.full(len(rows), self._row_seconds(loaded))
            for cells in rows.strings.values():
                seconds += np.array(_lengths(cells)) * _SECONDS_A_CHARACTER
            cell_share = (loaded.tagger.n_scores + _CELLS_A_ROW) / _BLOCK_CELLS
            ends = np.maximum(seconds / _BLOCK_SECONDS, cell_share).cumsum()  # (rows,), in blocks
            marks = np.linspace(0, ends[-1], math.ceil(ends[-1]) + 1)
            for start, stop in pairwise(np.unique(ends.searchsorted(marks, "right")).tolist()):
                yield rows.part(slice(start, stop))


def _lengths(cells: list[str | None]) -> list[int]:
    return [len(cell or "") for cell in cells]
