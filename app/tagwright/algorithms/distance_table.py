"""The distances of a training set, computed once for BiLAS and the kernel model."""

from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np

from tagwright.algorithms.bulk_distances import BulkAnchors, in_bulk
from tagwright.algorithms.distances import Anchors, DenseAnchors, SparseAnchors, anchors_of
from tagwright.algorithms.matrices import Matrix
from tagwright.algorithms.parallel import Work, blocks
from tagwright.algorithms.sampling import sample_rows

EXACT_ROWS = 8000
"""Up to this many rows, no budget applies unless one is asked for."""
GRAM_WORK = 1.5e11
"""Multiply-adds allowed to the Gram matrix of all the candidates."""
FEWER_CANDIDATES = "Use bilas with a lower params.max_candidates"
_BLOCK_CELLS = 500_000
# With fewer rows, BLAS spends as long on arranging the anchors as on multiplying.
_FEWEST_BLOCK_ROWS, _MOST_BLOCK_CELLS = 256, 8_000_000


def affordable_candidates(n_rows: int) -> int | None:
    if n_rows <= EXACT_ROWS:
        return None
    return max(isqrt(int(GRAM_WORK / n_rows)), 512)


@dataclass(frozen=True)
class DistanceTable:
    candidates: np.ndarray
    """The rows that may become prototypes, ascending: all of them, unless a budget applies."""
    distances: np.ndarray
    """Shape (candidates, rows)."""

    @classmethod
    def measure(
        cls, X: Matrix, labels: Matrix, max_candidates: int | None, seed: int, work: Work
    ) -> Self:
        n_rows, candidates = X.shape[0], sample_rows(labels, max_candidates, seed)
        distances = np.empty((len(candidates), n_rows))
        size = min(max(_BLOCK_CELLS // n_rows, _FEWEST_BLOCK_ROWS), _MOST_BLOCK_CELLS // n_rows)
        tasks, anchors = blocks(len(candidates), max(size, 64)), in_bulk(anchors_of(X))
        rows = anchors.rows.csr if isinstance(anchors, SparseAnchors) else anchors.rows
        complete = len(candidates) == n_rows
        # A complete table is symmetric, so only its upper half need be measured.
        halved = complete and isinstance(anchors, DenseAnchors | BulkAnchors)
        shared = (anchors, rows if complete else rows[candidates], halved)
        results = work.map(_measure_block, shared, tasks)
        for block, result in zip(tasks, results, strict=True):
            distances[block, -result.shape[1] :] = result
            if halved:
                distances[block.stop :, block] = result[:, len(result) :].T
        return cls(candidates, distances)

    @property
    def is_complete(self) -> bool:
        return len(self.candidates) == self.distances.shape[1]

    def among_candidates(self, block: slice = slice(None)) -> np.ndarray:
        rows = self.distances[block]
        return rows if self.is_complete else rows.take(self.candidates, axis=1)


def _measure_block(shared: tuple[Anchors, Matrix, bool], block: slice) -> np.ndarray:
    anchors, candidates, halved = shared
    if halved and isinstance(anchors, DenseAnchors | BulkAnchors):
        return anchors.distances(candidates[block], first=block.start)
    return anchors.distances(candidates[block])
