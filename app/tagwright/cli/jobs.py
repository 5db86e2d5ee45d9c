"""`tagwright jobs`, and following a job to its end."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, Typer

from tagwright.cli.display import show_job
from tagwright.cli.options import Json, Key, Url, connect, listing_group
from tagwright.cli.terminal import console, note, print_json, print_table, printable, say
from tagwright.errors import ConflictError, JobFailedError, UnreachableError

if TYPE_CHECKING:
    from tagwright.client import Client
    from tagwright.schemas.jobs import Job

_JobId = Annotated[str, Argument(metavar="JOB")]
_Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
_INTERRUPTED = 130


def build_group() -> Typer:
    group = listing_group(list_jobs, help="List, follow and cancel jobs.")
    for command in (show, follow, cancel):
        group.command()(command)
    return group


def list_jobs(
    model: Annotated[str | None, Option("--model", "-m", help="Only this model's.")] = None,
    status: Annotated[_Status | None, Option(help="Only those in this state.")] = None,
    limit: Annotated[int, Option(help="How many, newest first.")] = 20,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """List jobs, newest first."""
    with connect(url, key) as client:
        jobs = client.jobs(model=model, status=status, limit=limit)
    if as_json:
        print_json({"jobs": jobs})
    elif not jobs:
        say("There are no such jobs.")
    else:
        print_table(
            ("job", "kind", "model", "status", "version", "created"),
            ((j.id, j.kind, j.model, j.status, j.version, j.created_at) for j in jobs),
        )


def show(job_id: _JobId, as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """Show a job as it is now."""
    with connect(url, key) as client:
        (print_json if as_json else show_job)(client.job(job_id))


def follow(job_id: _JobId, as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """Wait for a job, then show its report."""
    with connect(url, key) as client:
        see_through(client, client.job(job_id), as_json=as_json)


def cancel(job_id: _JobId, as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """Cancel a job."""
    with connect(url, key) as client:
        job = client.cancel(job_id)
    if as_json:
        print_json(job)
    if job.status in ("succeeded", "failed"):
        raise ConflictError(f"Job {job.id} had already {job.status}, so it was not cancelled.")
    if not as_json:
        show_job(job)


def see_through(client: "Client", job: "Job", *, as_json: bool, wait: bool = True) -> None:
    """Show a job's progress and then its outcome, or how to come back to it."""
    if wait:
        try:
            job = _wait_with_progress(client, job)
        except KeyboardInterrupt:
            note(f"Job {job.id} goes on in the service.")
            _say_how_to_return(client, job)
            raise Exit(_INTERRUPTED) from None
        except UnreachableError:
            _say_how_to_return(client, job)
            raise
        except JobFailedError:
            if as_json:
                print_json(client.job(job.id))
            raise
    (print_json if as_json else show_job)(job)
    if not job.finished:
        _say_how_to_return(client, job)


def _say_how_to_return(client: "Client", job: "Job") -> None:
    from tagwright.client.client import DEFAULT_URL

    address = "" if client.url == DEFAULT_URL else f" --url {client.url}"
    note(f"  follow it: tagwright jobs follow {job.id}{address}")
    note(f"  cancel it: tagwright jobs cancel {job.id}{address}")


def _wait_with_progress(client: "Client", job: "Job") -> "Job":
    from rich import progress

    screen = console(stderr=True)
    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=screen,
        transient=True,
        disable=not screen.is_terminal,
    )
    task = bar.add_task("", total=1)

    def update(job: "Job") -> None:
        stage = printable(job.progress.stage)
        # A log has no bar to redraw, so it gets a line a stage.
        if bar.disable and stage != bar.tasks[0].description and not job.finished:
            note(f"Job {job.id}: {stage}")
        bar.update(task, completed=job.progress.fraction, description=stage)

    with bar:
        return client.wait(job, on_progress=update)
