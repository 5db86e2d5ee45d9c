"""Eq. 15 for a block of sparse rows, and its part of [X; Y]Υᵀ, which Eqs. 13 and 14 need."""

import numpy as np

from tagwright.algorithms.jit import inner_kernel, kernel
from tagwright.algorithms.lanes import WIDTH, aligned_zeros, load, store, zeros
from tagwright.algorithms.matrices import CsrArrays


def padded_zeros(height: int, width: int, dtype: type) -> np.ndarray:
    """Each row is a whole number of lanes, at least `width` long."""
    width = -(-width // WIDTH) * WIDTH
    return aligned_zeros(height * width, np.empty(0, dtype)).reshape(height, width)


@kernel
def update_topics(
    rows: CsrArrays, both: np.ndarray, loss: np.ndarray, topics: np.ndarray, bounds: np.ndarray
) -> None:
    """`topics *= rows @ both / loss`, but 0 below the first bound and no more than the second."""
    gain, (least, most) = aligned_zeros(both.shape[1], both), bounds
    for row in range(len(topics)):
        _gather(rows, row, both, gain)
        for j in range(topics.shape[1]):
            result = topics[row, j] * gain[j] / loss[row, j]
            kept = (loss[row, j] > 0) & (result > least)
            topics[row, j] = min(result, most) if kept else least - least


@inner_kernel
def _gather(rows: CsrArrays, row: int, both: np.ndarray, gain: np.ndarray) -> None:
    (starts, columns, values), n_blocks = rows, len(gain) // WIDTH
    for block in range(n_blocks):
        total = zeros(both)
        for i in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            total = total + load(both, columns[i] * n_blocks + block) * values[i]
        store(gain, block, total)


@kernel
def add_evidence(rows: CsrArrays, topics: np.ndarray, evidence: np.ndarray) -> None:
    """`evidence += rows.T @ topics`."""
    (starts, columns, values), n_blocks = rows, evidence.shape[1] // WIDTH
    own = aligned_zeros(evidence.shape[1], evidence)
    for row in range(len(topics)):
        for j in range(topics.shape[1]):
            own[j] = topics[row, j]
        for i in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            first, value = columns[i] * n_blocks, values[i]
            for block in range(n_blocks):
                store(
                    evidence,
                    first + block,
                    load(own, block) * value + load(evidence, first + block),
                )
