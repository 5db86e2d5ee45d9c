"""Models, their versions and their aliases."""

import re

from sqlalchemy import ColumnElement, Connection, Row, delete, func, select

from tagwright.errors import ConflictError, InvalidInputError, NotFoundError
from tagwright.schemas.base import LATEST, PRODUCTION
from tagwright.schemas.models import (
    ModelDetail,
    ModelList,
    ModelSummary,
    VersionInfo,
    VersionSummary,
)
from tagwright.store.database.connection import Database, paged, uses_reserve
from tagwright.store.database.tables import (
    UNFINISHED,
    aliases,
    history,
    jobs,
    models,
    store,
    versions,
)
from tagwright.store.feedback import clear_feedback
from tagwright.store.files.names import bundle_key, dataset_key
from tagwright.store.files.orphans import discard
from tagwright.store.files.places import Files
from tagwright.store.jobs.jobs import end_jobs
from tagwright.store.models.catalog import (
    Catalog,
    CatalogEntry,
    check_model_name,
    read_entries,
    read_entry,
)
from tagwright.store.models.lineage import Lineage, read_lineage
from tagwright.store.models.publishing import move_alias, note_change


class Models:
    """A `ref` is a version number, an alias or `latest`."""

    def __init__(self, database: Database, files: Files) -> None:
        self._database = database
        self._files = files

    def revision(self) -> int:
        """A number that changes whenever the catalog does. Cheap enough to poll."""
        with self._database.read() as connection:
            return connection.execute(select(store.c.revision)).scalar_one()

    def catalog(self) -> Catalog:
        with self._database.read() as connection:
            revision = connection.execute(select(store.c.revision)).scalar_one()
            return Catalog(revision, read_entries(connection))

    def page(self, limit: int = 100, offset: int = 0) -> ModelList:
        existing = select(models).where(models.c.name.in_(select(versions.c.model)))
        with self._database.read() as connection:
            rows = connection.execute(paged(existing.order_by(models.c.name), limit, offset)).all()
            entries = read_entries(connection, [row.name for row in rows])
            total = connection.execute(select(func.count(versions.c.model.distinct()))).scalar_one()
        return ModelList(models=[_summary(row, entries[row.name]) for row in rows], total=total)

    def get(self, name: str) -> ModelDetail:
        light = versions.c["version", "summary", "size_bytes", "created_at"]
        with self._database.read() as connection:
            summary = _read_summary(connection, name)
            earlier = next(iter(read_entry(connection, name).fallbacks), None)
            rows = connection.execute(
                select(*light).where(versions.c.model == name).order_by(versions.c.version)
            ).all()
        listed = [
            VersionSummary(
                **row.summary,
                version=row.version,
                aliases=_naming(summary.aliases, row.version),
                size_bytes=row.size_bytes,
                created_at=row.created_at,
            )
            for row in rows
        ]
        return ModelDetail(**dict(summary), versions=listed, rollback_to=earlier)

    def version(self, name: str, ref: int | str) -> VersionInfo:
        with self._database.read() as connection:
            return read_version(connection, name, ref)

    def lineage(self, name: str, ref: int | str) -> Lineage:
        with self._database.read() as connection:
            return read_lineage(connection, name, ref)

    def bundle_id(self, name: str, ref: int | str) -> tuple[int, str]:
        """The version's number and its bundle's id."""
        with self._database.read() as connection:
            entry = read_entry(connection, name)
        version = entry.resolve(name, ref)
        return version, entry.bundles[version]

    @uses_reserve
    def set_alias(self, name: str, alias: str, version: int | str) -> ModelSummary:
        _check_alias(alias)
        with self._database.write() as connection:
            move_alias(connection, name, alias, read_entry(connection, name).resolve(name, version))
            return _read_summary(connection, name)

    @uses_reserve
    def delete_alias(self, name: str, alias: str) -> None:
        _check_alias(alias)
        with self._database.write() as connection:
            if alias not in read_entry(connection, name).aliases:
                raise NotFoundError(f"Model {name!r} has no alias {alias!r}.")
            move_alias(connection, name, alias, None)

    def rollback_target(self, name: str) -> int:
        with self._database.read() as connection:
            return _rollback_target(connection, name)

    @uses_reserve
    def rollback(self, name: str) -> ModelSummary:
        with self._database.write() as connection:
            target = _rollback_target(connection, name)
            own = history.c.model == name
            position = connection.scalar(
                select(func.max(history.c.position)).where(own, history.c.version == target)
            )
            connection.execute(delete(history).where(own, history.c.position >= position))
            move_alias(connection, name, PRODUCTION, target, remember=False)
            return _read_summary(connection, name)

    @uses_reserve
    def delete_version(self, name: str, ref: int | str) -> None:
        with self._database.write() as connection:
            entry = read_entry(connection, name)
            version = entry.resolve(name, ref)
            if naming := _naming(entry.aliases, version):
                raise ConflictError(
                    f"Version {version} of {name!r} has the alias {naming[0]!r}. "
                    "Move or delete the alias first."
                )
            readers = select(jobs.c.id).where(
                UNFINISHED, jobs.c.model == name, jobs.c.version == version
            )
            if job_id := connection.scalar(readers):
                raise ConflictError(
                    f"Job {job_id} is evaluating version {version} of {name!r}. "
                    "Wait for it or cancel it first."
                )
            unwanted = _remove_versions(connection, name, versions.c.version == version)
        discard(self._database, self._files, unwanted)

    @uses_reserve
    def delete(self, name: str, *, force: bool = False) -> None:
        """With `force`, delete it in spite of its aliases, and cancel its jobs."""
        check_model_name(name)
        with self._database.write() as connection:
            job_id = connection.scalar(select(jobs.c.id).where(UNFINISHED, jobs.c.model == name))
            # A model whose first job is still under way has no entry, but can be called off.
            entry = read_entries(connection, [name]).get(name)
            if not job_id:
                entry = read_entry(connection, name)
            if not force and entry and entry.aliases:
                raise ConflictError(
                    f"Model {name!r} has the alias {min(entry.aliases)!r}. "
                    "Delete its aliases first, or force it (?force=true, or --force)."
                )
            if not force and job_id:
                raise ConflictError(
                    f"Model {name!r} has the unfinished job {job_id}. "
                    "Cancel it first, or force it (?force=true, or --force)."
                )
            unwanted = end_jobs(connection, jobs.c.model == name, "cancelled")
            connection.execute(delete(aliases).where(aliases.c.model == name))
            unwanted += _remove_versions(connection, name)
        discard(self._database, self._files, unwanted)


