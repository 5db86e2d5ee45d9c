"""The routes that queue a job. Whatever can be checked is checked before it is queued."""

from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response

from tagwright.api.context import Context, Shared
from tagwright.api.http.access import Calling
from tagwright.api.openapi import takes
from tagwright.api.parsing.labelled_data import (
    read_evaluation_rows,
    read_evaluation_target,
    read_training,
)
from tagwright.api.routes.jobs import await_job
from tagwright.api.routes.parameters import NamePath, Waiting
from tagwright.api.routes.receiving import parse, receive
from tagwright.schemas.jobs import Job
from tagwright.schemas.requests import (
    EvaluateForm,
    EvaluateRequest,
    RetrainForm,
    RetrainRequest,
    TrainForm,
    TrainRequest,
)
from tagwright.service import training
from tagwright.service.access import Call
from tagwright.service.intake import Data, find_destination, version_columns

router = APIRouter(tags=["Train"])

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
    call: Calling,
    query: _Waiting,
    idempotency_key: _IdempotencyKey = None,
) -> Job:
    """Queue a job that trains a new version from rows, uploads or a file."""
    await _check_room(shared, call, idempotency_key)
    job = await receive(
        request,
        call,
        TrainForm,
        lambda path: parse(shared, read_training, path, TrainRequest, None),
        training.train,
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
    call: Calling,
    name: NamePath,
    query: _Waiting,
    idempotency_key: _IdempotencyKey = None,
) -> Job:
    """Queue a job that trains with `production`'s settings, on the model's whole pool."""
    call.caller.require(training.retrain.role, name)
    columns = (await shared.call(find_destination, call, name)).columns
    job = await receive(
        request,
        call,
        RetrainForm,
        lambda path: parse(shared, read_training, path, RetrainRequest, columns),
        partial(training.retrain, model=name),
        idempotency_key,
    )
    return await _accepted(request, response, job, query)


@router.post("/evaluate", status_code=202, openapi_extra=takes(EvaluateRequest, form=EvaluateForm))
async def evaluate(
    request: Request,
    response: Response,
    shared: Shared,
    call: Calling,
    query: _Waiting,
    idempotency_key: _IdempotencyKey = None,
) -> Job:
    """Queue a job whose `result` is a version's report on labelled rows, or on the feedback."""
    await _check_room(shared, call, idempotency_key)
    read = partial(_read_test, shared, call)
    job = await receive(request, call, EvaluateForm, read, training.evaluate, idempotency_key)
    return await _accepted(request, response, job, query)


async def _check_room(shared: Context, call: Call, idempotency_key: str | None) -> None:
    """Refuse before reading a long body. A repeat needs no room, so it must be read first."""
    call.caller.require(training.check_room.role)
    if idempotency_key is None:
        await shared.call(training.check_room, call)


async def _read_test(shared: Context, call: Call, path: Path) -> tuple[EvaluateRequest, Data]:
    target = await parse(shared, read_evaluation_target, path)
    call.caller.require(training.evaluate.role, target.model)
    if target.uploads or target.feedback:
        return target, target.uploads
    columns = await shared.call(version_columns, shared.store, target.model, target.reference)
    return target, await parse(shared, read_evaluation_rows, path, columns)


async def _accepted(request: Request, response: Response, job: Job, query: Waiting) -> Job:
    request.scope["model"] = job.model
    response.headers["Location"] = f"/jobs/{job.id}"
    return await await_job(request, job, query)
