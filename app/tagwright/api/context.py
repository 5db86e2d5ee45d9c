"""What the routes of one server process share."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Annotated, ParamSpec, TypeVar

from fastapi import Depends, Request

from tagwright.api.http.logs import RequestLog
from tagwright.api.http.metrics import Metrics
from tagwright.runtime.parsers import ParserProcesses
from tagwright.runtime.serving.cache import Loaded
from tagwright.runtime.serving.counting import TrafficCounter
from tagwright.runtime.serving.predictor import Predictor
from tagwright.runtime.serving.registry import Registry
from tagwright.runtime.serving.siblings import Siblings
from tagwright.runtime.serving.traffic import TrafficReports
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.tagger.decision import Decided

_P = ParamSpec("_P")
_T = TypeVar("_T")

_STORE_THREADS = 16


class Context:
    """Closing `stack` closes all that this opens."""

    def __init__(
        self,
        stack: ExitStack,
        settings: Settings,
        siblings: Siblings | None,
        draining: threading.Event,
    ) -> None:
        self.settings, self.draining = settings, draining
        self.store = stack.enter_context(Store.open(settings))
        self._threads = ThreadPoolExecutor(_STORE_THREADS, "tagwright-store")
        stack.callback(self._threads.shutdown, wait=False, cancel_futures=True)
        self.metrics = Metrics()
        self.request_log = RequestLog(settings)
        stack.callback(self.request_log.flush)
        self.registry = Registry(self.store, settings.model_cache_bytes, siblings)
        self._counter = TrafficCounter(self.store.traffic)
        self.traffic = TrafficReports(self.store, self._counter)
        self.predictor = Predictor(settings, self._count)
        self.parsers = ParserProcesses(settings.read_timeout_seconds)
        for part in (self._counter, self.registry, self.predictor, self.parsers):
            stack.callback(part.close)
        self.waiters_turn = asyncio.Lock()
        self.requests_in_flight = self.requests_waiting = self.buffered_bytes = 0

    async def call(self, function: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Run a blocking call in a thread. Predictions have their own, so never queue behind it."""
        work = partial(function, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def _count(self, loaded: Loaded, decided: Decided) -> None:
        self._counter.count(loaded, decided)
        n_labelled = len(set(decided.chosen.nonzero()[0].tolist()))
        self.metrics.count_rows(loaded.model, len(decided.chosen), len(decided.chosen) - n_labelled)


def context(request: Request) -> Context:
    return request.scope["state"]["context"]


async def _context(request: Request) -> Context:
    return context(request)  # FastAPI would call a plain function in a thread


Shared = Annotated[Context, Depends(_context)]


def header(request: Request, name: bytes) -> bytes | None:
    """A header from the map that the gateway built, which is quicker than `request.headers`."""
    return request.scope["header_map"].get(name)
