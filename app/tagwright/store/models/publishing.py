"""The steps that change what is served. Each runs inside its caller's writing transaction."""

from sqlalchemy import Connection, delete, func, insert, select, update

from tagwright.rows.scheme import stored_scheme
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.info import ModelInfo
from tagwright.schemas.scheme import LabelScheme
from tagwright.store.access.events import OPERATOR_NAME
from tagwright.store.database.connection import Now
from tagwright.store.database.tables import aliases, history, jobs, models, store, versions
from tagwright.store.pool.changes import (
    add_change,
    add_model,
    follow_production,
    last_change,
    read_model,
)
from tagwright.store.pool.labels import propose_scheme


def add_version(
    connection: Connection,
    name: str,
    bundle_id: str,
    size_bytes: int,
    info: ModelInfo,
    job_id: str | None,
    checksum: str | None = None,
    **origin: object,
) -> int:
    """`origin` is what a job knows of how the version was made. An import leaves the pool alone."""
    add_model(connection, name, present=True)
    record = read_model(connection, name)
    version = record.last_version + 1
    if job_id is None:
        origin = {"base": record.base, "last_change": last_change(connection, name)}
        add_change(connection, name, "import", OPERATOR_NAME, labels=info.labels)
        if (described := stored_scheme(info).described) != LabelScheme():
            propose_scheme(connection, name, OPERATOR_NAME, described, version)
    summary = info.model_dump(include={"algorithm", "description", "n_rows", "n_features"}) | {
        "n_labels": len(info.labels),
        "metrics": info.report.metrics.model_dump(mode="json") if info.report else None,
    }
    connection.execute(
        insert(versions).values(
            model=name,
            version=version,
            bundle_id=bundle_id,
            job_id=job_id,
            size_bytes=size_bytes,
            summary=summary,
            info=info.model_dump(mode="json"),
            created_at=Now(),
            checksum=checksum,
            **origin,
        )
    )
    note_change(connection, name, last_version=version)
    return version


def move_alias(
    connection: Connection, name: str, alias: str, version: int | None, *, remember: bool = True
) -> None:
    """Point `alias` at `version`, or remove it, on a person's word.

    That word on `production` outranks every job submitted so far.
    """
    _point(connection, name, alias, version, remember=remember)
    if alias == PRODUCTION:
        last_job = connection.scalar(select(func.max(jobs.c.number))) or 0
        note_change(connection, name, promotable_from=last_job + 1, rolled_back=not remember)
    else:
        note_change(connection, name)


def promote_for_job(connection: Connection, name: str, version: int, job_number: int) -> bool:
    """Give `production` to a job's version, unless a person or a later job has moved it since."""
    first = connection.execute(select(models.c.promotable_from).where(models.c.name == name))
    if job_number < first.scalar_one():
        return False
    _point(connection, name, PRODUCTION, version, remember=True)
    note_change(connection, name, promotable_from=job_number, rolled_back=False)
    return True


def note_change(connection: Connection, name: str, **values: int) -> None:
    connection.execute(
        update(models).where(models.c.name == name).values(updated_at=Now(), **values)
    )
    connection.execute(update(store).values(revision=store.c.revision + 1))


def _point(
    connection: Connection, name: str, alias: str, version: int | None, *, remember: bool
) -> None:
    this = (aliases.c.model == name) & (aliases.c.alias == alias)
    before = connection.scalar(select(aliases.c.version).where(this))
    if remember and alias == PRODUCTION and before not in (None, version):
        connection.execute(insert(history).values(model=name, version=before))
    connection.execute(delete(aliases).where(this))
    if version is not None:
        connection.execute(insert(aliases).values(model=name, alias=alias, version=version))
    if version is not None and alias == PRODUCTION:
        follow_production(connection, name, version)
        connection.execute(
            update(versions).filter_by(model=name, version=version).values(held=None)
        )
