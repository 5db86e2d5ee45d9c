"""Reading a file of rows to tag, for a caller with no parser of its own, such as a browser."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from tagwright.api.context import Shared
from tagwright.api.http.access import Calling
from tagwright.api.http.bodies import scratch
from tagwright.api.http.forms import FILE_HINT, read_form
from tagwright.api.openapi import takes
from tagwright.api.parsing.file_rows import read_first_rows
from tagwright.api.routes.parameters import NamePath, VersionPath
from tagwright.errors import InvalidInputError
from tagwright.schemas import base
from tagwright.schemas.datasets import ReadOptions
from tagwright.schemas.file_rows import FileRows
from tagwright.service.models import columns_to_read

router = APIRouter()


class RowsQuery(base.Request):
    limit: int = Field(100, ge=1, le=1000)


@router.post(
    "/models/{name}/versions/{version}/rows",
    response_model=FileRows,
    openapi_extra=takes(form=ReadOptions),
)
async def read_file_rows(
    request: Request,
    shared: Shared,
    call: Calling,
    name: NamePath,
    version: VersionPath,
    query: Annotated[RowsQuery, Query()],
) -> Response:
    """The first rows of a file, in the form that `/predict` takes. Nothing is kept."""
    columns = await shared.call(columns_to_read, call, name, version)
    async with scratch(request) as folder:
        form = await read_form(request, folder, ReadOptions)
        if form.path is None:
            raise InvalidInputError(f"The form has no `file`. {FILE_HINT}")
        file = (form.path, form.filename, form.fields)
        task = partial(read_first_rows, *file, columns, query.limit, shared.settings)
        return Response(await shared.parsers.run(task, folder), media_type="application/json")
