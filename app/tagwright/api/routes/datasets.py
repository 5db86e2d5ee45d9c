"""Uploads."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tagwright.api.context import Context, context
from tagwright.api.http.access import ADMIN_KEY
from tagwright.api.http.bodies import scratch
from tagwright.api.http.forms import FILE_HINT, Form, read_form
from tagwright.api.openapi import takes
from tagwright.api.parsing.labelled_data import read_upload
from tagwright.api.routes.parameters import Paging
from tagwright.datasets.dataset import Dataset
from tagwright.errors import InvalidInputError
from tagwright.schemas.datasets import DatasetInfo, DatasetList, ReadOptions
from tagwright.schemas.requests import DataForm

router = APIRouter(tags=["Datasets"], dependencies=[ADMIN_KEY])


@router.post("/datasets", status_code=201, openapi_extra=takes(form=ReadOptions))
async def upload_dataset(request: Request, response: Response) -> DatasetInfo:
    """Read a file and keep it for training. The reply says how it was understood."""
    shared = context(request)
    async with scratch(request) as folder:
        form = await read_form(request, folder)
        dataset = await _read(shared, form, ReadOptions.parse(form.fields))
    info = await shared.call(shared.store.datasets.add, dataset, filename=form.filename)
    response.headers["Location"] = f"/datasets/{info.id}"
    return info


@router.get("/datasets")
async def list_datasets(request: Request, query: Annotated[Paging, Query()]) -> DatasetList:
    shared = context(request)
    return await shared.call(shared.store.datasets.page, query.limit, query.offset)


@router.get("/datasets/{id}")
async def get_dataset(request: Request, id: str) -> DatasetInfo:
    shared = context(request)
    return await shared.call(shared.store.datasets.get, id)


@router.delete("/datasets/{id}", status_code=204)
async def delete_dataset(request: Request, id: str) -> None:
    """Refused with 409 while an unfinished job needs it."""
    shared = context(request)
    await shared.call(shared.store.datasets.delete, id)


async def read_form_data(
    shared: Context, form: Form, fields: DataForm
) -> tuple[Dataset | str, str | None]:
    """A form's file and its name, or else the id of the upload that the form names."""
    options = fields.read_options()
    if fields.dataset is None:
        return await _read(shared, form, options), form.filename
    if form.path is not None or options != ReadOptions():
        raise InvalidInputError(
            "`dataset` names an upload that has been read already. Leave out `file` and the "
            "reading options, or leave out `dataset`."
        )
    return fields.dataset, None


async def _read(shared: Context, form: Form, options: ReadOptions) -> Dataset:
    if form.path is None:
        raise InvalidInputError(f"The form has no `file`. {FILE_HINT}")
    task = partial(read_upload, form.path, form.filename, options, shared.settings)
    return await shared.parsers.run(task)
