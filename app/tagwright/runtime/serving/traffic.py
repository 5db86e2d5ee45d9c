"""A version's traffic as callers see it: shares, the drift verdict and a series by the hour."""

import math
from functools import lru_cache

import numpy as np

from tagwright.errors import NotFoundError
from tagwright.runtime.serving.counting import TrafficCounter, current_hour
from tagwright.runtime.serving.drift import Expected, find_drift, label_shares
from tagwright.schemas.traffic import LabelTraffic, Traffic, TrafficHour
from tagwright.store import Store
from tagwright.store.models.traffic import Counts

DEFAULT_HOURS = 24

_MOST_LABELS = 5000
_MOST_LABELS_IN_A_SERIES = 20
_MOST_VERSIONS_WATCHED = 200


class TrafficReports:
    """Every call blocks. Each first writes this process's counts, so a caller sees its own."""

    def __init__(self, store: Store, counter: TrafficCounter) -> None:
        self._store = store
        self._counter = counter
        # A version never changes, and its record is long.
        self._expected = lru_cache(2 * _MOST_VERSIONS_WATCHED)(self._read_expected)

    def of_version(self, model: str, reference: int | str, hours: int) -> Traffic:
        self._counter.write()
        number, _ = self._store.models.bundle_id(model, reference)
        return self._report(model, number, hours, _MOST_LABELS)

    def of_aliases(self) -> list[tuple[str, Traffic]]:
        """The last day of the versions that have an alias, each with a few labels."""
        self._counter.write()
        aliased = [
            (model, alias, number)
            for model, entry in self._store.models.catalog().models.items()
            for alias, number in entry.aliases.items()
        ]
        reports = []
        for model, alias, number in aliased[:_MOST_VERSIONS_WATCHED]:
            try:
                report = self._report(model, number, DEFAULT_HOURS, _MOST_LABELS_IN_A_SERIES)
            except NotFoundError:
                continue  # It has just been deleted.
            reports.append((alias, report))
        return reports

    def _read_expected(self, model: str, version: int) -> Expected:
        return Expected.of(self._store.models.version(model, version))

    def _report(self, model: str, version: int, hours: int, max_labels: int) -> Traffic:
        expected = self._expected(model, version)
        # The hour under way comes on top, so that the period is never shorter than was asked.
        now = current_hour()
        by_hour = self._store.traffic.since(model, version, now - hours)
        total = Counts()
        for counts in by_hour.values():
            total += counts
        # One input that is sent a thousand times is one piece of evidence.
        drift = find_drift(total.without_repeats(), expected)
        shares = label_shares(total, len(expected.names))
        commonest = np.argsort(-shares, kind="stable")[:max_labels].tolist()
        listed = list(dict.fromkeys(drift.labels + commonest))[:max_labels]
        charted = listed[:_MOST_LABELS_IN_A_SERIES]
        whole = _hour(now, total, expected, [])
        return Traffic(
            model=model,
            version=version,
            hours=hours,
            n_rows=total.n_rows,
            novel_share=whole.novel_share,
            empty_share=whole.empty_share,
            expected_novel_share=expected.novel,
            expected_empty_share=expected.empty,
            labels={expected.names[label]: _label(label, total, expected) for label in listed},
            drift=bool(drift.reasons),
            reasons=drift.reasons,
            series=[
                _hour(hour, by_hour.get(hour, Counts()), expected, charted)
                for hour in range(now - hours, now + 1)
            ],
        )


def _label(label: int, counts: Counts, expected: Expected) -> LabelTraffic:
    usual = None
    if expected.labels is not None and not math.isnan(expected.labels[label]):
        usual = expected.labels[label]
    return LabelTraffic(share=_share(counts.labels[label], counts), expected=usual)


def _hour(hour: int, counts: Counts, expected: Expected, labels: list[int]) -> TrafficHour:
    shares = {}
    if counts.n_rows:
        shares = {expected.names[label]: counts.labels[label] / counts.n_rows for label in labels}
    return TrafficHour(
        hour=hour * 3600,
        n_rows=counts.n_rows,
        novel_share=None if expected.novel is None else _share(counts.n_novel, counts),
        empty_share=_share(counts.n_empty, counts),
        labels=shares,
    )


def _share(count: int, counts: Counts) -> float | None:
    return count / counts.n_rows if counts.n_rows else None
