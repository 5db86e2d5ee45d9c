"""From answered spot checks to estimates and a verdict. Nothing here reads the store."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from tagwright.schemas.review import Estimate, Verdict

# Strata are joined until they have this many answers, since fewer would make the weights noisy.
_FEWEST_ANSWERS = 10
_MOSTLY_KNOWN = 0.9
# The latest checks are tested by themselves, as a long good past would hide a change.
_RECENT_WINDOWS = (25, 50, 100, 200, 400)
_RECENT_RISK = 0.01
_COLLAPSE_WINDOW = 100


@dataclass(frozen=True)
class Stratum:
    n_drawn: int
    rate: float


@dataclass
class Check:
    """A drawn row that has been judged. Labels that were not judged on it are left out."""

    stratum: int
    row: int
    given: dict[str, bool]
    """Whether each label that the caller got was right."""
    truth: Sequence[str] | None = None
    """The row's labels, if all were judged."""
    candidates: Sequence[tuple[str, float, bool]] = ()
    """Each label that a low enough cut would give, its probability, and whether it is right."""
    version: int = 0
    draws: int = 1
    handed: bool = True
    """False if the answer came by another way than the queue, and so not by chance."""
    weight: float = 0
    """The rows of traffic that it stands for."""
    share: float = 0
    """Its worth beside a check that the queue handed out, whatever the traffic."""


def weigh(strata: Mapping[int, Stratum], checks: Sequence[Check]) -> list[Check]:
    """Set the checks' weights, and return those that may be used, in the same order.

    This is sampling in two phases. The draws that the pool could answer by itself, such as
    training rows and rows that someone complained of, are known in full and stand for themselves.
    Those that reviewers answered are a random sample of the rest, and stand for all of that.
    """
    by_stratum = defaultdict(list)
    for check in checks:
        by_stratum[check.stratum].append(check)
    for block in _blocks(strata, by_stratum):
        own = [(check, check.draws / strata[n].rate) for n in block for check in by_stratum[n]]
        drawn = sum(strata[n].n_drawn / strata[n].rate for n in block)
        known = sum(rows for check, rows in own if not check.handed)
        answered = sum(rows for check, rows in own if check.handed)
        answer_rate = answered / max(drawn - known, answered) if answered else 1
        for check, rows in own:
            check.weight = rows / answer_rate if check.handed else rows
            check.share = 1 if check.handed else answer_rate
    return [check for check in checks if check.weight]


def _blocks(strata: Mapping[int, Stratum], checks: Mapping[int, list[Check]]) -> list[list[int]]:
    """Runs of strata that have enough answers. Those after the last answer are in none."""
    blocks: list[list[int]] = []
    run: list[int] = []
    n_measured = n_answered = n_open = n_drawn = 0
    for number in sorted(strata):
        run.append(number)
        n_handed = sum(check.handed for check in checks[number])
        n_known = sum(check.draws for check in checks[number])
        if n_handed or n_known >= _MOSTLY_KNOWN * max(strata[number].n_drawn, 1):
            n_measured = len(run)
        n_answered += n_handed
        n_drawn += strata[number].n_drawn
        n_open += strata[number].n_drawn - n_known
        if n_measured and (n_answered >= _FEWEST_ANSWERS or n_open <= 0 < n_drawn):
            blocks.append(run)
            run, n_measured, n_answered, n_open, n_drawn = [], 0, 0, 0, 0
    if n_measured:
        blocks.append((blocks.pop() if blocks else []) + run[:n_measured])
    return blocks


def ratio(parts: Iterable[tuple[int, float, float]], risk: float = 0.025) -> Estimate:
    """Hits over trials, from each check's row and its weighted hits and trials.

    The labels of one row err together, and so do its repeats, so the variance is that of whole
    rows. It gives the number of independent trials that they are worth, and Clopper and Pearson's
    interval is taken for that many (Korn and Graubard, 1998). `risk` is that of each end.
    """
    table = np.array([part for part in parts if part[2]], float)
    if not len(table):
        return Estimate(estimate=None, interval=(0, 1))
    _, rows = np.unique(table[:, 0], return_inverse=True)
    hits, trials = np.bincount(rows, table[:, 1]), np.bincount(rows, table[:, 2])
    total, typical = trials.sum(), trials @ trials / trials.sum()
    estimate = min(hits.sum() / total, 1)
    # A few errors cannot show how they cluster, so one right and one wrong row are imagined.
    hits, trials = np.append(hits, [typical, 0]), np.append(trials, [typical, typical])
    smoothed = hits.sum() / trials.sum()
    size = (
        smoothed * (1 - smoothed) * total * trials.sum() / ((hits - smoothed * trials) ** 2).sum()
    )
    right, wrong = size * estimate, size * (1 - estimate)
    low = betaincinv(right, wrong + 1, risk) if right else 0
    high = betaincinv(right + 1, wrong, 1 - risk) if wrong else 1
    return Estimate(estimate=estimate, interval=(low, high))


def precision(checks: Iterable[Check]) -> Estimate:
    return ratio((c.row, c.weight * sum(c.given.values()), c.weight * len(c.given)) for c in checks)


def recall(checks: Iterable[Check]) -> Estimate:
    return ratio(
        (check.row, check.weight * sum(check.given.values()), check.weight * len(check.truth))
        for check in checks
        if check.truth is not None
    )


def by_label(checks: Iterable[Check]) -> dict[str, list[Check]]:
    """The checks that bear on each label, as if there were no other."""
    found = defaultdict(list)
    for check in checks:
        for label in {*check.given, *(check.truth or ())}:
            given = {label: check.given[label]} if label in check.given else {}
            truth = None if check.truth is None else [label] * (label in check.truth)
            own = Check(check.stratum, check.row, given, truth)
            own.weight, own.share = check.weight, check.share
            found[label].append(own)
    return found


def verdict(checks: Sequence[Check], promised: float | None) -> Verdict:
    """The checks are newest first."""
    giving = [check for check in checks if check.given]
    if promised is None or not giving:
        return "unknown"
    low, high = precision(giving).interval
    if high < promised or _has_fallen(giving, promised):
        return "short"
    return "holds" if low >= promised else "unknown"


def _has_fallen(checks: Sequence[Check], promised: float) -> bool:
    for size in _RECENT_WINDOWS:
        if size < len(checks) and _unweighted(checks[:size], _RECENT_RISK)[1] < promised:
            return True
    # A label that has changed its meaning shows in far fewer checks than the whole does.
    latest = checks[:_COLLAPSE_WINDOW]
    if _unweighted(latest)[0] >= promised:
        return False
    return any(_unweighted(own)[1] < min(0.5, promised) for own in by_label(latest).values())


def _unweighted(checks: Iterable[Check], risk: float = 0.025) -> tuple[float, float]:
    parts = ((c.row, c.share * sum(c.given.values()), c.share * len(c.given)) for c in checks)
    return ratio(parts, risk).interval
