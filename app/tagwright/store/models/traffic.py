"""Counts of what each version predicted, by the hour. No row is kept."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from sqlalchemy import Connection, Row, delete, insert, select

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

    def __iadd__(self, other: Self) -> Self:
        self.n_rows += other.n_rows
        self.n_novel += other.n_novel
        self.n_empty += other.n_empty
        self.labels.update(other.labels)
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
            return {row.hour: _counts(row) for row in rows}


def _add(connection: Connection, slot: Slot, counts: Counts) -> None:
    exists = select(versions.c.version).filter_by(model=slot.model, version=slot.version)
    if connection.scalar(exists) is None:
        return  # It has been deleted since it answered.
    key, total = slot._asdict(), Counts()
    if row := connection.execute(select(traffic).filter_by(**key)).first():
        total = _counts(row)
        connection.execute(delete(traffic).filter_by(**key))
    total += counts
    values = vars(total) | {"labels": list(total.labels.items())}
    connection.execute(insert(traffic).values(key | values))


def _counts(row: Row) -> Counts:
    return Counts(row.n_rows, row.n_novel, row.n_empty, Counter(dict(row.labels)))
