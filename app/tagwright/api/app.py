"""The application, built from a settings object."""

import asyncio
import gc
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from threadpoolctl import threadpool_limits

from tagwright import __version__
from tagwright.api import console
from tagwright.api.context import Context
from tagwright.api.demo import start_demo
from tagwright.api.gateway import Gateway
from tagwright.api.http.problems import error_reply, routing_reply
from tagwright.api.inference import routes as inference
from tagwright.api.openapi import publish_openapi
from tagwright.api.routes import (
    datasets,
    encoders,
    feedback,
    jobs,
    keys,
    label_studio,
    models,
    operations,
    predict,
    review,
    rows,
    scheme,
    train,
)
from tagwright.errors import InvalidInputError
from tagwright.readers.requests import json_bytes
from tagwright.runtime.keyring import Keyring
from tagwright.runtime.serving.siblings import Siblings
from tagwright.schemas.base import describe_errors
from tagwright.settings import Settings


def create_app(settings: Settings, siblings: Siblings | None, draining: threading.Event) -> FastAPI:
    """One server process's application. It queues jobs, and leaves running them to a worker.

    Setting `draining` ends the requests that are only waiting, so that a shutdown need not.
    """

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        with ExitStack() as stack:
            shared = Context(stack, settings, siblings, draining)
            await _warm(stack, shared)
            keyring = stack.enter_context(closing(Keyring(shared.store, settings)))
            for work in (shared.registry.follow(), keyring.follow(), _announce(shared)):
                stack.callback(asyncio.create_task(work).cancel)
            yield {"context": shared, "keyring": keyring}

    app = FastAPIOffline(
        title="Tagwright",
        version=__version__,
        summary="Multi-label classification: train in the background, predict from versions.",
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: routing_reply, RequestValidationError: _on_parameters},
        lifespan=lifespan,
        # Even unused it slows each request, and in use it would export messages that quote data.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    for module in (
        predict,
        train,
        encoders,
        jobs,
        models,
        rows,
        feedback,
        scheme,
        review,
        label_studio,
        datasets,
        keys,
        operations,
        inference,
        console,
    ):
        app.include_router(module.router)
    app.add_middleware(Gateway)
    publish_openapi(app, settings.root_path)
    return app


async def _warm(stack: ExitStack, shared: Context) -> None:
    """Do before the first request all that would otherwise delay it."""
    if shared.settings.demo:
        await start_demo(shared)
    # Requests are the unit of parallel work, and BLAS's own threads would only fight them.
    stack.enter_context(threadpool_limits(1))
    json_bytes.warm()
    await shared.registry.load_aliases()
    # A full collection over the libraries' objects would stall requests for 100 ms at a time.
    gc.collect()
    gc.freeze()
    stack.callback(gc.unfreeze)


async def _announce(shared: Context) -> None:
    await shared.registry.arrived()  # the demo models, if they are being trained
    logging.getLogger("tagwright.api").info("Ready.")


async def _on_parameters(request: Request, error: RequestValidationError) -> Response:
    return error_reply(request.scope, InvalidInputError(describe_errors(error.errors())))
