"""Opens the database and the files that the settings name."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from sqlalchemy import URL

from tagwright.errors import SettingsError, StorageFullError, UnavailableError
from tagwright.pretrained.table import Table
from tagwright.settings import Settings
from tagwright.store.database.connection import Database
from tagwright.store.files import names
from tagwright.store.files.aside import Aside
from tagwright.store.files.bucket import Bucket
from tagwright.store.files.embeddings import Embeddings
from tagwright.store.files.encoders import Encoders
from tagwright.store.files.ownership import claim_folder, pair
from tagwright.store.files.places import Files, Folder, MissingFileError
from tagwright.store.files.scratch import check_writable, collect_scratch, scratch_folder
from tagwright.store.jobs.jobs import Jobs
from tagwright.store.jobs.leases import Leases
from tagwright.store.models.bundles import Bundles
from tagwright.store.models.models import Models
from tagwright.store.models.traffic import TrafficTable
from tagwright.store.pool.removing import purge
from tagwright.store.pool.upgrade import move_into_pools
from tagwright.store.uploads import Datasets


class Store:
    """Every call blocks, and is safe from any thread and beside any number of other processes."""

    def __init__(self, database: Database, files: Files, settings: Settings) -> None:
        self.database = database
        self.files = files
        self.models = Models(database, files)
        self.encoders = Encoders(files, Table(settings.encoders))
        self.embeddings = Embeddings(database, files)
        self.bundles = Bundles(
            database, files, self.encoders, max_unpacked_bytes=settings.max_unpacked_bytes
        )
        self.datasets = Datasets(database, files)
        self.jobs = Jobs(database, files, max_queued=settings.max_queued_jobs)
        self.traffic = TrafficTable(database)
        self.leases = Leases(
            database,
            files,
            seconds=settings.job_lease_seconds,
            max_attempts=settings.job_max_attempts,
        )
        self.aside = Aside(database, files)
        self._grace_seconds = settings.orphan_grace_seconds
        self._keep_seconds = settings.set_aside_seconds

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Create the store, or bring it up to this release's tables."""
        database = _open_database(settings)
        try:
            files = _open_files(settings)
            _migrate(database, files)
            pair(database, files)
            store = cls(database, files, settings)
            store.aside.put_back_recorded()
            move_into_pools(database, files, store.datasets)
        except BaseException:
            database.close()
            raise
        return store

    @classmethod
    def attach(cls, settings: Settings) -> Self:
        """A store that a parent process has opened. This takes no lock."""
        return cls(_open_database(settings), _open_files(settings), settings)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def check(self) -> None:
        """Raise unless the database and the files answer, and the local disks take a write."""
        self.models.revision()
        try:
            b"".join(self.files.stream(names.MARKER)[1])
        except MissingFileError:
            raise UnavailableError(
                f"{self.files.location} has lost its {names.MARKER}. Is it still mounted?"
            ) from None
        self.database.check_room()
        with self.scratch() as folder:
            check_writable(folder)

    def scratch(self) -> AbstractContextManager[Path]:
        """A temporary folder. A full disk inside the block becomes a StorageFullError."""
        return scratch_folder(self.files.scratch_root)

    def scrub(self) -> None:
        """Delete the rows that nothing needs any more, and then the log that still has them."""
        purge(self.database)
        self.database.empty_log()

    def collect(self) -> int:
        """Clear away what crashes have left behind. Returns how many files and folders."""
        folders = collect_scratch(self.files.scratch_root, self._grace_seconds)
        files = self.aside.collect(
            grace_seconds=self._grace_seconds, keep_seconds=self._keep_seconds
        )
        return folders + files + self.embeddings.collect(self._grace_seconds)


def _migrate(database: Database, files: Files) -> None:
    try:
        # Even to read, SQLite must first write a little.
        database.with_reserve(lambda: database.migrate(files))
    except StorageFullError as error:
        raise StorageFullError(
            "The database's disk is too full to open the store. Free a few megabytes on it, "
            "outside the store, and start again. Then delete versions or datasets."
        ) from error
    database.fill_reserve()


def _open_files(settings: Settings) -> Files:
    url = settings.store_url
    if url is None:
        folder = settings.store
    elif url.startswith("file:///"):
        folder = Path(unquote(urlsplit(url).path))
    elif url.startswith("s3://") and url.removeprefix("s3://").partition("/")[0]:
        return Bucket(url, settings)
    else:
        raise SettingsError(
            "TAGWRIGHT_STORE_URL must look like s3://bucket/prefix or file:///path. "
            "The address of an S3-compatible server goes in TAGWRIGHT_S3_ENDPOINT."
        )
    return Folder(claim_folder(folder))


def _open_database(settings: Settings) -> Database:
    url: str | URL
    if settings.database_url is not None:
        url = settings.database_url.get_secret_value()
    else:
        url = URL.create("sqlite", database=str(claim_folder(settings.store) / "tagwright.db"))
    return Database(url, reserve_bytes=settings.disk_reserve_bytes)
