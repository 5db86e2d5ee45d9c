"""Transactions on SQLite or PostgreSQL, alike on both.

Writes are few and short, so they all take one lock. Code inside `write()` can therefore check
and then act, with no thought for other processes.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial, wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Double, Select, exc
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from tagwright.errors import SettingsError, StorageFullError, TagwrightError, UnavailableError
from tagwright.store.database.engines import LOCK_WAIT_SECONDS, check_encoding, open_engine
from tagwright.store.database.reserve import Reserve
from tagwright.store.files.scratch import check_writable

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Part = TypeVar("_Part", bound="_HasDatabase")

_POSTGRES_LOCK = (
    # The first setting frees the lock from a process that was frozen while it held it.
    "SELECT set_config('idle_in_transaction_session_timeout', '5s', true),"
    f" set_config('lock_timeout', '{LOCK_WAIT_SECONDS}s', true),"
    f" pg_advisory_xact_lock({int.from_bytes(b'tagwrite')})"
)
# What opens a reading transaction, and a writing one.
_BEGIN = {
    "sqlite": ("BEGIN", "BEGIN IMMEDIATE"),
    "postgresql": ("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", _POSTGRES_LOCK),
}
_POSTGRES_DISK_FULL = "53100"


class Now(FunctionElement):
    """Seconds since 1970, on the database's clock."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: object, **__: object) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgres_now(*_: object, **__: object) -> str:
    return "CAST(extract(epoch FROM clock_timestamp()) AS double precision)"


class Database:
    def __init__(self, url: str | URL, *, reserve_bytes: int = 0) -> None:
        self._engine = open_engine(url)
        self._file: Path | None = None
        self._reserve: Reserve | None = None
        if self._engine.dialect.name == "sqlite":
            self._file = Path(str(self._engine.url.database))
            self._reserve = Reserve(Path(f"{self._file}-reserve"), reserve_bytes)
        self._begin_read, self._begin_write = _BEGIN[self._engine.dialect.name]

    def close(self) -> None:
        self._engine.dispose()

    def read(self) -> AbstractContextManager[Connection]:
        """One snapshot. It never waits for a writer."""
        return self._transaction(self._begin_read)

    def write(self) -> AbstractContextManager[Connection]:
        """The only writing transaction, among all processes, until it ends."""
        return self._transaction(self._begin_write)

    def with_reserve(self, change: Callable[[], _T]) -> _T:
        """Make a change, and if the disk is full, make it again in the room kept for that."""
        try:
            return change()
        except StorageFullError:
            if self._reserve is None:
                raise
        with self._reserve.released():
            return change()

    def check_room(self) -> None:
        """Raise unless SQLite's disk takes a write, once the reserve has had its part."""
        self.fill_reserve()
        if self._file is not None:
            check_writable(self._file.parent)

    def empty_log(self) -> None:
        """SQLite's log has earlier states of pages, and so rows that have been deleted."""
        if self._file is None:
            return
        # It holds up writers while it waits, so it soon gives up until the next time.
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(self._file, 0.2)) as own:
            own.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def rebuild(self) -> None:
        """Write SQLite's file anew, without any stray copy of what has been deleted."""
        if self._file is not None:
            with closing(sqlite3.connect(self._file, LOCK_WAIT_SECONDS)) as own:
                own.execute("VACUUM")
            self.empty_log()

    def fill_reserve(self) -> None:
        if self._reserve is not None:
            self._reserve.fill()

    def migrate(self, files: object) -> None:
        """A migration that needs the store's files finds them in its configuration."""
        config = Config()
        scripts = Path(__file__).parent.with_name("migrations")
        config.set_main_option("script_location", str(scripts).replace("%", "%%"))
        try:
            with self.write() as connection:
                if self._file is None:
                    check_encoding(connection)
                config.attributes.update(connection=connection, files=files)
                command.upgrade(config, "head")
        except CommandError as error:
            raise SettingsError(
                f"The database was written by a newer Tagwright or by another program ({error}). "
                "Upgrade Tagwright, or give it a database of its own."
            ) from error
        except exc.ProgrammingError as error:
            raise SettingsError(
                f"The tables cannot be created ({_first_line(error)}). "
                "Give Tagwright an empty database in which its user may create tables."
            ) from error

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except (exc.IntegrityError, exc.ProgrammingError, exc.DataError):
            raise  # Faults of ours, which trying again would not cure.
        except (exc.DBAPIError, exc.TimeoutError) as error:
            # SQLite calls a full disk an I/O error, or a file that will not open, at some steps.
            if self._file is not None and _is_disk_fault(error):
                check_writable(self._file.parent)
            raise _translate(error) from error


class _HasDatabase(Protocol):
    _database: Database


def uses_reserve(
    method: Callable[Concatenate[_Part, _P], _T],
) -> Callable[Concatenate[_Part, _P], _T]:
    """For a method of one transaction that must work on a full disk, as a deletion must."""

    @wraps(method)
    def run(part: _Part, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return part._database.with_reserve(partial(method, part, *args, **kwargs))

    return run


def paged(query: Select, limit: int, offset: int) -> Select:
    largest = 2**31 - 1  # What both databases take as an integer.
    return query.limit(min(limit, largest)).offset(min(offset, largest))


def _is_disk_fault(error: exc.SQLAlchemyError) -> bool:
    name = getattr(getattr(error, "orig", None), "sqlite_errorname", "")
    return name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN"))


def _translate(error: exc.SQLAlchemyError) -> TagwrightError:
    cause = getattr(error, "orig", None)
    code = getattr(cause, "sqlite_errorcode", None) or getattr(cause, "sqlstate", None)
    if code in (sqlite3.SQLITE_FULL, _POSTGRES_DISK_FULL):
        return StorageFullError(
            "The database's disk is full. Free some space, or delete versions or datasets, and try "
            "again."
        )
    return UnavailableError(
        f"The database is not available ({_first_line(error)}). Try again once it is back."
    )


def _first_line(error: exc.SQLAlchemyError) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]
