"""Shows an operator the files that no record names, and gives them records again."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

import tagwright
from tagwright.errors import InvalidInputError, NotFoundError, TagwrightError
from tagwright.readers import load_dataset
from tagwright.store.files import names
from tagwright.store.files.aside import UnknownFile
from tagwright.store.store import Store

_LABELS_SHOWN = 5


@dataclass(frozen=True)
class Recoverable:
    id: str
    written: datetime
    content: str


def list_recoverable(store: Store) -> Iterator[Recoverable]:
    for file in store.aside.unknown_files():
        with store.files.fetch(file.present_key) as path:
            try:
                content = _describe(store, file, path)
            except TagwrightError as error:
                content = f"unreadable: {error.detail}"
        yield Recoverable(_id(file), file.written, content)


def recover(store: Store, file_id: str, model: str | None) -> str:
    """Add a bundle as `model`'s next version, or rows as an upload. Returns what it now is."""
    file = next((one for one in store.aside.unknown_files() if _id(one) == file_id), None)
    if file is None:
        raise NotFoundError(f"No file {file_id!r} is set aside. `tagwright recover` lists them.")
    with store.files.fetch(file.present_key) as path:
        if not _is_bundle(file):
            upload = store.datasets.add(load_dataset(path), filename=f"recovered-{file_id}")
            outcome = f"dataset {upload.id}"
        elif model is None:
            raise InvalidInputError("A bundle does not know its model's name. Give --model.")
        else:
            outcome = f"version {store.bundles.import_file(model, path).version} of {model}"
    # One that is still in its place may be about to get its own record, from a running server.
    store.files.delete(file.aside_key)
    return outcome


def _describe(store: Store, file: UnknownFile, path: Path) -> str:
    if not _is_bundle(file):
        return f"dataset of {load_dataset(path).summary.n_rows:,} rows"
    info = tagwright.load(path, find_encoder=store.encoders.read).info
    labels = ", ".join(info.labels[:_LABELS_SHOWN])
    if len(info.labels) > _LABELS_SHOWN:
        labels += ", …"
    return f"{info.algorithm} version from {info.n_rows:,} rows ({labels}) {info.description or ''}"


def _id(file: UnknownFile) -> str:
    return PurePosixPath(file.key).stem


def _is_bundle(file: UnknownFile) -> bool:
    return file.key.startswith(names.BUNDLES)
