"""Rows with equal features, which must be held out together for their scores to be honest."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tagwright.algorithms.matrices import Matrix
from tagwright.algorithms.sampling import stratified_folds
from tagwright.datasets.dataset import Rows

# A row that occurs more often, or among fewer kinds of row, will come again in use. Hiding all its
# copies from a fit would teach the calibrator that the model knows nothing of it.
_MOST_COPIES = 5
_FEWEST_DISTINCT = 100


def first_copies(rows: Rows) -> np.ndarray:
    """For each row, the position of the first one with the same features."""
    seen: dict[int, int] = {}
    cells = zip(_as_bytes(rows), *rows.strings.values(), strict=True)
    return np.array([seen.setdefault(hash(row), position) for position, row in enumerate(cells)])


def group_copies(firsts: np.ndarray) -> np.ndarray:
    """A number for each row, shared by those to be held out together."""
    sizes, own = np.bincount(firsts), np.arange(len(firsts))
    if np.count_nonzero(sizes) < _FEWEST_DISTINCT:
        return own
    return np.where(sizes[firsts] <= _MOST_COPIES, firsts, own)


def grouped_folds(Y: Matrix, groups: np.ndarray, shares: list[float], seed: int) -> np.ndarray:
    """`stratified_folds` of each group's first row, which the others follow."""
    _, leaders, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    order = np.argsort(leaders)
    folds = np.empty(len(leaders), int)
    folds[order] = stratified_folds(Y[leaders[order]], shares, seed)
    return folds[group_of_row]


def _as_bytes(rows: Rows) -> Iterator[bytes]:
    numbers = rows.numbers
    if isinstance(numbers, np.ndarray):
        return (row.tobytes() for row in numbers)
    return (
        numbers.indices[start:end].tobytes() + numbers.data[start:end].tobytes()
        for start, end in pairwise(numbers.indptr.tolist())
    )
