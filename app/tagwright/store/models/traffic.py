"""Counts of what each version predicted, by the hour. No row is kept."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection, delete, insert, select

from tagwright.schemas.traffic import KEPT_HOURS
from tagwright.store.database.connection import Database
from tagwright.store.database.tables import traffic, versions


class Slot(NamedTuple):
    model: str
    version: int
    hour: int
    """Since 1970."""


@dataclass
class Counts:
    n_rows: int = 0
    n_novel: int = 0
    n_empty: int = 0
    labels: Counter[int] = field(default_factory=Counter)
    """Rows by the position of a label that they were given."""
    repeats: "Counts | None" = None
    """The part of all these that came from inputs which had been seen already."""

    @classmethod
    def from_stored(cls, fields: Mapping[Any, Any]) -> Self:
        repeats = fields["repeats"] and cls.from_stored(fields["repeats"])
        labels = Counter(dict(fields["labels"]))
        return cls(fields["n_rows"], fields["n_novel"], fields["n_empty"], labels, repeats)

    def as_stored(self) -> dict[str, object]:
        repeats = self.repeats and self.repeats.as_stored()
        return vars(self) | {"labels": list(self.labels.items()), "repeats": repeats}

    def without_repeats(self) -> "Counts":
        again = self.repeats or Counts()
        return Counts(
            self.n_rows - again.n_rows,
            self.n_novel - again.n_novel,
            self.n_empty - again.n_empty,
            self.labels - again.labels,
        )

    def __iadd__(self, other: Self) -> Self:
        self.n_rows += other.n_rows
        self.n_novel += other.n_novel
        self.n_empty += other.n_empty
        self.labels.update(other.labels)
        if other.repeats:
            self.repeats = self.repeats or Counts()
            self.repeats += other.repeats
        return self


class TrafficTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, counted: Mapping[Slot, Counts]) -> None:
        """Add all the counts or none, and forget the hours that are too old to be asked for."""
        oldest = max(slot.hour for slot in counted) - KEPT_HOURS
        with self._database.write() as connection:
            for slot, counts in counted.items():
                _add(connection, slot, counts)
            connection.execute(delete(traffic).where(traffic.c.hour < oldest))

    def since(self, model: str, version: int, hour: int) -> dict[int, Counts]:
        """The counts of each hour that has any, from `hour` on."""
        query = select(traffic).filter_by(model=model, version=version)
        with self._database.read() as connection:
            rows = connection.execute(query.where(traffic.c.hour >= hour))
            return {row.hour: Counts.from_stored(row._mapping) for row in rows}


def _add(connection: Connection, slot: Slot, counts: Counts) -> None:
    exists = select(versions.c.version).filter_by(model=slot.model, version=slot.version)
    if connection.scalar(exists) is None:
        return  # It has been deleted since it answered.
    key, total = slot._asdict(), Counts()
    if row := connection.execute(select(traffic).filter_by(**key)).first():
        total = Counts.from_stored(row._mapping)
        connection.execute(delete(traffic).filter_by(**key))
    total += counts
    connection.execute(insert(traffic).values(key | total.as_stored()))
