"""`tagwright keys` and `tagwright events`.

They work on the store itself too, which is how the first key is made, or a lost one replaced.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from tagwright.cli.display import in_words
from tagwright.cli.options import Service, Yes, ask_first
from tagwright.cli.service import find_store_settings
from tagwright.cli.terminal import note, say, some_of

if TYPE_CHECKING:
    from tagwright.service.access import Call

_Store = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Work on this store itself, which takes no key. With no --url and no --key, that is "
        "done for the store that `tagwright serve` would use here, if there is one.",
        rich_help_panel="Connection",
    ),
]
_Limit = Annotated[int, Option(help="How many.", min=1)]


def list_(service: Service, store: _Store = None, limit: _Limit = 1000) -> None:
    """List keys, newest first."""
    with _direct(service, store) as call:
        if call is None:
            keys = service.client.keys(limit=limit)
        else:
            from tagwright.service.keys import list_keys

            keys = list_keys(call, limit, 0).keys
    header = ("id", "name", "role", "models", "expires", "made by")
    rows = [
        (key.id, key.name, key.role, some_of(key.models or ["all"]), key.expires_at, key.created_by)
        for key in keys
    ]
    service.table(keys, "keys", header, rows)


def create(
    service: Service,
    name: Annotated[str, Argument(metavar="NAME", help="Who uses it, as events will say.")],
    role: Annotated[
        Literal["predict", "feedback", "review", "admin"],
        Option(help="Each may do what those before it may."),
    ],
    models: Annotated[
        list[str] | None,
        Option("--model", "-m", help="Limit it to this model. May be repeated."),
    ] = None,
    expires_at: Annotated[
        str | None, Option(metavar="TIME", help="Such as 2030-01-31, in UTC unless it has a zone.")
    ] = None,
    store: _Store = None,
) -> None:
    """Make a key and print it, this once. From then on, callers with no key are refused."""
    from tagwright.schemas.keys import KeyRequest

    fields = {"name": name, "role": role, "models": models or None, "expires_at": expires_at}
    wanted = KeyRequest.parse(fields)
    with _direct(service, store) as call:
        if call is None:
            key = service.client.create_key(**dict(wanted))
        else:
            from tagwright.service.keys import create_key

            key = create_key(call, wanted)
    note(f"Made the {key.role} key {key.id}. Keep it now: it cannot be shown again.")
    service.show(key, lambda _: say(key.key))


def delete(
    service: Service,
    key_id: Annotated[str, Argument(metavar="ID")],
    yes: Yes = False,
    store: _Store = None,
) -> None:
    """Delete a key. It fails within two seconds, on every replica."""
    ask_first(f"Delete the key {key_id}?", yes=yes)
    with _direct(service, store) as call:
        if call is None:
            service.client.delete_key(key_id)
        else:
            from tagwright.service.keys import delete_key

            delete_key(call, key_id)
    service.tell({"id": key_id, "deleted": True}, f"Deleted the key {key_id}.")


COMMANDS = (list_, create, delete)


def events(
    service: Service,
    model: Annotated[str | None, Option("--model", "-m", help="Only this model's.")] = None,
    limit: _Limit = 50,
    store: _Store = None,
) -> None:
    """List who did what, newest first."""
    with _direct(service, store) as call:
        if call is None:
            found = service.client.events(model=model, limit=limit)
        else:
            from tagwright.service.keys import list_events

            found = list_events(call, model, limit, 0).events
    header = ("when", "who", "action", "model", "details")
    rows = [
        (e.created_at, e.who, e.action, e.model, in_words(e.details, whole=True)) for e in found
    ]
    service.table(found, "events", header, rows)


@contextmanager
def _direct(service: Service, store: Path | None) -> Iterator["Call | None"]:
    """The operator's call on the store, or None if the command is for a running service."""
    is_for_service = store is None and (service.url or service.key)
    if is_for_service or (settings := find_store_settings(store)) is None:
        yield None
        return
    from tagwright.service.access import OPERATOR, Call
    from tagwright.store import Store

    with Store.open(settings) as opened:
        note(f"Working on the store in {opened.files.location}.")
        yield Call(opened, settings, OPERATOR)
