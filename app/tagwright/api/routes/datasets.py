"""Uploads."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tagwright.api.context import Context, Shared
from tagwright.api.http.access import ADMIN_KEY
from tagwright.api.http.bodies import scratch
from tagwright.api.http.forms import FILE_HINT, Form, read_form
from tagwright.api.openapi import takes
from tagwright.api.parsing.labelled_data import read_upload
from tagwright.api.routes.parameters import Paging
from tagwright.datasets.dataset import Dataset
from tagwright.errors import InvalidInputError
from tagwright.schemas.datasets import DatasetInfo, DatasetList, ReadOptions

router = APIRouter(tags=["Datasets"], dependencies=[ADMIN_KEY])


@router.post("/datasets", status_code=201, openapi_extra=takes(form=ReadOptions))
async def upload_dataset(request: Request, shared: Shared, response: Response) -> DatasetInfo:
    """Read a file and keep it for training. The reply says how it was understood."""
    async with scratch(request) as folder:
        form = await read_form(request, folder, ReadOptions)
        dataset = await read_form_file(shared, form, form.fields)
    info = await shared.call(shared.store.datasets.add, dataset, filename=form.filename)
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


async def read_form_file(shared: Context, form: Form, options: ReadOptions) -> Dataset:
    if form.path is None:
        raise InvalidInputError(f"The form has no `file`. {FILE_HINT}")
    task = partial(read_upload, form.path, form.filename, options, shared.settings)
    return await shared.parsers.run(task, form.path.parent)
