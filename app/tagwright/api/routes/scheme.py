"""A model's scheme of labels."""

from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from tagwright.api.context import Context, Shared
from tagwright.api.http.access import Calling
from tagwright.api.http.bodies import read_body, scratch
from tagwright.api.http.forms import FILE_HINT, is_multipart, read_form
from tagwright.api.openapi import takes
from tagwright.api.routes.parameters import NamePath
from tagwright.errors import InvalidInputError
from tagwright.readers import read_scheme_table
from tagwright.readers.requests.decoding import decode_object
from tagwright.schemas import base
from tagwright.schemas.datasets import ReadOptions
from tagwright.schemas.rows import SchemeReceipt
from tagwright.schemas.scheme import LabelScheme
from tagwright.service import scheme

router = APIRouter(prefix="/models/{name}", tags=["Scheme"])


class SchemeQuery(base.Request):
    dry_run: bool = Field(False, description="Store nothing, and count the rows that it touches.")


@router.get("/scheme")
async def get_scheme(shared: Shared, call: Calling, name: NamePath) -> LabelScheme:
    return await shared.call(scheme.get_scheme, call, name)


@router.put("/scheme", openapi_extra=takes(LabelScheme, form=ReadOptions))
async def put_scheme(
    request: Request,
    shared: Shared,
    call: Calling,
    name: NamePath,
    query: Annotated[SchemeQuery, Query()],
) -> SchemeReceipt:
    """Replace the scheme, from JSON or a table. It makes the model if there is none.

    It holds for incoming labels at once, and for predictions from the next retraining.
    """
    call.caller.require(scheme.put_scheme.role, name)
    if is_multipart(request):
        async with scratch(request) as folder:
            fields = await _read_table(request, shared, folder)
    else:
        fields = await shared.call(
            decode_object, await read_body(request), shared.settings.max_json_depth
        )
    described = await shared.call(LabelScheme.parse, fields)
    return await shared.call(scheme.put_scheme, call, name, described, dry_run=query.dry_run)


async def _read_table(request: Request, shared: Context, folder: Path) -> dict[str, object]:
    form = await read_form(request, folder, ReadOptions)
    if form.path is None:
        raise InvalidInputError(f"The form has no `file`. {FILE_HINT}")
    limit = shared.settings.max_unpacked_bytes
    task = partial(
        read_scheme_table, form.path, form.filename, form.fields, max_unpacked_bytes=limit
    )
    return await shared.parsers.run(task, folder)
