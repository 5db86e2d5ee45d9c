"""Answers from a loaded version: small requests on the event loop, large ones in a thread."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import numpy as np
from joblib import cpu_count

from tagwright.datasets import read_rows
from tagwright.datasets.dataset import Rows
from tagwright.errors import InvalidInputError
from tagwright.schemas.prediction import check_ids
from tagwright.schemas.requests import PredictRequest
from tagwright.serving.cache import Loaded

_T = TypeVar("_T")

# A hand-over to a thread costs about a tenth of this, and other requests wait no longer.
_LOOP_SECONDS = 0.002
_SECONDS_A_CELL = 5e-7
# A longer body goes to a thread even if it is one row, as it may be one very long text.
LOOP_BYTES = 32 * 2**10
# Python objects take several times the room of their JSON, so only one block exists at a time.
_BLOCK_CELLS = 50_000
_EXPLANATION_CELLS = 100


@dataclass(slots=True)
class Answer:
    json: bytes
    n_rows: int
    n_unlabelled: int


class Predictor:
    def __init__(self, max_cells: int) -> None:
        self._max_cells = max_cells
        self._threads = ThreadPoolExecutor(max(2, cpu_count()), "tagwright-predict")

    async def answer(
        self, loaded: Loaded, request: PredictRequest, *, explain: bool = False, heavy: bool = False
    ) -> Answer:
        fields = request.row_fields()
        n_rows = _count_rows(fields)
        if explain:
            self._check_size(loaded, n_rows, self._max_cells // _EXPLANATION_CELLS)

        def work() -> Answer:
            return _answer(loaded, read_rows(loaded.tagger.columns, **fields), request, explain)

        return await self.run(loaded, n_rows, work, heavy=heavy or explain)

    async def run(
        self, loaded: Loaded, n_rows: int, work: Callable[[], _T], *, heavy: bool = False
    ) -> _T:
        """Do `work` on that many rows. `heavy` marks work that is slow for another reason."""
        self._check_size(loaded, n_rows, self._max_cells)
        tagger = loaded.tagger
        seconds = n_rows * (tagger.row_cost + len(tagger.info.labels) * _SECONDS_A_CELL)
        return await self.in_thread(work) if heavy or seconds > _LOOP_SECONDS else work()

    async def in_thread(self, work: Callable[[], _T]) -> _T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    @staticmethod
    def _check_size(loaded: Loaded, n_rows: int, max_cells: int) -> None:
        n_labels = len(loaded.tagger.info.labels)
        if n_rows > 1 and n_rows * n_labels > max_cells:
            raise InvalidInputError(
                f"{n_rows:,} rows × {n_labels:,} labels is more than the {max_cells:,} that this "
                f"request may ask for. Send at most {max(1, max_cells // n_labels):,} rows at a "
                "time, or raise TAGWRIGHT_MAX_PREDICTION_CELLS.",
                code="too_many_rows",
            )


def _count_rows(fields: dict[str, Any]) -> int:
    """Count before validating, so that too many rows are refused at no cost."""
    for name, rows in fields.items():
        if isinstance(rows, list) and rows:
            flat = name == "features" and not isinstance(rows[0], list)
            return 1 if flat else len(rows)
    return 1


def _answer(loaded: Loaded, rows: Rows, request: PredictRequest, explain: bool) -> Answer:
    block_rows = max(1, _BLOCK_CELLS // len(loaded.tagger.info.labels))
    whole = len(rows) <= block_rows
    parts, n_unlabelled = [], 0
    for block, options in [(rows, request)] if whole else _split(rows, request, block_rows):
        reply = loaded.tagger.answer(block, options, explain=explain)
        n_unlabelled += sum(not prediction["labels"] for prediction in reply["predictions"])
        if not whole:
            parts += [msgspec.Raw(msgspec.json.encode(one)) for one in reply["predictions"]]
            reply["predictions"] = parts
    document = {"model": loaded.model, "version": loaded.version, **reply}
    return Answer(msgspec.json.encode(document), len(rows), n_unlabelled)


def _split(rows: Rows, request: PredictRequest, size: int) -> Iterator[tuple[Rows, PredictRequest]]:
    check_ids(request.ids, len(rows))
    for start in range(0, len(rows), size):
        stop = min(start + size, len(rows))
        ids = request.ids and request.ids[start:stop]
        yield rows.take(np.arange(start, stop)), request.model_copy(update={"ids": ids})
