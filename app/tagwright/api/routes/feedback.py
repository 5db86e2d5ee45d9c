"""Corrections, and what points to the need for them: suspect labels and drifting traffic."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from tagwright.api.context import Shared
from tagwright.api.http.access import Calling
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
from tagwright.service import feedback
from tagwright.service.access import Role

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
    openapi_extra=takes(FeedbackRequest, form=FeedbackForm),
)
async def send_feedback(
    request: Request, shared: Shared, call: Calling, name: NamePath
) -> FeedbackReceipt:
    """Keep corrections for the next retraining. The reply comes once they are durable."""
    columns = await shared.call(feedback.feedback_columns, call, name)
    request.scope["model"] = name
    await shared.call(shared.recorder.write)  # An id may be of a row that has just been predicted.
    return await receive(
        request,
        call,
        FeedbackForm,
        lambda path: parse(shared, read_feedback, path, columns),
        partial(feedback.send_feedback, model=name),
    )


@router.get("/{name}/feedback")
async def list_feedback(
    shared: Shared, call: Calling, name: NamePath, query: Annotated[Paging, Query()]
) -> FeedbackList:
    """Newest first."""
    return await shared.call(feedback.list_feedback, call, name, query.limit, query.offset)


@router.delete("/{name}/feedback", status_code=204)
async def delete_all_feedback(
    shared: Shared, call: Calling, name: NamePath, query: Annotated[DeleteAllQuery, Query()]
) -> None:
    call.caller.require(feedback.delete_feedback.role, name)
    if not query.all:
        raise InvalidInputError("Name the feedback's id in the path, or delete all with ?all=true.")
    await shared.call(feedback.delete_feedback, call, name, None)


@router.delete("/{name}/feedback/{id:path}", status_code=204)
async def delete_feedback(shared: Shared, call: Calling, name: NamePath, id: str) -> None:
    """Take back the row's feedback, so that it is again as its file had it."""
    await shared.call(feedback.delete_feedback, call, name, id)


@router.get("/{name}/versions/{version}/suspects")
async def list_suspects(
    shared: Shared,
    call: Calling,
    name: NamePath,
    version: VersionPath,
    query: Annotated[Paging, Query()],
) -> SuspectList:
    """Training labels that are probably wrong, worst first."""
    call.caller.require(feedback.list_suspects.role, name)
    number, _ = await shared.call(shared.store.models.bundle_id, name, version)
    loaded = await shared.registry.get(name, number)
    suspects = (await shared.call(loaded.tagger.suspects, 2**31)).suspects
    return await shared.call(
        feedback.list_suspects, call, name, number, suspects, query.limit, query.offset
    )


@router.get("/{name}/traffic")
async def get_traffic(
    shared: Shared, call: Calling, name: NamePath, query: Annotated[TrafficQuery, Query()]
) -> Traffic:
    """What a version has predicted lately, and whether that has drifted."""
    call.caller.require(Role.PREDICT, name)
    version = query.version or base.PRODUCTION
    return await shared.call(shared.traffic.of_version, name, version, query.hours)
