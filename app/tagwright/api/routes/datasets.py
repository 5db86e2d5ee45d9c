"""Uploads."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tagwright.api.context import Shared
from tagwright.api.http.access import ADMIN_KEY
from tagwright.api.http.bodies import scratch
from tagwright.api.http.forms import read_form
from tagwright.api.openapi import takes
from tagwright.api.routes.parameters import Paging
from tagwright.api.routes.receiving import hand_over, read_form_file
from tagwright.api.submissions import Received, keep_upload
from tagwright.schemas.datasets import DatasetInfo, DatasetList, ReadOptions

router = APIRouter(tags=["Datasets"], dependencies=[ADMIN_KEY])


@router.post("/datasets", status_code=201, openapi_extra=takes(form=ReadOptions))
async def upload_dataset(request: Request, shared: Shared, response: Response) -> DatasetInfo:
    """Read a file and keep it for training. The reply says how it was understood."""
    async with scratch(request) as folder:
        form = await read_form(request, folder, ReadOptions)
        dataset = await read_form_file(shared, form, form.fields)
        info = await hand_over(shared, keep_upload, Received(None, dataset, form.filename), folder)
    response.headers["Location"] = f"/datasets/{info.id}"
    return info


@router.get("/datasets")
async def list_datasets(shared: Shared, query: Annotated[Paging, Query()]) -> DatasetList:
    return await shared.call(shared.store.datasets.page, query.limit, query.offset)


@router.get("/datasets/{id}")
async def get_dataset(shared: Shared, id: str) -> DatasetInfo:
    return await shared.call(shared.store.datasets.get, id)


@router.delete("/datasets/{id}", status_code=204)
async def delete_dataset(shared: Shared, id: str) -> None:
    """Refused with 409 while an unfinished job needs it."""
    await shared.call(shared.store.datasets.delete, id)
