"""Health and metrics."""

import asyncio
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from tagwright import __version__
from tagwright.api.context import Shared
from tagwright.api.http.access import Calling
from tagwright.api.http.metrics import JobGauges
from tagwright.api.http.quality_gauges import QualityGauges
from tagwright.api.http.traffic_gauges import TrafficGauges
from tagwright.errors import TagwrightError, UnavailableError
from tagwright.service.jobs import count_jobs

router = APIRouter(tags=["Operations"])

_DATABASE_PATIENCE_SECONDS = 3


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str = __version__


@router.head("/health/live", include_in_schema=False)
@router.get("/health/live")
async def live() -> Health:
    """The process answers."""
    return Health()


@router.head("/health/ready", include_in_schema=False)
@router.get("/health/ready")
async def ready(
    shared: Shared,
    store: Annotated[bool, Query(description="False asks only about predictions.")] = True,
) -> Health:
    """Models are loaded, and the database and the file store answer. Otherwise 503."""
    if shared.draining.is_set():
        raise UnavailableError("The server is shutting down.", code="not_ready")
    if reason := await shared.registry.not_ready(check_store=store):
        raise UnavailableError(reason, code="not_ready")
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(shared: Shared, call: Calling) -> Response:
    """Prometheus metrics of the key's models, summed over the server's processes."""
    jobs, traffic, qualities = None, [], []
    with suppress(TagwrightError, TimeoutError):
        async with asyncio.timeout(_DATABASE_PATIENCE_SECONDS):
            jobs = await shared.call(count_jobs, call)
            traffic = await shared.call(shared.traffic.of_aliases)
            qualities = await shared.call(shared.monitor.qualities, call.caller.sees)
    # Not in the store's threads: an outage can fill those, and that is when metrics matter most.
    gauges = (JobGauges(jobs), TrafficGauges(traffic), QualityGauges(qualities))
    text = await asyncio.to_thread(shared.metrics.render, gauges, call.caller.sees)
    return Response(text, media_type="text/plain; version=0.0.4")
