"""`tagwright rows erase`. Each step asks the service what is left, so a second run finishes it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from tagwright.cli.display import why_held
from tagwright.cli.jobs import wait_with_progress
from tagwright.cli.options import FAILED, Model, Service, Yes, ask_first
from tagwright.cli.terminal import note
from tagwright.errors import ConflictError, JobFailedError, ResponseError

if TYPE_CHECKING:
    from tagwright.schemas.rows import Erasure


def erase(
    service: Service,
    row_id: Annotated[str, Argument(metavar="ID")],
    model: Model = "default",
    pool_only: Annotated[
        bool, Option("--pool-only", help="Neither retrain nor delete. A later run does both.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Erase a row for good, retrain, and delete the versions and uploads that still hold it."""
    also = "" if pool_only else ", and delete the versions and uploads that hold it"
    ask_first(f"Erase the row {row_id} of {model} for good{also}?", yes=yes)
    erasure = service.client.erase_row(model, row_id)
    note(f"Erased the row {row_id} from the rows of {model}.")
    if not pool_only:
        _delete_holders(service, model, erasure)
        erasure = service.client.erase_row(model, row_id)
    if not (left := ", ".join(_holders(service, model, erasure))):
        service.tell(erasure, f"No version or upload holds the row {row_id} any more.")
        return
    service.tell(
        erasure, f"The row {row_id} is still in: {left}. Run `rows erase` again to finish."
    )
    if not pool_only:
        raise Exit(FAILED)


def _delete_holders(service: Service, model: str, erasure: "Erasure") -> None:
    """The service deletes no version that an alias names, so `production` is never lost."""
    if service.client.model(model).aliases.get("production") in erasure.versions:
        try:
            _retrain(service, model)
        except (ConflictError, JobFailedError, ResponseError) as error:
            note(f"`production` could not be replaced. {error.detail}", kind="error")
            if error.code == "data_not_kept":
                note("The uploads stay until then, since a retraining needs them.")
                erasure = erasure.model_copy(update={"datasets": []})
    for name, delete in _holders(service, model, erasure).items():
        try:
            delete()
            note(f"Deleted {name}.")
        except ResponseError as error:
            if error.status != 404:
                note(f"Could not delete {name}. {error.detail}", kind="error")


def _retrain(service: Service, model: str) -> None:
    # After an interruption, this finds the job that the first run began.
    job = wait_with_progress(
        service, service.client.retrain(model, wait=False, skip_unchanged=True)
    )
    if not job.promoted:
        raise ConflictError(" ".join(why_held(job)) or f"Version {job.version} was not promoted.")
    note(f"Trained version {job.version} without the row, now in production.")


def _holders(service: Service, model: str, erasure: "Erasure") -> dict[str, Callable[[], None]]:
    """What deletes each, by its name."""
    client = service.client
    return {f"version {n}": partial(client.delete_version, model, n) for n in erasure.versions} | {
        f"upload {one}": partial(client.delete_dataset, one) for one in erasure.datasets
    }
