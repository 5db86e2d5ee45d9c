"""Uploads."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tagwright.api.context import Shared
from tagwright.api.http.access import Calling
from tagwright.api.http.bodies import scratch
from tagwright.api.http.forms import read_form
from tagwright.api.openapi import takes
from tagwright.api.routes.parameters import Paging
from tagwright.api.routes.receiving import hand_over, read_form_file
from tagwright.rows.dataset import Dataset
from tagwright.schemas.datasets import DatasetInfo, DatasetList, ReadOptions
from tagwright.service import uploads
from tagwright.service.access import Call
from tagwright.service.intake import Received

router = APIRouter(tags=["Datasets"])


@router.post("/datasets", status_code=201, openapi_extra=takes(form=ReadOptions))
async def upload_dataset(
    request: Request, shared: Shared, call: Calling, response: Response
) -> DatasetInfo:
    """Read a file and keep it for training. The reply says how it was understood."""
    call.caller.require(uploads.keep_upload.role)
    async with scratch(request) as folder:
        form = await read_form(request, folder, ReadOptions)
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
