"""The one scoring path of every route: small requests on the event loop, large ones in a thread."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import msgspec
import numpy as np
from joblib import cpu_count

from tagwright.datasets import Rows, read_rows
from tagwright.errors import InvalidInputError
from tagwright.schemas.prediction import PredictOptions, check_ids
from tagwright.schemas.requests import PredictRequest
from tagwright.serving.cache import Loaded
from tagwright.tagger.decision import Decided

_T = TypeVar("_T")

# A hand-over to a thread costs about a tenth of this, and other requests wait no longer.
_LOOP_SECONDS = 0.002
_SECONDS_A_CELL = 5e-7
# A longer body goes to a thread even if it is one row, as it may be one very long text.
LOOP_BYTES = 32 * 2**10
# Python objects take several times the room of their JSON, so only one block exists at a time.
_BLOCK_CELLS = 50_000
_EXPLANATION_CELLS = 100


class Predictor:
    """`count` is told of each answer: its model, its rows, and how many of them got no label."""

    def __init__(self, max_cells: int, count: Callable[[str, int, int], None]) -> None:
        self._max_cells = max_cells
        self._count = count
        self._threads = ThreadPoolExecutor(max(2, cpu_count()), "tagwright-predict")

    async def answer(
        self, loaded: Loaded, request: PredictRequest, *, explain: bool, heavy: bool
    ) -> bytes:
        """The JSON that `/predict` or `/explain` answers with."""
        tagger = loaded.tagger
        self.check_size(loaded, _count_rows(request), _EXPLANATION_CELLS if explain else 1)
        rows = await self.run(partial(read_rows, tagger.columns, **request.row_fields()), heavy)
        check_ids(request.ids, len(rows))
        ids = iter(request.ids or ())
        document: dict[str, object] = {"model": loaded.model, "version": loaded.version}

        def write(block: Rows, decided: Decided) -> msgspec.Raw:
            reply = tagger.describe(block, decided, request, explain=explain)
            for prediction, row_id in zip(reply["predictions"], ids, strict=False):
                prediction["id"] = row_id
            document.update(reply)
            # Without its brackets, so that the blocks together make one list.
            return msgspec.Raw(msgspec.json.encode(reply["predictions"])[1:-1])

        document["predictions"] = await self.score(loaded, rows, request, write, heavy or explain)
        return msgspec.json.encode(document)

    async def score(
        self,
        loaded: Loaded,
        rows: Rows,
        options: PredictOptions,
        write: Callable[[Rows, Decided], _T],
        heavy: bool,
    ) -> list[_T]:
        """Decide a block of rows at a time, and return what `write` makes of each block."""
        tagger, n_labels = loaded.tagger, len(loaded.tagger.info.labels)
        seconds = len(rows) * (tagger.row_cost + n_labels * _SECONDS_A_CELL)
        size = max(1, _BLOCK_CELLS // n_labels)

        def score_block(start: int) -> tuple[Decided, _T]:
            block = rows
            if len(rows) > size:
                block = rows.take(np.arange(start, min(start + size, len(rows))))
            decided = tagger.decide(block, options)
            return decided, write(block, decided)

        parts = []
        for start in range(0, len(rows), size):
            work = partial(score_block, start)
            decided, part = await self.run(work, heavy or seconds > _LOOP_SECONDS)
            labelled = np.any(decided.chosen, axis=1).ravel().tolist()
            self._count(loaded.model, len(labelled), labelled.count(False))
            parts.append(part)
        return parts

    async def run(self, work: Callable[[], _T], heavy: bool) -> _T:
        if heavy:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        return work()

    def check_size(self, loaded: Loaded, n_rows: int, cells_a_label: int = 1) -> None:
        n_labels, max_cells = len(loaded.tagger.info.labels), self._max_cells // cells_a_label
        if n_rows > 1 and n_rows * n_labels > max_cells:
            raise InvalidInputError(
                f"{n_rows:,} rows × {n_labels:,} labels is more than the {max_cells:,} that this "
                f"request may ask for. Send at most {max(1, max_cells // n_labels):,} rows at a "
                "time, or raise TAGWRIGHT_MAX_PREDICTION_CELLS.",
                code="too_many_rows",
            )

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def _count_rows(request: PredictRequest) -> int:
    """Count before validating, so that too many rows are refused at no cost."""
    for name, rows in request.row_fields().items():
        if isinstance(rows, list) and rows:
            flat = name == "features" and not isinstance(rows[0], list)
            return 1 if flat else len(rows)
    return 1
