"""Each reviewed model's recent spot checks, in memory, so that a prediction need read nothing.

Every process works its cuts out from the same stored checks, so all replicas agree.
"""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from tagwright.schemas.review import Quality, QualityQuery
from tagwright.service.quality import read_checks, report
from tagwright.service.recalibration import live_cuts
from tagwright.service.spot_checks import Check
from tagwright.store import Store
from tagwright.store.review.policies import reviewed_revisions
from tagwright.tagger.decision import LiveCuts

_DAYS = QualityQuery().days
# Checks also come by traffic alone, and grow too old, with no change to the pool.
_STALE_SECONDS = 60
_CHECKS_FOR_A_CUT = 2000
_MOST_QUESTIONS = 8

_Question = tuple[int, float, bool]
"""A version, a precision, and whether that is by label."""


class _Reading(NamedTuple):
    revision: int
    at: float
    checks: list[Check]
    cuts: dict[_Question, LiveCuts | None]


class Monitor:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._readings: dict[str, _Reading] = {}
        self._refreshing = threading.Lock()

    def cuts(self, model: str, version: int, precision: float, by_label: bool) -> LiveCuts | None:
        """From memory."""
        if (reading := self._readings.get(model)) is None:
            return None
        if (question := (version, precision, by_label)) not in reading.cuts:
            reading.cuts[question] = _cuts(reading.checks, *question)
        return reading.cuts[question]

    def refresh(self) -> None:
        with self._refreshing, self._store.database.read() as connection:
            readings, now = {}, time.monotonic()
            for model, revision in reviewed_revisions(connection).items():
                known = self._readings.get(model)
                if not known or known.revision != revision or known.at < now - _STALE_SECONDS:
                    checks = read_checks(connection, model, _DAYS, None)
                    # What was asked lately is worked out here, so that no request waits for it.
                    asked = list(known.cuts)[-_MOST_QUESTIONS:] if known else []
                    cuts = {question: _cuts(checks, *question) for question in asked}
                    known = _Reading(revision, now, checks, cuts)
                readings[model] = known
            self._readings = readings

    def qualities(self, is_wanted: Callable[[str], bool]) -> list[Quality]:
        """Of the models whose `review` is on. This blocks."""
        self.refresh()
        with self._store.database.read() as connection:
            return [
                report(connection, model, _DAYS, None, reading.checks)
                for model, reading in self._readings.items()
                if is_wanted(model)
            ]


def _cuts(checks: list[Check], version: int, precision: float, by_label: bool) -> LiveCuts | None:
    """A version inherits its forerunners' checks, but a bad successor's do not count against it."""
    own = [check for check in checks if check.version <= version][:_CHECKS_FOR_A_CUT]
    return live_cuts(own, precision, by_label=by_label)
