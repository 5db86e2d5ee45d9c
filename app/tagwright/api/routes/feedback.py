"""Corrections, and what points to the need for them: suspect labels and drifting traffic."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from tagwright.api.context import Shared
from tagwright.api.correcting import Target, store_feedback
from tagwright.api.http.access import ADMIN_KEY, FEEDBACK_KEY, PREDICT_KEY
from tagwright.api.openapi import takes
from tagwright.api.parsing.labelled_data import read_feedback
from tagwright.api.routes.parameters import NamePath, Paging, VersionPath
from tagwright.api.routes.receiving import parse, receive
from tagwright.errors import InvalidInputError
from tagwright.runtime.serving.traffic import DEFAULT_HOURS
from tagwright.schemas import base
from tagwright.schemas.feedback import FeedbackForm, FeedbackList, FeedbackReceipt, FeedbackRequest
from tagwright.schemas.suspects import SuspectList
from tagwright.schemas.traffic import KEPT_HOURS, Traffic

router = APIRouter(prefix="/models", tags=["Feedback"])


class DeleteAllQuery(base.Request):
    # A caller who meant one id, and had an empty one, must not lose everything.
    all: bool = Field(False, description="Must be true.")


class TrafficQuery(base.Request):
    version: str = Field(
        base.PRODUCTION, pattern=f"^$|{base.VERSION_PATTERN}", description="A number or an alias."
    )
    hours: int = Field(DEFAULT_HOURS, ge=1, le=KEPT_HOURS)


@router.post(
    "/{name}/feedback",
    status_code=201,
    dependencies=[FEEDBACK_KEY],
    openapi_extra=takes(FeedbackRequest, form=FeedbackForm),
)
async def send_feedback(request: Request, shared: Shared, name: NamePath) -> FeedbackReceipt:
    """Keep corrections for the next retraining. The reply comes once they are durable."""
    loaded = await shared.registry.get(name)
    request.scope["model"] = name
    info = loaded.tagger.info
    labels = [*info.labels, *info.label_map, *info.ignore_labels]
    target = Target(name, loaded.version, loaded.tagger.columns, labels)
    return await receive(
        request,
        FeedbackForm,
        lambda path: parse(shared, read_feedback, path, target.columns),
        partial(store_feedback, target=target),
    )


@router.get("/{name}/feedback", dependencies=[ADMIN_KEY])
async def list_feedback(
    shared: Shared, name: NamePath, query: Annotated[Paging, Query()]
) -> FeedbackList:
    """Newest first."""
    return await shared.call(shared.store.feedback.page, name, query.limit, query.offset)


@router.delete("/{name}/feedback", status_code=204, dependencies=[ADMIN_KEY])
async def delete_all_feedback(
    shared: Shared, name: NamePath, query: Annotated[DeleteAllQuery, Query()]
) -> None:
    if not query.all:
        raise InvalidInputError("Name the feedback's id in the path, or delete all with ?all=true.")
    await shared.call(shared.store.feedback.delete_all, name)


@router.delete("/{name}/feedback/{id:path}", status_code=204, dependencies=[ADMIN_KEY])
async def delete_feedback(shared: Shared, name: NamePath, id: str) -> None:
    """The next retraining leaves it out, and has back any training row that it replaced."""
    await shared.call(shared.store.feedback.delete, name, id)


@router.get("/{name}/versions/{version}/suspects", dependencies=[ADMIN_KEY])
async def list_suspects(
    shared: Shared, name: NamePath, version: VersionPath, query: Annotated[Paging, Query()]
) -> SuspectList:
    """Training labels that are probably wrong, worst first."""
    number, _ = await shared.call(shared.store.models.bundle_id, name, version)
    loaded = await shared.registry.get(name, number)
    return await shared.call(loaded.tagger.suspects, query.limit, query.offset)


@router.get("/{name}/traffic", dependencies=[PREDICT_KEY])
async def get_traffic(
    shared: Shared, name: NamePath, query: Annotated[TrafficQuery, Query()]
) -> Traffic:
    """What a version has predicted lately, and whether that has drifted."""
    version = query.version or base.PRODUCTION
    return await shared.call(shared.traffic.of_version, name, version, query.hours)
