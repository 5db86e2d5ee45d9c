"""The demo models of `serve --demo`."""

import asyncio
import logging
import time
from contextlib import suppress

from tagwright.api.context import Context
from tagwright.errors import TagwrightError
from tagwright.runtime.jobs.submit import submit_demo
from tagwright.training.demo import DEMOS

_log = logging.getLogger("tagwright.api")

# Past this the job is stuck behind others or has no worker, and the server must not seem down.
_PATIENCE_SECONDS = 180


async def start_demo(shared: Context) -> None:
    """Queue each demo that is absent. A first request for it then waits, rather than fail."""
    try:
        for demo in DEMOS:
            await shared.call(submit_demo, shared.store, demo)
            if demo.model not in (await shared.call(shared.store.models.catalog)).models:
                _log.info("Training the model %s.", demo.model)
                shared.registry.expect(demo.model, _arrival(shared, demo.model))
    except TagwrightError as error:
        _log.warning("A demo model was not queued: %s", error.detail)


async def _arrival(shared: Context, model: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with suppress(TagwrightError):
        while time.monotonic() < deadline and not shared.draining.is_set():
            page = await shared.call(shared.store.jobs.page, 1, 0, model=model)
            if all(job.finished for job in page.jobs):
                break
            await asyncio.sleep(0.1)
        await shared.registry.settle()
