"""What the routes of one server process share."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import ParamSpec, TypeVar

from starlette.requests import Request

from tagwright.api.http.keys import Keyring
from tagwright.api.http.logs import RequestLog
from tagwright.api.http.metrics import Metrics
from tagwright.api.parsing.processes import ParserProcesses
from tagwright.serving.predictor import Predictor
from tagwright.serving.registry import Registry
from tagwright.settings import Settings
from tagwright.store import Store

_P = ParamSpec("_P")
_T = TypeVar("_T")


@dataclass
class Context:
    settings: Settings
    store: Store
    registry: Registry
    predictor: Predictor
    parsers: ParserProcesses
    keyring: Keyring
    metrics: Metrics
    request_log: RequestLog
    threads: ThreadPoolExecutor
    draining: threading.Event
    requests_in_flight: int = 0
    buffered_bytes: int = 0

    async def call(self, function: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Run a blocking call in a thread. Predictions have their own, so never queue behind it."""
        work = partial(function, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self.threads, work)


def context(request: Request) -> Context:
    return request.scope["state"]["context"]


def header(request: Request, name: bytes) -> bytes | None:
    """A header from the map that the gateway built, which is quicker than `request.headers`."""
    return request.scope["header_map"].get(name)
