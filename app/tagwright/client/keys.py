"""The client's calls on keys and events."""

from collections.abc import Sequence
from datetime import datetime

from tagwright.client.calls import Calls
from tagwright.client.transport import route
from tagwright.schemas.keys import Event, EventList, Identity, KeyInfo, KeyList, NewKey, RoleName


class Keys(Calls):
    def create_key(
        self,
        name: str,
        role: RoleName,
        *,
        models: Sequence[str] | None = None,
        expires_at: datetime | str | None = None,
    ) -> NewKey:
        """Make a key, which only this reply's `key` shows. A time with no zone is in UTC."""
        body = {"name": name, "role": role, "models": models, "expires_at": expires_at}
        return self._send("POST", "/keys", NewKey, body)

    def keys(self, *, limit: int = 1000, offset: int = 0) -> list[KeyInfo]:
        """Newest first."""
        return self._get("/keys", KeyList, limit=limit, offset=offset).keys

    def own_key(self) -> Identity:
        return self._get("/keys/me", Identity)

    def delete_key(self, key_id: str) -> None:
        self._transport.send("DELETE", route("keys", key_id))

    def events(self, *, model: str | None = None, limit: int = 100, offset: int = 0) -> list[Event]:
        """Who did what, newest first."""
        return self._get("/events", EventList, model=model, limit=limit, offset=offset).events
