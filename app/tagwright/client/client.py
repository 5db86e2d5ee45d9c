"""The client, and its calls that take rows."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Self, Unpack
from uuid import uuid4

from tagwright.client.calls import File, present
from tagwright.client.keys import Keys
from tagwright.client.keywords import (
    EvaluateKeywords,
    FeedbackKeywords,
    PredictKeywords,
    RetrainKeywords,
    RowsKeywords,
    TrainKeywords,
)
from tagwright.client.management import Management, OnProgress
from tagwright.client.pool import Pool
from tagwright.client.rows import Body, RowSource, as_list, column_names, encode_labels, take_rows
from tagwright.client.transport import Transport, route
from tagwright.errors import InvalidInputError, ResponseError
from tagwright.schemas.base import DEFAULT_MODEL, PRODUCTION
from tagwright.schemas.feedback import FeedbackReceipt
from tagwright.schemas.jobs import Job
from tagwright.schemas.prediction import PredictResponse, check_ids
from tagwright.schemas.requests import ROW_FIELDS
from tagwright.schemas.rows import WriteReceipt

DEFAULT_URL = "http://127.0.0.1:8000"
_VALUES_A_BATCH = 1_000_000
_TakeRows = Callable[[Body], RowSource]


class Client(Management, Pool, Keys):
    """A connection to a Tagwright service, which threads may share.

    `url` and `key` default to TAGWRIGHT_URL and TAGWRIGHT_KEY. `timeout` is the longest silence
    to bear, in seconds. `retries` counts further tries of a request that is safe to repeat.
    Predictions go out in requests of at most `batch_size` rows.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        key: str | None = None,
        timeout: float = 300,
        retries: int = 3,
        batch_size: int = 1000,
    ) -> None:
        if batch_size < 1:
            raise InvalidInputError("batch_size must be 1 or more.")
        self._batch_size = batch_size
        self._transport = Transport(
            url or os.environ.get("TAGWRIGHT_URL") or DEFAULT_URL,
            (key or os.environ.get("TAGWRIGHT_KEY", "")).strip(),
            timeout=timeout,
            retries=retries,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def url(self) -> str:
        return self._transport.url

    def close(self) -> None:
        self._transport.close()

    def train(
        self,
        file: File | None = None,
        *,
        wait: bool = True,
        on_progress: OnProgress | None = None,
        **request: Unpack[TrainKeywords],
    ) -> Job:
        """Train a version on a file, on uploads (`dataset`, `datasets`), or on rows with `labels`.

        Returns the job once it has succeeded, or as it was queued if `wait` is false.
        """
        job = self._submit("/train", file, dict(request), _training_rows)
        return self.wait(job, on_progress=on_progress) if wait else job

    def evaluate(
        self,
        file: File | None = None,
        *,
        wait: bool = True,
        on_progress: OnProgress | None = None,
        **request: Unpack[EvaluateKeywords],
    ) -> Job:
        """Score a version on labelled rows, given as to `train`. `result` holds the report."""
        job = self._submit("/evaluate", file, dict(request), self._rows_for_model)
        return self.wait(job, on_progress=on_progress) if wait else job

    def retrain(
        self,
        model: str,
        file: File | None = None,
        *,
        wait: bool = True,
        on_progress: OnProgress | None = None,
        **request: Unpack[RetrainKeywords],
    ) -> Job:
        """Train as `production` was trained, on the model's pool and any data given.

        The job's `promoted` says whether the new version took over, and `comparison` says why.
        """
        rows_of = partial(self._rows_for_model, model=model)
        job = self._submit(route("models", model, "retrain"), file, dict(request), rows_of)
        return self.wait(job, on_progress=on_progress) if wait else job

    def add_rows(
        self, model: str, file: File | None = None, **request: Unpack[RowsKeywords]
    ) -> WriteReceipt:
        """Add rows to the pool, with labels or without. It makes the model if there is none."""
        by_name = column_names(request.get("features")) and request.get("feature_names") is None
        rows_of = partial(self._rows_for_model, model=model) if by_name else _training_rows
        body = _encoded(dict(request), rows_of)
        return self._send("POST", route("models", model, "rows"), WriteReceipt, body, file)

    def send_feedback(
        self, model: str, file: File | None = None, **request: Unpack[FeedbackKeywords]
    ) -> FeedbackReceipt:
        """Store corrections: a labelled file, or rows with `labels` or `accepted` and `rejected`.

        For rows that the pool or the queue has, `ids` or `training_rows` are enough.
        """
        body = _encoded(dict(request), partial(self._rows_for_model, model=model))
        path, has_ids = route("models", model, "feedback"), "ids" in body or "training_rows" in body
        return self._send("POST", path, FeedbackReceipt, body, file, repeatable=has_ids)

    def predict(self, **request: Unpack[PredictKeywords]) -> PredictResponse:
        """Label any number of rows. One version answers them all, even if an alias moves."""
        return self._joined("/predict", dict(request))

    def predict_batches(self, **request: Unpack[PredictKeywords]) -> Iterator[PredictResponse]:
        """As `predict`, one reply at a time, for more predictions than memory should hold."""
        return self._batches("/predict", dict(request))

    def explain(self, **request: Unpack[PredictKeywords]) -> PredictResponse:
        """As `predict`, with the words, features and training rows behind each label."""
        return self._joined("/explain", dict(request))

    def _submit(self, path: str, file: File | None, body: Body, rows_of: _TakeRows) -> Job:
        # With this header the server answers a repeat with the first job, so a retry is safe.
        headers = {"Idempotency-Key": uuid4().hex}
        body = _encoded(body, rows_of)
        return self._send("POST", path, Job, body, file, headers=headers, repeatable=True)

    def _joined(self, path: str, body: Body) -> PredictResponse:
        replies = self._batches(path, body)
        whole = next(replies, None) or self._no_predictions(body)
        for reply in replies:
            whole.predictions += reply.predictions
        return whole

    def _no_predictions(self, body: Body) -> PredictResponse:
        """The reply for no rows, which the server would refuse. A wrong model still raises."""
        info = self.version(body.get("model", DEFAULT_MODEL), body.get("version") or PRODUCTION)
        return PredictResponse(
            model=info.model,
            version=info.version,
            algorithm=info.algorithm,
            decision=body.get("decision") or ("probability" if info.cuts else "gamma"),
            predictions=[],
        )

    def _batches(self, path: str, body: Body) -> Iterator[PredictResponse]:
        source = self._rows_for_model(body)
        ids = None if body.get("ids") is None else as_list(body["ids"], "ids")
        check_ids(ids, len(source))
        most_rows = _VALUES_A_BATCH // (source.width + 1)
        size = max(1, min(self._batch_size, len(source), most_rows))
        start = 0
        while start < len(source):
            stop = start + size
            batch = {source.field: source.encode(start, stop), "ids": ids and ids[start:stop]}
            sent = present(body | batch)
            try:
                reply = self._send("POST", path, PredictResponse, sent, repeatable=True)
            except ResponseError as error:
                if size > 1 and (error.status == 413 or error.code == "too_many_rows"):
                    size //= 2
                    continue
                if start and error.status == 422:
                    detail = f"{error.detail} (This batch follows the first {start:,} rows.)"
                    raise ResponseError(detail, code=error.code, status=error.status) from None
                raise
            yield reply
            body["version"], start = reply.version, stop

    def _rows_for_model(self, body: Body, model: str | None = None) -> RowSource:
        """A data frame's columns go by name where the model has names, else by position."""
        source = take_rows(body)
        if source.field == "features" and column_names(source.rows):
            name = model or body.get("model", DEFAULT_MODEL)
            try:
                info = self.version(name, body.get("version") or PRODUCTION, labels=False)
            except ResponseError as error:
                if model is None or error.status != 404:
                    raise
                return replace(source, field="records")  # A pool may have no version yet.
            if model is None:
                body["version"] = info.version
            if info.columns is not None:
                return replace(source, field="records")
        return source


def _training_rows(body: Body) -> RowSource:
    """Take the rows from `body`, and put in what their container says of the columns."""
    source = take_rows(body)
    if body.get("feature_names") is not None:
        body["feature_names"] = as_list(body["feature_names"], "feature_names")
    elif source.field == "features" and column_names(source.rows):
        return replace(source, field="records")
    if source.field == "sparse" and hasattr(source.rows, "shape"):
        body["n_features"] = body.get("n_features") or source.rows.shape[1]
    return source


def _encoded(body: Body, rows_of: _TakeRows) -> Body:
    """`body` with its rows, and whatever has one value a row, as plain lists."""
    if any(body.get(field) is not None for field in ROW_FIELDS):
        source = rows_of(body)
        body[source.field] = source.encode()
    if body.get("labels") is not None:
        body |= encode_labels(body["labels"], body.get("label_names"))
    for field in ("ids", "times", "groups", "accepted", "rejected", "training_rows"):
        if body.get(field) is not None:
            body[field] = as_list(body[field], field)
    return present(body)
