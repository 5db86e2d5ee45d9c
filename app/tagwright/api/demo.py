"""The demo models of `serve --demo`."""

import asyncio
import logging
import time
from contextlib import suppress

from tagwright.api.context import Context
from tagwright.errors import TagwrightError
from tagwright.schemas.requests import TrainOptions
from tagwright.service.access import OPERATOR, Call
from tagwright.service.intake import Received
from tagwright.service.training import train
from tagwright.training.demo import DEMOS, Demo

_log = logging.getLogger("tagwright.api")

# Past this the job is stuck behind others or has no worker, and the server must not seem down.
_PATIENCE_SECONDS = 180


async def start_demo(shared: Context) -> None:
    """Queue each demo that is absent. A first request for it then waits, rather than fail."""
    try:
        for demo in DEMOS:
            await shared.call(_submit, Call(shared.store, shared.settings, OPERATOR), demo)
            if demo.model not in (await shared.call(shared.store.models.catalog)).models:
                _log.info("Training the model %s.", demo.model)
                shared.registry.expect(demo.model, _arrival(shared, demo.model))
    except TagwrightError as error:
        _log.warning("A demo model was not queued: %s", error.detail)


def _submit(call: Call, demo: Demo) -> None:
    """Unless it exists or is on its way. Servers that start together share a key, and so a job."""
    store = call.store
    jobs = store.jobs.page(1, model=demo.model)
    if demo.model not in store.models.catalog().models and all(job.finished for job in jobs.jobs):
        options = TrainOptions(model=demo.model, description=demo.description)
        train(call, Received(options, demo.rows(), idempotency_key=f"demo {jobs.total}"))


async def _arrival(shared: Context, model: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with suppress(TagwrightError):
        while time.monotonic() < deadline and not shared.draining.is_set():
            page = await shared.call(shared.store.jobs.page, 1, 0, model=model)
            if all(job.finished for job in page.jobs):
                break
            await asyncio.sleep(0.1)
        await shared.registry.settle()
