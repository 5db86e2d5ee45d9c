"""Versions in memory, by bundle id, within a size limit."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tagwright.errors import TagwrightError, UnavailableError
from tagwright.store import Store
from tagwright.tagger import Tagger

_log = logging.getLogger("tagwright.serving")

# An outage can end at any moment. A damaged file mends only when someone restores it.
_RETRY_OUTAGE_SECONDS = 1
_RETRY_DAMAGE_SECONDS = 30


class Loaded(NamedTuple):
    """A version that is warm and ready to answer."""

    model: str
    version: int
    bundle_id: str
    tagger: Tagger


class Failure(NamedTuple):
    reason: str
    retry_at: float


class VersionCache:
    """Belongs to one event loop. Only the loading itself runs in threads."""

    def __init__(self, store: Store, max_bytes: int) -> None:
        self._store = store
        self._max_bytes = max_bytes
        self._loaded: OrderedDict[str, Loaded] = OrderedDict()  # least recently used first
        self._loading: dict[str, asyncio.Task[Loaded | None]] = {}
        self._threads = ThreadPoolExecutor(4, "tagwright-load")
        self.failures: dict[str, Failure] = {}

    def peek(self, bundle_id: str) -> Loaded | None:
        if loaded := self._loaded.get(bundle_id):
            self._loaded.move_to_end(bundle_id)
        return loaded

    async def load(self, model: str, version: int, bundle_id: str) -> Loaded:
        """Load a version once, however many callers ask for it meanwhile."""
        if loaded := self.peek(bundle_id):
            return loaded
        failure = self.failures.get(bundle_id)
        if failure is None or failure.retry_at <= time.monotonic():
            if bundle_id not in self._loading:
                task = asyncio.create_task(self._load(model, version, bundle_id))
                self._loading[bundle_id] = task
            if loaded := await asyncio.shield(self._loading[bundle_id]):
                return loaded
            failure = self.failures.get(bundle_id)
        reason = failure.reason if failure else "It has just been deleted."
        raise UnavailableError(
            f"Version {version} of {model!r} cannot be loaded. {reason}", code="version_unavailable"
        )

    def keep_only(self, existing: Container[str]) -> None:
        for table in (self._loaded, self.failures):
            for bundle_id in [known for known in table if known not in existing]:
                del table[bundle_id]

    def trim(self, pinned: Container[str]) -> None:
        """Evict down to the limit, sparing `pinned` and the version that was used last."""
        size = sum(loaded.tagger.nbytes for loaded in self._loaded.values())
        for bundle_id in list(self._loaded)[:-1]:
            if size > self._max_bytes and bundle_id not in pinned:
                size -= self._loaded.pop(bundle_id).tagger.nbytes

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _load(self, model: str, version: int, bundle_id: str) -> Loaded | None:
        about = {"model": model, "version": version}
        loop = asyncio.get_running_loop()
        try:
            tagger = await loop.run_in_executor(self._threads, self._load_warm, bundle_id)
        except Exception as error:  # whatever is wrong with one version, the others must serve
            known = isinstance(error, TagwrightError)
            reason = str(error) if known else f"Loading it raised {type(error).__name__}."
            outage = isinstance(error, UnavailableError)
            pause = _RETRY_OUTAGE_SECONDS if outage else _RETRY_DAMAGE_SECONDS
            if bundle_id not in self.failures:
                _log.error("A version cannot load: %s", reason, extra=about, exc_info=not known)
            self.failures[bundle_id] = Failure(reason, time.monotonic() + pause)
            return None
        finally:
            del self._loading[bundle_id]
        self.failures.pop(bundle_id, None)
        self._loaded[bundle_id] = loaded = Loaded(model, version, bundle_id, tagger)
        _log.info("Loaded a version.", extra=about)
        return loaded

    def _load_warm(self, bundle_id: str) -> Tagger:
        tagger = self._store.bundles.load(bundle_id)
        tagger.warm()
        return tagger
