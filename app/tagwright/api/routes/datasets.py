"""Uploads."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from tagwright.api.context import Shared, context
from tagwright.api.http.access import Calling
from tagwright.api.http.bodies import scratch
from tagwright.api.http.forms import read_form
from tagwright.api.openapi import takes
from tagwright.api.parsing.preview import summarize_upload
from tagwright.api.routes.parameters import Paging
from tagwright.api.routes.receiving import hand_over, read_form_file
from tagwright.errors import InvalidInputError
from tagwright.rows.dataset import Dataset
from tagwright.schemas import base
from tagwright.schemas.datasets import DatasetInfo, DatasetList, DatasetSummary, ReadOptions
from tagwright.service import uploads
from tagwright.service.access import Call
from tagwright.service.intake import Received

router = APIRouter(tags=["Datasets"])


class UploadQuery(base.Request):
    dry_run: bool = Field(False, description="Only say how it is read, with 200. Nothing is kept.")
    labels_required: bool = Field(True, description="With `dry_run`, false takes unlabelled rows.")


@router.post(
    "/datasets",
    status_code=201,
    response_model=None,
    responses={201: {"model": DatasetInfo}, 200: {"model": DatasetSummary}},
    openapi_extra=takes(form=ReadOptions),
)
async def upload_dataset(
    request: Request, response: Response, call: Calling, query: Annotated[UploadQuery, Query()]
) -> DatasetSummary:
    """Read a file and keep it for training. The reply says how it was understood."""
    call.caller.require(uploads.keep_upload.role)
    if not (query.labels_required or query.dry_run):
        raise InvalidInputError(
            "An upload needs labels. Send unlabelled rows to POST /models/{name}/rows."
        )
    shared = context(request)
    async with scratch(request) as folder:
        form = await read_form(request, folder, ReadOptions)
        if query.dry_run and form.path is not None:
            response.status_code = 200
            file = (form.path, form.filename, form.fields, shared.settings)
            task = partial(summarize_upload, *file, query.labels_required)
            return await shared.parsers.run(task, folder)
        dataset = await read_form_file(shared, form, form.fields)
        info = await hand_over(shared, call, _keep, Received(None, dataset, form.filename), folder)
    response.headers["Location"] = f"/datasets/{info.id}"
    return info


def _keep(call: Call, received: Received[None]) -> DatasetInfo:
    assert isinstance(received.data, Dataset)
    return uploads.keep_upload(call, received.data, received.filename)


@router.get("/datasets")
async def list_datasets(
    shared: Shared, call: Calling, query: Annotated[Paging, Query()]
) -> DatasetList:
    """The uploads of keys that have no models but the caller's, newest first."""
    return await shared.call(uploads.list_uploads, call, query.limit, query.offset)


@router.get("/datasets/{id}")
async def get_dataset(shared: Shared, call: Calling, id: str) -> DatasetInfo:
    return await shared.call(uploads.find_upload, call, id)


@router.delete("/datasets/{id}", status_code=204)
async def delete_dataset(shared: Shared, call: Calling, id: str) -> None:
    """Refused with 409 while an unfinished job needs it."""
    await shared.call(uploads.delete_upload, call, id)
