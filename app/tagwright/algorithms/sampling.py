"""Seeded choices of rows that keep rare labels represented."""

import numpy as np

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.matrices import Matrix, as_labels


def label_lists(labels: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Row starts and column indices of the true entries, in the types that kernels take."""
    labels = as_labels(labels)
    return labels.indptr.astype(np.int64), labels.indices.astype(np.uint32)


def stratified_folds(labels: Matrix, shares: list[float], seed: int) -> np.ndarray:
    """Each row's fold, such that every label is divided about as `shares` says.

    This is iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011) with the labels'
    order fixed in advance: rows are dealt out by their rarest label, each to the fold that is
    furthest behind on that label.
    """
    starts, columns = label_lists(labels)
    n_rows, n_labels = len(starts) - 1, labels.shape[1]
    by_rarity = np.argsort(np.bincount(columns, minlength=n_labels), kind="stable")
    rarest = _least_by_row(starts, np.argsort(by_rarity)[columns], n_labels)
    order = np.lexsort((np.random.default_rng(seed).random(n_rows), rarest))
    # A last column, which every row has, stands for the folds' sizes.
    leading = np.append(by_rarity, n_labels)[rarest]
    return _deal(order, leading, starts, columns, np.array(shares) / sum(shares), n_labels)


def sample_rows(labels: Matrix, size: int | None, seed: int) -> np.ndarray:
    """`size` ascending positions, drawn to favour the rows of rare labels; None keeps all."""
    n_rows = labels.shape[0]
    if size is None or size >= n_rows:
        return np.arange(n_rows)
    starts, columns = label_lists(labels)
    rarest_count = _least_by_row(starts, np.bincount(columns)[columns], n_rows)
    keys = np.random.default_rng(seed).exponential(size=n_rows) * np.sqrt(rarest_count)
    return np.sort(np.argsort(keys)[:size])


def _least_by_row(starts: np.ndarray, values: np.ndarray, if_empty: int) -> np.ndarray:
    least = np.full(len(starts) - 1, if_empty)
    filled = np.diff(starts) > 0
    least[filled] = np.minimum.reduceat(values, starts[:-1][filled])
    return least


@kernel
def _deal(
    order: np.ndarray,
    leading: np.ndarray,
    starts: np.ndarray,
    labels: np.ndarray,
    shares: np.ndarray,
    n_labels: int,
) -> np.ndarray:
    dealt = np.zeros((len(shares), n_labels + 1))
    folds = np.empty(len(order), np.int64)
    for row in order:
        best, least = 0, (np.inf, np.inf)
        for fold in range(len(shares)):
            filled = (
                (dealt[fold, leading[row]] + 0.5) / shares[fold],
                (dealt[fold, n_labels] + 0.5) / shares[fold],
            )
            if filled < least:
                best, least = fold, filled
        folds[row] = best
        dealt[best, n_labels] += 1
        for label in labels[starts[row] : starts[row + 1]]:
            dealt[best, label] += 1
    return folds
