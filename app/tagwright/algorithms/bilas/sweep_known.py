"""Eq. 3 where some labels are unknown, so that a pair's sides hold only rows judged on both.

The sides are then no longer two sets less one overlap, as `sweep.py` needs. Here they are built up
a row at a time in order of distance, where a new row lies beyond all that came before it. That
takes a few times as long. The notation is that module's.
"""

from typing import NamedTuple, Self

import numpy as np

from tagwright.algorithms.bilas.sweep import (
    COUNT,
    SQUARES,
    SUM,
    WITHIN,
    Labels,
    own_spread,
    score_sides,
)
from tagwright.algorithms.jit import inner_kernel, kernel
from tagwright.algorithms.sampling import label_lists

# Beside a summary: the gaps to the other side's earlier rows, and G with all rows.
_ACROSS, _AROUND = 4, 5


class Judgements(NamedTuple):
    has: np.ndarray
    """Shape (rows, labels), like `lacks`. Both are false where a label is unknown."""
    lacks: np.ndarray
    unknown_starts: np.ndarray
    unknown_labels: np.ndarray

    @classmethod
    def of(cls, Y: np.ndarray, known: np.ndarray) -> Self:
        return cls(Y, known & ~Y, *label_lists(~known))


@inner_kernel
def _join(sides: np.ndarray, label: int, side: int, d: float) -> None:
    """Add a row to one of a label's two sides. `sides` has shape (labels, 2, sums)."""
    sides[label, side, WITHIN] += 2 * (sides[label, side, COUNT] * d - sides[label, side, SUM])
    sides[label, side, _ACROSS] += sides[label, 1 - side, COUNT] * d - sides[label, 1 - side, SUM]
    sides[label, side, COUNT] += 1
    sides[label, side, SUM] += d
    sides[label, side, SQUARES] += d * d


@inner_kernel
def _virtual_scores(
    d: np.ndarray,
    order: np.ndarray,
    spread: np.ndarray,
    every: np.ndarray,
    labels: Labels,
    judged: Judgements,
    t: float,
    sides: np.ndarray,
    out: np.ndarray,
) -> None:
    """N is most rows, so it is taken as all of them less P and the unknown ones, U."""
    sides[:] = 0
    for place, row in enumerate(order):
        for u in labels.row_labels[labels.row_starts[row] : labels.row_starts[row + 1]]:
            _join(sides, u, 0, d[place])
            sides[u, 0, _AROUND] += spread[place]
        for u in judged.unknown_labels[judged.unknown_starts[row] : judged.unknown_starts[row + 1]]:
            _join(sides, u, 1, d[place])
            sides[u, 1, _AROUND] += spread[place]
    for u in range(len(out)):
        p, unknown = sides[u, 0], sides[u, 1]
        pu = p[_ACROSS] + unknown[_ACROSS]
        left_out = p[WITHIN] + unknown[WITHIN] + 2 * pu
        out[u] = score_sides(
            t,
            p[COUNT],
            every[COUNT] - p[COUNT] - unknown[COUNT],
            p[WITHIN],
            every[WITHIN] - 2 * (p[_AROUND] + unknown[_AROUND]) + left_out,
            p[_AROUND] - p[WITHIN] - pu,
            every[SUM] - unknown[SUM],
            every[SQUARES] - unknown[SQUARES],
        )


@inner_kernel
def _real_scores(
    d: np.ndarray,
    order: np.ndarray,
    u: int,
    labels: Labels,
    judged: Judgements,
    t: float,
    sides: np.ndarray,
    out: np.ndarray,
) -> None:
    """The scores in the pairs of label u with each paired label."""
    sides[:] = 0
    for place, row in enumerate(order):
        if judged.has[row, u]:
            for v in labels.paired:
                if judged.lacks[row, v]:
                    _join(sides, v, 0, d[place])
        elif judged.lacks[row, u]:
            for v in labels.row_labels[labels.row_starts[row] : labels.row_starts[row + 1]]:
                _join(sides, v, 1, d[place])
    for column, v in enumerate(labels.paired):
        p, n = sides[v, 0], sides[v, 1]
        pn, total, squares = p[_ACROSS] + n[_ACROSS], p[SUM] + n[SUM], p[SQUARES] + n[SQUARES]
        out[column] = score_sides(t, p[COUNT], n[COUNT], p[WITHIN], n[WITHIN], pn, total, squares)


@kernel
def sweep_known(
    distances: np.ndarray,
    order: np.ndarray,
    has: np.ndarray,
    labels: Labels,
    judged: Judgements,
    t: float,
    virtual: np.ndarray,
    real: np.ndarray,
) -> None:
    d, spread = np.empty(order.shape[1]), np.empty(order.shape[1])
    every, sides, entry = np.empty(4), np.empty((has.shape[1], 2, _AROUND + 1)), 0
    for c in range(len(distances)):
        for place, row in enumerate(order[c]):
            d[place] = distances[c, row]
        own_spread(d, spread, every)
        _virtual_scores(d, order[c], spread, every, labels, judged, t, sides, virtual[c])
        for u in labels.paired:
            if has[c, u]:
                _real_scores(d, order[c], u, labels, judged, t, sides, real[entry])
                entry += 1
