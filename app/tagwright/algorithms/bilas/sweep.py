"""Eq. 3: a candidate's ranking score for every pair that it belongs to, after one sort.

Fix a candidate and let dᵢ be row i's distance to it. The *spread* of a set S around a distance d
is Σ |d − dⱼ| over j in S, and G(S, T) sums the spread of S around each row of T. With the rows
sorted by distance, a running count and sum give every spread in one pass.

A pair's sides are P = A∖I and N = B∖I, where A and B are the rows of its two labels and I is their
overlap. G is additive in each argument, so G(P,P), G(N,N) and G(P,N) follow from sums over A, B
and I alone, which take a pass over the label matrix's non-zeros.
"""

from typing import NamedTuple

import numpy as np

from tagwright.algorithms.jit import inner_kernel
from tagwright.algorithms.lanes import aligned_zeros, load_four, store

# What is kept for each label: its rows, Σd, Σd², and G(A, A).
COUNT, SUM, SQUARES, WITHIN = range(4)
# So many of a candidate's own labels are worked on at once, each in a lane of a vector.
_LANES = 4


class Labels(NamedTuple):
    row_starts: np.ndarray
    row_labels: np.ndarray
    starts: np.ndarray
    """Where each label begins in an array that lists all their rows."""
    paired: np.ndarray


class Scratch(NamedTuple):
    """One candidate's working arrays. A *place* is a position in order of distance."""

    d: np.ndarray
    spread: np.ndarray
    own: np.ndarray
    """The candidate's labels that are paired."""
    lanes: np.ndarray
    """Shape (places, 2, lanes): whether the row has a label, and that label's spread around it."""
    sums: np.ndarray
    """Shape (sums, lanes), for passing numbers into and out of vectors."""
    places: np.ndarray
    """Each label's rows, label after label, like `label_d` and `label_spread`."""
    label_d: np.ndarray
    label_spread: np.ndarray
    cursor: np.ndarray
    summaries: np.ndarray
    """A row for each label, and a last one for all rows."""

    @classmethod
    def of(cls, n_rows: int, labels: Labels) -> "Scratch":
        n_labels, entries = len(labels.starts) - 1, labels.starts[-1]
        return cls(
            d=np.empty(n_rows),
            spread=np.empty(n_rows),
            own=np.empty(n_labels, np.int64),
            lanes=aligned_zeros(n_rows * 2 * _LANES, np.empty(0)).reshape(n_rows, 2, _LANES),
            sums=np.empty((7, _LANES)),
            places=np.empty(entries, np.uint32),
            label_d=np.empty(entries),
            label_spread=np.empty(entries),
            cursor=np.empty(n_labels, np.uint64),
            summaries=np.empty((n_labels + 1, 4)),
        )


@inner_kernel
def score_sides(
    t: float, n_p: float, n_n: float, pp: float, nn: float, pn: float, total: float, squares: float
) -> float:
    """Eq. 3 from the sides' sizes, G(P,P), G(N,N), G(P,N), Σd and Σd². Not finite ranks last."""
    n = n_p + n_n
    variance = (squares - total * total / n) / (n - 1)
    if not (n_p > 0 and n_n > 0 and pn > 0 and variance > 0):
        return np.inf
    separability = (pp * n_n**2 + nn * n_p**2) / (pn * n_p * n_n)
    score = t * separability + (1 - t) / np.sqrt(variance)
    return score if score < np.inf else np.inf


@inner_kernel
def own_spread(d: np.ndarray, spread: np.ndarray, summary: np.ndarray) -> None:
    """Fill in the spread of a sorted set around each of its own rows, and its summary."""
    total = squares = below = within = 0.0
    slope = -float(len(d))
    for i in range(len(d)):
        total += d[i]
        squares += d[i] * d[i]
    for i in range(len(d)):
        spread[i] = own = d[i] * slope + total - 2 * below
        below, slope, within = below + d[i], slope + 2, within + own
    summary[COUNT], summary[SUM], summary[SQUARES] = len(d), total, squares
    summary[WITHIN] = within


@inner_kernel
def _mark(own: np.ndarray, starts: np.ndarray, s: Scratch, value: float) -> None:
    """Set the first half of `s.lanes` at these labels' rows. It is 0 between uses."""
    for lane, u in enumerate(own):
        for place in s.places[starts[u] : starts[u + 1]]:
            s.lanes[place, 0, lane] = value


@inner_kernel
def _spread_everywhere(own: np.ndarray, s: Scratch) -> None:
    """Fill in the second half of `s.lanes` for these labels, whose rows are marked."""
    d, lanes, sums = s.d, s.lanes, s.sums
    sums[:] = 0
    for lane, u in enumerate(own):
        sums[0, lane], sums[1, lane] = -s.summaries[u, COUNT], s.summaries[u, SUM]
    slope, offset = load_four(sums, 0), load_four(sums, 1)
    for i in range(len(d)):
        store(lanes, 2 * i + 1, slope * d[i] + offset)
        twice = load_four(lanes, 2 * i) * 2.0
        slope, offset = slope + twice, offset - twice * d[i]


