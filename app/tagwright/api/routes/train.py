"""The two routes that queue a job. Whatever can be checked is checked before it is queued."""

from collections.abc import Awaitable, Callable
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
from tagwright.api.routes.datasets import read_form_file
from tagwright.api.routes.jobs import await_job
from tagwright.api.routes.parameters import Waiting
from tagwright.datasets.dataset import Dataset
from tagwright.errors import InvalidInputError
from tagwright.jobs.kinds.evaluate import submit_evaluation, version_columns
from tagwright.jobs.kinds.train import submit_training
from tagwright.schemas.datasets import ReadOptions
from tagwright.schemas.jobs import Job
from tagwright.schemas.requests import (
    DataForm,
    EvaluateForm,
    EvaluateRequest,
    TrainForm,
    TrainRequest,
)

router = APIRouter(tags=["Train"], dependencies=[ADMIN_KEY])

_T = TypeVar("_T")
_Form = TypeVar("_Form", bound=DataForm)
_IdempotencyKey = Annotated[
    str | None,
    Header(pattern=r"^[ -~]{1,255}$", description="A repeat with this key returns the first job."),
]

# A body this short is parsed in a few milliseconds, far sooner than a process could start.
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
    options, data, filename = await _receive(request, idempotency_key, TrainForm, _read_training)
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
    target, data, filename = await _receive(request, idempotency_key, EvaluateForm, _read_test)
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


async def _receive(
    request: Request,
    idempotency_key: str | None,
    schema: type[_Form],
    read_json: Callable[[Context, Path], Awaitable[tuple[_T, Dataset | str]]],
) -> tuple[_Form | _T, Dataset | str, str | None]:
    """A form's or a JSON body's options, its rows or an upload's id, and its file's name."""
    shared = context(request)
    # Refuse before reading a long body. A repeat needs no room, so it must be read first.
    if idempotency_key is None:
        await shared.call(shared.store.jobs.check_room)
    async with scratch(request) as folder:
        if not is_multipart(request):
            path = await spool(request, folder / "body", "max_body_bytes")
            return *await read_json(shared, path), None
        form = await read_form(request, folder, schema)
        fields, reading = form.fields, form.fields.read_options()
        if fields.dataset is None:
            return fields, await read_form_file(shared, form, reading), form.filename
    if form.path is not None or reading != ReadOptions():
        raise InvalidInputError(
            "`dataset` names an upload that has been read already. Leave out `file` and the "
            "reading options, or leave out `dataset`."
        )
    return fields, fields.dataset, None


async def _read_training(shared: Context, path: Path) -> tuple[TrainRequest, Dataset | str]:
    return await _parse(shared, labelled_data.read_training, path)


async def _read_test(shared: Context, path: Path) -> tuple[EvaluateRequest, Dataset | str]:
    target = await _parse(shared, labelled_data.read_evaluation_target, path)
    if target.dataset is not None:
        return target, target.dataset
    columns = await shared.call(version_columns, shared.store, target.model, target.reference)
    return target, await _parse(shared, labelled_data.read_evaluation_rows, path, columns)


async def _parse(shared: Context, read: Callable[..., _T], path: Path, *arguments: object) -> _T:
    task = partial(read, path, *arguments, shared.settings)
    if path.stat().st_size <= _THREAD_BYTES:
        return await shared.call(task)
    return await shared.parsers.run(task, path.parent)


async def _accepted(request: Request, response: Response, job: Job, wait: float) -> Job:
    request.scope["model"] = job.model
    response.headers["Location"] = f"/jobs/{job.id}"
    return await await_job(request, job, wait)
