"""The two routes that queue a job. Whatever can be checked is checked before it is queued."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

from fastapi import APIRouter, Header, Query, Request, Response

from tagwright.api.context import Context, context
from tagwright.api.http.access import ADMIN_KEY
from tagwright.api.http.bodies import scratch, spool
from tagwright.api.http.forms import is_multipart, read_form
from tagwright.api.openapi import takes
from tagwright.api.parsing import labelled_data
from tagwright.api.routes.datasets import read_form_data
from tagwright.api.routes.jobs import await_job
from tagwright.api.routes.parameters import Waiting
from tagwright.datasets.dataset import Dataset
from tagwright.jobs.submit import submit_evaluation, submit_training
from tagwright.schemas.jobs import Job
from tagwright.schemas.requests import (
    EvaluateForm,
    EvaluateRequest,
    TrainForm,
    TrainOptions,
    TrainRequest,
    VersionChoice,
)

router = APIRouter(tags=["Train"], dependencies=[ADMIN_KEY])

_T = TypeVar("_T")
_IdempotencyKey = Annotated[
    str | None,
    Header(pattern=r"^[ -~]{1,255}$", description="A repeat with this key returns the first job."),
]

# A body this short is parsed in a few milliseconds, far sooner than a reader could start.
_THREAD_BYTES = 256 * 2**10


@router.post("/train", status_code=202, openapi_extra=takes(TrainRequest, form=TrainForm))
async def train(
    request: Request,
    response: Response,
    query: Annotated[Waiting, Query()],
    idempotency_key: _IdempotencyKey = None,
) -> Job:
    """Queue a job that trains a new version from rows, an upload's id or a file."""
    shared = context(request)
    await _check_room(shared, idempotency_key)
    options: TrainOptions
    data: Dataset | str
    filename = None
    async with scratch(request) as folder:
        if is_multipart(request):
            form = await read_form(request, folder)
            options = fields = TrainForm.parse(form.fields)
            data, filename = await read_form_data(shared, form, fields)
        else:
            path = await spool(request, folder / "body", "max_body_bytes")
            options, data = await _parse(shared, labelled_data.read_training, path)
    if options.feature_names is not None:
        if isinstance(data, str):
            data = await shared.call(shared.store.datasets.load, data)
        data = await shared.call(labelled_data.name_features, data, options.feature_names)
    job = await shared.call(
        submit_training,
        shared.store,
        shared.settings,
        model=options.model,
        spec=options.spec(),
        data=data,
        promote=options.promote,
        idempotency_key=idempotency_key,
        keep_as=filename,
    )
    del data  # the wait may be long
    return await _accepted(request, response, job, query.wait)


@router.post("/evaluate", status_code=202, openapi_extra=takes(EvaluateRequest, form=EvaluateForm))
async def evaluate(
    request: Request,
    response: Response,
    query: Annotated[Waiting, Query()],
    idempotency_key: _IdempotencyKey = None,
) -> Job:
    """Queue a job whose `result` is a version's report on labelled rows."""
    shared = context(request)
    await _check_room(shared, idempotency_key)
    target: VersionChoice
    data: Dataset | str
    filename = None
    async with scratch(request) as folder:
        if is_multipart(request):
            form = await read_form(request, folder)
            target = fields = EvaluateForm.parse(form.fields)
            data, filename = await read_form_data(shared, form, fields)
        else:
            path = await spool(request, folder / "body", "max_body_bytes")
            target = body = await _parse(shared, labelled_data.read_evaluation_target, path)
            data = body.dataset or await _read_for_version(shared, path, body)
    job = await shared.call(
        submit_evaluation,
        shared.store,
        model=target.model,
        version=target.reference,
        data=data,
        idempotency_key=idempotency_key,
        keep_as=filename,
    )
    del data
    return await _accepted(request, response, job, query.wait)


async def _check_room(shared: Context, idempotency_key: str | None) -> None:
    """Refuse before reading a long body. A repeat needs no room, so it must be read first."""
    if idempotency_key is None:
        await shared.call(shared.store.jobs.check_room)


async def _read_for_version(shared: Context, path: Path, target: VersionChoice) -> Dataset:
    number, _ = await shared.call(shared.store.models.bundle_id, target.model, target.reference)
    loaded = await shared.registry.get(target.model, number)
    return await _parse(shared, labelled_data.read_evaluation_rows, path, loaded.tagger.columns)


async def _parse(shared: Context, read: Callable[..., _T], path: Path, *arguments: object) -> _T:
    task = partial(read, path, *arguments, shared.settings)
    if path.stat().st_size <= _THREAD_BYTES:
        return await shared.call(task)
    return await shared.parsers.run(task)


async def _accepted(request: Request, response: Response, job: Job, wait: float) -> Job:
    request.scope["model"] = job.model
    response.headers["Location"] = f"/jobs/{job.id}"
    return await await_job(request, job, wait)
