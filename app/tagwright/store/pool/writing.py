"""Writes to a pool. Each is one change, which is stored whole or not at all.

A long write takes many short transactions, so that other writers go on. Nothing of it shows until
the last one puts its change in force.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import Connection, func, insert, select, update

from tagwright.errors import ConflictError, InvalidInputError, TagwrightError, TooLargeError
from tagwright.rows.dataset import Dataset
from tagwright.rows.inputs import layout_of
from tagwright.rows.judgements import Judgement
from tagwright.rows.pooling import as_judgements
from tagwright.rows.values import count, show
from tagwright.store.database.connection import Database, Now
from tagwright.store.database.tables import models
from tagwright.store.pool.changes import (
    UNCOUNTED,
    add_change,
    add_model,
    read_model,
    set_state,
    update_model,
)
from tagwright.store.pool.matching import Matcher, Matching
from tagwright.store.pool.records import (
    SOURCES,
    add_layout,
    as_record,
    erased_among,
    in_runs,
    is_storable_id,
    numbers_by_id,
)
from tagwright.store.pool.tables import (
    DISCARDED,
    IN_FORCE,
    JUDGEMENTS_WITH_CHANGES,
    PENDING,
    WAITING,
    changes,
    judgements,
    rows,
)

_T = TypeVar("_T")
_ROWS_A_STEP, _BYTES_A_STEP = 2000, 8 * 2**20
_FEWEST_CLASHES = 5
_SIZE = sum(func.length(each) for each in judgements.c["verdicts", "strings", "numbers"])


@dataclass(frozen=True)
class Write:
    model: str
    kind: str
    """`rows`, `feedback`, or `train`, which waits until its version has `production`."""
    who: str
    dataset: Dataset
    closed: bool = True
    """Whether a whole set also speaks of labels in use that the dataset does not list."""
    replace: bool | None = False
    """Whether its rows take ids that other inputs have. None lets them, and keeps any feedback."""
    filename: str | None = None
    version: int | None = None
    feedback_limits: tuple[int, int] | None = None
    """The most rows and bytes of feedback that the model may have."""


@dataclass(frozen=True)
class Written:
    change: int
    matching: Matching
    numbers: list[int]
    """Of the rows that it judged."""
    warnings: list[str]

    def counts(self) -> dict[str, Any]:
        outcomes = self.matching.outcomes
        return {"change": self.change} | {
            each: outcomes[each] for each in ("added", "changed", "unchanged")
        }


def write_rows(database: Database, write: Write, then: Callable[[Connection, Written], _T]) -> _T:
    """`then` runs in the last transaction, and the write is void if it raises."""
    writer = _Writer(write)
    steps = writer.steps()
    if len(steps) == 1:
        with database.write() as connection:
            writer.match(connection)
            writer.store(connection, writer.records(steps[0]))
            return then(connection, writer.finish(connection))
    with database.read() as connection:
        writer.match(connection)
    try:
        for step in steps:
            records = writer.records(step)  # Outside the lock, which others can take meanwhile.
            with database.write() as connection:
                writer.store(connection, records)
        with database.write() as connection:
            return then(connection, writer.finish(connection))
    except BaseException:
        with suppress(TagwrightError), database.write() as connection:
            set_state(connection, DISCARDED, *_pending(writer.change))
        raise


def feedback_totals(connection: Connection, model: str) -> tuple[int, int]:
    """The rows that have feedback, and its bytes."""
    known = connection.execute(
        select(models.c.feedback_rows, models.c.feedback_bytes).filter_by(name=model)
    ).first()
    if known and known.feedback_rows is not None:
        return known.feedback_rows, known.feedback_bytes
    query = select(func.count(judgements.c.row.distinct()), func.coalesce(func.sum(_SIZE), 0))
    own = (changes.c.model == model, changes.c.kind == "feedback", IN_FORCE)
    n_rows, n_bytes = connection.execute(
        query.select_from(JUDGEMENTS_WITH_CHANGES).where(*own)
    ).one()
    return n_rows, int(n_bytes)


def add_rows(connection: Connection, model: str, ids: Sequence[str]) -> dict[str, int]:
    """The rows' numbers. Those that are new get theirs in this order."""
    numbers = numbers_by_id(connection, model, ids)
    if new := [each for each in dict.fromkeys(ids) if each not in numbers]:
        connection.execute(insert(rows), [{"model": model, "id": each} for each in new])
        numbers |= numbers_by_id(connection, model, new)
    return numbers


