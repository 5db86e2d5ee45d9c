"""Each model's corrections: one record a row, by id.

A model's own record has the totals, so that checking the limits costs the same at any size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, update

from tagwright.errors import InvalidInputError, NotFoundError, TooLargeError
from tagwright.schemas.feedback import Feedback, FeedbackList
from tagwright.store.database.connection import Database, Now, paged, uses_reserve
from tagwright.store.database.tables import feedback, models, versions
from tagwright.store.models.catalog import read_entry

_MAX_ID_LENGTH = 500  # PostgreSQL indexes no more than about 2,700 bytes.
_IDS_A_QUERY = 500


class Correction(msgspec.Struct, frozen=True):
    id: str
    field: str
    """Which of `/predict`'s row fields `row` is an item of."""
    row: Any
    accepted: list[str]
    rejected: list[str] | None
    """None where `accepted` is the row's whole set."""


class Received(msgspec.Struct, frozen=True):
    revision: int
    """The same for the rows of one request."""
    version: int
    correction: Correction


@dataclass(frozen=True)
class Snapshot:
    """A model's feedback at one moment, in a file that a job's process can read."""

    path: Path
    n_rows: int
    revision: int
    deletions: int
    known_labels: dict[int, list[str]]
    """By version, for those that still exist: what the senders had to choose from."""

    def __iter__(self) -> Iterator[Received]:
        """Oldest first."""
        with self.path.open("rb") as lines:
            yield from map(msgspec.json.Decoder(Received).decode, lines)


class FeedbackTable:
    def __init__(self, database: Database, *, max_rows: int, max_bytes: int) -> None:
        self._database = database
        self._max_rows = max_rows
        self._max_bytes = max_bytes

    def add(self, name: str, version: int, corrections: Sequence[Correction]) -> int:
        """Store all or none, each in place of any with its id. Returns the model's total.

        `version` is the one that they were checked against.
        """
        contents = {_checked(each.id): msgspec.json.encode(each) for each in corrections}
        with self._database.write() as connection:
            read_entry(connection, name).resolve(name, version)
            _remove(connection, name, list(contents))
            size = sum(map(len, contents.values()))
            totals = _count(connection, name, len(contents), size)
            self._check_limits(name, totals)
            shared = {"model": name, "revision": totals.feedback_revision, "version": version}
            rows = [
                {"id": row_id, "position": position, "content": content}
                for position, (row_id, content) in enumerate(contents.items())
            ]
            connection.execute(insert(feedback).values(**shared, created_at=Now()), rows)
        return totals.feedback_rows

    def page(self, name: str, limit: int = 100, offset: int = 0) -> FeedbackList:
        own = select(feedback).filter_by(model=name)
        newest_first = own.order_by(feedback.c.revision.desc(), feedback.c.position.desc())
        with self._database.read() as connection:
            read_entry(connection, name)
            rows = connection.execute(paged(newest_first, limit, offset)).all()
            total = read_totals(connection, name).feedback_rows
        return FeedbackList(feedback=[_listed(row) for row in rows], total=total)

    def with_ids(self, name: str, ids: list[str]) -> dict[str, Correction]:
        found = {}
        with self._database.read() as connection:
            for these in _having(name, list(filter(_is_storable, ids))):
                for row in connection.execute(
                    select(feedback.c.id, feedback.c.content).where(these)
                ):
                    found[row.id] = msgspec.json.decode(row.content, type=Correction)
        return found

    def snapshot(self, name: str, folder: Path) -> Snapshot:
        path, checked_against = folder / "feedback.jsonl", set()
        own = select(feedback).filter_by(model=name).execution_options(yield_per=1000)
        with self._database.read() as connection, path.open("wb") as lines:
            totals = read_totals(connection, name)
            for row in connection.execute(own.order_by(feedback.c.revision, feedback.c.position)):
                line = {"revision": row.revision, "version": row.version}
                lines.write(msgspec.json.encode(line | {"correction": msgspec.Raw(row.content)}))
                lines.write(b"\n")
                checked_against.add(row.version)
            infos = select(versions.c.version, versions.c.info).filter_by(model=name)
            known = connection.execute(infos.where(versions.c.version.in_(checked_against)))
            labels = {row.version: row.info["labels"] for row in known}
        return Snapshot(
            path, totals.feedback_rows, totals.feedback_revision, totals.feedback_deletions, labels
        )

    @uses_reserve
    def delete(self, name: str, row_id: str) -> None:
        with self._database.write() as connection:
            read_entry(connection, name)
            if not (_is_storable(row_id) and _remove(connection, name, [row_id])):
                raise NotFoundError(f"Model {name!r} has no feedback with the id {row_id[:80]!r}.")
            _note_deletion(connection, name)

    @uses_reserve
    def delete_all(self, name: str) -> None:
        with self._database.write() as connection:
            read_entry(connection, name)
            clear_feedback(connection, name)

    def _check_limits(self, name: str, totals: Row) -> None:
        for total, limit, unit in (
            (totals.feedback_rows, self._max_rows, "rows"),
            (totals.feedback_bytes, self._max_bytes, "bytes"),
        ):
            if total > limit:
                raise TooLargeError(
                    f"Model {name!r} would have {total:,} {unit} of feedback, past the limit of "
                    f"{limit:,}, so none of this was stored. Delete some feedback, or raise "
                    f"TAGWRIGHT_MAX_FEEDBACK_{unit.upper()}."
                )


