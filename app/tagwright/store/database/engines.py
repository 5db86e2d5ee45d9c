"""Connections to SQLite and PostgreSQL, with every setting that the store relies on."""

import logging
import sqlite3
import time

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, inspect, make_url

from tagwright.errors import SettingsError

LOCK_WAIT_SECONDS = 10
# More than a server has threads, so that following keys and aliases never waits for one.
_SPARE_CONNECTIONS = 30
_POSTGRES_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}
# SQL_ASCII converts nothing, so UTF-8 comes back as it went in.
_POSTGRES_ENCODINGS = ("UTF8", "SQL_ASCII")


def open_engine(given: str | URL) -> Engine:
    try:
        url = make_url(given)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _postgres_engine(url)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        engine = create_engine(
            url.set(drivername="sqlite"),
            connect_args={"timeout": LOCK_WAIT_SECONDS, "isolation_level": None},
            max_overflow=_SPARE_CONNECTIONS,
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
            url,
            # At a stricter level, a writer's snapshot would date from before it got the lock.
            isolation_level="READ COMMITTED",
            # Behind a pooler, the next transaction may have a session that prepared nothing.
            connect_args={"prepare_threshold": None, "client_encoding": "utf8"},
            pool_pre_ping=True,
            pool_timeout=LOCK_WAIT_SECONDS,
            max_overflow=_SPARE_CONNECTIONS,
            hide_parameters=True,
        )
    except ImportError as error:
        raise SettingsError(
            "PostgreSQL needs its driver. Install Tagwright with the extra `postgres`."
        ) from error


def check_encoding(connection: Connection) -> None:
    encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
    if encoding in _POSTGRES_ENCODINGS:
        return
    fault = (
        f"The database's encoding is {encoding}, which cannot hold every text. "
        "Use one that was created with ENCODING 'UTF8'."
    )
    if not inspect(connection).has_table("alembic_version"):
        raise SettingsError(fault)
    # An earlier release accepted it, and what it stored must still open.
    logging.getLogger("tagwright.store").warning(fault)


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # What is deleted is overwritten.
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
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
