"""Named keys. Only a digest of each is stored."""

import hashlib
import re
import secrets
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from tagwright.schemas.keys import KeyInfo, KeyRequest, NewKey
from tagwright.store.access.tables import keyring, keys
from tagwright.store.database.connection import Now
from tagwright.store.files.names import new_id

_KEY = re.compile(rb"tw_([0-9]{1,12})_[0-9a-f]{48}")


def digest_of(key: bytes) -> str:
    """A key is 192 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(key).hexdigest()


def revision_of(key: bytes) -> int:
    """The revision at which a key says that it was made, or 0 if it is not of our making.

    With it a server tells, with no query, a key that it has yet to hear of from a wrong one.
    """
    match = _KEY.fullmatch(key)
    return int(match[1]) if match else 0


def read_revision(connection: Connection) -> int:
    """It rises with each key that is made or deleted. It is 0 if there has never been one."""
    return connection.execute(select(keyring.c.revision)).scalar_one()


def read_keys(connection: Connection) -> dict[str, KeyInfo]:
    """Every key by its digest, newest first."""
    rows = connection.execute(select(keys).order_by(keys.c.created_at.desc(), keys.c.id))
    return {row.digest: KeyInfo(**_fields(row)) for row in rows}


def add_key(connection: Connection, wanted: KeyRequest, who: str) -> NewKey:
    key = f"tw_{_next_revision(connection)}_{secrets.token_hex(24)}"
    added = insert(keys).values(
        id=new_id(),
        digest=digest_of(key.encode()),
        name=wanted.name,
        role=wanted.role,
        models=wanted.models and sorted(set(wanted.models)),
        expires_at=wanted.expires_at and wanted.expires_at.timestamp(),
        created_by=who,
        created_at=Now(),
    )
    return NewKey(**_fields(connection.execute(added.returning(keys)).one()), key=key)


def remove_key(connection: Connection, key_id: str) -> None:
    connection.execute(delete(keys).where(keys.c.id == key_id))
    _next_revision(connection)


def _fields(row: Row) -> dict[str, Any]:
    # Pydantic would take the seconds of a distant year for milliseconds.
    expires_at = row.expires_at and datetime.fromtimestamp(row.expires_at, UTC)
    return row._asdict() | {"expires_at": expires_at}


def _next_revision(connection: Connection) -> int:
    connection.execute(update(keyring).values(revision=keyring.c.revision + 1))
    return read_revision(connection)
