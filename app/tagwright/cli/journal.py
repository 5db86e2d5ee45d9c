"""The answers that an unfinished `predict` has had, so that the next run need not ask again.

An answer is filed under a digest of its whole request: the version, the options and the rows. So
nothing stale is ever used, whatever has changed. SQLite makes each one all or nothing under a kill.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from tagwright.cli.terminal import note
from tagwright.errors import ConflictError, TagwrightError

_TABLE = "CREATE TABLE IF NOT EXISTS answers (digest BLOB PRIMARY KEY, origin TEXT, reply BLOB)"


class Origin(NamedTuple):
    """A version. Its time tells it from one of a model that was deleted and trained again."""

    model: str
    version: int
    created_at: str


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def origin(self) -> Origin | None:
        """The version that gave the latest answer."""
        row = self._database.execute("SELECT origin FROM answers ORDER BY rowid DESC").fetchone()
        return Origin(*json.loads(row[0])) if row else None

    def find(self, origin: Origin, request: object) -> bytes | None:
        query = "SELECT reply FROM answers WHERE digest = ?"
        row = self._database.execute(query, [_digest(origin, request)]).fetchone()
        return zlib.decompress(row[0]) if row else None

    def keep(self, origin: Origin, request: object, reply: bytes) -> None:
        row = (_digest(origin, request), json.dumps(origin), zlib.compress(reply, 1))
        self._database.execute("INSERT INTO answers VALUES (?, ?, ?)", row)


def _digest(origin: Origin, request: object) -> bytes:
    return sha256(json.dumps([origin, request]).encode()).digest()


@contextmanager
def journal_at(path: Path) -> Iterator[Journal]:
    """Held by this run alone. It is deleted when the run succeeds, or fails with no answers."""
    worth_keeping = True
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.executescript(
                f"PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; {_TABLE}; COMMIT"
            )
            journal = Journal(database)
            try:
                yield journal
            except BaseException:
                worth_keeping = journal.origin() is not None
                if worth_keeping:
                    note(f"The answers so far are kept in {path.name}. Add --resume to go on.")
                raise
            worth_keeping = False
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise ConflictError(f"Another run is writing {path.stem}. Wait for it.") from None
        raise TagwrightError(f"{path}: {error}. If it is damaged, delete it.") from None
    finally:
        if not worth_keeping:
            path.unlink()
