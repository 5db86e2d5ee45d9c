"""Finds the job that already does what a request asks, so that asking again is harmless."""

from dataclasses import dataclass

from sqlalchemy import Connection, Row, select

from tagwright.errors import InvalidInputError
from tagwright.schemas.base import PRODUCTION
from tagwright.store.database.tables import jobs
from tagwright.store.feedback import read_totals
from tagwright.store.models.catalog import read_entry


@dataclass(frozen=True)
class Idempotency:
    """Digests of a caller's key and of the request that came with it."""

    key: str
    request: str


@dataclass(frozen=True)
class Routine:
    """A request that is made again and again, and works on `production` and the feedback."""

    request: str
    """Its digest."""
    skip_unchanged: bool


def with_key(connection: Connection, idempotency: Idempotency) -> Row | None:
    row = connection.execute(select(jobs).where(jobs.c.key_digest == idempotency.key)).first()
    if row is not None and row.request_digest != idempotency.request:
        raise InvalidInputError(
            f"This Idempotency-Key was used for job {row.id}, whose request was different. "
            "Use a new key for a new request.",
            code="idempotency_mismatch",
        )
    return row


def doing_the_same(connection: Connection, model: str, routine: Routine) -> Row | None:
    # A queued job will take `production` and the feedback as they are when it starts.
    queued = (jobs.c.status == "queued") & jobs.c.signature.startswith(routine.request)
    unchanged = jobs.c.signature == signature_now(connection, model, routine)
    running = (jobs.c.status == "running") & unchanged
    may_promote = jobs.c.number >= read_totals(connection, model).promotable_from
    same = (queued | running) & may_promote
    if routine.skip_unchanged:
        same |= (jobs.c.status == "succeeded") & unchanged
    query = select(jobs).where(jobs.c.model == model, same).order_by(jobs.c.number.desc())
    return connection.execute(query.limit(1)).first()


def signature_now(connection: Connection, model: str, routine: Routine) -> str:
    production = read_entry(connection, model).resolve(model, PRODUCTION)
    return signature(routine.request, production, read_totals(connection, model).feedback_revision)


def signature(request: str, production: int | None, feedback_revision: int) -> str:
    return f"{request}:{production}:{feedback_revision}"
