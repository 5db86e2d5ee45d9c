"""Judgements to and from their records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import islice
from typing import TypeVar

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, insert, select

from tagwright.rows.identity import digest_in
from tagwright.rows.inputs import Inputs, Layout
from tagwright.rows.judgements import Judgement
from tagwright.schemas.rows import Source
from tagwright.store.pool.tables import (
    IN_FORCE,
    JUDGEMENTS_WITH_CHANGES,
    changes,
    erased,
    judgements,
    layouts,
    rows,
)

_T = TypeVar("_T")
SOURCES: dict[str, Source] = {
    "rows": "file",
    "train": "file",
    "feedback": "feedback",
    "traffic": "traffic",
}
_VALUES_A_QUERY = 500
_LONGEST_ID = 500  # PostgreSQL indexes no more than about 2,700 bytes.


def in_runs(values: Iterable[_T], size: int = _VALUES_A_QUERY) -> Iterator[list[_T]]:
    remaining = iter(values)
    while run := list(islice(remaining, size)):
        yield run


def is_storable_id(row_id: str) -> bool:
    # No route's path matches a line break, so such a row could not be erased.
    return len(row_id) <= _LONGEST_ID and "\0" not in row_id and "\n" not in row_id


def add_layout(connection: Connection, layout: Layout) -> int:
    content = msgspec.json.encode(layout)
    digest = sha256(content).hexdigest()
    new = insert(layouts).values(digest=digest, content=content).returning(layouts.c.number)
    known = connection.scalar(select(layouts.c.number).filter_by(digest=digest))
    return known or connection.execute(new).scalar_one()


def read_layout(connection: Connection, number: int) -> Layout:
    content = connection.execute(select(layouts.c.content).filter_by(number=number)).scalar_one()
    return msgspec.json.decode(content, type=Layout)


def as_record(judgement: Judgement) -> dict[str, object]:
    """Without its row, its change and its time."""
    verdicts = (judgement.labels, judgement.rejected, judgement.complete, judgement.label_set)
    return {
        "position": judgement.position,
        "digest": judgement.digest,
        "withdrawn": False,
        "labelled": judgement.is_labelled,
        "replaces": judgement.replaces,
        "verdicts": msgspec.json.encode((*verdicts, judgement.time, judgement.group)),
        "strings": judgement.inputs.strings,
        "numbers": judgement.inputs.numbers,
    }


class JudgementReader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._layouts: dict[int, Layout] = {}

    def where(
        self, *conditions: ColumnElement[bool], limit: int | None = None
    ) -> Iterator[tuple[Row, Judgement]]:
        """Each with its record, which also has its `row`, and its change's `state` and `who`."""
        query = select(judgements, *changes.c["kind", "layout", "state", "who"])
        query = query.select_from(JUDGEMENTS_WITH_CHANGES).where(*conditions)
        for record in self._connection.execute(query.limit(limit)).all():
            yield record, self._judgement(record)

    def in_force(self, numbers: Iterable[int]) -> dict[int, list[Judgement]]:
        """By row, for those that have any."""
        found = defaultdict(list)
        for run in in_runs(numbers):
            for record, judgement in self.where(judgements.c.row.in_(run), IN_FORCE):
                found[record[0]].append(judgement)
        return dict(found)

    def _judgement(self, record: Row) -> Judgement:
        _, change, position, digest, _, _, replaces, created_at, verdicts, *rest = record
        strings, numbers, kind, layout, *_ = rest
        if layout not in self._layouts:
            self._layouts[layout] = read_layout(self._connection, layout)
        labels, rejected, complete, label_set, time, group = msgspec.json.decode(verdicts)
        return Judgement(
            change=change,
            position=position,
            source=SOURCES[kind],
            digest=digest,
            inputs=Inputs(self._layouts[layout], numbers, strings),
            labels=labels,
            rejected=rejected,
            complete=complete,
            label_set=label_set,
            time=time,
            group=group,
            replaces=replaces,
            created_at=created_at,
        )


def numbers_by_id(connection: Connection, model: str, ids: Iterable[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for run in in_runs(filter(is_storable_id, ids)):
        query = select(rows.c.id, rows.c.number).where(rows.c.model == model, rows.c.id.in_(run))
        found.update(connection.execute(query).all())
    return found


def ids_by_number(connection: Connection, model: str, numbers: Iterable[int]) -> dict[int, str]:
    found = {}
    for run in in_runs(numbers):
        # With the model in the query, SQLite would go through all of that model's rows.
        for number, owner, row_id in connection.execute(select(rows).where(rows.c.number.in_(run))):
            if owner == model:
                found[number] = row_id
    return found


def rows_with_digests(
    connection: Connection, model: str, digests: Iterable[int]
) -> dict[int, dict[int, str]]:
    """By digest, the numbers and ids of the rows that ever had those inputs, in order."""
    found: dict[int, dict[int, str]] = defaultdict(dict)
    for run in in_runs(digests):
        query = select(judgements.c.row, judgements.c.digest).where(judgements.c.digest.in_(run))
        pairs = sorted(set(connection.execute(query)))
        ids = ids_by_number(connection, model, {number for number, _ in pairs})
        for number, digest in pairs:
            if number in ids:
                found[digest][number] = ids[number]
    return dict(found)


def find_rows(connection: Connection, model: str, ids: Sequence[str]) -> dict[str, int]:
    """Their numbers. A derived id still leads to its row once that has been given another."""
    found = numbers_by_id(connection, model, ids)
    derived = {each: digest_in(each) for each in ids if each not in found}
    having = rows_with_digests(connection, model, filter(None, derived.values()))
    return found | {
        each: min(having[digest]) for each, digest in derived.items() if digest in having
    }


def erased_among(connection: Connection, model: str, digests: Iterable[int]) -> set[int]:
    own = select(erased.c.digest).filter_by(model=model)
    if connection.scalar(own.limit(1)) is None:
        return set()
    runs = in_runs(set(digests))
    return {
        each for run in runs for each in connection.scalars(own.where(erased.c.digest.in_(run)))
    }
