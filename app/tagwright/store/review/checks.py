"""Spot checks, and the strata of traffic that they were drawn from."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select, update

from tagwright.schemas.review import KEPT_DAYS
from tagwright.store.pool.tables import IN_FORCE, JUDGEMENTS_WITH_CHANGES, judgements
from tagwright.store.review.tables import checks, strata

# With fewer, a busy reviewer would make a stratum of every row.
_FEWEST_DRAWN = 10

_JUDGED = (
    select(judgements.c.row)
    .select_from(JUDGEMENTS_WITH_CHANGES)
    .where(judgements.c.labelled, IN_FORCE)
)


class Source(NamedTuple):
    """What the rows of a stratum share. `rate` is the policy's `spot_check` then."""

    model: str
    version: int
    rate: float


class Draw(NamedTuple):
    row: int
    given: list[str]
    candidates: dict[str, float]


def today() -> int:
    """Days since 1970, in UTC."""
    return int(time.time() // 86400)


def add_to_stratum(connection: Connection, source: Source, **counts: int) -> int:
    """Returns the number of the stratum, which is the open one."""
    key = source._asdict() | {"day": today(), "closed": False}
    number = connection.scalar(select(strata.c.number).filter_by(**key))
    if number is None:
        old = delete(strata).where(strata.c.day < today() - KEPT_DAYS)
        connection.execute(old.filter_by(model=source.model))
        empty = insert(strata).values(**key, n_rows=0, n_automatic=0, n_drawn=0)
        number = connection.execute(empty.returning(strata.c.number)).scalar_one()
    sums = {name: strata.c[name] + count for name, count in counts.items()}
    connection.execute(update(strata).filter_by(number=number).values(sums))
    return number


def add_checks(connection: Connection, stratum: int, draws: Sequence[Draw]) -> None:
    counts = Counter(draw.row for draw in draws)
    new = {draw.row: draw._asdict() | {"draws": counts[draw.row]} for draw in draws}
    present = select(checks.c.row).filter_by(stratum=stratum).where(checks.c.row.in_(counts))
    for row in connection.scalars(present).all():
        again = update(checks).filter_by(stratum=stratum, row=row)
        connection.execute(again.values(draws=checks.c.draws + new.pop(row)["draws"]))
    if new:
        connection.execute(insert(checks).values(stratum=stratum, handed=False), [*new.values()])


def note_handed(connection: Connection, model: str, numbers: Collection[int]) -> None:
    connection.execute(update(checks).where(checks.c.row.in_(numbers)).values(handed=True))
    still_open = update(strata).filter_by(model=model, day=today(), closed=False)
    connection.execute(still_open.where(strata.c.n_drawn >= _FEWEST_DRAWN).values(closed=True))


def read_strata(
    connection: Connection, model: str, days: int, version: int | None
) -> Sequence[Row]:
    return connection.execute(select(strata).where(_period(model, days, version))).all()


def read_judged(
    connection: Connection, model: str, days: int, version: int | None, *, about: int
) -> Sequence[Row]:
    """The checks whose row has a judgement, newest first, in whole strata of `about` checks."""
    is_judged = _JUDGED.where(judgements.c.row == checks.c.row).exists()
    query = select(checks).join(strata).where(_period(model, days, version), is_judged)
    query = query.order_by(checks.c.stratum.desc(), checks.c.row.desc())
    oldest = connection.scalar(query.with_only_columns(checks.c.stratum).offset(about).limit(1))
    return connection.execute(query.where(checks.c.stratum >= (oldest or 0))).all()


def judged_among(connection: Connection, numbers: Collection[int]) -> set[int]:
    return set(connection.scalars(_JUDGED.where(judgements.c.row.in_(numbers))))


def spot_checked(connection: Connection, model: str) -> set[int]:
    """The numbers of the rows that were drawn at random."""
    return set(connection.scalars(select(checks.c.row).join(strata).where(strata.c.model == model)))


def _period(model: str, days: int, version: int | None) -> ColumnElement[bool]:
    """Today comes on top of `days`, so that the period is never shorter than was asked."""
    own = (strata.c.model == model) & (strata.c.day >= today() - days)
    return own if version is None else own & (strata.c.version == version)
