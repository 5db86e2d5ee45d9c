"""Which versions exist and which aliases name them, read in one snapshot."""

import re
from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import Connection, Select, Table, select

from tagwright.errors import InvalidInputError, NotFoundError
from tagwright.schemas.base import LATEST, PRODUCTION, suggest
from tagwright.store.database import tables


@dataclass(frozen=True)
class CatalogEntry:
    bundles: dict[int, str]
    """Every version's bundle id. An id is never used again, so it is safe to cache by."""
    aliases: dict[str, int]
    fallbacks: tuple[int, ...]
    """The versions that `production` named before, newest first."""

    @property
    def latest(self) -> int:
        return max(self.bundles)

    def resolve(self, name: str, ref: int | str) -> int:
        """The version that a number, an alias or `latest` stands for in the model `name`."""
        if ref == LATEST:
            return self.latest
        if isinstance(ref, int) or re.fullmatch("[0-9]{1,18}", ref):
            if int(ref) in self.bundles:
                return int(ref)
            raise NotFoundError(
                f"Model {name!r} has no version {int(ref)}. Its latest is {self.latest}."
            )
        if ref in self.aliases:
            return self.aliases[ref]
        known = [*self.aliases, LATEST]
        hint = suggest(ref, known) or f" Name a version by number or by {', '.join(known)}."
        raise NotFoundError(f"Model {name!r} has no alias {ref[:80]!r}.{hint}")


@dataclass(frozen=True)
class Catalog:
    revision: int
    models: dict[str, CatalogEntry]


def check_model_name(name: str) -> None:
    if not re.fullmatch("[a-z0-9][a-z0-9._-]{0,62}", name):
        raise InvalidInputError(
            f"{name[:80]!r} cannot name a model. Use up to 63 lower-case letters, digits, dots, "
            "hyphens and underscores, starting with a letter or a digit."
        )


def read_entries(connection: Connection, names: list[str] | None = None) -> dict[str, CatalogEntry]:
    """The models that have a version: all of them, or those among `names`."""

    def rows(table: Table, *columns: str) -> Select:
        query = select(*(table.c[column] for column in ("model", *columns)))
        query = query.order_by(*table.primary_key)
        return query if names is None else query.where(table.c.model.in_(names))

    bundles: dict[str, dict[int, str]] = defaultdict(dict)
    aliases: dict[str, dict[str, int]] = defaultdict(dict)
    left: dict[str, list[int]] = defaultdict(list)
    for row in connection.execute(rows(tables.versions, "version", "bundle_id")):
        bundles[row.model][row.version] = row.bundle_id
    for row in connection.execute(rows(tables.aliases, "alias", "version")):
        aliases[row.model][row.alias] = row.version
    for row in connection.execute(rows(tables.history, "version")):
        if row.version != aliases[row.model].get(PRODUCTION):
            left[row.model].append(row.version)
    entries = {}
    for name in bundles:
        newest_first = dict.fromkeys(reversed(left[name]))  # each version once
        entries[name] = CatalogEntry(bundles[name], aliases[name], tuple(newest_first))
    return entries


def read_entry(connection: Connection, name: str) -> CatalogEntry:
    check_model_name(name)
    if entry := read_entries(connection, [name]).get(name):
        return entry
    known = connection.scalars(select(tables.versions.c.model).distinct())
    hint = suggest(name, known) or " A model appears once its first training job has succeeded."
    raise NotFoundError(f"There is no model {name!r}.{hint}")
