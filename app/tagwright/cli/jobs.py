"""`tagwright jobs`, and following a job to its end."""

from typing import TYPE_CHECKING, Annotated, Literal

from rich.markup import escape
from rich.progress import Progress
from typer import Argument, Option

from tagwright.cli.display import show_job, stage_of
from tagwright.cli.options import Paging, Service, given
from tagwright.cli.terminal import console, note, print_json, printable
from tagwright.errors import ConflictError, JobFailedError, UnreachableError

if TYPE_CHECKING:
    from tagwright.schemas.jobs import Job

_JobId = Annotated[str, Argument(metavar="JOB")]
_Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


def list_(
    service: Service,
    paging: Paging,
    model: Annotated[str | None, Option("--model", "-m", help="Only this model's.")] = None,
    status: Annotated[_Status | None, Option(help="Only those in this state.")] = None,
) -> None:
    """List jobs, newest first."""
    jobs = service.client.jobs(model=model, status=status, **given(paging))
    rows = [(job.id, job.kind, job.model, job.status, job.version, job.created_at) for job in jobs]
    service.table(jobs, "jobs", ("job", "kind", "model", "status", "version", "created"), rows)


def show(service: Service, job_id: _JobId) -> None:
    """Show a job as it is now."""
    service.show(service.client.job(job_id), show_job)


def follow(service: Service, job_id: _JobId) -> None:
    """Wait for a job, then show its report."""
    see_through(service, service.client.job(job_id))


def cancel(service: Service, job_id: _JobId) -> None:
    """Cancel a job."""
    job = service.client.cancel(job_id)
    service.show(job, show_job)
    if job.status in ("succeeded", "failed"):
        raise ConflictError(f"Job {job.id} had already {job.status}, so it was not cancelled.")


COMMANDS = (list_, show, follow, cancel)


def see_through(service: Service, job: "Job", *, wait: bool = True) -> "Job":
    """Show a job's progress and then its outcome, or how to come back to it."""
    try:
        if wait:
            job = wait_with_progress(service, job)
    except (KeyboardInterrupt, UnreachableError):
        _say_how_to_return(service, job)
        raise
    except JobFailedError:
        if service.as_json:
            print_json(service.client.job(job.id))
        raise
    service.show(job, show_job)
    if not job.finished:
        _say_how_to_return(service, job)
    return job


def _say_how_to_return(service: Service, job: "Job") -> None:
    address = f" --url {service.client.url}" if service.url else ""
    note(f"Job {job.id} goes on in the service.")
    note(f"  follow it: tagwright jobs follow {job.id}{address}")
    note(f"  cancel it: tagwright jobs cancel {job.id}{address}")


def wait_with_progress(service: Service, job: "Job") -> "Job":
    screen = console(stderr=True)
    bar = Progress(console=screen, transient=True, disable=not screen.is_terminal)
    task = bar.add_task("", total=1)

    def update(job: "Job") -> None:
        stage = escape(printable(stage_of(job)))
        # A log has no bar to redraw, so it gets a line a stage.
        if bar.disable and stage != bar.tasks[0].description and not job.finished:
            note(f"Job {job.id}: {stage_of(job)}")
        bar.update(task, completed=job.progress.fraction, description=stage)

    with bar:
        return service.client.wait(job, on_progress=update)
