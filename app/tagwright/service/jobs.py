"""Following and cancelling jobs. To a key, the jobs of other models do not exist."""

from tagwright.schemas.jobs import Job, JobList, JobStatus
from tagwright.schemas.label_lists import LabelList, LabelQuery, page_of_labels
from tagwright.service.access import Call, Role, use_case


@use_case(Role.ADMIN)
def list_jobs(
    call: Call, model: str | None, status: JobStatus | None, limit: int, offset: int
) -> JobList:
    return call.store.jobs.page(
        limit, offset, model=model, status=status, models=call.caller.models
    )


@use_case(Role.ADMIN)
def get_job(call: Call, job_id: str) -> Job:
    return call.store.jobs.get(job_id, models=call.caller.models)


@use_case(Role.ADMIN)
def list_labels(call: Call, job_id: str, query: LabelQuery) -> LabelList:
    report = get_job(call, job_id).result
    return page_of_labels(report.labels if report else {}, query)


@use_case(Role.ADMIN)
def cancel_job(call: Call, job_id: str) -> Job:
    return call.store.jobs.cancel(job_id, models=call.caller.models, who=call.caller.name)


@use_case(Role.PREDICT)
def count_jobs(call: Call) -> dict[tuple[str, JobStatus], int]:
    """By model and status."""
    return call.store.jobs.counts(models=call.caller.models)
