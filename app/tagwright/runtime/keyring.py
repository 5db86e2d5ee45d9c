"""Every key that a server process accepts, held in memory and kept in step with the store."""

import asyncio
import logging
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

from tagwright.errors import TagwrightError, UnauthorizedError
from tagwright.service.access import Caller, Role
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.access.keys import digest_of, read_keys, read_revision, revision_of

_log = logging.getLogger("tagwright.keys")

_POLL_SECONDS = 0.5
_PATIENCE_SECONDS = 1.5
_ANONYMOUS = Caller("(anonymous)", Role.ADMIN, None)


class Keyring:
    """Belongs to one event loop. While the database is away, the keys stay as they last were."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._database = store.database
        # A thread of its own, so that no crowd of requests delays a deletion.
        self._thread = ThreadPoolExecutor(1, "tagwright-keys")
        self._environment = self._callers = _environment_callers(settings)
        self._revision = 0
        self._never_came: deque[str] = deque(maxlen=100)
        self._changed = asyncio.Event()
        self.is_open = not self._environment
        """Whether anyone may call. Once closed, it stays so."""
        self._read()

    def caller(self, key: bytes | None) -> Caller:
        if self.is_open:
            return _ANONYMOUS
        if key is None:
            raise UnauthorizedError("This server needs a key. Send `Authorization: Bearer KEY`.")
        # The time that a look-up takes tells only of the digest, which leads to no key.
        caller = self._callers.get(digest_of(key))
        if caller is None:
            raise UnauthorizedError(
                "The key is not known, or has been deleted. Ask an admin for one, or run "
                "`tagwright keys create` on the server's machine."
            )
        if caller.expires_at is not None and caller.expires_at <= datetime.now(UTC):
            raise UnauthorizedError(
                f"The key expired at {caller.expires_at.isoformat()}. Ask an admin for a new one."
            )
        return caller

    async def expect(self, key: bytes) -> None:
        """If another process has only just made this key, wait for the poll that brings it."""
        revision = revision_of(key)
        if revision <= self._revision or digest_of(key) in self._never_came:
            return
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while revision > self._revision:
                    await self._changed.wait()
        except TimeoutError:  # such as another store's key, which must not wait each time
            self._never_came.append(digest_of(key))

    async def settle(self) -> None:
        """Apply a change that this process has made. If that fails, a later poll will."""
        with suppress(TagwrightError, TimeoutError):
            await asyncio.wait_for(self._refresh(), _PATIENCE_SECONDS)

    async def follow(self) -> None:
        """Follow changes made elsewhere, until cancelled."""
        reachable = True
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await self._refresh()
                reachable = True
            except Exception as error:  # following must outlive any fault of the database
                if reachable:
                    _log.warning("Cannot read the keys; those known keep working: %s", error)
                reachable = False

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def _refresh(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._read)
        self._changed.set()
        self._changed.clear()

    def _read(self) -> None:
        with self._database.read() as connection:
            revision = read_revision(connection)
            if revision == self._revision:
                return
            stored = read_keys(connection)
        self._callers = self._environment | {
            digest: Caller(
                key.name,
                Role[key.role.upper()],
                None if key.models is None else frozenset(key.models),
                key.expires_at,
                key.id,
            )
            for digest, key in stored.items()
        }
        self.is_open, self._revision = False, revision


def _environment_callers(settings: Settings) -> dict[str, Caller]:
    """A key that is listed under two roles has the higher."""
    listed = {
        Role.PREDICT: settings.predict_keys,
        Role.FEEDBACK: settings.feedback_keys,
        Role.ADMIN: settings.admin_keys,
    }
    return {
        digest_of(key.get_secret_value().encode()): Caller(
            f"({role.name.lower()} key {place})", role, None
        )
        for role, keys in listed.items()
        for place, key in enumerate(keys, 1)
    }
