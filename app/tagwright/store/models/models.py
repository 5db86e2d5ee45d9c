"""Models, their versions and their aliases."""

import re
from collections.abc import Collection
from contextlib import suppress

from sqlalchemy import ColumnElement, Connection, Row, delete, func, select

from tagwright.errors import (
    ConflictError,
    InvalidInputError,
    NotFoundError,
    StorageFullError,
    UnavailableError,
)
from tagwright.schemas.base import LATEST, PRODUCTION
from tagwright.schemas.models import (
    ModelDetail,
    ModelList,
    ModelSummary,
    VersionInfo,
    VersionSummary,
)
from tagwright.store.access.events import OPERATOR_NAME, record_event
from tagwright.store.database import tables
from tagwright.store.database.connection import Database, paged, uses_reserve
from tagwright.store.database.tables import (
    UNFINISHED,
    aliases,
    datasets,
    history,
    jobs,
    store,
    versions,
)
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
    require_model,
)
from tagwright.store.models.publishing import move_alias, note_change
from tagwright.store.pool.changes import SHOWN, last_change, read_model, rows_changed_since
from tagwright.store.pool.removing import discard_pool, purge
from tagwright.store.pool.tables import changes
from tagwright.store.review import clear_review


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

    def page(
        self, limit: int = 100, offset: int = 0, *, models: Collection[str] | None = None
    ) -> ModelList:
        table = tables.models
        wanted = [table.c.present] + ([] if models is None else [table.c.name.in_(models)])
        by_name = select(table).where(*wanted).order_by(table.c.name)
        with self._database.read() as connection:
            rows = connection.execute(paged(by_name, limit, offset)).all()
            entries = read_entries(connection, [row.name for row in rows])
            total = connection.execute(select(func.count()).where(*wanted)).scalar_one()
        return ModelList(models=[_summary(row, entries.get(row.name)) for row in rows], total=total)

    def get(self, name: str) -> ModelDetail:
        light = versions.c["version", "summary", "size_bytes", "created_at", "held", "erased"]
        with self._database.read() as connection:
            require_model(connection, name)
            record, entry = read_model(connection, name), read_entries(connection, [name]).get(name)
            rows = connection.execute(
                select(*light, versions.c.last_change).filter_by(model=name).order_by("version")
            ).all()
            summary = _summary(record, entry)
            live = [
                row.last_change for row in rows if row.version == summary.aliases.get(PRODUCTION)
            ]
            n_changed = rows_changed_since(connection, name, max(live, default=0))
        listed = [
            VersionSummary(
                **row.summary,
                **row._asdict(),
                aliases=_naming(summary.aliases, row.version),
                holds_erased_rows=row.erased is not None,
            )
            for row in rows
        ]
        return ModelDetail(
            **dict(summary),
            versions=listed,
            rollback_to=next(iter(entry.fallbacks), None) if entry else None,
            rolled_back=record.rolled_back,
            rows_changed=n_changed,
        )

    def version(self, name: str, ref: int | str) -> VersionInfo:
        with self._database.read() as connection:
            return read_version(connection, name, ref)

    def check_exportable(self, name: str, version: int) -> None:
        with self._database.read() as connection:
            if version in read_entry(connection, name).erased:
                raise ConflictError(
                    f"Version {version} of {name!r} holds a row that has been erased, so it cannot "
                    "be exported. Retrain the model, and export the new version.",
                    code="holds_erased_rows",
                )

    def bundle_id(self, name: str, ref: int | str) -> tuple[int, str]:
        """The version's number and its bundle's id."""
        with self._database.read() as connection:
            entry = read_entry(connection, name)
        version = entry.resolve(name, ref)
        return version, entry.bundles[version]

    @uses_reserve
    def set_alias(
        self, name: str, alias: str, version: int | str, *, who: str = OPERATOR_NAME
    ) -> ModelSummary:
        _check_alias(alias)
        with self._database.write() as connection:
            number = read_entry(connection, name).resolve(name, version)
            move_alias(connection, name, alias, number)
            action = "promote" if alias == PRODUCTION else "set_alias"
            record_event(connection, who, action, name, alias=alias, version=number)
            return _read_summary(connection, name)

    @uses_reserve
    def delete_alias(self, name: str, alias: str, *, who: str = OPERATOR_NAME) -> None:
        _check_alias(alias)
        with self._database.write() as connection:
            if alias not in read_entry(connection, name).aliases:
                raise NotFoundError(f"Model {name!r} has no alias {alias!r}.")
            move_alias(connection, name, alias, None)
            record_event(connection, who, "delete_alias", name, alias=alias)

    def rollback_target(self, name: str) -> int:
        with self._database.read() as connection:
            return _rollback_target(connection, name)

    @uses_reserve
    def rollback(
        self, name: str, *, to: int | None = None, who: str = OPERATOR_NAME
    ) -> ModelSummary:
        """`to` is the version that the caller expects it to return to."""
        with self._database.write() as connection:
            target = _rollback_target(connection, name)
            if to not in (None, target):
                raise ConflictError(
                    f"A rollback of {name!r} would now return to version {target}, and not {to}, "
                    "so nothing was changed. Look at the model again."
                )
            own = history.c.model == name
            position = connection.scalar(
                select(func.max(history.c.position)).where(own, history.c.version == target)
            )
            connection.execute(delete(history).where(own, history.c.position >= position))
            move_alias(connection, name, PRODUCTION, target, remember=False)
            record_event(connection, who, "rollback", name, version=target)
            return _read_summary(connection, name)

    @uses_reserve
    def delete_version(self, name: str, ref: int | str, *, who: str = OPERATOR_NAME) -> None:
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
            record_event(connection, who, "delete_version", name, version=version)
            if len(entry.bundles) == 1 and not _has_more_than_versions(connection, name):
                unwanted += _remove_model(connection, name)
        self._clear_away(unwanted)

    @uses_reserve
    def delete(self, name: str, *, force: bool = False, who: str = OPERATOR_NAME) -> None:
        """With `force`, delete it in spite of its aliases, and cancel its jobs."""
        check_model_name(name)
        with self._database.write() as connection:
            job_id = connection.scalar(select(jobs.c.id).where(UNFINISHED, jobs.c.model == name))
            # A model whose first job is still under way has no entry, but can be called off.
            entry = read_entries(connection, [name]).get(name)
            if not job_id:
                require_model(connection, name)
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
            unwanted += _remove_versions(connection, name) + _remove_model(connection, name)
            record_event(connection, who, "delete_model", name)
        self._clear_away(unwanted)

    def _clear_away(self, keys: list[str]) -> None:
        """The work is done. What cannot go now is collected later."""
        discard(self._database, self._files, keys)
        with suppress(UnavailableError, StorageFullError):
            purge(self._database)
        self._database.empty_log()


