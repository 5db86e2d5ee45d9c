"""Which rows are held out, so that a report foretells rows that are really new.

A row's fold follows from its inputs. So two versions share their folds, and what differs between
their held-out answers is the change in the data, and not the luck of a split.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from tagwright.rows.dataset import Dataset, Rows
from tagwright.rows.identity import mix, row_keys
from tagwright.schemas.spec import TrainSpec

N_FOLDS = 5
MOST_ROWS_FOR_FOLDS = 5000
# One hold-out is a fifth of the rows, within these bounds on rows and on rows × labels.
MOST_HELD_ROWS, MOST_HELD_CELLS = 10_000, 3_000_000
# A row that occurs more often, or among fewer kinds of row, will come again in use. Hiding all its
# copies from a fit would teach the calibrator that the model knows nothing of it.
_MOST_COPIES, _FEWEST_DISTINCT = 5, 100
_FEWEST_NEAR_COPY_GROUPS = 20
_FEWEST_LATE_ROWS = 4
# Chance spreads neither a label of so few rows nor groups of this share of the rows evenly.
_RARE_LABEL, _LARGE_GROUP = 15, 0.02
# Weights and recency narrow the rows that figures come from down to about this many at least.
_ENOUGH_ROWS = 200

Kind = Literal["random", "time", "group"]


@dataclass(frozen=True)
class Split:
    kind: Kind
    groups: np.ndarray
    """Shape (rows,): a number from 0, shared by the rows that are held out together."""
    draws: np.ndarray
    """Shape (rows,), uint64: a hash of the seed and the inputs, equal within a group."""
    folds: list[np.ndarray]
    """The rows that each trial fit leaves out. Every choice and the report come from these."""
    audited: list[np.ndarray]
    """Further folds, which only get held-out answers."""
    reported: np.ndarray
    """Shape (rows,), true for a sample that is like traffic. The report is of those held out."""
    latest: np.ndarray | None
    """Shape (rows,), true for those that choose a precision's cut, if the rows have an order."""
    n_near_copies: int
    warnings: list[str]

    @property
    def method(self) -> Literal["cross_validation", "holdout"]:
        return "cross_validation" if len(self.folds) > 1 and self.kind != "time" else "holdout"


