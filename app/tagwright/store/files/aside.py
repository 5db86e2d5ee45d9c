"""Files that no record names are set aside for a time, and can be brought back.

Most are what a crash left. But after a database is restored from a backup, so is every file that
is newer than the backup, and nothing tells the two apart.
"""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import select

from tagwright.store.database.connection import Database, Now
from tagwright.store.database.tables import jobs
from tagwright.store.files import names
from tagwright.store.files.orphans import recorded_keys, stored_files
from tagwright.store.files.places import Files, MissingFileError

_log = logging.getLogger("tagwright.store")

_FOLDER = "set-aside"
# A move changes a file's time to that of the move, so the name keeps when it was written.
_NAME = re.compile(rf"{_FOLDER}/(\d{{8}}T\d{{6}}Z)-([a-z]+)-(.+)")


@dataclass(frozen=True)
class UnknownFile:
    written: datetime
    key: str
    """What a record would call it."""
    set_aside_at: float | None = None

    @property
    def aside_key(self) -> str:
        return f"{_FOLDER}/{self.written:%Y%m%dT%H%M%SZ}-{self.key.replace('/', '-')}"

    @property
    def present_key(self) -> str:
        if self.set_aside_at is None:
            return self.key
        return self.aside_key


class Aside:
    def __init__(self, database: Database, files: Files) -> None:
        self._database = database
        self._files = files

    def unknown_files(self) -> list[UnknownFile]:
        """Those that are set aside and those that are yet to be, oldest first."""
        found = self._unrecorded() + self._already_aside()
        return sorted(found, key=lambda file: (file.written, file.key))

    def collect(self, *, grace_seconds: float, keep_seconds: float) -> int:
        """Set aside what is past the grace period, and remove what has been kept long enough."""
        self.put_back_recorded()
        with self._database.read() as connection:
            now = connection.execute(select(Now())).scalar_one()
        for file in self._already_aside():
            if file.set_aside_at is not None and file.set_aside_at < now - keep_seconds:
                self._files.delete(file.aside_key)
                _log.info("Removed %s, whose time was up.", file.aside_key)
        due = [one for one in self._unrecorded() if one.written.timestamp() < now - grace_seconds]
        for file in due:
            self._move(file.key, file.aside_key)
            _log.warning(
                "The database has no record of %s. It is kept as %s for %g days. If the database "
                "was restored from a backup, `tagwright recover` brings it back.",
                *(file.key, file.aside_key, keep_seconds / 86400),
            )
        return len(due)

    def put_back_recorded(self) -> None:
        """A newer database may have been restored since the files were set aside."""
        if aside := self._already_aside():
            with self._database.read() as connection:
                recorded = recorded_keys(connection)
            for file in aside:
                if file.key in recorded:
                    self._move(file.aside_key, file.key)
                    _log.info("Put %s back, since the database records it again.", file.key)

    def _unrecorded(self) -> list[UnknownFile]:
        # Files first: one that gains its record between the two readings is then kept.
        written = stored_files(self._files)
        running = select(jobs.c.lease_id).where(jobs.c.status == "running")
        with self._database.read() as connection:
            being_published = set(map(names.bundle_key, connection.scalars(running)))
            unknown = written.keys() - recorded_keys(connection) - being_published
        return [UnknownFile(datetime.fromtimestamp(written[key], UTC), key) for key in unknown]

    def _already_aside(self) -> list[UnknownFile]:
        found = []
        for aside_key, moved in self._files.modified(_FOLDER).items():
            name = _NAME.fullmatch(aside_key)
            if name and names.is_own_key(key := f"{name[2]}/{name[3]}"):
                found.append(UnknownFile(datetime.fromisoformat(name[1]), key, moved))
        return found

    def _move(self, key: str, new_key: str) -> None:
        with suppress(MissingFileError):  # Another process was first.
            self._files.move(key, new_key)
