"""A pool's scheme, and when each of its labels came into use."""

from functools import cached_property

from sqlalchemy import Connection, select

from tagwright.rows.labels import label_key
from tagwright.rows.scheme import Scheme
from tagwright.schemas.scheme import LabelScheme
from tagwright.store.pool.changes import add_change
from tagwright.store.pool.tables import WAITING, changes

_MOST_CACHED = 64
# A scheme of thousands of labels takes far longer to check than a row takes to read.
_schemes: dict[tuple[int, float], Scheme] = {}


def read_scheme(connection: Connection, model: str, at: int | None = None) -> Scheme:
    """The scheme in force, or the one that was so at a change."""
    query = select(changes.c.id, changes.c.created_at).filter_by(
        model=model, kind="scheme", state="in_force"
    )
    if at is not None:
        query = query.where(changes.c.id <= at)
    latest = connection.execute(query.order_by(changes.c.id.desc()).limit(1)).first()
    if latest is None:
        return Scheme.of(None)
    if (scheme := _schemes.get(key := (latest.id, latest.created_at))) is None:
        stored = connection.scalar(select(changes.c.details).filter_by(id=latest.id))
        scheme = Scheme.of(LabelScheme.model_validate(stored))
        if len(_schemes) >= _MOST_CACHED:
            _schemes.clear()
        _schemes[key] = scheme
    return scheme


def add_scheme(
    connection: Connection, model: str, who: str, described: LabelScheme, **values: object
) -> int:
    details = described.model_dump(mode="json", exclude_defaults=True)
    names = list(described.labels)
    return add_change(connection, model, "scheme", who, details=details, labels=names, **values)


def propose_scheme(
    connection: Connection, model: str, who: str, described: LabelScheme, version: int
) -> None:
    """What a version says of the labels becomes the model's scheme if it is promoted."""
    if described != read_scheme(connection, model).described:
        add_scheme(connection, model, who, described, state=WAITING, version=version)


class StoredLabelHistory:
    """Reads what a merge asks for, which is seldom more than the scheme."""

    def __init__(self, connection: Connection, model: str, scheme: Scheme | None = None) -> None:
        self._connection, self._model = connection, model
        self.scheme = scheme or read_scheme(connection, model)

    def scheme_at(self, change: int) -> Scheme:
        return read_scheme(self._connection, self._model, change)

    def was_in_use(self, name: str, change: int) -> bool:
        return self.first_use(name) <= change

    def first_use(self, name: str) -> float:
        """The first change to name a label, under any of its names."""
        return self._first_uses.get(label_key(name), float("inf"))

    @cached_property
    def _first_uses(self) -> dict[str, int]:
        query = select(changes.c.id, changes.c.labels).filter_by(model=self._model)
        query = query.where(changes.c.state.in_(("in_force", "displaced")))
        by_name: dict[str, int] = {}
        for change, names in self._connection.execute(query.order_by(changes.c.id.desc())):
            by_name.update(dict.fromkeys(names, change))
        first: dict[str, int] = {}
        for name, change in sorted(by_name.items(), key=lambda item: item[1]):
            if today := self.scheme.canonical(name):
                for each in (today, *self.scheme.ancestors(today)):
                    first.setdefault(label_key(each), change)
        return first
