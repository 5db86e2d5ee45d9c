"""The application, built from a settings object."""

import asyncio
import gc
import logging
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from threadpoolctl import threadpool_limits

from tagwright import __version__
from tagwright.api import console, inference
from tagwright.api.context import Context
from tagwright.api.demo import start_demo
from tagwright.api.http.gateway import Gateway
from tagwright.api.http.keys import Keyring
from tagwright.api.http.logs import RequestLog
from tagwright.api.http.metrics import Metrics
from tagwright.api.http.problems import error_reply, routing_reply
from tagwright.api.openapi import publish_openapi
from tagwright.api.parsing.processes import ParserProcesses
from tagwright.api.routes import datasets, jobs, models, operations, predict, train
from tagwright.errors import InvalidInputError
from tagwright.schemas.base import describe_errors
from tagwright.serving.predictor import Predictor
from tagwright.serving.registry import Registry
from tagwright.serving.siblings import Siblings
from tagwright.settings import Settings
from tagwright.store import Store

_STORE_THREADS = 16


def create_app(
    settings: Settings, siblings: Siblings | None = None, draining: threading.Event | None = None
) -> FastAPI:
    """One server process's application. It queues jobs, and leaves running them to a worker.

    Setting `draining` ends the requests that are only waiting, so that a shutdown need not.
    """

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Context]]:
        with ExitStack() as stack:
            shared = _open(stack, settings, siblings, draining or threading.Event())
            await _warm(stack, shared)
            stack.callback(asyncio.create_task(shared.registry.follow()).cancel)
            logging.getLogger("tagwright.api").info("Ready.")
            yield {"context": shared}

    app = FastAPIOffline(
        title="Tagwright",
        version=__version__,
        summary="Multi-label classification: train in the background, predict from versions.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _on_routing, RequestValidationError: _on_parameters},
        lifespan=lifespan,
        # Even unused it slows each request, and in use it would export messages that quote data.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    for module in (predict, train, jobs, models, datasets, operations, inference, console):
        app.include_router(module.router)
    app.add_middleware(Gateway, shortcuts={"/predict": predict.predict})
    publish_openapi(app)
    return app


def _open(
    stack: ExitStack, settings: Settings, siblings: Siblings | None, draining: threading.Event
) -> Context:
    store = stack.enter_context(Store.open(settings))
    threads = ThreadPoolExecutor(_STORE_THREADS, "tagwright-store")
    stack.callback(threads.shutdown, wait=False, cancel_futures=True)
    request_log = RequestLog(settings)
    stack.callback(request_log.flush)
    registry = Registry(store, settings.model_cache_bytes, siblings)
    return Context(
        settings=settings,
        store=store,
        registry=stack.enter_context(closing(registry)),
        predictor=stack.enter_context(closing(Predictor(settings.max_prediction_cells))),
        parsers=stack.enter_context(closing(ParserProcesses(settings.read_timeout_seconds))),
        keyring=Keyring(settings),
        metrics=Metrics(),
        request_log=request_log,
        threads=threads,
        draining=draining,
    )


async def _warm(stack: ExitStack, shared: Context) -> None:
    """Do before the first request all that would otherwise delay it."""
    if shared.settings.demo:
        await start_demo(shared)
    # Requests are the unit of parallel work, and BLAS's own threads would only fight them.
    stack.enter_context(threadpool_limits(1))
    await shared.registry.load_aliases()
    # A full collection over the libraries' objects would stall requests for 100 ms at a time.
    gc.collect()
    gc.freeze()
    stack.callback(gc.unfreeze)


async def _on_routing(request: Request, error: Any) -> Response:
    return routing_reply(request.scope, error)


async def _on_parameters(request: Request, error: Any) -> Response:
    return error_reply(request.scope, InvalidInputError(describe_errors(error.errors())))
