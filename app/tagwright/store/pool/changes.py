"""The log of a pool's changes, and which of them are in force."""

from typing import Any, NamedTuple, get_args

from sqlalchemy import Connection, Row, func, insert, select, update

from tagwright.errors import ConflictError, NotFoundError
from tagwright.schemas.rows import Change, ChangeKind, ChangeList, ChangeState
from tagwright.store.database.connection import Now, paged
from tagwright.store.database.tables import models, versions
from tagwright.store.models.catalog import check_model_name
from tagwright.store.pool.tables import FROM_FILE, WAITING, changes, judgements

SHOWN = changes.c.kind.in_(get_args(ChangeKind)) & changes.c.state.in_(get_args(ChangeState))
UNCOUNTED: dict[str, object] = dict.fromkeys(("n_rows", "feedback_rows", "feedback_bytes"))
"""A model's totals, when they must be counted again."""
_IRREVERSIBLE = ("erase", "delete_feedback")
_LIGHT = [each for each in changes.c if each.name not in ("labels", "label_sets", "details")]


class PoolState(NamedTuple):
    """Names a moment of a pool. See the table `models`."""

    base: int = 0
    last_change: int = 0
    revision: int = 0
    removals: int = 0


def read_state(connection: Connection, model: str) -> PoolState:
    record = read_model(connection, model)
    return PoolState(
        record.base, last_change(connection, model), record.pool_revision, record.removals
    )


def add_model(connection: Connection, model: str, *, present: bool) -> None:
    """A model that is not `present` has a record for its first job's rows, and cannot be seen."""
    check_model_name(model)
    if connection.scalar(select(models.c.name).filter_by(name=model)) is None:
        first = {"last_version": 0, "promotable_from": 0, "updated_at": Now()}
        connection.execute(insert(models).values(name=model, **first))
    if present:
        update_model(connection, model, present=True)


def read_model(connection: Connection, model: str) -> Row:
    return connection.execute(select(models).filter_by(name=model)).one()


def update_model(connection: Connection, model: str, **values: object) -> None:
    connection.execute(update(models).filter_by(name=model).values(values))


def add_change(connection: Connection, model: str, kind: str, who: str, **values: object) -> int:
    empty: dict[str, object] = dict.fromkeys(("n_rows", "added", "changed", "unchanged"), 0)
    empty |= {"state": "in_force", "labels": [], "label_sets": [], "details": {}}
    new = insert(changes).values(
        model=model, kind=kind, who=who, created_at=Now(), **empty | values
    )
    return connection.execute(new.returning(changes.c.id)).scalar_one()


def set_state(connection: Connection, state: str, *which: Any) -> int:
    return connection.execute(update(changes).where(*which).values(state=state)).rowcount


def read_change(connection: Connection, model: str, change: int) -> Change:
    query = select(*_LIGHT).where(changes.c.id == change, changes.c.model == model, SHOWN)
    if row := connection.execute(query).first():
        return _listed(row)
    raise NotFoundError(f"Model {model!r} has no change {change}. Its list of changes has the ids.")


def page_of_changes(connection: Connection, model: str, limit: int, offset: int) -> ChangeList:
    own = (changes.c.model == model, SHOWN)
    newest_first = select(*_LIGHT).where(*own).order_by(changes.c.id.desc())
    listed = list(map(_listed, connection.execute(paged(newest_first, limit, offset))))
    total = connection.execute(select(func.count()).where(*own)).scalar_one()
    return ChangeList(changes=listed, total=total)


def changes_since(connection: Connection, model: str, change: int) -> list[Change]:
    later = select(*_LIGHT).where(changes.c.model == model, changes.c.id > change, SHOWN)
    return list(map(_listed, connection.execute(later.filter_by(state="in_force"))))


def last_change(connection: Connection, model: str, *which: Any) -> int:
    newest = select(changes.c.id).where(changes.c.model == model, *which or [SHOWN])
    return connection.scalar(newest.order_by(changes.c.id.desc()).limit(1)) or 0


