"""What the routes of one server process share."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Annotated, ParamSpec, TypeVar

from fastapi import Depends, Request

from tagwright.api.http.logs import RequestLog
from tagwright.api.http.metrics import Metrics
from tagwright.rows.dataset import Rows
from tagwright.runtime.background import repeating
from tagwright.runtime.parsers import ParserProcesses
from tagwright.runtime.serving.cache import Loaded
from tagwright.runtime.serving.counting import TrafficCounter, input_hashes
from tagwright.runtime.serving.monitor import Monitor
from tagwright.runtime.serving.predictor import Predictor
from tagwright.runtime.serving.recording import Recorder
from tagwright.runtime.serving.registry import Registry
from tagwright.runtime.serving.siblings import Siblings
from tagwright.runtime.serving.traffic import TrafficReports
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.tagger.decision import Decided, LiveCuts

_P = ParamSpec("_P")
_T = TypeVar("_T")

_STORE_THREADS = 16
_WRITE_SECONDS = 1
_REFRESH_SECONDS = 0.25
_LAST_WRITE_SECONDS = 3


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
        self.recorder, self.monitor = Recorder(self.store), Monitor(self.store)
        self.monitor.refresh()
        for chore, seconds, last in (
            (self._counter.write, _WRITE_SECONDS, self._counter.write),
            (self.recorder.write_some, _WRITE_SECONDS, self.recorder.write),
            (self.monitor.refresh, _REFRESH_SECONDS, None),
        ):
            stack.enter_context(repeating(chore, seconds, last=last, patience=_LAST_WRITE_SECONDS))
        for part in (self.registry, self.predictor, self.parsers):
            stack.callback(part.close)
        self.waiters_turn = asyncio.Lock()
        self.requests_in_flight = self.requests_waiting = self.buffered_bytes = 0

    async def call(self, function: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Run a blocking call in a thread. Predictions have their own, so never queue behind it."""
        work = partial(function, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def follow_policy(self, loaded: Loaded, options: ChoiceOptions) -> LiveCuts | None:
        """Give a request with no rule the policy's precision. Returns what spot checks demand."""
        if (policy := self.registry.policies.get(loaded.model)) is None:
            return None
        # A rollback to a version that can promise nothing must not make every request fail.
        if _has_no_rule(options) and loaded.tagger.fitted.precision and loaded.tagger.info.cuts:
            options.precision = policy.precision
        if options.precision is None or not policy.review:
            return None
        by_label = options.precision_by == "label"
        return self.monitor.cuts(loaded.model, loaded.version, options.precision, by_label)

    def record(
        self,
        loaded: Loaded,
        options: ChoiceOptions,
        rows: Rows,
        decided: Decided,
        ids: Sequence[str | int | None] = (),
    ) -> None:
        """Note a block of traffic, in memory. Safe from any thread."""
        hashes = input_hashes(rows)
        self._counter.count(loaded, decided, hashes)
        if (policy := self.registry.policies.get(loaded.model)) and policy.review:
            is_promised = options.precision is not None or _has_no_rule(options)
            automatic = decided.automatic().tolist() if is_promised else None
            self.recorder.note(loaded, policy.spot_check, rows, decided, hashes, ids, automatic)

    def _count(self, loaded: Loaded, decided: Decided) -> None:
        n_labelled = len(set(decided.chosen.nonzero()[0].tolist()))
        self.metrics.count_rows(loaded.model, len(decided.chosen), len(decided.chosen) - n_labelled)


def _has_no_rule(options: ChoiceOptions) -> bool:
    return options.decision is None and options.threshold is None and options.precision is None


def context(request: Request) -> Context:
    return request.scope["state"]["context"]


async def _context(request: Request) -> Context:
    return context(request)  # FastAPI would call a plain function in a thread


Shared = Annotated[Context, Depends(_context)]


def header(request: Request, name: bytes) -> bytes | None:
    """A header from the map that the gateway built, which is quicker than `request.headers`."""
    return request.scope["header_map"].get(name)