class _Writer:
    def __init__(self, write: Write) -> None:
        self._write, dataset = write, write.dataset
        self._ids = dataset.ids or [None] * len(dataset.rows)
        for row_id in filter(None, self._ids):
            if not is_storable_id(row_id):
                raise InvalidInputError(
                    f"The id {show(row_id)} cannot be stored. Use a short one, with no line break."
                )
        self._new, self._label_sets = as_judgements(
            dataset, SOURCES[write.kind], closed=write.closed
        )
        self._numbers: list[int] = []
        self._n_bytes = 0
        self.change = 0

    def steps(self) -> list[list[Judgement]]:
        size = sum(len(each.inputs.numbers) + len(each.inputs.strings) for each in self._new)
        n_rows = min(_ROWS_A_STEP, _BYTES_A_STEP * len(self._new) // max(size, 1))
        return list(in_runs(self._new, max(n_rows, 1))) or [[]]

    def match(self, connection: Connection) -> None:
        write = self._write
        revision = select(models.c.pool_revision).filter_by(name=write.model)
        self._revision = connection.scalar(revision) or 0
        matcher = Matcher(connection, write.model)
        self._matching = found = matcher.match(self._ids, self._new, replace=bool(write.replace))
        self._replacing = set(found.unrelated) if write.replace else set()
        n_clashes = len(found.unrelated)
        is_clash = n_clashes >= _FEWEST_CLASHES and 2 * n_clashes > found.n_known_ids
        if is_clash and write.replace is False:
            raise ConflictError(
                f"{n_clashes:,} of these ids belong to other rows of {write.model!r}, as happens "
                "when each file is numbered from 1. Nothing was stored. Give `id_prefix` to keep "
                "both, or `replace: true` if these rows are to take their place.",
                code="id_clash",
            )

    def records(self, step: list[Judgement]) -> list[tuple[str, dict[str, object]]]:
        records = []
        for judgement in step:
            record = as_record(judgement) | {"replaces": judgement.position in self._replacing}
            size = sum(len(each) for each in record.values() if isinstance(each, bytes))
            for row_id in self._matching.targets[judgement.position]:
                records.append((row_id, record))
                self._n_bytes += size
        return records

    def store(self, connection: Connection, records: list[tuple[str, dict[str, object]]]) -> None:
        model = self._write.model
        self.change = self.change or self._open(connection)
        self._touch(connection)
        digests = [record["digest"] for _, record in records]
        gone = erased_among(connection, model, digests)  # type: ignore[arg-type]
        records = [each for each in records if each[1]["digest"] not in gone]
        if records:
            numbers = add_rows(connection, model, [row_id for row_id, _ in records])
            own = {"change": self.change, "created_at": connection.scalar(select(Now()))}
            values = [record | own | {"row": numbers[row_id]} for row_id, record in records]
            connection.execute(insert(judgements), values)
            self._numbers += numbers.values()

    def finish(self, connection: Connection) -> Written:
        write, matching = self._write, self._matching
        record = read_model(connection, write.model)
        state = "displaced" if write.kind == "rows" and self.change < record.base else "in_force"
        self._touch(connection, state=WAITING if write.kind == "train" else state)
        if write.kind != "train":
            is_exact = record.pool_revision == self._revision and state == "in_force"
            self._update_totals(connection, is_exact)
        warnings = []
        if n_erased := matching.targets.count([]):
            warnings.append(f"Left out {count(n_erased, 'row')} that had been erased.")
        if matching.unrelated and write.replace is False:
            warnings.append(
                f"The inputs of {count(len(matching.unrelated), 'row')} are unlike those that its "
                "id had, so it counts as another row."
            )
        return Written(self.change, matching, self._numbers, warnings)

    def _open(self, connection: Connection) -> int:
        write, dataset = self._write, self._write.dataset
        add_model(connection, write.model, present=False)
        renames = self._matching.renames
        taken = numbers_by_id(connection, write.model, renames.values())
        for old, new in renames.items():
            if new not in taken:
                connection.execute(update(rows).filter_by(model=write.model, id=old).values(id=new))
        counts = dataset.summary.label_counts
        return add_change(
            connection,
            write.model,
            write.kind,
            write.who,
            state=PENDING,
            n_rows=self._matching.outcomes.total(),
            **self._matching.outcomes,
            filename=write.filename,
            version=write.version,
            layout=add_layout(connection, layout_of(dataset.columns, dataset.rows)),
            # A label that feedback only rejects has not come into use.
            labels=[
                each for each in dataset.label_names if write.kind != "feedback" or counts[each]
            ],
            label_sets=self._label_sets,
            details={"times": dataset.times is not None, "groups": bool(dataset.groups)},
        )

    def _touch(self, connection: Connection, **values: object) -> None:
        """Its time tells the collector that the write is still under way."""
        touched = update(changes).where(*_pending(self.change)).values(created_at=Now(), **values)
        if not connection.execute(touched).rowcount:
            raise ConflictError(f"Model {self._write.model!r} was deleted during this request.")

    def _update_totals(self, connection: Connection, is_exact: bool) -> None:
        """The counts that it was matched with are exact unless another write came in between."""
        write, matching = self._write, self._matching
        values = dict(UNCOUNTED)
        if is_exact:
            n_bytes = self._n_bytes if write.kind == "feedback" else 0
            values["n_rows"] = models.c.n_rows + matching.n_added_rows
            values["feedback_rows"] = models.c.feedback_rows + matching.n_newly_corrected
            values["feedback_bytes"] = models.c.feedback_bytes + n_bytes
        if matching.outcomes["added"] + matching.outcomes["changed"] + matching.n_newly_corrected:
            values["pool_revision"] = models.c.pool_revision + 1
        update_model(connection, write.model, present=True, **values)
        if write.kind == "feedback":
            totals = feedback_totals(connection, write.model)
            update_model(connection, write.model, feedback_rows=totals[0], feedback_bytes=totals[1])
            for total, limit, unit in zip(
                totals, write.feedback_limits or (), ("rows", "bytes"), strict=False
            ):
                if total > limit:
                    raise TooLargeError(
                        f"Model {write.model!r} would have {total:,} {unit} of feedback, past the "
                        f"limit of {limit:,}, so none of this was stored. Delete some feedback, "
                        f"or raise TAGWRIGHT_MAX_FEEDBACK_{unit.upper()}."
                    )


def _pending(change: int) -> tuple:
    return changes.c.id == change, changes.c.state == PENDING
