"""Following and cancelling jobs."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, TypeVar

from fastapi import APIRouter, Query, Request

from tagwright.api.context import context
from tagwright.api.http.access import ADMIN_KEY
from tagwright.api.routes.parameters import Paging, Waiting
from tagwright.schemas.base import ModelName
from tagwright.schemas.jobs import Job, JobList, JobStatus

router = APIRouter(tags=["Jobs"], dependencies=[ADMIN_KEY])

_Found = TypeVar("_Found", Job, JobList)


class JobQuery(Paging, Waiting):
    model: ModelName | None = None
    status: JobStatus | None = None


@router.get("/jobs")
async def list_jobs(request: Request, query: Annotated[JobQuery, Query()]) -> JobList:
    """Jobs, newest first. With `wait`, the reply is held until every job listed has ended."""
    jobs = context(request).store.jobs
    page = partial(jobs.page, query.limit, query.offset, model=query.model, status=query.status)
    return await _report(request, page, query.wait)


@router.get("/jobs/{id}")
async def get_job(request: Request, id: str, query: Annotated[Waiting, Query()]) -> Job:
    """One job. Once it is reported as succeeded, predictions reflect it."""
    return await _report(request, partial(context(request).store.jobs.get, id), query.wait)


@router.post("/jobs/{id}/cancel")
async def cancel_job(request: Request, id: str) -> Job:
    """Stop a job. This is safe to repeat, and a job that has ended stays as it is."""
    return await _report(request, partial(context(request).store.jobs.cancel, id), 0)


async def await_job(request: Request, job: Job, seconds: float) -> Job:
    return await _report(request, partial(context(request).store.jobs.get, job.id), seconds)


async def _report(request: Request, read: Callable[[], _Found], seconds: float) -> _Found:
    """Read ever less often, until the jobs end, time is up, the caller leaves or serving stops."""
    shared = context(request)
    deadline, pause = time.monotonic() + seconds, 0.02
    while True:
        found = await shared.call(read)
        jobs = found.jobs if isinstance(found, JobList) else [found]
        left = deadline - time.monotonic()
        over = left <= 0 or all(job.finished for job in jobs)
        if over or shared.draining.is_set() or await request.is_disconnected():
            break
        await asyncio.sleep(min(pause, left))
        pause = min(pause * 1.3, 0.25)
    if any(job.kind == "train" and job.status == "succeeded" for job in jobs):
        await shared.registry.settle()
    return found
