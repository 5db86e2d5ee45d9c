"""Models, their versions and their aliases.

The registry settles before a change or an alias is reported, so the next prediction agrees.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, ParamSpec, TypeVar

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from tagwright.api.context import Context, Shared, context
from tagwright.api.http.access import Calling
from tagwright.api.http.bodies import read_body, scratch, spool
from tagwright.api.http.forms import is_multipart, read_form
from tagwright.api.http.replies import LongReply
from tagwright.api.openapi import GIVES_ZIP, TAKES_BYTES, takes
from tagwright.api.routes.parameters import AliasPath, NamePath, Paging, VersionPath
from tagwright.errors import InvalidInputError, UnavailableError
from tagwright.readers.requests.long_lists import decode_request
from tagwright.schemas import base
from tagwright.schemas.label_lists import LabelList, LabelQuery, version_without_labels
from tagwright.schemas.models import ModelDetail, ModelList, VersionInfo
from tagwright.schemas.requests import AliasRequest
from tagwright.service import models

router = APIRouter(prefix="/models", tags=["Models"])

_P = ParamSpec("_P")
_T = TypeVar("_T")


class ImportQuery(base.Request):
    promote: bool = Field(False, description="A model's first version is promoted in any case.")
    labels: bool = Field(True, description="False leaves the labels out of the reply.")


class DeleteQuery(base.Request):
    force: bool = Field(False, description="Delete it despite its aliases, and cancel its jobs.")


class RollbackQuery(base.Request):
    to: int | None = Field(
        None, ge=1, lt=2**31, description="Refused with 409 unless it would return to this version."
    )


@router.get("")
async def list_models(
    shared: Shared, call: Calling, query: Annotated[Paging, Query()]
) -> ModelList:
    page = await shared.call(models.list_models, call, query.limit, query.offset)
    await _settle(shared)
    for model in page.models:
        model.load_errors = shared.registry.load_errors(model.name)
    return page


@router.get("/{name}")
async def get_model(shared: Shared, call: Calling, name: NamePath) -> ModelDetail:
    model = await shared.call(models.get_model, call, name)
    await _settle(shared)
    model.load_errors = shared.registry.load_errors(name)
    return model


@router.delete("/{name}", status_code=204)
async def delete_model(
    shared: Shared, call: Calling, name: NamePath, query: Annotated[DeleteQuery, Query()]
) -> None:
    """Refused with 409 while the model has an alias, unless forced."""
    await _change(shared, models.delete_model, call, name, force=query.force)


@router.get("/{name}/versions/{version}")
async def get_version(
    shared: Shared, call: Calling, name: NamePath, version: VersionPath, labels: bool = True
) -> VersionInfo:
    """How a version was trained, what it takes as input, and its report.

    `labels=false` empties the lists that have an entry for each label. Only an admin key gets the
    columns' `categories` and the warnings about the data, since both hold training values.
    """
    info = await shared.call(models.get_version, call, name, version)
    return info if labels else version_without_labels(info)


@router.get("/{name}/versions/{version}/labels")
async def list_version_labels(
    shared: Shared,
    call: Calling,
    name: NamePath,
    version: VersionPath,
    query: Annotated[LabelQuery, Query()],
) -> LabelList:
    """A page of the labels in a version's report."""
    return await shared.call(models.list_labels, call, name, version, query)


@router.delete("/{name}/versions/{version}", status_code=204)
async def delete_version(
    shared: Shared, call: Calling, name: NamePath, version: VersionPath
) -> None:
    """Refused with 409 while an alias names it. Its number is never used again."""
    await _change(shared, models.delete_version, call, name, version)


@router.get(
    "/{name}/versions/{version}/bundle", response_class=Response, responses={200: GIVES_ZIP}
)
async def export_version(
    shared: Shared, call: Calling, name: NamePath, version: VersionPath
) -> Response:
    """The version as one zip file. It holds training rows: if one was erased, this is a 409."""
    export = await shared.call(models.export_version, call, name, version)
    headers = {
        "Content-Length": str(export.size_bytes),
        "Content-Disposition": f'attachment; filename="{name}-{export.version}.zip"',
    }
    return LongReply(export.chunks, headers=headers, media_type="application/zip")


@router.post("/{name}/versions", status_code=201, openapi_extra=TAKES_BYTES)
async def import_version(
    request: Request,
    response: Response,
    call: Calling,
    name: NamePath,
    query: Annotated[ImportQuery, Query()],
) -> VersionInfo:
    """Add an exported bundle as the model's next version."""
    call.caller.require(models.import_version.role, name)
    async with scratch(request) as folder:
        if is_multipart(request):
            form = await read_form(request, folder, ImportQuery)
            if form.path is None or form.fields.model_fields_set:
                raise InvalidInputError("Send the bundle as the body, or as a form's only `file`.")
            path = form.path
        else:
            path = await spool(request, folder / "bundle", "max_upload_bytes")
        version = await _change(
            context(request), models.import_version, call, name, path, promote=query.promote
        )
    response.headers["Location"] = f"/models/{name}/versions/{version.version}"
    return version if query.labels else version_without_labels(version)


@router.put("/{name}/aliases/{alias}", openapi_extra=takes(AliasRequest))
async def set_alias(
    request: Request, shared: Shared, call: Calling, name: NamePath, alias: AliasPath
) -> ModelDetail:
    """Point an alias at a version. `production` is the one that predictions use by default."""
    call.caller.require(models.set_alias.role, name)
    raw = await read_body(request)
    body = AliasRequest.parse(await shared.call(decode_request, raw, shared.settings))
    number = await shared.call(models.version_number, call, name, body.version)
    await shared.registry.get(name, number)  # a version that cannot load must not go live
    await _change(shared, models.set_alias, call, name, alias, number)
    return await get_model(shared, call, name)


@router.delete("/{name}/aliases/{alias}", status_code=204)
async def delete_alias(shared: Shared, call: Calling, name: NamePath, alias: AliasPath) -> None:
    await _change(shared, models.delete_alias, call, name, alias)


@router.post("/{name}/rollback")
async def rollback(
    shared: Shared, call: Calling, name: NamePath, query: Annotated[RollbackQuery, Query()]
) -> ModelDetail:
    """Return `production` to where it was before. Repeat it to go further back."""
    await shared.registry.get(name, await shared.call(models.rollback_target, call, name))
    await _change(shared, models.rollback, call, name, query.to)
    return await get_model(shared, call, name)


async def _change(
    shared: Context, change: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs
) -> _T:
    result = await shared.call(change, *args, **kwargs)
    await _settle(shared)
    return result


async def _settle(shared: Context) -> None:
    # The work is done. A 503 now would invite a retry, and so a second rollback or import.
    with suppress(UnavailableError):
        await shared.registry.settle()
