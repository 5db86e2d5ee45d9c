"""Finds the job that already does what a request asks, so that asking again is harmless."""

from dataclasses import dataclass
from hashlib import sha256

from sqlalchemy import Connection, Row, select

from tagwright.errors import InvalidInputError
from tagwright.store.database.tables import jobs, models
from tagwright.store.models.catalog import production_of


@dataclass(frozen=True)
class Repeatable:
    """Digests of a request, and of the caller's `Idempotency-Key` if there is one."""

    request: str
    key: str | None = None
    skip_unchanged: bool | None = None
    """Given for a retraining, whose work depends on `production` and the pool."""

    def stored_key(self, model: str) -> str | None:
        """Each model has its own keys, so that one team's cannot meet another's."""
        return self.key and sha256(f"{model}:{self.key}".encode()).hexdigest()


def find_repeated(connection: Connection, model: str, asked: Repeatable) -> Row | None:
    row = _with_key(connection, model, asked) if asked.key else None
    # A new key is a wish for a new job, unless the caller says otherwise.
    if row is None and asked.skip_unchanged is not None and (asked.skip_unchanged or not asked.key):
        return _doing_the_same(connection, model, asked)
    return row


def signature_now(connection: Connection, model: str, request: str) -> str:
    revision = connection.scalar(select(models.c.pool_revision).filter_by(name=model))
    return signature(request, production_of(connection, model), revision or 0)


def signature(request: str, production: int | None, pool_revision: int) -> str:
    return f"{request}:{production}:{pool_revision}"


def _with_key(connection: Connection, model: str, asked: Repeatable) -> Row | None:
    # Jobs of release 0.1.0 have the key's own digest.
    stored = jobs.c.key_digest.in_((asked.stored_key(model), asked.key))
    row = connection.execute(select(jobs).where(stored, jobs.c.model == model)).first()
    if row is not None and row.request_digest != asked.request:
        raise InvalidInputError(
            f"This Idempotency-Key was used for job {row.id}, whose request was different. "
            "Use a new key for a new request.",
            code="idempotency_mismatch",
        )
    return row


def _doing_the_same(connection: Connection, model: str, asked: Repeatable) -> Row | None:
    # A queued job will take `production` and the pool as they are when it starts.
    queued = (jobs.c.status == "queued") & jobs.c.signature.startswith(asked.request)
    unchanged = jobs.c.signature == signature_now(connection, model, asked.request)
    running = (jobs.c.status == "running") & unchanged
    first = select(models.c.promotable_from).filter_by(name=model).scalar_subquery()
    same = (queued | running) & (jobs.c.number >= first)
    if asked.skip_unchanged:
        same |= (jobs.c.status == "succeeded") & unchanged
    query = select(jobs).where(jobs.c.model == model, same).order_by(jobs.c.number.desc())
    return connection.execute(query.limit(1)).first()
