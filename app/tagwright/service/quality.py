"""What callers were given, held against what the pool says of the same rows today."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row

from tagwright.rows.judgements import MergedRow
from tagwright.rows.labels import label_key
from tagwright.rows.scheme import Scheme
from tagwright.schemas.review import LabelQuality, Quality, QualityDay, QualityQuery
from tagwright.service import spot_checks
from tagwright.service.access import Call, Role, use_case
from tagwright.service.review import count_waiting
from tagwright.service.spot_checks import Check, Stratum
from tagwright.store.models.catalog import read_entry, require_model
from tagwright.store.pool.reading import PoolReader
from tagwright.store.review.checks import read_judged, read_strata, today
from tagwright.store.review.policies import read_policy

_MOST_CHECKS = 20_000
_MOST_LABELS = 1000


@use_case(Role.PREDICT)
def get_quality(call: Call, model: str, query: QualityQuery) -> Quality:
    with call.store.database.read() as connection:
        require_model(connection, model)
        version = None
        if query.version is not None:
            entry = read_entry(connection, model)
            # A version's checks outlast it.
            is_number = query.version.isdigit() and 0 < int(query.version) <= entry.latest
            version = int(query.version) if is_number else entry.resolve(model, query.version)
        checks = read_checks(connection, model, query.days, version)
        return report(connection, model, query.days, version, checks)


def read_checks(connection: Connection, model: str, days: int, version: int | None) -> list[Check]:
    """The answered spot checks, weighed, and newest first."""
    strata = {each.number: each for each in read_strata(connection, model, days, version)}
    records = read_judged(connection, model, days, version, about=_MOST_CHECKS)
    pool = PoolReader(connection, model)
    rows = {each.number: each.merged for each in pool.read({record.row for record in records})}
    checks = [
        _judge(record, strata[record.stratum].version, rows[record.row], pool.history.scheme)
        for record in records
        if record.stratum in strata and record.row in rows
    ]
    drawn = {number: Stratum(each.n_drawn, each.rate) for number, each in strata.items()}
    return spot_checks.weigh(drawn, [check for check in checks if check is not None])


def _judge(record: Row, version: int, row: MergedRow, scheme: Scheme) -> Check | None:
    """None for a row that nobody was asked about, and whose judgements leave a label open."""
    present = {label_key(name): name for name in row.labels}
    absent = set(map(label_key, row.rejected))

    def read(name: str) -> tuple[str, bool | None]:
        """Today's name, and whether the row has that label. Nothing is known of a retired one."""
        key = label_key(now := scheme.canonical(name) or "")
        if key in present:
            return present[key], True
        return now, False if now and (row.complete or key in absent) else None

    answers = dict(map(read, record.given))
    if not record.handed and any(name and right is None for name, right in answers.items()):
        return None
    return Check(
        record.stratum,
        record.row,
        given={name: right for name, right in answers.items() if right is not None},
        truth=row.labels if row.complete else None,
        candidates=[
            (name, probability, right)
            for name, probability in record.candidates.items()
            if (right := read(name)[1]) is not None
        ],
        version=version,
        draws=record.draws,
        handed=record.handed,
    )


def report(
    connection: Connection, model: str, days: int, version: int | None, checks: Sequence[Check]
) -> Quality:
    promised = read_policy(connection, model).precision
    strata = read_strata(connection, model, days, version)
    labels = {
        label: LabelQuality(
            **_measure(own),
            n_given=len({check.row for check in own if check.given}),
            verdict=spot_checks.verdict(own, promised),
        )
        for label, own in sorted(
            spot_checks.by_label(checks).items(),
            key=lambda item: (-sum(len(check.given) for check in item[1]), item[0]),
        )[:_MOST_LABELS]
    }
    return Quality(
        **_measure(checks),
        **_traffic(strata),
        model=model,
        version=version,
        days=days,
        promised=promised,
        verdict=spot_checks.verdict(checks, promised),
        waiting=count_waiting(connection, model),
        labels=labels,
        series=_series(strata, checks, days),
    )


def _series(strata: Sequence[Row], checks: Sequence[Check], days: int) -> list[QualityDay]:
    day_of = {each.number: each.day for each in strata}
    strata_of, checks_of = defaultdict(list), defaultdict(list)
    for each in strata:
        strata_of[each.day].append(each)
    for check in checks:
        checks_of[day_of.get(check.stratum)].append(check)
    return [
        QualityDay(
            day=datetime.fromtimestamp(day * 86400, UTC).date(),
            **_measure(checks_of[day]),
            **_traffic(strata_of[day]),
        )
        for day in range(today() - days, today() + 1)
    ]


def _measure(checks: Sequence[Check]) -> dict[str, Any]:
    return {
        "n_checked": len({check.row for check in checks}),
        "precision": spot_checks.precision(checks),
        "recall": spot_checks.recall(checks),
    }


def _traffic(strata: Sequence[Row]) -> dict[str, Any]:
    n_rows, n_automatic = sum(one.n_rows for one in strata), sum(one.n_automatic for one in strata)
    return {"n_rows": n_rows, "automatic_share": n_automatic / n_rows if n_rows else None}
