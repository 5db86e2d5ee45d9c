"""Whether traffic has moved away from the rows that a version was judged on.

A share has drifted when the gap is both large enough to matter and too large for chance. Fisher's
exact test sees to the second, and allows for the noise on both sides: the expected shares come from
a limited number of held-out rows. The first keeps a trivial shift on a million rows quiet.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import hypergeom

from tagwright.schemas.info import ModelInfo
from tagwright.schemas.prediction import MIN_FAMILIARITY
from tagwright.store.models.traffic import Counts

# A few rows are somebody trying the model out.
_FEWEST_ROWS = 50
# The chances of a false alarm. They add up to 2%, and the labels share theirs.
_NOVEL_RISK, _EMPTY_RISK, _LABELS_RISK = 0.01, 0.005, 0.005
_LEAST_ROW_GAP = 0.05
_LEAST_LABEL_GAP = 0.02
_LEAST_ODDS_RATIO = 1.5
_MOST_LABELS_NAMED = 5


@dataclass(frozen=True)
class Expected:
    """Shares of the held-out rows. Each is None where the version has no record of it."""

    names: list[str]
    n_rows: int = 0
    novel: float | None = None
    empty: float | None = None
    labels: np.ndarray | None = None
    """Shape (labels,). NaN, which never drifts, for one that most held-out rows did not know."""

    @classmethod
    def of(cls, info: ModelInfo) -> Self:
        report = info.report
        if report is None or report.empty_share is None:
            return cls(info.labels)
        given = np.array([report.labels[name].n_given for name in info.labels], float)
        # Familiarity is a rank among held-out rows, so this share is novel by construction.
        novel = MIN_FAMILIARITY
        return cls(info.labels, report.n_rows, novel, report.empty_share, given / report.n_rows)


@dataclass(frozen=True)
class Drift:
    reasons: list[str]
    labels: list[int]
    """The positions of the labels that moved, furthest first."""


def find_drift(counts: Counts, expected: Expected) -> Drift:
    if counts.n_rows < _FEWEST_ROWS or expected.labels is None:
        return Drift([], [])
    reasons = []
    for count, share, risk, what in (
        (counts.n_novel, expected.novel, _NOVEL_RISK, "look unlike the training data"),
        (counts.n_empty, expected.empty, _EMPTY_RISK, "got no label"),
    ):
        seen = count / counts.n_rows
        # Fewer such rows than expected are no cause for alarm.
        if share is None or seen - share < _LEAST_ROW_GAP:
            continue
        if _chance(count, counts.n_rows, share, expected.n_rows) < risk:
            reasons.append(f"{seen:.0%} of the rows {what}, where {share:.0%} was expected.")

    seen_shares = label_shares(counts, len(expected.names))
    moved = _moved_labels(seen_shares, counts.n_rows, expected.labels, expected.n_rows)
    for label in moved[:_MOST_LABELS_NAMED]:
        reasons.append(
            f"The label {expected.names[label]!r} went to {seen_shares[label]:.1%} of the rows, "
            f"where {expected.labels[label]:.1%} was expected."
        )
    if len(moved) > _MOST_LABELS_NAMED:
        reasons.append(f"In all, {len(moved)} labels have moved.")
    return Drift(reasons, moved)


def label_shares(counts: Counts, n_labels: int) -> np.ndarray:
    """Shape (labels,)."""
    given = np.zeros(n_labels)
    given[list(counts.labels)] = list(counts.labels.values())
    return given / max(counts.n_rows, 1)


def _moved_labels(seen: np.ndarray, n_seen: int, expected: np.ndarray, n_held: int) -> list[int]:
    high, low = np.maximum(seen, expected), np.minimum(seen, expected)
    odds_differ = high * (1 - low) >= _LEAST_ODDS_RATIO * low * (1 - high)
    candidates = np.flatnonzero(odds_differ & (high - low >= _LEAST_LABEL_GAP))
    # Any label may move, and either way (Bonferroni).
    risk = _LABELS_RISK / (2 * len(seen))
    moved = [
        label
        for label in candidates.tolist()
        if _chance(round(seen[label] * n_seen), n_seen, expected[label], n_held) < risk
    ]
    return sorted(moved, key=lambda label: low[label] - high[label])


def _chance(count: int, n_seen: int, share: float, n_held: int) -> float:
    """Of a gap this large in this direction, if traffic and held-out rows were drawn alike."""
    held = round(share * n_held)
    # The held-out rows as a draw from all the rows: their count is the smaller one to sum over.
    urn = (n_seen + n_held, count + held, n_held)
    if count / n_seen > share:
        return float(hypergeom.cdf(held, *urn))
    return float(hypergeom.sf(held - 1, *urn))