def read_totals(connection: Connection, name: str) -> Row:
    return connection.execute(select(models).filter_by(name=name)).one()


def clear_feedback(connection: Connection, name: str) -> None:
    if connection.execute(delete(feedback).filter_by(model=name)).rowcount:
        _note_deletion(connection, name, feedback_rows=0, feedback_bytes=0)


def _having(name: str, ids: list[str]) -> Iterator[ColumnElement[bool]]:
    for start in range(0, len(ids), _IDS_A_QUERY):
        yield (feedback.c.model == name) & feedback.c.id.in_(ids[start : start + _IDS_A_QUERY])


def _remove(connection: Connection, name: str, ids: list[str]) -> int:
    n_rows = n_bytes = 0
    for these in _having(name, ids):
        sizes = connection.scalars(select(func.length(feedback.c.content)).where(these)).all()
        if sizes:
            connection.execute(delete(feedback).where(these))
            n_rows, n_bytes = n_rows + len(sizes), n_bytes + sum(sizes)
    if n_rows:
        _count(connection, name, -n_rows, -n_bytes)
    return n_rows


def _count(connection: Connection, name: str, n_rows: int, n_bytes: int) -> Row:
    connection.execute(
        update(models)
        .filter_by(name=name)
        .values(
            feedback_rows=models.c.feedback_rows + n_rows,
            feedback_bytes=models.c.feedback_bytes + n_bytes,
            feedback_revision=models.c.feedback_revision + 1,
        )
    )
    return read_totals(connection, name)


def _note_deletion(connection: Connection, name: str, **values: int) -> None:
    connection.execute(
        update(models)
        .filter_by(name=name)
        .values(
            feedback_deletions=models.c.feedback_deletions + 1,
            feedback_revision=models.c.feedback_revision + 1,
            **values,
        )
    )


def _is_storable(row_id: str) -> bool:
    return len(row_id) <= _MAX_ID_LENGTH and "\0" not in row_id


def _checked(row_id: str) -> str:
    # No route's path matches a line break, so such a row could not be deleted.
    if not _is_storable(row_id) or "\n" in row_id:
        raise InvalidInputError(
            f"The id {row_id[:80]!r} cannot be stored. Use up to {_MAX_ID_LENGTH} characters, "
            "and no NUL or line break."
        )
    return row_id


def _listed(row: Row) -> Feedback:
    kept = msgspec.json.decode(row.content, type=Correction)
    whole = kept.rejected is None
    return Feedback(
        id=kept.id,
        row={kept.field: [kept.row]},
        labels=kept.accepted if whole else None,
        accepted=None if whole else kept.accepted,
        rejected=kept.rejected,
        version=row.version,
        created_at=row.created_at,
    )
