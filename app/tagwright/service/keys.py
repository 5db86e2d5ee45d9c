"""Named keys, and the log of events."""

from sqlalchemy import Connection

from tagwright.errors import ForbiddenError, NotFoundError
from tagwright.schemas.keys import EventList, Identity, KeyInfo, KeyList, KeyRequest, NewKey
from tagwright.service.access import Call, Role, use_case
from tagwright.store.access.events import page_events, record_event
from tagwright.store.access.keys import add_key, read_keys, remove_key


@use_case(Role.ADMIN)
def create_key(call: Call, wanted: KeyRequest) -> NewKey:
    """A key has no more models than its maker, and no longer a life."""
    maker = call.caller
    if not maker.covers(wanted.models):
        raise ForbiddenError(
            "A key can make no wider key. In `models`, list only models that this key has."
        )
    expires_at = wanted.expires_at or maker.expires_at
    if maker.expires_at and expires_at and expires_at > maker.expires_at:
        raise ForbiddenError(
            f"This key expires at {maker.expires_at.isoformat()}, and can make none that lasts "
            "longer. Give an earlier `expires_at`, or leave it out."
        )
    with call.store.database.write() as connection:
        key = add_key(connection, wanted.model_copy(update={"expires_at": expires_at}), maker.name)
        _record(connection, call, "create_key", key)
    return key


@use_case(Role.ADMIN)
def list_keys(call: Call, limit: int, offset: int) -> KeyList:
    with call.store.database.read() as connection:
        keys = _visible_keys(connection, call)
    return KeyList(keys=keys[offset : offset + limit], total=len(keys))


@use_case(Role.ADMIN)
def delete_key(call: Call, key_id: str) -> None:
    def delete() -> None:
        with call.store.database.write() as connection:
            key = next((one for one in _visible_keys(connection, call) if one.id == key_id), None)
            if key is None:
                raise NotFoundError("There is no key with this id. The list of keys gives the ids.")
            remove_key(connection, key_id)
            _record(connection, call, "delete_key", key)

    call.store.database.with_reserve(delete)  # a full disk must not keep a lost key alive


@use_case(Role.PREDICT)
def identify(call: Call) -> Identity:
    caller = call.caller
    return Identity.model_validate(
        vars(caller)
        | {"role": caller.role.name.lower(), "models": caller.models and sorted(caller.models)}
    )


@use_case(Role.ADMIN)
def list_events(call: Call, model: str | None, limit: int, offset: int) -> EventList:
    models = call.caller.models if model is None else [model]
    with call.store.database.read() as connection:
        return page_events(connection, models, limit, offset)


def _visible_keys(connection: Connection, call: Call) -> list[KeyInfo]:
    return [key for key in read_keys(connection).values() if call.caller.covers(key.models)]


def _record(connection: Connection, call: Call, action: str, key: KeyInfo) -> None:
    """Once for each of the key's models, so that a model's log says who was let in."""
    for model in key.models or (None,):
        record_event(
            connection, call.caller.name, action, model, id=key.id, name=key.name, role=key.role
        )
