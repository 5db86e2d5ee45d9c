"""Kernels on sparse float32 rows, whose cost follows what is stored and not a matrix's width."""

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.jit import inner_kernel, kernel, kth_smallest
from tagwright.algorithms.matrices import CsrArrays, csr_arrays

NONE_EXEMPT = np.empty(0, np.bool_)


def inverted(matrix: csr_array, most: int) -> csr_array:
    """The transpose, with only the `most` largest entries of each column of `matrix`."""
    starts, rows, values = strongest(csr_arrays(matrix.T.tocsr()), most, NONE_EXEMPT)
    return csr_array((values, rows, starts), matrix.shape[::-1])


@kernel
def strongest(X: CsrArrays, most: int, exempt: np.ndarray) -> CsrArrays:
    """Each row's `most` entries that are furthest from 0, and all those in `exempt` columns.

    `exempt` is empty, or has a flag for each column. Of equal entries, the first are kept.
    """
    starts, columns, values = X
    kept, ends = np.ones(len(values), np.bool_), np.zeros_like(starts)
    for row in range(len(starts) - 1):
        first, size = starts[row], starts[row + 1] - starts[row]
        if size > most:
            sizes = np.abs(values[first : first + size])
            if len(exempt):
                sizes[exempt[columns[first : first + size]]] = -1
            bar = max(kth_smallest(sizes, size - most), 0)
            n_ties = most - (sizes > bar).sum()
            for j in range(size):
                n_ties -= sizes[j] == bar
                kept[first + j] = (
                    sizes[j] < 0 or sizes[j] > bar or (sizes[j] == bar and n_ties >= 0)
                )
        ends[row + 1] = ends[row] + kept[first : first + size].sum()
    return ends, columns[kept], values[kept]


@kernel
def accumulate(
    columns: np.ndarray, values: np.ndarray, index: CsrArrays, totals: np.ndarray
) -> np.ndarray:
    """Add `values @ index[columns]` to `totals`, and list the totals that were 0 when reached."""
    starts, targets, weights = index
    n_entries = 0
    for column in columns:
        n_entries += starts[column + 1] - starts[column]
    reached, count = np.empty(n_entries + 1, np.int32), np.uint64(0)
    for j, column in enumerate(columns):
        for entry in range(np.uint32(starts[column]), np.uint32(starts[column + 1])):
            target = np.uint32(targets[entry])
            reached[count] = target
            count += np.uint64(totals[target] == 0)
            totals[target] += values[j] * weights[entry]
    return reached[:count]


@inner_kernel
def take_best(totals: np.ndarray, reached: np.ndarray, best: np.ndarray, scores: np.ndarray) -> int:
    """Move the largest positive totals to `scores`, descending, and their positions to `best`.

    Returns how many there are. Every total that was `reached` is 0 afterwards.
    """
    count, bar = 0, np.float32(0)
    for position in reached:
        score, totals[position] = totals[position], 0
        if score > bar:
            place = min(count, len(best) - 1)
            while place and scores[place - 1] < score:
                best[place], scores[place] = best[place - 1], scores[place - 1]
                place -= 1
            best[place], scores[place] = position, score
            count = min(count + 1, len(best))
            if count == len(best):
                bar = scores[count - 1]
    return count


@kernel
def listed_dots(X: CsrArrays, listed: np.ndarray, weights: CsrArrays) -> np.ndarray:
    """Entry (i, j) is row i of `X` times row `listed[i, j]` of `weights`."""
    (starts, columns, values), (weight_starts, weight_columns, weight_values) = X, weights
    out = np.empty(listed.shape, np.float32)
    for row in range(len(listed)):
        # A row as wide as a vocabulary would not fit in the cache, so it goes in a hash table.
        size = 16
        while size < 16 * (starts[row + 1] - starts[row]):
            size *= 2
        table, mask = np.full(size, -1, np.int32), np.uint32(size - 1)
        for j in range(starts[row], starts[row + 1]):
            slot = np.uint32(columns[j]) & mask
            while table[slot] >= 0:
                slot = np.uint32(slot + np.uint32(1)) & mask
            table[slot] = j
        for place, label in enumerate(listed[row]):
            total = 0.0
            for j in range(np.uint32(weight_starts[label]), np.uint32(weight_starts[label + 1])):
                slot = np.uint32(weight_columns[j]) & mask
                while table[slot] >= 0:
                    if columns[table[slot]] == weight_columns[j]:
                        total += values[table[slot]] * weight_values[j]
                        break
                    slot = np.uint32(slot + np.uint32(1)) & mask
            out[row, place] = total
    return out
