"""Predictions and explanations.

These handlers take the bare request and return bytes. FastAPI's validation of a body and a reply
would take longer than the model does.
"""

import sys
from collections.abc import AsyncIterator, Container, Iterable, Iterator, Sized
from functools import partial
from typing import cast

import msgspec
from fastapi import APIRouter, Request, Response

from tagwright.api.context import Context, context
from tagwright.api.http.access import call_of, caller_of
from tagwright.api.http.bodies import read_body
from tagwright.api.http.forms import is_multipart
from tagwright.api.http.problems import UnsupportedBodyError
from tagwright.api.http.replies import check_caller, json_reply
from tagwright.api.openapi import takes
from tagwright.api.routes import file_rows
from tagwright.errors import InvalidInputError
from tagwright.readers import read_rows, record_ids
from tagwright.readers.requests.decoding import as_object
from tagwright.readers.requests.long_lists import LongList, decode_request
from tagwright.rows.dataset import Columns, Rows
from tagwright.runtime.serving.cache import Loaded
from tagwright.runtime.serving.predictor import RUN_CELLS, Answering
from tagwright.runtime.serving.sharing import Ids
from tagwright.schemas.prediction import PredictOptions, PredictResponse, check_ids
from tagwright.schemas.requests import ROW_FIELDS, PredictRequest
from tagwright.service.access import Role
from tagwright.service.review import check_handed
from tagwright.settings import Settings
from tagwright.tagger.decision import Decided
from tagwright.tagger.replies import RowReply

router = APIRouter(tags=["Predict"])
router.include_router(file_rows.router)

_LISTS = (*ROW_FIELDS, "ids")


@router.post("/predict", response_model=PredictResponse, openapi_extra=takes(PredictRequest))
async def predict(request: Request) -> Response:
    """Give each row its labels, with the scores behind them."""
    return await _answer(request, explain=False)


@router.post("/explain", response_model=PredictResponse, openapi_extra=takes(PredictRequest))
async def explain(request: Request) -> Response:
    """Predict, and show why each label was chosen or not. The rows are not traffic.

    It takes an `admin` key, or a `review` key for rows that the queue has handed to it.
    """
    return await _answer(request, explain=True)


async def _answer(request: Request, *, explain: bool) -> Response:
    shared, caller = context(request), caller_of(request)
    caller.require(Role.REVIEW if explain else Role.PREDICT)
    raw = await read_body(request)
    if is_multipart(request):
        raise UnsupportedBodyError(
            "This route takes JSON, not a form. Send the rows in features, sparse, records or "
            "texts, or label a file with `tagwright predict FILE`."
        )
    answering = Answering(shared.predictor, len(raw), partial(check_caller, request), explain)
    question = await answering.step(_Question, raw, shared.settings)
    body = question.body
    caller.require(Role.PREDICT, body.model)
    loaded = await shared.registry.get(body.model, body.reference)
    request.scope["model"] = loaded.model
    await answering.accept(loaded, partial(question.rows, loaded.tagger.columns))
    if question.n_ids is not None:
        check_ids(range(question.n_ids), answering.n_rows)
    hidden: Container[int] | None = shared.registry.erased(loaded) if explain else None
    if explain and caller.role < Role.ADMIN:
        columns, call = loaded.tagger.columns, await call_of(request)
        await shared.call(check_handed, call, loaded.model, columns, question.rows(columns))
        hidden = range(sys.maxsize)
    return await json_reply(request, _reply(shared, answering, loaded, question, hidden))


class _Question:
    """A request's options, and its rows and ids, which in a large body are not yet decoded."""

    def __init__(self, raw: bytes, settings: Settings) -> None:
        fields = as_object(decode_request(raw, settings, _LISTS))
        self.kind = repr([item for item in fields.items() if item[0] not in _LISTS])
        """Equal for requests that differ only in their rows and ids."""
        long_ids = fields.get("ids")
        if not isinstance(long_ids, LongList):
            self.body = PredictRequest.parse(fields)
            self._ids: Iterable | None = self.body.ids
            self.n_ids = None if self.body.ids is None else len(self.body.ids)
            return
        self.body = PredictRequest.parse({**fields, "ids": None})
        self._ids, self.n_ids = long_ids, 0
        for run in long_ids.runs():
            try:
                PredictOptions.parse({"ids": run})
            except InvalidInputError:
                # Again behind stand-ins, so that the error names its place in the whole list.
                PredictOptions.parse({"ids": [0] * self.n_ids + list(run)})
                raise
            self.n_ids += len(run)

    def ids(self) -> Iterator[str | int | None]:
        """Those that were given, or else the records' own."""
        if self._ids is not None:
            yield from self._ids
        elif self.body.records is not None:
            for run in _runs("records", self.body.records):
                yield from record_ids(run) or [None] * len(cast(Sized, run))

    def rows(self, columns: Columns) -> Iterator[Rows]:
        given = {name: rows for name, rows in self.body.row_fields().items() if rows is not None}
        if len(given) != 1:
            yield read_rows(columns, **given)  # which refuses it, and says why
        [(name, rows)] = given.items()
        first, width = 0, 0 if columns.categorical or columns.text else columns.n_numeric
        for run in _runs(name, rows, width):
            # A record may leave its columns out, so it can be far smaller than its row.
            size, parts = max(1, RUN_CELLS // columns.n_features), [run]
            if name == "records" and isinstance(run, list) and len(run) > size:
                parts = [run[start : start + size] for start in range(0, len(run), size)]
            for part in parts:
                yield (read := read_rows(columns, first=first, **{name: part}))
                first += len(read)


def _runs(name: str, rows: object, width: int = 0) -> Iterable[object]:
    if not isinstance(rows, LongList):
        return [rows]
    if name != "features":
        return rows.runs()
    return rows.runs(width) if rows.holds_lists() else [rows.as_one_row()]


async def _reply(
    shared: Context,
    answering: Answering,
    loaded: Loaded,
    question: _Question,
    hidden: Container[int] | None,
) -> AsyncIterator[bytes]:
    """`hidden` has the training rows that explanations leave out. None explains nothing."""
    options, explain, begun = question.body, hidden is not None, False
    live = shared.follow_policy(loaded, options)

    def write(block: Rows, decided: Decided, ids: Ids) -> list[tuple[bytes, RowReply]]:
        """Each row's prediction, beside the start of a reply that could hold it."""
        reply = loaded.tagger.describe(
            block, decided, options, explain=explain, hidden_rows=hidden or (), to_encode=True
        )
        document = {"model": loaded.model, "version": loaded.version, **reply}
        del document["predictions"]
        head = msgspec.json.encode(document).removesuffix(b"}") + b',"predictions":['
        for prediction, row_id in zip(reply["predictions"], ids, strict=True):
            if row_id is not None:
                prediction["id"] = row_id
        if options.record and not explain:
            shared.record(loaded, options, block, decided, ids)
        return [(head, prediction) for prediction in reply["predictions"]]

    kind = None if explain else (loaded.version, options.precision, question.kind)
    async for rows in answering.score(loaded, options, write, live, question.ids(), kind):
        heads, predictions = zip(*rows, strict=True)
        yield (b"," if begun else heads[0]) + msgspec.json.encode(predictions)[1:-1]
        begun = True
    yield b"]}"
