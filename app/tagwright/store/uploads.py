"""Uploads, kept as they were understood so that they can be trained on again.

Uploads, jobs and versions share the files of their rows. A file goes with its last user.
"""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, true

from tagwright.errors import ConflictError, NotFoundError
from tagwright.readers import load_dataset, save_dataset
from tagwright.rows.dataset import Dataset
from tagwright.schemas.datasets import DatasetInfo, DatasetList, DatasetSummary
from tagwright.store.access.events import OPERATOR_NAME, record_event
from tagwright.store.access.tables import upload_models
from tagwright.store.database.connection import Database, Now, paged, uses_reserve
from tagwright.store.database.tables import UNFINISHED, datasets, jobs
from tagwright.store.files.names import DIGEST_DIGITS, dataset_key, is_id, new_file_id
from tagwright.store.files.orphans import discard, held_file_ids
from tagwright.store.files.places import Files, MissingFileError
from tagwright.store.files.scratch import scratch_folder


@dataclass(frozen=True)
class StagedFile:
    """A file of rows that is written and has no record yet."""

    id: str
    size_bytes: int
    twin: str | None
    """The id of an equal file that the store had already."""

    def settle(self, connection: Connection) -> str:
        """The id to record: the twin's, unless that has gone in the meantime."""
        if self.twin is not None and self.twin in held_file_ids(connection):
            return self.twin
        return self.id


@dataclass(frozen=True)
class StagedDataset:
    file: StagedFile
    summary: DatasetSummary


class Datasets:
    """`models` are those of the caller's key, or None if it has no limit."""

    def __init__(self, database: Database, files: Files) -> None:
        self._database = database
        self._files = files

    def add(
        self,
        dataset: Dataset,
        *,
        filename: str | None = None,
        models: Collection[str] | None = None,
        who: str = OPERATOR_NAME,
    ) -> DatasetInfo:
        with self.staged(dataset) as staged, self._database.write() as connection:
            upload_id = record_dataset(connection, staged, filename, models)
            _record_event(connection, who, "upload", upload_id)
            return _info(read_upload(connection, upload_id))

    @contextmanager
    def staged(self, dataset: Dataset) -> Iterator[StagedDataset]:
        with ExitStack() as stack:
            with scratch_folder(self._files.scratch_root) as folder:
                save_dataset(dataset, folder / "dataset.zip")
                file = stack.enter_context(self.staged_file(folder / "dataset.zip"))
            yield StagedDataset(file, dataset.summary)

    @contextmanager
    def staged_file(self, path: Path) -> Iterator[StagedFile]:
        """Store a saved dataset, and remove it at the end unless it has gained a record."""
        with path.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        staged = StagedFile(new_file_id(digest), path.stat().st_size, self._find_equal(digest))
        self._files.put(dataset_key(staged.id), path)
        try:
            yield staged
        finally:
            discard(self._database, self._files, [dataset_key(staged.id)])

    def get(self, dataset_id: str, *, models: Collection[str] | None = None) -> DatasetInfo:
        with self._database.read() as connection:
            return _info(read_upload(connection, dataset_id, models))

    def page(
        self, limit: int = 100, offset: int = 0, *, models: Collection[str] | None = None
    ) -> DatasetList:
        visible = _visible_to(models)
        newest_first = select(datasets).where(visible).order_by(datasets.c.number.desc())
        with self._database.read() as connection:
            rows = connection.execute(paged(newest_first, limit, offset)).all()
            total = connection.execute(select(func.count(datasets.c.id)).where(visible))
            return DatasetList(datasets=[_info(row) for row in rows], total=total.scalar_one())

    def load(self, dataset_id: str) -> Dataset:
        with self._database.read() as connection:
            file_id = read_upload(connection, dataset_id).file_id
        return self.load_file(file_id)

    def load_file(self, file_id: str) -> Dataset:
        with self.file(file_id) as path:
            return load_dataset(path)

    @contextmanager
    def file(self, file_id: str) -> Iterator[Path]:
        try:
            with self._files.fetch(dataset_key(file_id)) as path:
                yield path
        except (MissingFileError, FileNotFoundError):
            raise NotFoundError(
                f"The file {dataset_key(file_id)} is no longer in the store. Send the data again."
            ) from None

    @uses_reserve
    def delete(
        self, dataset_id: str, *, models: Collection[str] | None = None, who: str = OPERATOR_NAME
    ) -> None:
        with self._database.write() as connection:
            file_id = read_upload(connection, dataset_id, models).file_id
            for job in connection.execute(select(jobs).where(UNFINISHED)).all():
                if any(each["upload"] == dataset_id for each in job.inputs):
                    which = f"Job {job.id}" if models is None or job.model in models else "A job"
                    raise ConflictError(
                        f"{which} needs dataset {dataset_id}. Wait for it or cancel it first."
                    )
            _record_event(connection, who, "delete_upload", dataset_id)
            connection.execute(delete(datasets).where(datasets.c.id == dataset_id))
        discard(self._database, self._files, [dataset_key(file_id)])

    def _find_equal(self, digest: str) -> str | None:
        with self._database.read() as connection:
            held = held_file_ids(connection)
        for file_id in held:
            if file_id.endswith(digest[:DIGEST_DIGITS]):
                # Read it, so that sending the data again mends a file that is lost or damaged.
                with suppress(NotFoundError), self.file(file_id) as path, path.open("rb") as file:
                    if hashlib.file_digest(file, "sha256").hexdigest() == digest:
                        return file_id
        return None


def record_dataset(
    connection: Connection,
    staged: StagedDataset,
    filename: str | None,
    models: Collection[str] | None = None,
) -> str:
    """Returns the upload's id. An equal upload has its own, so that either can be deleted."""
    connection.execute(
        insert(datasets).values(
            id=staged.file.id,
            file_id=staged.file.settle(connection),
            size_bytes=staged.file.size_bytes,
            info=staged.summary.model_dump(mode="json") | {"filename": filename},
            created_at=Now(),
        )
    )
    for model in models or ():
        connection.execute(insert(upload_models).values(upload=staged.file.id, model=model))
    return staged.file.id


def read_upload(
    connection: Connection, dataset_id: str, models: Collection[str] | None = None
) -> Row:
    query = select(datasets).where(datasets.c.id == dataset_id, _visible_to(models))
    if is_id(dataset_id) and (row := connection.execute(query).first()):
        return row
    raise NotFoundError(
        f"There is no dataset {dataset_id[:80]!r}. Use the id that its upload returned."
    )


def _visible_to(models: Collection[str] | None) -> ColumnElement[bool]:
    if models is None:
        return true()
    limits = select(upload_models).where(upload_models.c.upload == datasets.c.id)
    return limits.exists() & ~limits.where(upload_models.c.model.not_in(models)).exists()


def _record_event(connection: Connection, who: str, action: str, upload_id: str) -> None:
    limits = select(upload_models.c.model).where(upload_models.c.upload == upload_id)
    for model in connection.scalars(limits).all() or (None,):
        record_event(connection, who, action, model, dataset=upload_id)


def _info(row: Row) -> DatasetInfo:
    return DatasetInfo(**row.info, id=row.id, size_bytes=row.size_bytes, created_at=row.created_at)
