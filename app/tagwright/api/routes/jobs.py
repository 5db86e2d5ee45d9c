"""Following and cancelling jobs."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, TypeVar

from fastapi import APIRouter, Query, Request

from tagwright.api.context import Shared, context
from tagwright.api.http.access import Calling, call_of, caller_of
from tagwright.api.http.replies import check_caller
from tagwright.api.routes.parameters import Paging, Waiting
from tagwright.errors import BusyError
from tagwright.schemas.base import ModelName
from tagwright.schemas.jobs import Job, JobList, JobStatus
from tagwright.schemas.label_lists import LabelList, LabelQuery, job_without_labels
from tagwright.service import jobs

router = APIRouter(tags=["Jobs"])

_Found = TypeVar("_Found", Job, JobList)

_FIRST_PAUSE_SECONDS = 0.015
_LONGEST_PAUSE_SECONDS = 0.25
_READS_A_SECOND = 100  # by all the waiting requests of a process together


class JobQuery(Paging, Waiting):
    model: ModelName | None = None
    status: JobStatus | None = None


@router.get("/jobs")
async def list_jobs(
    request: Request, call: Calling, query: Annotated[JobQuery, Query()]
) -> JobList:
    """Jobs, newest first. With `wait`, the reply is held until every job listed has ended."""
    page = partial(jobs.list_jobs, call, query.model, query.status, query.limit, query.offset)
    found = await _report(request, page, query.wait)
    found.jobs = [_as_asked(job, query) for job in found.jobs]
    return found


@router.get("/jobs/{id}")
async def get_job(
    request: Request, call: Calling, id: str, query: Annotated[Waiting, Query()]
) -> Job:
    """One job. Once it is reported as succeeded, predictions reflect it."""
    return _as_asked(await _report(request, partial(jobs.get_job, call, id), query.wait), query)


@router.get("/jobs/{id}/labels")
async def list_job_labels(
    shared: Shared, call: Calling, id: str, query: Annotated[LabelQuery, Query()]
) -> LabelList:
    """A page of the labels in a job's report. With no report, the list is empty."""
    return await shared.call(jobs.list_labels, call, id, query)


@router.post("/jobs/{id}/cancel")
async def cancel_job(request: Request, call: Calling, id: str, labels: bool = True) -> Job:
    """Stop a job. This is safe to repeat, and a job that has ended stays as it is."""
    job = await _report(request, partial(jobs.cancel_job, call, id), 0)
    return job if labels else job_without_labels(job)


async def await_job(request: Request, job: Job, query: Waiting) -> Job:
    """For a job that has just been queued, whose id must reach the caller even with no wait."""
    shared, seconds = context(request), query.wait
    if shared.requests_waiting >= shared.settings.max_waiting_requests:
        seconds = 0
    read = partial(jobs.get_job, await call_of(request), job.id)
    return _as_asked(await _report(request, read, seconds), query)


def _as_asked(job: Job, query: Waiting) -> Job:
    return job if query.labels else job_without_labels(job)


async def _report(request: Request, read: Callable[[], _Found], seconds: float) -> _Found:
    shared = context(request)
    found = await _wait(request, read, seconds) if seconds else await shared.call(read)
    if any(job.kind == "train" and job.status == "succeeded" for job in _jobs(found)):
        await shared.registry.settle()
    return found


async def _wait(request: Request, read: Callable[[], _Found], seconds: float) -> _Found:
    """Read ever less often, until the jobs end, time is up, the caller leaves or serving stops."""
    shared = context(request)
    if shared.requests_waiting >= shared.settings.max_waiting_requests:
        raise BusyError(
            f"{shared.requests_waiting:,} requests are waiting for jobs, which is the limit "
            "(TAGWRIGHT_MAX_WAITING_REQUESTS). Leave out `wait`, or try again shortly."
        )
    deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE_SECONDS
    shared.requests_waiting += 1
    try:
        while True:
            caller_of(request)  # a wait may last an hour, and must not outlast its key
            # One at a time, so that a crowd leaves the store's threads to other requests.
            async with shared.waiters_turn:
                found = await shared.call(read)
            over = time.monotonic() >= deadline or shared.draining.is_set()
            if over or all(job.finished for job in _jobs(found)):
                return found
            pause = min(pause * 1.3, _LONGEST_PAUSE_SECONDS)
            crowd_pause = shared.requests_waiting / _READS_A_SECOND
            await _rest(request, min(deadline, time.monotonic() + max(pause, crowd_pause)))
    finally:
        shared.requests_waiting -= 1


async def _rest(request: Request, until: float) -> None:
    while (left := until - time.monotonic()) > 0 and not context(request).draining.is_set():
        await asyncio.sleep(min(left, _LONGEST_PAUSE_SECONDS))
        await check_caller(request)


def _jobs(found: Job | JobList) -> list[Job]:
    return found.jobs if isinstance(found, JobList) else [found]