def _remove_versions(connection: Connection, name: str, *which: ColumnElement[bool]) -> list[str]:
    """Their traffic goes with them, and the feedback with the last. Returns their files' keys."""
    these = (versions.c.model == name, *which)
    files = select(*versions.c["bundle_id", "rows_file_id", "feedback_file_id"]).where(*these)
    unwanted = []
    for bundle_id, *file_ids in connection.execute(files).all():
        unwanted += [bundle_key(bundle_id), *map(dataset_key, filter(None, file_ids))]
    connection.execute(delete(versions).where(*these))
    if not read_entries(connection, [name]):
        clear_feedback(connection, name)
    note_change(connection, name)
    return unwanted


def read_version(connection: Connection, name: str, ref: int | str) -> VersionInfo:
    entry = read_entry(connection, name)
    version = entry.resolve(name, ref)
    row = connection.execute(
        select(versions).where(versions.c.model == name, versions.c.version == version)
    ).one()
    return VersionInfo(
        **row.info,
        model=name,
        version=version,
        n_labels=len(row.info["labels"]),
        aliases=_naming(entry.aliases, version),
        size_bytes=row.size_bytes,
        created_at=row.created_at,
        job_id=row.job_id,
        settings=row.settings,
        data=row.data,
    )


def _read_summary(connection: Connection, name: str) -> ModelSummary:
    entry = read_entry(connection, name)
    return _summary(connection.execute(select(models).where(models.c.name == name)).one(), entry)


def _summary(row: Row, entry: CatalogEntry) -> ModelSummary:
    return ModelSummary(
        name=row.name,
        aliases=entry.aliases,
        latest=entry.latest,
        n_versions=len(entry.bundles),
        updated_at=row.updated_at,
    )


def _naming(targets: dict[str, int], version: int) -> list[str]:
    return [alias for alias, target in targets.items() if target == version]


def _rollback_target(connection: Connection, name: str) -> int:
    if fallbacks := read_entry(connection, name).fallbacks:
        return fallbacks[0]
    raise ConflictError(
        f"The alias {PRODUCTION!r} of {name!r} has no earlier version to return to. "
        "Set the alias to a version instead."
    )


def _check_alias(alias: str) -> None:
    if alias == LATEST:
        raise InvalidInputError(f"{LATEST!r} always names the highest version. Use another alias.")
    if not re.fullmatch("[a-z][a-z0-9._-]{0,62}", alias):
        raise InvalidInputError(
            f"{alias[:80]!r} cannot be an alias. Use up to 63 lower-case letters, digits, dots, "
            "hyphens and underscores, starting with a letter."
        )
