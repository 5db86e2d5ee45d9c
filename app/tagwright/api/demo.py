"""The demo models of `serve --demo`."""

import asyncio
import logging
import time
from contextlib import suppress

from tagwright.api.context import Context
from tagwright.errors import TagwrightError
from tagwright.service.access import OPERATOR, Call
from tagwright.service.demo import SIMULATED, simulate_review, start_demos

_log = logging.getLogger("tagwright.api")

# Past this the job is stuck behind others or has no worker, and the server must not seem down.
_PATIENCE_SECONDS = 180


async def start_demo(shared: Context) -> None:
    """Queue each demo that is absent. A first request for it then waits, rather than fail."""
    try:
        for model in await shared.call(start_demos, Call(shared.store, shared.settings, OPERATOR)):
            _log.info("Training the model %s.", model)
            shared.registry.expect(model, _arrival(shared, model))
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
        if model == SIMULATED.model:
            await shared.call(simulate_review, Call(shared.store, shared.settings, OPERATOR))
        await shared.registry.settle()
