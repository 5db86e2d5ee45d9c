"""Which loaded version answers for a model and an alias, kept in step with the store.

The registry holds a snapshot of the store's catalog and a table of routes from aliases to warm
versions. A prediction reads only those two. A route moves once its new version has loaded, so
traffic never waits for a switch, and never meets a version that cannot load.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tagwright.errors import NotFoundError, TagwrightError, UnavailableError
from tagwright.runtime.serving.cache import Loaded, VersionCache
from tagwright.runtime.serving.siblings import Siblings
from tagwright.schemas.base import LATEST, PRODUCTION
from tagwright.schemas.review import Policy
from tagwright.store import Catalog, Store
from tagwright.store.review.policies import read_policies

_log = logging.getLogger("tagwright.serving")

_POLL_SECONDS = 0.5
_SIBLING_POLL_SECONDS = 0.02
_STORE_PATIENCE_SECONDS = 3


class Registry:
    """Belongs to one event loop. `siblings` is None for a server of one process."""

    def __init__(self, store: Store, max_bytes: int, siblings: Siblings | None = None) -> None:
        self._store = store
        self._siblings = siblings
        self._cache = VersionCache(store, max_bytes)
        self._threads = ThreadPoolExecutor(4, "tagwright-catalog")
        self._catalog, self.policies = self._fetch()
        self._routes: dict[tuple[str, str], Loaded] = {}
        self._expected: dict[str, asyncio.Future[None]] = {}
        self._reading = asyncio.Lock()
        self._reads_begun = self._reads_done = 0
        self._commit_seen = 0
        self._settled_revision: int | None = None
        self._check: asyncio.Future[None] | None = None

    async def get(self, model: str, reference: int | str = PRODUCTION) -> Loaded:
        """The version that answers for a number or an alias."""
        if self._siblings is not None and self._siblings.committed.value != self._commit_seen:
            await self._catch_up(self._siblings.committed.value)
        if isinstance(reference, str) and (loaded := self._routes.get((model, reference))):
            return loaded
        return await self._find(model, reference)

    async def settle(self) -> None:
        """Make what the store holds now visible to the next prediction, in every process.

        Call this before telling a caller of a change.
        """
        await self._read_catalog()
        revision = self._catalog.revision
        if revision == self._settled_revision:
            return
        if self._siblings is not None:
            self._siblings.prepare()
        await self.load_aliases()
        if self._siblings is not None:
            # The others began up to one poll later. This head start saves their callers a wait.
            await asyncio.sleep(2 * _SIBLING_POLL_SECONDS)
            self._siblings.commit()
        self._settled_revision = revision

    async def load_aliases(self) -> None:
        """Bring every route up to the catalog, each as soon as its own version is warm."""
        wanted = {
            (model, alias)
            for model, entry in self._catalog.models.items()
            for alias in entry.aliases
        }
        # `latest` takes memory only once someone has asked for it.
        wanted |= {(model, LATEST) for model, alias in self._routes if alias == LATEST}
        current = {key for key, one in self._routes.items() if one.version == self.number(*key)}
        await asyncio.gather(*(self._try_route(*route) for route in wanted - current))
        self._trim()

    async def follow(self) -> None:
        """Follow changes made elsewhere, and retry versions that failed, until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            loading: asyncio.Task[None] | None = None
            loaded_revision, reachable = self._catalog.revision, True
            while True:
                await self._pause()
                reachable = await self._poll(reachable)
                retry = self._cache.failures and (loading is None or loading.done())
                if retry or self._catalog.revision != loaded_revision:
                    loaded_revision = self._catalog.revision
                    loading = tasks.create_task(self.load_aliases())

    def expect(self, model: str, arrival: Awaitable[None]) -> None:
        """Hold readiness, and requests for `model`, until `arrival` is over."""
        self._expected[model] = future = asyncio.ensure_future(arrival)
        future.add_done_callback(lambda _: self._expected.pop(model))

    async def arrived(self) -> None:
        """Wait for the models that are expected."""
        if self._expected:
            await asyncio.wait(self._expected.values())

    @property
    def model_names(self) -> list[str]:
        return list(self._catalog.models)

    def erased(self, loaded: Loaded) -> frozenset[int]:
        """The positions of the version's training rows that have been erased."""
        entry = self._catalog.models.get(loaded.model)
        return entry.erased.get(loaded.version, frozenset()) if entry else frozenset()

    def load_errors(self, model: str) -> dict[int, str]:
        entry, failures = self._catalog.models.get(model), self._cache.failures
        bundles = entry.bundles if entry else {}
        return {number: failures[key].reason for number, key in bundles.items() if key in failures}

    async def not_ready(self, *, check_store: bool = True) -> str | None:
        """Why this process cannot do all its work just now, or None if it can."""
        if self._expected:
            return "A demo model is still being trained. Try again in a few seconds."
        if check_store:
            # One check at a time, so that a store that hangs takes up one thread and no more.
            if self._check is None or self._check.done():
                self._check = self._in_thread(self._store.check)
            try:
                await asyncio.wait_for(asyncio.shield(self._check), _STORE_PATIENCE_SECONDS)
            except TimeoutError:
                return "The store does not answer. Loaded models still do."
            except TagwrightError as error:
                return f"{error.detail} Loaded models still answer."
        return None

    def close(self) -> None:
        for arrival in self._expected.values():
            arrival.cancel()
        self._cache.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _find(self, model: str, reference: int | str) -> Loaded:
        if self.number(model, reference) is None:
            if model in self._expected:
                await asyncio.shield(self._expected[model])
            # Another replica may have just made it. If not, the store says what is missing.
            await self._in_thread(self._store.models.bundle_id, model, reference)
            await self._read_catalog()
        if isinstance(reference, str):
            loaded = await self._route(model, reference)
        else:
            bundle_id = self._bundle_id(model, reference)
            if cached := self._cache.peek(bundle_id):
                return cached
            loaded = await self._cache.load(model, reference, bundle_id)
        self._trim()
        return loaded

    async def _route(self, model: str, alias: str) -> Loaded:
        """Point an alias's route at its version or, if that cannot load, at a predecessor."""
        while True:
            number = self.number(model, alias)
            if number is None:
                raise NotFoundError(f"The alias {alias!r} of {model!r} has just been deleted.")
            loaded = await self._load_first(model, [number, *self._predecessors(model, alias)])
            # The alias may have moved on during the load.
            if self.number(model, alias) == number and self.number(model, loaded.version):
                self._routes[model, alias] = loaded
                return loaded

    async def _try_route(self, model: str, alias: str) -> None:
        with suppress(UnavailableError, NotFoundError):  # the cache keeps and logs the reason
            await self._route(model, alias)

    def _predecessors(self, model: str, alias: str) -> list[int]:
        serving = self._routes.get((model, alias))
        earlier = self._catalog.models[model].fallbacks if alias == PRODUCTION else ()
        return [serving.version, *earlier] if serving else [*earlier]

    async def _load_first(self, model: str, numbers: list[int]) -> Loaded:
        errors: list[TagwrightError] = []
        for number in numbers:
            try:
                return await self._cache.load(model, number, self._bundle_id(model, number))
            except (UnavailableError, NotFoundError) as error:
                errors.append(error)
        raise errors[0]

    def number(self, model: str, reference: int | str) -> int | None:
        entry = self._catalog.models.get(model)
        if entry is None:
            return None
        if isinstance(reference, int):
            return reference if reference in entry.bundles else None
        return entry.latest if reference == LATEST else entry.aliases.get(reference)

    def _bundle_id(self, model: str, number: int) -> str:
        if self.number(model, number) is None:
            raise NotFoundError(f"Version {number} of {model!r} has just been deleted.")
        return self._catalog.models[model].bundles[number]

    def _trim(self) -> None:
        self._cache.trim({loaded.bundle_id for loaded in self._routes.values()})

    async def _catch_up(self, commit: int) -> None:
        """A sibling has told a caller of a change, so no route that is behind may answer."""
        # If the store has gone away since, an answer from the old version beats none.
        with suppress(TagwrightError, TimeoutError):
            await asyncio.wait_for(self._read_catalog(), _STORE_PATIENCE_SECONDS)
        for (model, alias), serving in list(self._routes.items()):
            number = self.number(model, alias)
            if number != serving.version and number not in self.load_errors(model):
                del self._routes[model, alias]
        self._commit_seen = commit

    async def _read_catalog(self) -> None:
        """Get a catalog that is no older than this call. Concurrent callers share one read."""
        asked_after = self._reads_begun
        async with self._reading:
            if self._reads_done > asked_after:
                return
            self._reads_begun += 1
            if fetched := await self._in_thread(self._fetch_if_changed):
                catalog, self.policies = fetched
                self._adopt(catalog)
            self._reads_done = self._reads_begun

    def _fetch_if_changed(self) -> tuple[Catalog, dict[str, Policy]] | None:
        return None if self._store.models.revision() == self._catalog.revision else self._fetch()

    def _fetch(self) -> tuple[Catalog, dict[str, Policy]]:
        """A change of policy raises the catalog's revision too, so the policies are read last."""
        catalog = self._store.models.catalog()
        with self._store.database.read() as connection:
            return catalog, read_policies(connection)

    def _adopt(self, catalog: Catalog) -> None:
        """What was deleted stops answering at once, with no wait for a successor."""
        self._catalog = catalog
        existing = {key for entry in catalog.models.values() for key in entry.bundles.values()}
        self._cache.keep_only(existing)
        self._routes = {
            route: loaded
            for route, loaded in self._routes.items()
            if loaded.bundle_id in existing and self.number(*route) is not None
        }

    async def _poll(self, was_reachable: bool) -> bool:
        try:
            await self._read_catalog()
        except Exception as error:  # following must outlive any fault of the database
            if was_reachable:
                _log.warning("Cannot follow the store; loaded models keep answering: %s", error)
            return False
        if not was_reachable:
            _log.info("Following the store again.")
        return True

    async def _pause(self) -> None:
        if self._siblings is None:
            await asyncio.sleep(_POLL_SECONDS)
            return
        seen, until = self._siblings.prepared.value, time.monotonic() + _POLL_SECONDS
        while self._siblings.prepared.value == seen and time.monotonic() < until:
            await asyncio.sleep(_SIBLING_POLL_SECONDS)

    def _in_thread(self, call: Callable, *arguments: object) -> asyncio.Future:
        return asyncio.get_running_loop().run_in_executor(self._threads, call, *arguments)
