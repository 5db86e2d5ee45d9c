"""A model's pool of rows, and its changes."""

from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field

from tagwright.api.context import Shared
from tagwright.api.http.access import Calling
from tagwright.api.http.bodies import scratch
from tagwright.api.http.replies import LongReply
from tagwright.api.openapi import takes
from tagwright.api.parsing.labelled_data import read_training
from tagwright.api.routes.parameters import NamePath, Paging
from tagwright.api.routes.receiving import in_parser, is_large, parse, receive
from tagwright.errors import UnavailableError
from tagwright.schemas.requests import RowsForm, RowsRequest
from tagwright.schemas.rows import (
    Change,
    ChangeList,
    Erasure,
    ExportFormat,
    RowDetail,
    RowFilter,
    RowList,
    WriteReceipt,
)
from tagwright.service import rows
from tagwright.service.erasing import erase_row
from tagwright.service.intake import find_destination
from tagwright.service.uploads import visible_uploads

router = APIRouter(prefix="/models/{name}", tags=["Rows"])

_MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
}
_FILES = {
    "content": {
        each: {"schema": {"type": "string", "format": "binary"}} for each in _MEDIA_TYPES.values()
    }
}


class RowQuery(Paging, RowFilter):
    format: ExportFormat | None = Field(
        None, description="The whole selection, as a file that trains as it is."
    )


@router.post("/rows", status_code=201, openapi_extra=takes(RowsRequest, form=RowsForm))
async def add_rows(request: Request, shared: Shared, call: Calling, name: NamePath) -> WriteReceipt:
    """Add rows, with labels or without. It makes the model if there is none."""
    call.caller.require(rows.add_rows.role, name)
    columns = (await shared.call(find_destination, call, name)).columns
    return await receive(
        request,
        call,
        RowsForm,
        lambda path: parse(shared, read_training, path, RowsRequest, columns),
        partial(rows.add_rows, model=name),
    )


@router.get("/rows", response_model=RowList, responses={200: _FILES})
async def list_rows(
    shared: Shared, call: Calling, name: NamePath, query: Annotated[RowQuery, Query()]
) -> RowList | Response:
    """The rows that the next retraining would learn from, and those that wait to be judged."""
    if query.format is None:
        return await shared.call(rows.list_rows, call, name, query, query.limit, query.offset)
    pieces = await shared.call(rows.export_rows, call, name, query, query.format)
    headers = {"Content-Disposition": f'attachment; filename="{name}.{query.format}"'}
    return LongReply(pieces, headers=headers, media_type=_MEDIA_TYPES[query.format])


@router.get("/rows/{id:path}")
async def get_row(shared: Shared, call: Calling, name: NamePath, id: str) -> RowDetail:
    return await shared.call(rows.get_row, call, name, id)


@router.delete("/rows/{id:path}")
async def erase(
    request: Request, shared: Shared, call: Calling, name: NamePath, id: str
) -> Erasure:
    """Erase a row for good. To finish, retrain, and delete the versions and uploads listed."""
    call.caller.require(erase_row.role, name)
    if is_large(await shared.call(visible_uploads, call)):  # Each is searched.
        async with scratch(request) as folder:
            erasure = await in_parser(
                shared, call, partial(erase_row, model=name, row_id=id), folder
            )
    else:
        erasure = await shared.call(erase_row, call, name, id)
    with suppress(UnavailableError):
        await shared.registry.settle()  # so that the next explanation does not quote it
    return erasure


@router.get("/changes")
async def list_changes(
    shared: Shared, call: Calling, name: NamePath, query: Annotated[Paging, Query()]
) -> ChangeList:
    return await shared.call(rows.list_changes, call, name, query.limit, query.offset)


@router.delete("/changes/{id}")
async def take_change_back(
    shared: Shared, call: Calling, name: NamePath, id: Annotated[int, Path(ge=1, lt=2**63)]
) -> Change:
    """The pool is then as if the change had never been made. This is safe to repeat."""
    return await shared.call(rows.take_change_back, call, name, id)
