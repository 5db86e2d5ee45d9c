"""A model's policy, its review queue and its measured quality."""

from typing import Annotated, TypeVar

from fastapi import APIRouter, Query, Request

from tagwright.api.context import Shared, context
from tagwright.api.http.access import Calling
from tagwright.api.http.bodies import read_body
from tagwright.api.openapi import takes
from tagwright.api.routes.parameters import NamePath
from tagwright.readers.requests.decoding import as_object
from tagwright.readers.requests.long_lists import decode_request
from tagwright.schemas import base
from tagwright.schemas.review import (
    NextRequest,
    Policy,
    PolicyChange,
    Quality,
    QualityQuery,
    QueuedRows,
    QueueSize,
    SkipReceipt,
    SkipRequest,
)
from tagwright.service import policy, quality, review

_Body = TypeVar("_Body", bound=base.Request)

router = APIRouter(prefix="/models/{name}", tags=["Review"])


@router.get("/policy")
async def get_policy(shared: Shared, call: Calling, name: NamePath) -> Policy:
    return await shared.call(policy.get_policy, call, name)


@router.patch("/policy", openapi_extra=takes(PolicyChange))
async def change_policy(request: Request, shared: Shared, call: Calling, name: NamePath) -> Policy:
    """Change the fields that are sent, and leave the others."""
    call.caller.require(policy.change_policy.role, name)
    change = await _read(request, PolicyChange)
    await shared.call(shared.recorder.write)  # under the policy that it came under
    changed = await shared.call(policy.change_policy, call, name, change)
    await shared.registry.settle()
    await shared.call(shared.monitor.refresh)
    return changed


@router.get("/queue")
async def get_queue(shared: Shared, call: Calling, name: NamePath) -> QueueSize:
    """How many rows wait. None is held."""
    call.caller.require(review.queue_size.role, name)
    await shared.call(shared.recorder.write)
    return await shared.call(review.queue_size, call, name)


@router.post("/queue/next", openapi_extra=takes(NextRequest))
async def next_rows(request: Request, shared: Shared, call: Calling, name: NamePath) -> QueuedRows:
    """Take rows to review, spot checks first. Answer each with feedback for its id."""
    call.caller.require(review.next_rows.role, name)
    body = await _read(request, NextRequest)
    await shared.call(shared.recorder.write)
    return await shared.call(review.next_rows, call, name, body.limit)


@router.post("/queue/skip", openapi_extra=takes(SkipRequest))
async def skip_rows(request: Request, shared: Shared, call: Calling, name: NamePath) -> SkipReceipt:
    """Take rows out of the queue unjudged. A spot check then counts as unanswered."""
    call.caller.require(review.skip_rows.role, name)
    body = await _read(request, SkipRequest)
    return await shared.call(review.skip_rows, call, name, [str(one).strip() for one in body.ids])


@router.get("/quality")
async def get_quality(
    shared: Shared, call: Calling, name: NamePath, query: Annotated[QualityQuery, Query()]
) -> Quality:
    """The precision and recall of the labels that callers were given, from spot checks alone."""
    call.caller.require(quality.get_quality.role, name)
    await shared.call(shared.recorder.write)
    found = await shared.call(quality.get_quality, call, name, query)
    await shared.call(shared.monitor.refresh)  # so that the next cut follows what is reported
    return found


async def _read(request: Request, schema: type[_Body]) -> _Body:
    shared, raw = context(request), await read_body(request) or b"{}"
    return schema.parse(as_object(await shared.call(decode_request, raw, shared.settings)))
