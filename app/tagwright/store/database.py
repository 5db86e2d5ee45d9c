"""Transactions on SQLite or PostgreSQL, alike on both.

Writes are few and short, so they all take one lock. Code inside `write()` can therefore check
and then act, with no thought for other processes.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Double, Engine, Select, create_engine, event, exc, make_url
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from tagwright.errors import SettingsError, StorageFullError, TagwrightError, UnavailableError

_LOCK_WAIT_SECONDS = 10
_POSTGRES_LOCK = (
    # The first setting frees the lock from a process that was frozen while it held it.
    "SELECT set_config('idle_in_transaction_session_timeout', '5s', true),"
    f" set_config('lock_timeout', '{_LOCK_WAIT_SECONDS}s', true),"
    f" pg_advisory_xact_lock({int.from_bytes(b'tagwrite')})"
)
# What opens a reading transaction, and a writing one.
_BEGIN = {
    "sqlite": ("BEGIN", "BEGIN IMMEDIATE"),
    "postgresql": ("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", _POSTGRES_LOCK),
}
_POSTGRES_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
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
    def __init__(self, url: str | URL) -> None:
        self._engine = _create_engine(url)
        self._begin_read, self._begin_write = _BEGIN[self._engine.dialect.name]

    def close(self) -> None:
        self._engine.dispose()

    def read(self) -> AbstractContextManager[Connection]:
        """One snapshot. It never waits for a writer."""
        return self._transaction(self._begin_read)

    def write(self) -> AbstractContextManager[Connection]:
        """The only writing transaction, among all processes, until it ends."""
        return self._transaction(self._begin_write)

    def migrate(self) -> None:
        config = Config()
        scripts = Path(__file__).with_name("migrations")
        config.set_main_option("script_location", str(scripts).replace("%", "%%"))
        try:
            with self.write() as connection:
                config.attributes["connection"] = connection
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
            raise _translate(error) from error


def paged(query: Select, limit: int, offset: int) -> Select:
    largest = 2**31 - 1  # What both databases take as an integer.
    return query.limit(min(limit, largest)).offset(min(offset, largest))


def _create_engine(given: str | URL) -> Engine:
    try:
        url = make_url(given)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _postgres_engine(url)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        engine = create_engine(
            url.set(drivername="sqlite"),
            connect_args={"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None},
            hide_parameters=True,
        )
        event.listen(engine, "connect", _prepare_sqlite)
        return engine
    raise SettingsError(
        "TAGWRIGHT_DATABASE_URL must look like postgresql://user:password@host/database "
        "or sqlite:///path/to/file.db."
    )


def _postgres_engine(url: URL) -> Engine:
    url = url.set(drivername="postgresql+psycopg", query={**_POSTGRES_TIMEOUTS, **url.query})
    try:
        return create_engine(
            url, pool_pre_ping=True, pool_timeout=_LOCK_WAIT_SECONDS, hide_parameters=True
        )
    except ImportError as error:
        raise SettingsError(
            "PostgreSQL needs its driver. Install Tagwright with the extra `postgres`."
        ) from error


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # SQLite does not wait by itself when two processes switch a new file at once.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous = FULL")


def _translate(error: exc.SQLAlchemyError) -> TagwrightError:
    cause = getattr(error, "orig", None)
    code = getattr(cause, "sqlite_errorcode", None) or getattr(cause, "sqlstate", None)
    if code in (sqlite3.SQLITE_FULL, _POSTGRES_DISK_FULL):
        return StorageFullError("The database's disk is full. Free some space and try again.")
    return UnavailableError(
        f"The database is not available ({_first_line(error)}). Try again once it is back."
    )


def _first_line(error: exc.SQLAlchemyError) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]
