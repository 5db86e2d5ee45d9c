"""A pool's rows as callers see them. Nothing here holds more than a run of rows at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple, get_args

from sqlalchemy import ColumnElement, Connection, Select, Text, func, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from tagwright.errors import NotFoundError
from tagwright.rows.inputs import Layout
from tagwright.rows.judgements import MergedRow, merge
from tagwright.rows.labels import label_key
from tagwright.rows.scheme import Scheme
from tagwright.schemas.rows import ChangeState, HistoryEntry, Row, RowDetail, RowFilter
from tagwright.schemas.suspects import Suspect
from tagwright.store.database.connection import paged
from tagwright.store.pool.labels import StoredLabelHistory
from tagwright.store.pool.records import JudgementReader, find_rows, ids_by_number, read_layout
from tagwright.store.pool.tables import (
    FROM_FILE,
    IN_FORCE,
    JUDGEMENTS_WITH_CHANGES,
    changes,
    judgements,
    rows,
)

RUN_ROWS = 1000
_replacing, _its_change = judgements.alias("replacing"), changes.alias("its_change")
_REPLACED = (
    select(_replacing.c.row)
    .join(_its_change, _its_change.c.id == _replacing.c.change)
    .where(_replacing.c.row == judgements.c.row, _replacing.c.change > judgements.c.change)
    .where(_replacing.c.replaces, ~_replacing.c.withdrawn, _its_change.c.state == "in_force")
    .exists()
)


class PooledRow(NamedTuple):
    number: int
    id: str
    merged: MergedRow

    def shown(self) -> Row:
        merged = self.merged
        return Row(
            id=self.id,
            inputs=merged.shown.inputs.by_name(),
            labels=merged.labels,
            rejected=merged.rejected,
            complete=merged.complete,
            time=merged.time,
            group=merged.group,
            source=merged.source,
            updated_at=max(each.created_at for each in merged.judgements),
        )


class _AsciiOf(FunctionElement):
    """Bytes as a text in which at least their ASCII letters and digits are as they were."""

    type = Text()
    inherit_cache = True


@compiles(_AsciiOf, "sqlite")
def _sqlite_ascii(element: _AsciiOf, compiler: Any, **options: object) -> str:
    return f"CAST({compiler.process(element.clauses, **options)} AS TEXT)"


@compiles(_AsciiOf, "postgresql")
def _postgres_ascii(element: _AsciiOf, compiler: Any, **options: object) -> str:
    return f"encode({compiler.process(element.clauses, **options)}, 'escape')"


def has_judgement(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """For a query of `rows`: whether one that is in force meets the conditions."""
    own = select(judgements.c.row).select_from(JUDGEMENTS_WITH_CHANGES)
    return (
        own.where(judgements.c.row == rows.c.number, IN_FORCE, *conditions).correlate(rows).exists()
    )


_IS_LABELLED = has_judgement(judgements.c.labelled, ~_REPLACED)
_HAS_FEEDBACK = has_judgement(changes.c.kind == "feedback", ~_REPLACED)
_HAS_FILE = has_judgement(FROM_FILE, ~_REPLACED)
_SOURCES = {
    "feedback": _HAS_FEEDBACK,
    "file": _HAS_FILE & ~_HAS_FEEDBACK,
    "traffic": ~_HAS_FILE & ~_HAS_FEEDBACK,
}


def unlabelled(model: str) -> Select:
    """The numbers of the file rows that nobody has judged."""
    return select(rows.c.number).where(rows.c.model == model, _HAS_FILE, ~_IS_LABELLED)


def read_rows(connection: Connection, model: str, numbers: Iterable[int]) -> dict[int, Row]:
    return {each.number: each.shown() for each in PoolReader(connection, model).read(numbers)}


class PoolReader:
    """`scheme` stands in for the model's own."""

    def __init__(self, connection: Connection, model: str, scheme: Scheme | None = None) -> None:
        self.connection, self.model = connection, model
        self.judgements = JudgementReader(connection)
        self.history = StoredLabelHistory(connection, model, scheme)

    def read(self, numbers: Iterable[int]) -> list[PooledRow]:
        """In the order given, without those that have no judgement in force."""
        numbers = list(numbers)
        ids = ids_by_number(self.connection, self.model, numbers)
        return self._merged([(number, ids[number]) for number in numbers if number in ids])

    def by_id(self, ids: list[str]) -> dict[str, PooledRow]:
        numbers = find_rows(self.connection, self.model, ids)
        found = {each.number: each for each in self.read(set(numbers.values()))}
        return {row_id: found[number] for row_id, number in numbers.items() if number in found}

    def detail(self, row_id: str) -> RowDetail:
        if (row := self.by_id([row_id]).get(row_id)) is None:
            raise NotFoundError(f"Model {self.model!r} has no row with the id {row_id[:80]!r}.")
        own = judgements.c.row == row.number, changes.c.state.in_(get_args(ChangeState))
        history = [
            HistoryEntry(
                inputs=each.inputs.by_name(),
                state="taken_back" if record.withdrawn else record.state,
                who=record.who,
                **{name: getattr(each, name) for name in _AS_SENT},
            )
            for record, each in self.judgements.where(*own)
        ]
        history.sort(key=lambda entry: entry.change)
        return RowDetail(**dict(row.shown()), history=history)

    def run(self, wanted: RowFilter, after: int = 0) -> tuple[list[PooledRow], int | None]:
        """The selection's next rows past a number, and the number to go on from, if any."""
        query = self._candidates(wanted).where(rows.c.number > after).limit(RUN_ROWS)
        found = self.connection.execute(query).all()
        selected = [row for row in self._merged(found) if self._matches(row, wanted)]
        return selected, found[-1][0] if len(found) == RUN_ROWS else None

    def all(self, wanted: RowFilter | None = None) -> Iterator[PooledRow]:
        after: int | None = 0
        while after is not None:
            selected, after = self.run(wanted or RowFilter(), after)
            yield from selected

    def page(self, wanted: RowFilter, limit: int, offset: int) -> list[PooledRow]:
        """For a selection that the database can make by itself."""
        query = paged(self._candidates(wanted), limit, offset)
        return self._merged(self.connection.execute(query).all())

    def count(self, wanted: RowFilter) -> int:
        """Likewise."""
        query = self._candidates(wanted).order_by(None).with_only_columns(func.count())
        return self.connection.execute(query.select_from(rows)).scalar_one()

    def search(self, wanted: RowFilter, limit: int, offset: int) -> tuple[list[PooledRow], int]:
        """A page and the total, for a selection by words or by a label."""
        found = self.all(wanted)
        n_before, page = sum(1 for _ in islice(found, offset)), list(islice(found, limit))
        return page, n_before + len(page) + sum(1 for _ in found)

    def feedback_page(self, limit: int, offset: int) -> list[tuple[PooledRow, int | None]]:
        """Newest first, each with the version that had `production` then."""
        latest = func.max(judgements.c.change)
        query = select(judgements.c.row, func.max(changes.c.version))
        query = query.select_from(JUDGEMENTS_WITH_CHANGES).group_by(judgements.c.row)
        query = query.where(changes.c.model == self.model, changes.c.kind == "feedback", IN_FORCE)
        query = query.order_by(latest.desc(), func.max(judgements.c.position).desc())
        versions = dict(self.connection.execute(paged(query, limit, offset)).all())
        return [(row, versions[row.number]) for row in self.read(versions)]

    def layouts(self) -> dict[int, Layout]:
        """Those of the changes in force, by number, in the order of their first use."""
        own = select(changes.c.layout).filter_by(model=self.model, state="in_force")
        own = own.where(changes.c.layout.is_not(None)).group_by(changes.c.layout)
        numbers = self.connection.scalars(own.order_by(func.min(changes.c.id))).all()
        return {number: read_layout(self.connection, number) for number in numbers}

    def facts(self) -> set[str]:
        """Which of `times` and `groups` some write in force had."""
        own = select(changes.c.details).filter_by(model=self.model, state="in_force")
        said = self.connection.scalars(own.where(FROM_FILE))
        return {name for details in said for name, is_there in details.items() if is_there}

    def has_file_rows(self) -> bool:
        own = select(changes.c.id).filter_by(model=self.model, state="in_force")
        files = own.where(FROM_FILE, changes.c.n_rows > 0)
        return self.connection.scalar(files.limit(1)) is not None

    def unsettled(self, suspects: list[Suspect]) -> list[tuple[Suspect, PooledRow | None]]:
        """Those that still need a person, each with its row if the pool has it."""
        rows = self.by_id([each.id for each in suspects if each.id])
        pairs = ((each, rows.get(each.id or "")) for each in suspects)
        return [(each, row) for each, row in pairs if not (row and self._is_settled(row, each))]

    def _is_settled(self, row: PooledRow, suspect: Suspect) -> bool:
        """Whether the label is no longer as the version had it, or a person has confirmed it."""
        key = label_key(suspect.label)
        if (key in map(label_key, row.merged.labels)) != suspect.given:
            return True
        said = self.feedback_alone(row)
        return said is not None and (
            said.complete or key in map(label_key, said.labels + said.rejected)
        )

    def feedback_alone(self, row: PooledRow) -> MergedRow | None:
        sent = [each for each in row.merged.judgements if each.source == "feedback"]
        return merge(sent, self.history) if sent else None

    def _merged(self, found: Iterable[tuple[int, str]]) -> list[PooledRow]:
        ids = dict(found)
        stored = self.judgements.in_force(ids)
        return [
            PooledRow(number, row_id, merge(stored[number], self.history))
            for number, row_id in ids.items()
            if number in stored
        ]

    def _candidates(self, wanted: RowFilter) -> Select:
        query = select(rows.c.number, rows.c.id).where(rows.c.model == self.model, has_judgement())
        if wanted.source is not None:
            query = query.where(_SOURCES[wanted.source])
        if wanted.labelled is not None:
            query = query.where(_IS_LABELLED if wanted.labelled else ~_IS_LABELLED)
        # The database passes over most rows far sooner than they could be merged.
        for word in [each for each in wanted.q.split() if each.isascii() and each.isalnum()][:5]:
            in_text = has_judgement(_AsciiOf(judgements.c.strings).icontains(word))
            query = query.where(rows.c.id.icontains(word) | in_text)
        return query.order_by(rows.c.number)

    def _matches(self, row: PooledRow, wanted: RowFilter) -> bool:
        if wanted.label is not None:
            key = label_key(self.history.scheme.canonical(wanted.label) or "")
            if key not in map(label_key, row.merged.labels):
                return False
        if not wanted.q:
            return True
        text = label_key(
            " ".join(filter(None, (row.id, *row.merged.shown.inputs.cells().values())))
        )
        return all(word in text for word in label_key(wanted.q).split())


_AS_SENT = ("labels", "rejected", "complete", "time", "group", "source", "change", "created_at")
