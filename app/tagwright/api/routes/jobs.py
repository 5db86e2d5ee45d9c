"""Following and cancelling jobs."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import Annotated

from fastapi import APIRouter, Query, Request

from tagwright.api.context import Context, Shared, context
from tagwright.api.http.access import ADMIN_KEY
from tagwright.api.routes.parameters import Paging, Waiting
from tagwright.schemas.base import ModelName
from tagwright.schemas.jobs import Job, JobList, JobStatus

router = APIRouter(tags=["Jobs"], dependencies=[ADMIN_KEY])


class JobQuery(Paging, Waiting):
    model: ModelName | None = None
    status: JobStatus | None = None


@router.get("/jobs")
async def list_jobs(request: Request, query: Annotated[JobQuery, Query()]) -> JobList:
    """Jobs, newest first. With `wait`, the reply is held until every job listed has ended."""
    shared = context(request)
    async for _ in _polls(request, query.wait):
        page = await shared.call(
            shared.store.jobs.page,
            query.limit,
            query.offset,
            model=query.model,
            status=query.status,
        )
        if all(job.finished for job in page.jobs):
            break
    await _before_reporting(shared, page.jobs)
    return page


@router.get("/jobs/{id}")
async def get_job(request: Request, id: str, query: Annotated[Waiting, Query()]) -> Job:
    """One job. Once it is reported as succeeded, predictions reflect it."""
    shared = context(request)
    return await await_job(request, await shared.call(shared.store.jobs.get, id), query.wait)


@router.post("/jobs/{id}/cancel")
async def cancel_job(shared: Shared, id: str) -> Job:
    """Stop a job. This is safe to repeat, and a job that has ended stays as it is."""
    job = await shared.call(shared.store.jobs.cancel, id)
    await _before_reporting(shared, [job])
    return job


async def await_job(request: Request, job: Job, seconds: float) -> Job:
    """The job, fit to report, once it has ended or the seconds have passed."""
    shared = context(request)
    if seconds and not job.finished:
        async for _ in _polls(request, seconds):
            job = await shared.call(shared.store.jobs.get, job.id)
            if job.finished:
                break
    await _before_reporting(shared, [job])
    return job


async def _before_reporting(shared: Context, jobs: Iterable[Job]) -> None:
    if any(job.kind == "train" and job.status == "succeeded" for job in jobs):
        await shared.registry.settle()


async def _polls(request: Request, seconds: float) -> AsyncIterator[None]:
    """Yield now, then ever less often, until time is up, the caller leaves or the server stops."""
    deadline, pause = time.monotonic() + seconds, 0.02
    yield
    while (left := deadline - time.monotonic()) > 0:
        if context(request).draining.is_set() or await request.is_disconnected():
            return
        await asyncio.sleep(min(pause, left))
        pause = min(pause * 1.3, 0.25)
        yield
