"""The routes that queue a job. Whatever can be checked is checked before it is queued."""

from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response

from tagwright.api.context import Context, Shared
from tagwright.api.http.access import ADMIN_KEY
from tagwright.api.openapi import takes
from tagwright.api.parsing.labelled_data import (
    read_evaluation_rows,
    read_evaluation_target,
    read_training,
)
from tagwright.api.routes.jobs import await_job
from tagwright.api.routes.parameters import NamePath, Waiting
from tagwright.api.routes.receiving import parse, receive
from tagwright.api.submissions import queue_evaluation, queue_retraining, queue_training
from tagwright.runtime.jobs.kinds.evaluate import version_columns
from tagwright.runtime.jobs.submit import Data
from tagwright.schemas.jobs import Job
from tagwright.schemas.requests import (
    EvaluateForm,
    EvaluateRequest,
    RetrainForm,
    RetrainRequest,
    TrainForm,
    TrainRequest,
)

router = APIRouter(tags=["Train"], dependencies=[ADMIN_KEY])

_Waiting = Annotated[Waiting, Query()]
_IdempotencyKey = Annotated[
    str | None,
    Header(pattern=r"^[ -~]{1,255}$", description="A repeat with this key returns the first job."),
]
_OPTIONAL_BODY = takes(RetrainRequest, form=RetrainForm)
_OPTIONAL_BODY["requestBody"]["required"] = False


@router.post("/train", status_code=202, openapi_extra=takes(TrainRequest, form=TrainForm))
async def train(
    request: Request,
    response: Response,
    shared: Shared,
    query: _Waiting,
    idempotency_key: _IdempotencyKey = None,
) -> Job:
    """Queue a job that trains a new version from rows, uploads or a file."""
    await _check_room(shared, idempotency_key)
    job = await receive(
        request,
        TrainForm,
        lambda path: parse(shared, read_training, path, TrainRequest),
        queue_training,
        idempotency_key,
    )
    return await _accepted(request, response, job, query)


@router.post(
    "/models/{name}/retrain",
    status_code=202,
    openapi_extra=_OPTIONAL_BODY,
)
async def retrain(
    request: Request,
    response: Response,
    shared: Shared,
    name: NamePath,
    query: _Waiting,
    idempotency_key: _IdempotencyKey = None,
) -> Job:
    """Queue a job that trains with `production`'s settings, on its rows and all the feedback."""
    job = await receive(
        request,
        RetrainForm,
        lambda path: parse(shared, read_training, path, RetrainRequest),
        partial(queue_retraining, model=name),
        idempotency_key,
    )
    return await _accepted(request, response, job, query)


@router.post("/evaluate", status_code=202, openapi_extra=takes(EvaluateRequest, form=EvaluateForm))
async def evaluate(
    request: Request,
    response: Response,
    shared: Shared,
    query: _Waiting,
    idempotency_key: _IdempotencyKey = None,
) -> Job:
    """Queue a job whose `result` is a version's report on labelled rows, or on the feedback."""
    await _check_room(shared, idempotency_key)
    read = partial(_read_test, shared)
    job = await receive(request, EvaluateForm, read, queue_evaluation, idempotency_key)
    return await _accepted(request, response, job, query)


async def _check_room(shared: Context, idempotency_key: str | None) -> None:
    """Refuse before reading a long body. A repeat needs no room, so it must be read first."""
    if idempotency_key is None:
        await shared.call(shared.store.jobs.check_room)


async def _read_test(shared: Context, path: Path) -> tuple[EvaluateRequest, Data]:
    target = await parse(shared, read_evaluation_target, path)
    if target.uploads or target.feedback:
        return target, target.uploads
    columns = await shared.call(version_columns, shared.store, target.model, target.reference)
    return target, await parse(shared, read_evaluation_rows, path, columns)


async def _accepted(request: Request, response: Response, job: Job, query: Waiting) -> Job:
    request.scope["model"] = job.model
    response.headers["Location"] = f"/jobs/{job.id}"
    return await await_job(request, job, query)
