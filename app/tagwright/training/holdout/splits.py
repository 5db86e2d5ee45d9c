"""Which rows are held out, so that a report foretells rows that are really new."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from tagwright.algorithms.matrices import Matrix
from tagwright.algorithms.sampling import stratified_folds
from tagwright.rows.dataset import Dataset
from tagwright.rows.identity import mix
from tagwright.schemas.spec import TrainSpec

N_FOLDS = 5
MOST_ROWS_FOR_FOLDS = 5000
# One hold-out is a fifth of the rows, within these bounds on rows and on rows × labels.
MOST_HELD_ROWS, MOST_HELD_CELLS = 10_000, 3_000_000
# A row that occurs more often, or among fewer kinds of row, will come again in use. Hiding all its
# copies from a fit would teach the calibrator that the model knows nothing of it.
_MOST_COPIES = 5
_FEWEST_DISTINCT = 100
_FEWEST_LATE_ROWS = 4
_NOTABLE_UNDATED_SHARE = 0.1


@dataclass(frozen=True)
class Split:
    kind: Literal["random", "time", "group"]
    groups: np.ndarray
    """Shape (rows,): a number from 0, shared by the rows that are held out together."""
    folds: list[np.ndarray]
    """The rows that each trial fit leaves out. Every choice and the report come from these."""
    audited: tuple[np.ndarray, ...] = ()
    """Further folds, which only get held-out answers."""
    warnings: tuple[str, ...] = ()

    @property
    def method(self) -> Literal["cross_validation", "holdout"]:
        return "cross_validation" if len(self.folds) > 1 else "holdout"


def split_rows(dataset: Dataset, keys: np.ndarray, spec: TrainSpec, n_scores: int) -> Split:
    """`keys` are the rows' `row_keys`, and `n_scores` the labels that a row is scored on."""
    n_rows = len(keys)
    share = min(1 / N_FOLDS, MOST_HELD_ROWS / n_rows, MOST_HELD_CELLS / n_scores / n_rows)
    split = _grouped(dataset, keys)
    if dataset.times is not None:
        split = _by_time(split, dataset.times, share)
    if not split.folds and n_rows <= MOST_ROWS_FOR_FOLDS:
        folds = _folds(dataset.labels, split.groups, np.arange(n_rows), N_FOLDS, spec.seed)
        return replace(split, folds=folds)
    if not split.folds:
        split = replace(split, folds=[_by_key(keys, split.groups, share, spec.seed)])
    if spec.audit:
        others = np.setdiff1d(np.arange(n_rows), split.folds[0])
        audited = _folds(dataset.labels, split.groups, others, N_FOLDS - 1, spec.seed)
        return replace(split, audited=tuple(audited))
    return split


def grouped_folds(labels: Matrix, groups: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each row's fold: `stratified_folds` of each group's first row, which the others follow."""
    _, leaders, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    order = np.argsort(leaders)
    folds = np.empty(len(leaders), int)
    folds[order] = stratified_folds(labels[leaders[order]], [1.0] * n_folds, seed)
    return folds[group_of_row]


def _folds(
    labels: csr_array, groups: np.ndarray, rows: np.ndarray, n_folds: int, seed: int
) -> list[np.ndarray]:
    folds = grouped_folds(labels[rows], groups[rows], n_folds, seed)
    return [rows[folds == fold] for fold in np.unique(folds)]


def _grouped(dataset: Dataset, keys: np.ndarray) -> Split:
    """A split with no folds yet. A copy left in a fit would give a held-out row's labels away."""
    own = np.arange(len(keys))
    _, firsts, kind, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    together = (sizes[kind] <= _MOST_COPIES) & (len(firsts) >= _FEWEST_DISTINCT)
    copies = np.where(together, firsts[kind], own)
    if dataset.groups is None:
        return Split("random", _connected(copies), [])
    leaders: dict[str, int] = {}
    named = [
        row if name is None else leaders.setdefault(name, row)
        for row, name in enumerate(dataset.groups)
    ]
    # Copies in different groups can chain most groups into one. The user's groups then come first.
    for groups in (_connected(copies, np.array(named)), _connected(np.array(named))):
        if np.bincount(groups).max() <= len(groups) / 2:
            return Split("group", groups, [])
    if groups.any():
        return Split("group", groups, [])
    warning = "All rows are in one group, so they were held out at random."
    return Split("random", _connected(copies), [], warnings=(warning,))


def _connected(*links: np.ndarray) -> np.ndarray:
    """Number the sets of rows that are linked. Each of `links` names one row for every row."""
    n_rows = len(links[0])
    edges = (np.tile(np.arange(n_rows), len(links)), np.concatenate(links))
    graph = coo_array((np.ones(len(edges[0])), edges), (n_rows, n_rows))
    return connected_components(graph, directed=False)[1]


def _by_time(split: Split, times: np.ndarray, share: float) -> Split:
    """Hold out the latest rows. A group is as late as its last row, and one with no time stays."""
    latest = np.full(split.groups.max() + 1, np.nan)
    np.fmax.at(latest, split.groups, times)
    own = latest[split.groups]
    dated = own[~np.isnan(own)]
    if len(dated):
        start = np.quantile(dated, 1 - share, method="higher")
        # Rows of one moment stay together, on whichever side leaves most of them to learn from.
        for late in (own >= start, own > start):
            if _FEWEST_LATE_ROWS <= late.sum() <= len(late) / 2:
                warnings = (*split.warnings, *_undated_warning(len(own) - len(dated), len(own)))
                return replace(split, kind="time", folds=[np.flatnonzero(late)], warnings=warnings)
    warning = "Too few rows are later than the others, so rows were not held out by time."
    return replace(split, warnings=(*split.warnings, warning))


def _undated_warning(n_undated: int, n_rows: int) -> list[str]:
    if n_undated < _NOTABLE_UNDATED_SHARE * n_rows:
        return []
    return [
        f"{n_undated:,} of the {n_rows:,} rows have no time, so none of them was held out, and the "
        "report says nothing of them. Give each file a time_column, also when retraining."
    ]


def _by_key(keys: np.ndarray, groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A draw that follows the rows' content.

    Two versions then hold out much the same rows, which are the only ones that both trained on
    and can be compared on.
    """
    order = np.argsort(keys, kind="stable")
    copy_number = np.empty(len(keys), np.uint64)
    copy_number[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    _, leaders = np.unique(groups, return_index=True)
    draws = mix(mix(keys + copy_number) + np.uint64(seed))[leaders]
    queue = np.argsort(draws)
    n_held = np.searchsorted(np.cumsum(np.bincount(groups)[queue]), share * len(keys), "right")
    return np.flatnonzero(np.isin(groups, queue[: max(n_held, 1)]))