def split_rows(
    dataset: Dataset,
    keys: np.ndarray,
    spec: TrainSpec,
    n_scores: int,
    *,
    near_copies: np.ndarray | None = None,
    arrival: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Split:
    """`keys` are the rows' `row_keys`, and `n_scores` the labels that a row is scored on."""
    n_rows, warnings = len(keys), list[str]()
    share = min(1 / N_FOLDS, MOST_HELD_ROWS / n_rows, MOST_HELD_CELLS / n_scores / n_rows)
    copies = _copies(keys, near_copies, warnings)
    kind, groups = _grouped(dataset, copies, warnings)
    draws = _draws(keys, groups, dataset.groups if kind == "group" else None, spec.seed)
    kinds = _connected(keys, keys if near_copies is None else near_copies)
    n_copies = int((np.bincount(kinds)[kinds] > 1).sum())

    held, undated = np.zeros(n_rows, bool), np.ones(n_rows, bool)
    if dataset.times is not None:
        # A group is as late as its last row.
        last = np.full(groups.max() + 1, np.nan)
        np.fmax.at(last, groups, dataset.times)
        if (held := _latest_dated(last[groups], share)).any():
            kind, undated = "time", np.isnan(last[groups])
        else:
            warnings.append(
                "Too few rows are later than the others, so rows were not held out by time."
            )
    # Rows with no time, such as feedback, are held out as if no row had one.
    fold_of_row = assign_folds(dataset.labels, groups, draws, N_FOLDS)
    if n_rows <= MOST_ROWS_FOR_FOLDS:
        masks = [undated & (fold_of_row == fold) for fold in range(N_FOLDS)]
        masks[0] |= held
    else:
        masks = [held | (undated & _first_drawn(groups, draws, share))]
    rest = ~np.any(masks, axis=0) & spec.audit
    audited = [rest & (fold_of_row.clip(1) == fold) for fold in range(1, N_FOLDS)]

    reported = _like_traffic(keys, weights)
    latest = _latest(_recency(dataset.times, arrival, n_rows), reported)
    if latest is None and kind == "time":
        latest = reported
    folds, audits = ([np.flatnonzero(m) for m in each if m.any()] for each in (masks, audited))
    return Split(kind, groups, draws, folds, audits, reported, latest, n_copies, warnings)


def assign_folds(
    labels: csr_array, groups: np.ndarray, draws: np.ndarray, n_folds: int
) -> np.ndarray:
    """Each row's fold: the one that its draw falls in, unless that has its fill of such rows.

    This is hashing with bounded loads (Mirrokni, Thorup and Zadimoghaddam, 2018). Only rare labels
    and large groups have a bound, so a new row moves hardly any other.
    """
    _, leaders, group_of_row, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    folds = ((draws[leaders] >> np.uint64(32)).astype(np.int64) * n_folds) >> 32
    having, label = labels[leaders].nonzero()
    counts = np.bincount(label)[label]
    rare = np.flatnonzero(counts <= _RARE_LABEL)
    rarest_last = rare[np.argsort(-counts[rare], kind="stable")]
    strata = dict(zip(having[rarest_last].tolist(), label[rarest_last].tolist(), strict=True))
    strata |= dict.fromkeys(np.flatnonzero(sizes > max(_LARGE_GROUP * len(groups), 1)).tolist(), -1)
    totals, loads = Counter(strata.values()), Counter[tuple[int, int]]()
    for group in sorted(strata, key=lambda group: draws[leaders[group]]):
        stratum, fold = strata[group], int(folds[group])
        while loads[stratum, fold] >= totals[stratum] / n_folds:
            fold = (fold + 1) % n_folds
        loads[stratum, fold] += 1
        folds[group] = fold
    return folds[group_of_row]


def _copies(keys: np.ndarray, near_copies: np.ndarray | None, warnings: list[str]) -> np.ndarray:
    """Number the sets of copies. One left in a fit would give a held-out row's labels away."""
    _, firsts, kind, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    together = (sizes[kind] <= _MOST_COPIES) & (len(firsts) >= _FEWEST_DISTINCT)
    exact = np.where(together, firsts[kind], np.arange(len(keys)))
    if near_copies is None or near_copies.max() + 1 == len(keys):
        return exact
    groups = _connected(exact, near_copies)
    if groups.max() + 1 >= _FEWEST_NEAR_COPY_GROUPS and _can_be_split(groups):
        return groups
    warnings.append(
        "Most rows are near copies of a few texts, too few to hold them out together. Expect lower "
        "figures and a lower precision on texts that are worded otherwise."
    )
    return exact


def _grouped(dataset: Dataset, copies: np.ndarray, warnings: list[str]) -> tuple[Kind, np.ndarray]:
    if dataset.groups is None:
        return "random", _connected(copies)
    leaders: dict[str, int] = {}
    named = [
        row if name is None else leaders.setdefault(name, row)
        for row, name in enumerate(dataset.groups)
    ]
    # Copies in different groups can chain most groups into one. The user's groups then come first.
    if _can_be_split(groups := _connected(copies, np.array(named))):
        return "group", groups
    if (groups := _connected(np.array(named))).any():
        return "group", groups
    warnings.append("All rows are in one group, so they were held out at random.")
    return "random", _connected(copies)


def _can_be_split(groups: np.ndarray) -> bool:
    return bool(np.bincount(groups).max() <= len(groups) / 2)


def _connected(*groupings: np.ndarray) -> np.ndarray:
    """Number the sets of rows that are linked, by sharing a number in any of the groupings."""
    n_rows, leaders = len(groupings[0]), []
    for grouping in groupings:
        _, firsts, own = np.unique(grouping, return_index=True, return_inverse=True)
        leaders.append(firsts[own])
    edges = (np.tile(np.arange(n_rows), len(leaders)), np.concatenate(leaders))
    graph = coo_array((np.ones(len(edges[0])), edges), (n_rows, n_rows))
    return connected_components(graph, directed=False)[1]


def _draws(
    keys: np.ndarray, groups: np.ndarray, names: list[str | None] | None, seed: int
) -> np.ndarray:
    """A group goes by its name, or else by its least key, which a new member seldom changes."""
    order = np.argsort(keys, kind="stable")
    copy_number = np.empty(len(keys), np.uint64)
    copy_number[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    own = mix(keys + copy_number)
    if names is not None:
        of_names = row_keys(Rows(np.empty((len(keys), 0)), {"group": names}))
        own = np.where([name is None for name in names], own, of_names)
    least = np.full(groups.max() + 1, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, groups, own)
    return mix(least + np.uint64(seed))[groups]


def _first_drawn(groups: np.ndarray, draws: np.ndarray, share: float) -> np.ndarray:
    """True for the groups with the lowest draws that stay within a share of the rows, or one."""
    left_out = np.sort(draws)[int(share * len(groups))]
    return (draws < left_out) | (draws == draws.min())


def _latest_dated(times: np.ndarray, share: float) -> np.ndarray:
    """True for the latest share of the rows with a time, or nowhere if they cannot be set apart."""
    if len(dated := times[~np.isnan(times)]):
        start = np.quantile(dated, 1 - share, method="higher")
        # Rows of one moment stay together, on whichever side leaves most of them to learn from.
        for late in (times >= start, times > start):
            if _FEWEST_LATE_ROWS <= late.sum() <= len(late) / 2:
                return late
    return np.zeros(len(times), bool)


def _like_traffic(keys: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """A sample that has each row in proportion to its weight.

    Every figure and bound then holds as it stands, where weights would need a formula for each.
    """
    if weights is None:
        return np.ones(len(keys), bool)
    priorities = mix(~keys) / 2.0**64 * weights.max() / weights.clip(1e-9)
    return priorities <= max(np.sort(priorities)[:_ENOUGH_ROWS][-1], 1)


def _recency(times: np.ndarray | None, arrival: np.ndarray | None, n_rows: int) -> np.ndarray:
    """Each row's rank by time. One with none comes after all the times that arrived before it."""
    arrival = np.zeros(n_rows, int) if arrival is None else np.unique_inverse(arrival)[1]
    if times is None:
        return arrival
    known_by = np.full(arrival.max() + 1, -np.inf)
    np.fmax.at(known_by, arrival, times)
    undated = np.isnan(times)
    filled = np.where(undated, np.maximum.accumulate(known_by)[arrival], times)
    return np.unique_inverse(filled)[1] * (len(known_by) + 1) + undated * (arrival + 1)


def _latest(recency: np.ndarray, reported: np.ndarray) -> np.ndarray | None:
    """About the latest fifth of the reported rows. None if that would have to be all of them."""
    wanted = max(int(reported.sum()) // N_FOLDS, _ENOUGH_ROWS)
    start = np.sort(recency[reported])[-wanted - 1 :][0]
    for latest in (reported & (recency > start), reported & (recency >= start)):
        if wanted / 2 <= latest.sum() < reported.sum():
            return latest
    return None