def _remove_versions(connection: Connection, name: str, *which: ColumnElement[bool]) -> list[str]:
    """Their traffic goes with them. Returns their files' keys."""
    these = (versions.c.model == name, *which)
    bundle_ids = connection.scalars(delete(versions).where(*these).returning(versions.c.bundle_id))
    keys = list(map(bundle_key, bundle_ids))
    note_change(connection, name)
    return keys


def _remove_model(connection: Connection, name: str) -> list[str]:
    """Also the uploads that its requests made, whose files' keys are returned."""
    clear_review(connection, name)
    discard_pool(connection, name)
    own = delete(datasets).filter_by(made_for=name).returning(datasets.c.file_id)
    return list(map(dataset_key, connection.scalars(own)))


def _has_more_than_versions(connection: Connection, name: str) -> bool:
    has_job = connection.scalar(select(jobs.c.id).where(UNFINISHED, jobs.c.model == name))
    has_rows = (changes.c.n_rows > 0) | (changes.c.kind == "scheme")
    return bool(has_job or last_change(connection, name, SHOWN, has_rows))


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
        held=row.held,
        holds_erased_rows=row.erased is not None,
    )


def _read_summary(connection: Connection, name: str) -> ModelSummary:
    return _summary(read_model(connection, name), read_entry(connection, name))


def _summary(row: Row, entry: CatalogEntry | None) -> ModelSummary:
    return ModelSummary(
        name=row.name,
        aliases=entry.aliases if entry else {},
        latest=entry.latest if entry else None,
        n_versions=len(entry.bundles) if entry else 0,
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
