"""Models, their versions and their aliases.

The registry settles before a change or an alias is reported, so the next prediction agrees.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, ParamSpec, TypeVar

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from tagwright.api.context import Context, Shared, context
from tagwright.api.http.access import ADMIN_KEY, PREDICT_KEY
from tagwright.api.http.bodies import read_body, scratch, spool
from tagwright.api.http.forms import is_multipart, read_form
from tagwright.api.http.long_lists import decode_request
from tagwright.api.http.replies import LongReply
from tagwright.api.openapi import GIVES_ZIP, TAKES_BYTES, takes
from tagwright.api.routes.parameters import AliasPath, NamePath, Paging, VersionPath
from tagwright.errors import InvalidInputError, UnavailableError
from tagwright.schemas import base
from tagwright.schemas.label_lists import (
    LabelList,
    LabelQuery,
    page_of_labels,
    version_labels,
    version_without_labels,
)
from tagwright.schemas.models import ModelDetail, ModelList, VersionInfo
from tagwright.schemas.requests import AliasRequest

router = APIRouter(prefix="/models", tags=["Models"])

_P = ParamSpec("_P")
_T = TypeVar("_T")


class ImportQuery(base.Request):
    promote: bool = Field(False, description="A model's first version is promoted in any case.")
    labels: bool = Field(True, description="False leaves the labels out of the reply.")


class DeleteQuery(base.Request):
    force: bool = Field(False, description="Delete it despite its aliases, and cancel its jobs.")


@router.get("", dependencies=[PREDICT_KEY])
async def list_models(shared: Shared, query: Annotated[Paging, Query()]) -> ModelList:
    page = await shared.call(shared.store.models.page, query.limit, query.offset)
    await _settle(shared)
    for model in page.models:
        model.load_errors = shared.registry.load_errors(model.name)
    return page


@router.get("/{name}", dependencies=[PREDICT_KEY])
async def get_model(shared: Shared, name: NamePath) -> ModelDetail:
    model = await shared.call(shared.store.models.get, name)
    await _settle(shared)
    model.load_errors = shared.registry.load_errors(name)
    return model


@router.delete("/{name}", status_code=204, dependencies=[ADMIN_KEY])
async def delete_model(
    shared: Shared, name: NamePath, query: Annotated[DeleteQuery, Query()]
) -> None:
    """Refused with 409 while the model has an alias, unless forced."""
    await _change(shared, shared.store.models.delete, name, force=query.force)


@router.get("/{name}/versions/{version}", dependencies=[PREDICT_KEY])
async def get_version(
    shared: Shared, name: NamePath, version: VersionPath, labels: bool = True
) -> VersionInfo:
    """How a version was trained, what it takes as input, and its report.

    `labels=false` empties the lists that have an entry for each label.
    """
    info = await shared.call(shared.store.models.version, name, version)
    return info if labels else version_without_labels(info)


@router.get("/{name}/versions/{version}/labels", dependencies=[PREDICT_KEY])
async def list_version_labels(
    shared: Shared, name: NamePath, version: VersionPath, query: Annotated[LabelQuery, Query()]
) -> LabelList:
    """A page of the labels in a version's report."""
    info = await shared.call(shared.store.models.version, name, version)
    return await shared.call(page_of_labels, version_labels(info), query)


@router.delete("/{name}/versions/{version}", status_code=204, dependencies=[ADMIN_KEY])
async def delete_version(shared: Shared, name: NamePath, version: VersionPath) -> None:
    """Refused with 409 while an alias names it. Its number is never used again."""
    number, _ = await shared.call(shared.store.models.bundle_id, name, version)
    await _change(shared, shared.store.models.delete_version, name, number)


@router.get(
    "/{name}/versions/{version}/bundle",
    dependencies=[ADMIN_KEY],
    response_class=Response,
    responses={200: GIVES_ZIP},
)
async def export_version(shared: Shared, name: NamePath, version: VersionPath) -> Response:
    """The version as one zip file. It holds training rows, so this needs an admin key."""
    number, bundle_id = await shared.call(shared.store.models.bundle_id, name, version)
    size, chunks = await shared.call(shared.store.bundles.export, bundle_id)
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f'attachment; filename="{name}-{number}.zip"',
    }
    return LongReply(chunks, headers=headers, media_type="application/zip")


@router.post(
    "/{name}/versions", status_code=201, dependencies=[ADMIN_KEY], openapi_extra=TAKES_BYTES
)
async def import_version(
    request: Request, response: Response, name: NamePath, query: Annotated[ImportQuery, Query()]
) -> VersionInfo:
    """Add an exported bundle as the model's next version."""
    shared = context(request)
    async with scratch(request) as folder:
        if is_multipart(request):
            form = await read_form(request, folder, ImportQuery)
            if form.path is None or form.fields.model_fields_set:
                raise InvalidInputError("Send the bundle as the body, or as a form's only `file`.")
            path = form.path
        else:
            path = await spool(request, folder / "bundle", "max_upload_bytes")
        import_file = shared.store.bundles.import_file
        version = await _change(shared, import_file, name, path, promote=query.promote)
    response.headers["Location"] = f"/models/{name}/versions/{version.version}"
    return version if query.labels else version_without_labels(version)


@router.put("/{name}/aliases/{alias}", dependencies=[ADMIN_KEY], openapi_extra=takes(AliasRequest))
async def set_alias(request: Request, name: NamePath, alias: AliasPath) -> ModelDetail:
    """Point an alias at a version. `production` is the one that predictions use by default."""
    shared = context(request)
    raw = await read_body(request)
    body = AliasRequest.parse(await shared.call(decode_request, raw, shared.settings))
    number, _ = await shared.call(shared.store.models.bundle_id, name, body.version)
    await shared.registry.get(name, number)  # a version that cannot load must not go live
    await _change(shared, shared.store.models.set_alias, name, alias, number)
    return await get_model(shared, name)


@router.delete("/{name}/aliases/{alias}", status_code=204, dependencies=[ADMIN_KEY])
async def delete_alias(shared: Shared, name: NamePath, alias: AliasPath) -> None:
    await _change(shared, shared.store.models.delete_alias, name, alias)


@router.post("/{name}/rollback", dependencies=[ADMIN_KEY])
async def rollback(shared: Shared, name: NamePath) -> ModelDetail:
    """Return `production` to where it was before. Repeat it to go further back."""
    await shared.registry.get(name, await shared.call(shared.store.models.rollback_target, name))
    await _change(shared, shared.store.models.rollback, name)
    return await get_model(shared, name)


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
