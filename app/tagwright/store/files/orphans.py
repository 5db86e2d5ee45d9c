"""Which files the records name, and the removal of those that have just lost theirs."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from sqlalchemy import Connection, select

from tagwright.errors import StorageFullError, UnavailableError
from tagwright.store.database.connection import Database
from tagwright.store.database.tables import UNFINISHED, datasets, jobs, versions
from tagwright.store.files import names
from tagwright.store.files.places import Files


def recorded_keys(connection: Connection) -> set[str]:
    bundle_ids = connection.scalars(select(versions.c.bundle_id)).all()
    file_ids = held_file_ids(connection)
    return {*map(names.bundle_key, bundle_ids), *map(names.dataset_key, file_ids)}


def held_file_ids(connection: Connection) -> set[str]:
    """The files of rows that an upload, an unfinished job or an upgrade has a use for."""
    held = set(connection.scalars(select(datasets.c.file_id)))
    for column in (versions.c.rows_file_id, versions.c.feedback_file_id):
        held.update(connection.scalars(select(column).where(column.is_not(None))))
    for inputs in connection.scalars(select(jobs.c.inputs).where(UNFINISHED)):
        held.update(each["file_id"] for each in inputs if each["file_id"])
    return held


def stored_files(files: Files) -> dict[str, float]:
    """When each of the store's own files was written, by key."""
    modified = files.modified(names.BUNDLES) | files.modified(names.DATASETS)
    return {key: written for key, written in modified.items() if names.is_own_key(key)}


def discard(database: Database, files: Files, candidates: Iterable[str]) -> None:
    """Remove those of `candidates` that have no record. Any that cannot go now are collected later.

    It asks the database first because a commit that seemed to fail may have gone through.
    """
    if unwanted := set(candidates):
        with suppress(UnavailableError, StorageFullError):
            with database.read() as connection:
                unwanted -= recorded_keys(connection)
            for key in unwanted:
                files.delete(key)
                if key.startswith(names.BUNDLES):
                    files.delete(names.embeddings_key(PurePosixPath(key).stem))
