"""`tagwright datasets`: the uploads that a service keeps."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from tagwright.cli.display import show_dataset, show_reading
from tagwright.cli.options import Paging, Reading, Service, Yes, ask_first, given, sending
from tagwright.cli.terminal import note

_Reply = TypeVar("_Reply")
Files = Annotated[
    list[Path] | None,
    Argument(metavar="FILE", help="One or more: CSV, xlsx, Parquet, ARFF… Later rows win."),
]
Uploads = Annotated[
    list[str] | None, Option("--dataset", help="An upload's id, before any file. May be repeated.")
]
_DatasetId = Annotated[str, Argument(metavar="DATASET")]


def list_(service: Service, paging: Paging) -> None:
    """List uploads, newest first."""
    datasets = service.client.datasets(**given(paging))
    rows = [(d.id, d.filename, d.n_rows, len(d.labels), d.created_at) for d in datasets]
    service.table(datasets, "datasets", ("upload", "file", "rows", "labels", "created"), rows)


def show(service: Service, dataset_id: _DatasetId) -> None:
    """Show how an upload was read."""
    service.show(service.client.dataset(dataset_id), show_dataset)


def upload(
    service: Service, reading: Reading, file: Annotated[Path, Argument(metavar="FILE")]
) -> None:
    """Store a labelled file, and show how it was read."""
    with sending(file) as path:
        dataset = service.client.upload(path, **given(reading))
    service.show(dataset, show_dataset)


def delete(service: Service, dataset_id: _DatasetId, yes: Yes = False) -> None:
    """Delete an upload. Versions that were trained on it keep their own rows."""
    ask_first(f"Delete the upload {dataset_id}?", yes=yes)
    service.client.delete_dataset(dataset_id)
    service.tell({"dataset": dataset_id, "deleted": True}, f"Deleted the upload {dataset_id}.")


COMMANDS = (list_, show, upload, delete)


def send_data(
    service: Service,
    send: Callable[..., _Reply],
    request: dict[str, Any],
    uploads: list[str] | None,
    files: list[Path] | None,
    reading: Reading,
) -> _Reply:
    """A lone file goes with its request, so that a refusal or a repeat leaves no upload."""
    if files and len(files) == 1 and not uploads:
        with sending(files[0]) as path:
            return send(file=path, **request, **given(reading))
    ids = list(uploads or [])
    for file in files or []:
        if not service.as_json:
            note(f"{file}:")
        with sending(file) as path:
            dataset = service.client.upload(path, **given(reading))
        if not service.as_json:
            show_reading(dataset)
        ids.append(dataset.id)
    return send(datasets=ids or None, **request)
