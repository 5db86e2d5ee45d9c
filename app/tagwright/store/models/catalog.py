"""Which versions exist and which aliases name them, read in one snapshot."""

import re
from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import Connection, Select, Table, select

from tagwright.errors import InvalidInputError, NotFoundError, UnknownModelError
from tagwright.schemas.base import LATEST, PRODUCTION, suggest
from tagwright.store.database import tables


@dataclass(frozen=True)
class CatalogEntry:
    bundles: dict[int, str]
    """Every version's bundle id. An id is never used again, so it is safe to cache by."""
    aliases: dict[str, int]
    fallbacks: tuple[int, ...]
    """The versions that `production` named before, newest first."""
    erased: dict[int, frozenset[int]]
    """For the versions that hold erased rows, those rows' positions in their training data."""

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
    erased: dict[str, dict[int, frozenset[int]]] = defaultdict(dict)
    for row in connection.execute(rows(tables.versions, "version", "bundle_id", "erased")):
        bundles[row.model][row.version] = row.bundle_id
        if row.erased is not None:
            erased[row.model][row.version] = frozenset(row.erased)
    for row in connection.execute(rows(tables.aliases, "alias", "version")):
        aliases[row.model][row.alias] = row.version
    for row in connection.execute(rows(tables.history, "version")):
        if row.version != aliases[row.model].get(PRODUCTION):
            left[row.model].append(row.version)
    entries = {}
    for name in bundles:
        newest_first = dict.fromkeys(reversed(left[name]))  # each version once
        entries[name] = CatalogEntry(
            bundles[name], aliases[name], tuple(newest_first), erased[name]
        )
    return entries


def read_entry(connection: Connection, name: str) -> CatalogEntry:
    check_model_name(name)
    if entry := read_entries(connection, [name]).get(name):
        return entry
    require_model(connection, name)
    raise NotFoundError(f"Model {name!r} has no version yet. Retrain it to make the first.")


def require_model(connection: Connection, name: str) -> None:
    check_model_name(name)
    if not connection.scalar(select(tables.models.c.present).filter_by(name=name)):
        raise UnknownModelError(f"There is no model {name!r}.", model=name)


def production_of(connection: Connection, name: str) -> int | None:
    aliases = tables.aliases
    return connection.scalar(select(aliases.c.version).filter_by(model=name, alias=PRODUCTION))
