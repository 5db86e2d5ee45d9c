"""Seeded choices of rows that keep rare labels represented."""

import numpy as np

from tagwright.algorithms.jit import kernel


def label_lists(Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Row starts and column indices of the true entries of a boolean matrix."""
    starts = np.concatenate([[0], np.cumsum(np.count_nonzero(Y, axis=1))])
    return starts.astype(np.int64), np.nonzero(Y)[1].astype(np.uint32)


def stratified_folds(Y: np.ndarray, shares: list[float], seed: int) -> np.ndarray:
    """Each row's fold, such that every label is divided about as `shares` says.

    This is iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011) with the labels'
    order fixed in advance: rows are dealt out by their rarest label, each to the fold that is
    furthest behind on that label.
    """
    n = len(Y)
    counts = Y.sum(axis=0)
    by_rarity = np.argsort(counts, kind="stable")
    rarest = np.where(Y.any(axis=1), Y[:, by_rarity].argmax(axis=1), len(counts))
    order = np.lexsort((np.random.default_rng(seed).random(n), rarest))
    # A last column, which every row has, stands for the folds' sizes.
    leading = np.append(by_rarity, len(counts))[rarest]
    return _deal(order, leading, *label_lists(Y), np.array(shares) / sum(shares), len(counts))


def sample_rows(Y: np.ndarray, size: int | None, seed: int) -> np.ndarray:
    """`size` ascending positions, drawn to favour the rows of rare labels; None keeps all."""
    if size is None or size >= len(Y):
        return np.arange(len(Y))
    rarest = np.full(len(Y), float(len(Y)))
    counts = Y.sum(axis=0)
    for label in np.argsort(-counts, kind="stable"):
        rarest[Y[:, label]] = counts[label]
    keys = np.random.default_rng(seed).exponential(size=len(Y)) * np.sqrt(rarest)
    return np.sort(np.argsort(keys)[:size])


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
