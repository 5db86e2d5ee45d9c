"""Uploads, kept as they were understood so that they can be trained on again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, Row, delete, func, insert, select

from tagwright.datasets import Dataset, load_dataset, save_dataset
from tagwright.errors import ConflictError, NotFoundError
from tagwright.schemas.datasets import DatasetInfo, DatasetList, DatasetSummary
from tagwright.store.database import Database, Now, paged
from tagwright.store.files import Files, MissingFileError
from tagwright.store.keys import dataset_key, is_id, new_id
from tagwright.store.orphans import discard
from tagwright.store.scratch import scratch_folder
from tagwright.store.tables import UNFINISHED, datasets, jobs


@dataclass(frozen=True)
class StagedDataset:
    """A dataset whose file is written and that has no record yet."""

    id: str
    size_bytes: int
    summary: DatasetSummary


class Datasets:
    def __init__(self, database: Database, files: Files) -> None:
        self._database = database
        self._files = files

    def add(self, dataset: Dataset, *, filename: str | None = None) -> DatasetInfo:
        with self.staged(dataset) as staged, self._database.write() as connection:
            record_dataset(connection, staged, filename)
            return read_dataset(connection, staged.id)

    @contextmanager
    def staged(self, dataset: Dataset) -> Iterator[StagedDataset]:
        """Write the dataset's file, and remove it at the end unless it has gained a record."""
        dataset_id = new_id()
        with scratch_folder(self._files.scratch_root) as folder:
            path = folder / "dataset.zip"
            save_dataset(dataset, path)
            size = path.stat().st_size
            self._files.put(dataset_key(dataset_id), path)
        try:
            yield StagedDataset(dataset_id, size, dataset.summary)
        finally:
            discard(self._database, self._files, [dataset_key(dataset_id)])

    def get(self, dataset_id: str) -> DatasetInfo:
        with self._database.read() as connection:
            return read_dataset(connection, dataset_id)

    def page(self, limit: int = 100, offset: int = 0) -> DatasetList:
        newest_first = select(datasets).order_by(datasets.c.number.desc())
        with self._database.read() as connection:
            rows = connection.execute(paged(newest_first, limit, offset)).all()
            total = connection.execute(select(func.count()).select_from(datasets)).scalar_one()
        return DatasetList(datasets=[_info(row) for row in rows], total=total)

    def load(self, dataset_id: str) -> Dataset:
        self.get(dataset_id)
        with self.file(dataset_id) as path:
            return load_dataset(path)

    @contextmanager
    def file(self, dataset_id: str) -> Iterator[Path]:
        try:
            with self._files.fetch(dataset_key(dataset_id)) as path:
                yield path
        except (MissingFileError, FileNotFoundError):
            raise NotFoundError(
                f"The file {dataset_key(dataset_id)} is no longer in the store. "
                "Send the data again."
            ) from None

    def delete(self, dataset_id: str) -> None:
        with self._database.write() as connection:
            read_dataset(connection, dataset_id)
            readers = select(jobs.c.id).where(UNFINISHED, jobs.c.dataset_id == dataset_id)
            if job_id := connection.scalar(readers):
                raise ConflictError(
                    f"Job {job_id} needs dataset {dataset_id}. Wait for it or cancel it first."
                )
            connection.execute(delete(datasets).where(datasets.c.id == dataset_id))
        discard(self._database, self._files, [dataset_key(dataset_id)])


def record_dataset(connection: Connection, staged: StagedDataset, filename: str | None) -> None:
    info = staged.summary.model_dump(mode="json") | {"filename": filename}
    row = {"id": staged.id, "size_bytes": staged.size_bytes, "info": info, "created_at": Now()}
    connection.execute(insert(datasets).values(row))


def read_dataset(connection: Connection, dataset_id: str) -> DatasetInfo:
    query = select(datasets).where(datasets.c.id == dataset_id)
    if is_id(dataset_id) and (row := connection.execute(query).first()):
        return _info(row)
    raise NotFoundError(
        f"There is no dataset {dataset_id[:80]!r}. Use the id that its upload returned."
    )


def _info(row: Row) -> DatasetInfo:
    return DatasetInfo(**row.info, id=row.id, size_bytes=row.size_bytes, created_at=row.created_at)
