"""`tagwright datasets`: the uploads that a service keeps."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tagwright.cli.display import show_dataset, show_datasets, show_reading
from tagwright.cli.options import Reading, Service, Yes, ask_first, given, sending
from tagwright.cli.terminal import note

Uploads = Annotated[
    list[str] | None, Option("--dataset", help="An upload's id, before any file. May be repeated.")
]
_DatasetId = Annotated[str, Argument(metavar="DATASET")]


def list_(service: Service, limit: Annotated[int, Option(help="How many.")] = 20) -> None:
    """List uploads, newest first."""
    datasets = service.client.datasets(limit=limit)
    service.show({"datasets": datasets}, lambda _: show_datasets(datasets))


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


def upload_all(
    service: Service, uploads: list[str] | None, files: list[Path] | None, reading: Reading
) -> list[str]:
    """The ids of `uploads`, and then of `files`."""
    ids = list(uploads or [])
    for file in files or []:
        if not service.as_json:
            note(f"{file}:")
        with sending(file) as path:
            dataset = service.client.upload(path, **given(reading))
        if not service.as_json:
            show_reading(dataset)
        ids.append(dataset.id)
    return ids
