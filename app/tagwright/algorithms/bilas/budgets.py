"""The limits that keep BiLAS affordable on large data."""

from dataclasses import dataclass
from math import ceil, isqrt
from typing import Self

import numpy as np

from tagwright.algorithms.distance_table import EXACT_ROWS, GRAM_WORK, affordable_candidates
from tagwright.algorithms.matrices import Matrix, as_labels
from tagwright.schemas.params import BilasParams

EXACT_LABELS = 400

# Multiply-adds allowed to the Gram matrices of all real pairs.
_PAIR_WORK = 2e10
# Rows of all fitted pairs together, which is what gathering their features costs.
_PAIR_ROWS = 2e7
_FEWEST_PROTOTYPES = 32


@dataclass(frozen=True)
class Budgets:
    """None means no limit."""

    max_candidates: int | None = None
    max_prototypes: int | None = None
    max_virtual_prototypes: int | None = None
    max_pairs: int | None = None

    @classmethod
    def resolve(cls, params: BilasParams, counts: np.ndarray, n_rows: int) -> Self:
        """Turn each `auto` into a number, given how many rows have each label."""
        large = n_rows > EXACT_ROWS
        candidates, pairs = params.max_candidates, params.max_pairs
        if candidates == "auto":
            candidates = affordable_candidates(n_rows)
        # A label's rows are in each of its pairs, so this bounds the rows of all pairs among the
        # commonest 1, 2, 3… labels.
        pair_rows = np.cumsum(np.sort(counts)[::-1]) * np.arange(len(counts))
        if pairs == "auto":
            pairs = None
            if large or len(counts) > EXACT_LABELS:
                paired = min(int((pair_rows <= _PAIR_ROWS).sum()), EXACT_LABELS)
                pairs = paired * (paired - 1) // 2
        if params.max_prototypes != "auto":
            return cls(candidates, params.max_prototypes, params.max_prototypes, pairs)
        if not large:
            return cls(candidates, None, None, pairs)
        rows = max(pair_rows[_count_paired(pairs, len(counts)) - 1], 1)
        prototypes = max(isqrt(int(_PAIR_WORK / rows)), _FEWEST_PROTOTYPES)
        if params.learner == "ridge":
            # Its virtual pairs share one Gram matrix, so more prototypes cost them little.
            return cls(candidates, prototypes, None, pairs)
        virtual = max(isqrt(int(GRAM_WORK / n_rows / len(counts))), _FEWEST_PROTOTYPES)
        return cls(candidates, prototypes, virtual, pairs)

    def paired_labels(self, counts: np.ndarray) -> np.ndarray:
        """The labels whose pairs with one another are fitted: the commonest, in label order."""
        n_paired = _count_paired(self.max_pairs, len(counts))
        return np.sort(np.argsort(-counts, kind="stable")[:n_paired]).astype(np.int32)

    def applied(self, labels: Matrix, r: float) -> dict[str, int]:
        """The budgets that change the fit on these labels."""
        n_rows, counts = labels.shape[0], labels.sum(axis=0, dtype=np.int64)
        pair_sides = side_sizes(labels[:, self.paired_labels(counts)])
        exact = {
            "max_candidates": n_rows,
            "max_prototypes": 2 * ceil(r * np.minimum(pair_sides, pair_sides.T).max()),
            "max_virtual_prototypes": 2 * ceil(r * np.minimum(counts, n_rows - counts).max()),
            "max_pairs": len(counts) * (len(counts) - 1) // 2,
        }
        limits = {name: getattr(self, name) for name in exact}
        return {name: n for name, n in limits.items() if n is not None and n < exact[name]}


def side_sizes(labels: Matrix) -> np.ndarray:
    """Entry (u, v) is the number of rows that have label u and lack label v (Eq. 1)."""
    ones = as_labels(labels).astype(np.int64)
    both = (ones.T @ ones).toarray()
    return both.diagonal()[:, None] - both


def _count_paired(max_pairs: int | None, n_labels: int) -> int:
    """The most labels whose pairs number `max_pairs` or fewer."""
    if max_pairs is None:
        return n_labels
    return min((1 + isqrt(1 + 8 * max_pairs)) // 2, n_labels)
