"""The files of versions: loading, export and import."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from sqlalchemy import Row, select

import tagwright  # Its exports load on first use, so a worker never pays for the numerical stack.
from tagwright.errors import BundleError, NotFoundError, TagwrightError, UnavailableError
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.models import VersionInfo
from tagwright.store.access.events import OPERATOR_NAME, record_event
from tagwright.store.database.connection import Database
from tagwright.store.database.tables import versions
from tagwright.store.files.encoders import Encoders
from tagwright.store.files.names import bundle_key, new_id
from tagwright.store.files.orphans import discard
from tagwright.store.files.places import Files, MissingFileError, stream_file
from tagwright.store.files.scratch import scratch_folder
from tagwright.store.models.catalog import check_model_name, read_entries
from tagwright.store.models.models import read_version
from tagwright.store.models.publishing import add_version, move_alias


class Bundles:
    def __init__(
        self, database: Database, files: Files, encoders: Encoders, *, max_unpacked_bytes: int
    ) -> None:
        self._database = database
        self._files = files
        self._encoders = encoders
        self._max_unpacked_bytes = max_unpacked_bytes

    @contextmanager
    def file(self, bundle_id: str) -> Iterator[Path]:
        """The file as it was stored. Its own checksums cannot tell that it is another version's."""
        recorded = self._record(bundle_id).checksum
        try:
            with self._files.fetch(bundle_key(bundle_id)) as path:
                # There is none if the file was missing when an earlier release was upgraded.
                if recorded not in (None, checksum_of(path)):
                    fault = "does not have its version's checksum, so it was damaged or replaced"
                    raise _unusable(bundle_id, fault)
                yield path
        except (MissingFileError, FileNotFoundError):
            raise self._missing(bundle_id) from None

    def load(self, bundle_id: str) -> "tagwright.Tagger":
        with self.file(bundle_id) as path:
            return tagwright.load(path, find_encoder=self._encoders.read)

    def stream(self, bundle_id: str) -> tuple[int, Iterator[bytes]]:
        """The bundle's size and its content."""
        try:
            return self._files.stream(bundle_key(bundle_id))
        except MissingFileError:
            raise self._missing(bundle_id) from None

    def export(self, bundle_id: str) -> tuple[int, Iterator[bytes]]:
        """As `stream`, but read through first: once a reply has begun, it cannot be an error."""
        from tagwright.tagger.bundle import is_whole  # Only a server exports.

        try:
            with self.file(bundle_id) as path:
                if not is_whole(path):  # It may have been damaged before its checksum was taken.
                    raise _unusable(bundle_id, "in the store is damaged")
                return stream_file(path)
        except BundleError as error:  # The store is at fault, not the caller.
            raise UnavailableError(error.detail, code="version_unavailable") from None

    def import_file(
        self, name: str, path: Path, *, promote: bool = False, who: str = OPERATOR_NAME
    ) -> VersionInfo:
        """Check a bundle from outside and add it. A model's first version is always promoted."""
        check_model_name(name)
        admit = cache(self._encoders.admit)
        info = tagwright.load(path, max_bytes=self._max_unpacked_bytes, find_encoder=admit).info
        if info.encoder and info.encoder_details:
            # Loading does not ask for an encoder that is in memory, but the table must have it.
            admit(info.encoder, info.encoder_details)
        bundle_id, size, checksum = new_id(), path.stat().st_size, checksum_of(path)
        with scratch_folder(self._files.scratch_root) as folder:
            self._files.put(bundle_key(bundle_id), shutil.copyfile(path, folder / "bundle.zip"))
        try:
            with self._database.write() as connection:
                first = not read_entries(connection, [name])
                version = add_version(
                    connection, name, bundle_id, size, info, job_id=None, checksum=checksum
                )
                record_event(connection, who, "import", name, version=version)
                if promote or first:
                    move_alias(connection, name, PRODUCTION, version)
                    record_event(connection, who, "promote", name, version=version)
                return read_version(connection, name, version)
        except TagwrightError:
            discard(self._database, self._files, [bundle_key(bundle_id)])
            raise

    def _record(self, bundle_id: str) -> Row:
        query = select(versions.c.checksum).where(versions.c.bundle_id == bundle_id)
        with self._database.read() as connection:
            if row := connection.execute(query).first():
                return row
        raise NotFoundError("That version has been deleted.")

    def _missing(self, bundle_id: str) -> BundleError:
        self._record(bundle_id)  # It may have been deleted in the meantime.
        return _unusable(bundle_id, "is missing from the store")


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _unusable(bundle_id: str, fault: str) -> BundleError:
    return BundleError(
        f"The file {bundle_key(bundle_id)} {fault}. "
        "Restore it from a backup, or use another version."
    )