def find_erasure(connection: Connection, model: str, mark: str) -> Row | None:
    """The latest erasure of the id that has this hash."""
    erasures = (
        select(changes.c.id, changes.c.details).filter_by(model=model, kind="erase").where(SHOWN)
    )
    found = connection.execute(erasures.order_by(changes.c.id.desc())).all()
    return next((each for each in found if each.details["id"] == mark), None)


def trained_through(connection: Connection, model: str, version: int) -> int:
    """The newest change that a version has learnt."""
    return (
        connection.scalar(select(versions.c.last_change).filter_by(model=model, version=version))
        or 0
    )


def rows_changed_since(connection: Connection, model: str, change: int) -> int:
    """Rows whose labels a write has added or altered, and those that were erased or taken back."""
    labelled = select(judgements.c.row).where(
        judgements.c.change == changes.c.id, judgements.c.labelled
    )
    query = select(func.sum(changes.c.added + changes.c.changed)).where(
        changes.c.model == model,
        changes.c.id > change,
        changes.c.state == "in_force",
        changes.c.kind.in_(_IRREVERSIBLE)
        | (changes.c.kind.in_(("rows", "feedback")) & labelled.exists()),
    )
    return int(connection.scalar(query) or 0)


def take_back(
    connection: Connection, model: str, change: int, *, lifts_hold: bool = True
) -> Change:
    found = read_change(connection, model, change)
    if found.kind in _IRREVERSIBLE:
        raise ConflictError(
            f"Change {change} cannot be taken back. Erasing is final, and deleted feedback can "
            "only be sent again."
        )
    if found.state != "taken_back":
        set_state(connection, "taken_back", changes.c.id == change)
        if read_model(connection, model).base == change:
            _move_base(connection, model, change)
        note_removal(connection, model, lifts_hold=lifts_hold)
    return read_change(connection, model, change)


def note_removal(connection: Connection, model: str, *, lifts_hold: bool = True) -> None:
    """A person has taken something back, which is also what lifts the hold of a rollback."""
    rolled_back = False if lifts_hold else models.c.rolled_back
    note_revision(connection, model, removals=models.c.removals + 1, rolled_back=rolled_back)


def follow_production(connection: Connection, model: str, version: int) -> None:
    """Put in force the file rows that this version stands on, and what it said of the labels."""
    base = connection.scalar(select(versions.c.base).filter_by(model=model, version=version))
    _move_base(connection, model, base or 0)
    schemes = (changes.c.model == model) & (changes.c.kind == "scheme")
    own = (changes.c.version == version) & (changes.c.state == WAITING)
    earlier = (changes.c.version <= version) & (changes.c.state == "displaced")
    later = (changes.c.version > version) & (changes.c.state == "in_force")
    set_state(connection, "in_force", schemes, own | earlier)
    set_state(connection, "displaced", schemes, later)


def _move_base(connection: Connection, model: str, base: int) -> None:
    current, own = read_model(connection, model).base, changes.c.model == model
    while base:
        found = connection.execute(select(*_LIGHT).filter_by(id=base)).one()
        if found.state != "taken_back":
            break
        base = found.previous_base or 0
    if base == current:
        return
    first_time = (changes.c.id == base) & changes.c.previous_base.is_(None)
    connection.execute(update(changes).where(first_time).values(previous_base=current))
    files = own & FROM_FILE & (changes.c.state == "in_force")
    set_state(connection, "displaced", files)
    later = (changes.c.kind == "rows") & (changes.c.id > base) & (changes.c.state == "displaced")
    set_state(connection, "in_force", own, later | (changes.c.id == base))
    note_revision(connection, model, base=base)


def note_revision(connection: Connection, model: str, **values: object) -> None:
    update_model(connection, model, pool_revision=models.c.pool_revision + 1, **UNCOUNTED, **values)


def _listed(row: Row) -> Change:
    reversible = row.kind not in _IRREVERSIBLE and row.state != "taken_back"
    return Change(**row._asdict(), reversible=reversible)
