"""Named keys, and the log of events."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from tagwright.api.context import Shared
from tagwright.api.http.access import Calling, keyring_of
from tagwright.api.http.bodies import read_body
from tagwright.api.openapi import takes
from tagwright.api.routes.parameters import Paging
from tagwright.readers.requests.long_lists import decode_request
from tagwright.schemas.base import ModelName
from tagwright.schemas.keys import EventList, Identity, KeyList, KeyRequest, NewKey
from tagwright.service import keys

router = APIRouter(tags=["Keys"])


class EventQuery(Paging):
    model: ModelName | None = None


@router.post("/keys", status_code=201, openapi_extra=takes(KeyRequest))
async def create_key(request: Request, shared: Shared, call: Calling) -> NewKey:
    """Make a key. **From the first key on, callers without one are refused, for good.**"""
    call.caller.require(keys.create_key.role)
    fields = await shared.call(decode_request, await read_body(request), shared.settings)
    key = await shared.call(keys.create_key, call, KeyRequest.parse(fields))
    await keyring_of(request).settle()
    return key


@router.get("/keys")
async def list_keys(shared: Shared, call: Calling, query: Annotated[Paging, Query()]) -> KeyList:
    """The stored keys that have no models but the caller's, newest first."""
    return await shared.call(keys.list_keys, call, query.limit, query.offset)


@router.get("/keys/me")
async def get_own_key(call: Calling) -> Identity:
    """The name, the role and the models of the key that asks."""
    return keys.identify(call)


@router.delete("/keys/{id}", status_code=204)
async def delete_key(request: Request, shared: Shared, call: Calling, id: str) -> None:
    """The key fails within two seconds, on every replica."""
    await shared.call(keys.delete_key, call, id)
    await keyring_of(request).settle()


@router.get("/events")
async def list_events(
    shared: Shared, call: Calling, query: Annotated[EventQuery, Query()]
) -> EventList:
    """Who did what and when, newest first."""
    return await shared.call(keys.list_events, call, query.model, query.limit, query.offset)
