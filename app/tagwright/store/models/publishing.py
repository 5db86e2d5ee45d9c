"""The steps that change what is served. Each runs inside its caller's writing transaction."""

from sqlalchemy import Connection, delete, func, insert, select, update

from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.info import ModelInfo
from tagwright.store.database.connection import Now
from tagwright.store.database.tables import aliases, history, jobs, models, store, versions


def add_version(
    connection: Connection,
    name: str,
    bundle_id: str,
    size_bytes: int,
    info: ModelInfo,
    job_id: str | None,
) -> int:
    last = connection.scalar(select(models.c.last_version).where(models.c.name == name))
    if last is None:
        connection.execute(
            insert(models).values(name=name, last_version=0, promotable_from=0, updated_at=Now())
        )
    version = (last or 0) + 1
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
        note_change(connection, name, promotable_from=last_job + 1)
    else:
        note_change(connection, name)


def promote_for_job(connection: Connection, name: str, version: int, job_number: int) -> bool:
    """Give `production` to a job's version, unless a person or a later job has moved it since."""
    first = connection.execute(select(models.c.promotable_from).where(models.c.name == name))
    if job_number < first.scalar_one():
        return False
    _point(connection, name, PRODUCTION, version, remember=True)
    note_change(connection, name, promotable_from=job_number)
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