@inner_kernel
def _sum_over_rival(s: Scratch, start: int, stop: int) -> None:
    """One pass over the rows of a label B, for the label A in each lane. Fills in `s.sums`."""
    places, d, spread_b, lanes, sums = s.places, s.label_d, s.label_spread, s.lanes, s.sums
    sums[0] = 0
    ab = ai = bi = ranked = n_i = total = squares = load_four(sums, 0)
    for j in range(np.uint64(start), np.uint64(stop)):
        # Multiplying by 0 or 1 is quicker than a branch that cannot be predicted.
        both, around = load_four(lanes, 2 * places[j]), load_four(lanes, 2 * places[j] + 1)
        shared = both * d[j]
        ab, ai, bi = ab + around, ai + both * around, bi + both * spread_b[j]
        ranked, n_i = ranked + shared * n_i, n_i + both
        total, squares = total + shared, squares + shared * shared
    for row, each in enumerate((ab, ai, bi, ranked, n_i, total, squares)):
        store(sums, row, each)


@inner_kernel
def _pair_score(t: float, a: np.ndarray, b: np.ndarray, sums: np.ndarray) -> float:
    """Eq. 3 for labels A and B, from their summaries and a lane of `_sum_over_rival`."""
    ab, ai, bi, ranked = sums[0], sums[1], sums[2], sums[3]
    n_i, total, squares = sums[4], sums[5], sums[6]
    ii = 2 * (2 * ranked - (n_i - 1) * total)
    return score_sides(
        t,
        a[COUNT] - n_i,
        b[COUNT] - n_i,
        a[WITHIN] - 2 * ai + ii,
        b[WITHIN] - 2 * bi + ii,
        ab - ai - bi + ii,
        a[SUM] + b[SUM] - 2 * total,
        a[SQUARES] + b[SQUARES] - 2 * squares,
    )


@inner_kernel
def _virtual_score(
    t: float, a: np.ndarray, places: np.ndarray, every: np.ndarray, spread: np.ndarray
) -> float:
    """Eq. 3 for the sides of Eq. 7: a label's rows, and all the others."""
    across = 0.0
    for place in places:
        across += spread[place]
    n, within = a[COUNT], a[WITHIN]
    others = every[WITHIN] - 2 * across + within
    return score_sides(
        t, n, every[COUNT] - n, within, others, across - within, every[SUM], every[SQUARES]
    )


@inner_kernel
def _group_by_label(distances: np.ndarray, order: np.ndarray, labels: Labels, s: Scratch) -> None:
    for u in range(len(s.cursor)):
        s.cursor[u] = labels.starts[u]
    for place in range(len(order)):
        row = np.uint64(order[place])
        distance = s.d[place] = distances[row]
        first, last = labels.row_starts[row], labels.row_starts[row + np.uint64(1)]
        for j in range(np.uint64(first), np.uint64(last)):
            u = labels.row_labels[j]
            slot = s.cursor[u]
            s.places[slot], s.label_d[slot] = place, distance
            s.cursor[u] = slot + np.uint64(1)


@inner_kernel
def sweep(
    distances: np.ndarray,
    order: np.ndarray,
    has: np.ndarray,
    labels: Labels,
    t: float,
    s: Scratch,
    virtual: np.ndarray,
    real: np.ndarray,
) -> None:
    starts, entry = labels.starts, 0
    for c in range(len(distances)):
        _group_by_label(distances[c], order[c], labels, s)
        every = s.summaries[-1]
        own_spread(s.d, s.spread, every)
        for u in range(has.shape[1]):
            own = slice(starts[u], starts[u + 1])
            own_spread(s.label_d[own], s.label_spread[own], s.summaries[u])
            virtual[c, u] = _virtual_score(t, s.summaries[u], s.places[own], every, s.spread)
        n_own = 0
        for u in labels.paired:
            if has[c, u]:
                s.own[n_own], n_own = u, n_own + 1
        for first in range(0, n_own, _LANES):
            together = s.own[first : min(first + _LANES, n_own)]
            _mark(together, starts, s, 1.0)
            _spread_everywhere(together, s)
            for column, v in enumerate(labels.paired):
                if not has[c, v]:
                    _sum_over_rival(s, starts[v], starts[v + 1])
                    for lane, u in enumerate(together):
                        score = _pair_score(t, s.summaries[u], s.summaries[v], s.sums[:, lane])
                        real[entry + lane, column] = score
            _mark(together, starts, s, 0.0)
            entry += len(together)
