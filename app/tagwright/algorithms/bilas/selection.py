"""Eq. 3: a candidate's ranking score for every pair that it belongs to, after one sort.

Fix a candidate and let dᵢ be row i's distance to it. The *spread* of a set S around a distance d
is Σ |d − dⱼ| over j in S, and G(S, T) sums the spread of S around each row of T. With the rows
sorted by distance, a running count and sum give every spread in one pass.

A pair's sides are P = A∖I and N = B∖I, where A and B are the rows of its two labels and I is their
overlap. G is additive in each argument, so G(P,P), G(N,N) and G(P,N) follow from sums over A, B
and I alone, which take a pass over the label matrix's non-zeros.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tagwright.algorithms.compiled import kernel
from tagwright.algorithms.geometry import Geometry
from tagwright.algorithms.parallel import Work, blocks
from tagwright.algorithms.sampling import label_lists

_BLOCK_CELLS = 200_000
# What is kept for each label: its rows, Σd, Σd², and G(A, A).
_COUNT, _SUM, _SQUARES, _WITHIN = range(4)


class Ranking(NamedTuple):
    """Lower scores are better. Paired labels are counted by their position among themselves."""

    virtual: np.ndarray
    """Shape (labels, candidates): the score in each label's pair with the virtual label."""
    real: np.ndarray
    """Row `entry[u, c]`, column v: the score of c, which has u and lacks v, in their pair."""
    entry: np.ndarray


@dataclass(frozen=True)
class _Sweep:
    geometry: Geometry
    Y: np.ndarray
    lists: tuple[np.ndarray, np.ndarray]
    label_starts: np.ndarray
    paired: np.ndarray
    t: float


def rank_candidates(
    geometry: Geometry, Y: np.ndarray, paired: np.ndarray, t: float, work: Work
) -> Ranking:
    """Score the candidates against one another, which with no budget is against all rows."""
    Y = Y[geometry.candidates]
    ranking = _blank_ranking(Y, paired)
    label_starts = np.concatenate([[0], np.cumsum(Y.sum(axis=0))])
    sweep = _Sweep(geometry, Y, label_lists(Y), label_starts, paired, t)
    tasks = blocks(len(Y), _BLOCK_CELLS // len(Y))
    filled = 0
    for block, (virtual, real) in zip(tasks, work.map(_rank_block, sweep, tasks), strict=True):
        ranking.virtual[:, block] = virtual.T
        ranking.real[filled : filled + len(real)] = real
        filled += len(real)
    return ranking


def rank_at_random(geometry: Geometry, Y: np.ndarray, paired: np.ndarray, seed: int) -> Ranking:
    """The paper's BiLAS-R."""
    ranking = _blank_ranking(Y[geometry.candidates], paired)
    generator = np.random.default_rng(seed)
    generator.random(out=ranking.virtual)
    generator.random(out=ranking.real)
    return ranking


def _blank_ranking(Y: np.ndarray, paired: np.ndarray) -> Ranking:
    has = Y[:, paired]
    entry = (np.cumsum(has.ravel(), dtype=np.int32) - 1).reshape(has.shape)
    real = np.empty((int(has.sum()), len(paired)))
    return Ranking(np.empty(Y.shape[::-1]), real, np.ascontiguousarray(entry.T))


def _rank_block(sweep: _Sweep, block: slice) -> tuple[np.ndarray, np.ndarray]:
    distances = sweep.geometry.among_candidates(block)
    # Non-negative floats sort as their bits do. Carrying the row in the last few bits turns an
    # argsort into a plain sort, which is several times faster, and moves only near-ties.
    mask = (1 << len(sweep.Y).bit_length()) - 1
    order = distances.view(np.int64) & ~mask
    order |= np.arange(len(sweep.Y))
    order.sort(axis=1)
    order &= mask
    has = sweep.Y[block]
    virtual = np.empty(has.shape)
    real = np.full((int(has[:, sweep.paired].sum()), len(sweep.paired)), np.inf)
    _sweep(
        distances, order, has, sweep.lists, sweep.label_starts, sweep.paired, sweep.t, virtual, real
    )
    return virtual, real


@kernel
def _score(
    t: float, n_p: float, n_n: float, pp: float, nn: float, pn: float, total: float, squares: float
) -> float:
    """Eq. 3 from the sides' sizes, G(P,P), G(N,N), G(P,N), Σd and Σd². Not finite ranks last."""
    n = n_p + n_n
    variance = (squares - total * total / n) / (n - 1)
    if not (n_p > 0 and n_n > 0 and pn > 0 and variance > 0):
        return np.inf
    separability = (pp / n_p**2 + nn / n_n**2) / (pn / (n_p * n_n))
    score = t * separability + (1 - t) / np.sqrt(variance)
    return score if score < np.inf else np.inf


@kernel
def _own_spread(d: np.ndarray, spread: np.ndarray, summary: np.ndarray) -> None:
    """Fill in the spread of a sorted set around each of its own rows, and its summary."""
    total = squares = below = within = 0.0
    for i in range(len(d)):
        total += d[i]
        squares += d[i] * d[i]
    for i in range(len(d)):
        spread[i] = d[i] * (2 * i - len(d)) + total - 2 * below
        below += d[i]
        within += spread[i]
    summary[_COUNT], summary[_SUM], summary[_SQUARES] = len(d), total, squares
    summary[_WITHIN] = within


@kernel
def _spread_everywhere(
    d: np.ndarray, places: np.ndarray, a: np.ndarray, inside: np.ndarray, spread: np.ndarray
) -> None:
    """Mark the rows of one label, and fill in their spread around every row."""
    inside[:] = 0
    for place in places:
        inside[place] = 1
    slope, offset = -a[_COUNT], a[_SUM]
    for i in range(len(d)):
        spread[i] = d[i] * slope + offset
        slope += 2 * inside[i]
        offset -= 2 * inside[i] * d[i]


@kernel
def _pair_score(
    t: float,
    a: np.ndarray,
    in_a: np.ndarray,
    spread_a: np.ndarray,
    b: np.ndarray,
    grouped: tuple[np.ndarray, np.ndarray, np.ndarray],
    start: int,
    stop: int,
) -> float:
    """Eq. 3 for labels A and B, in one pass over B's rows."""
    places, d, spread_b = grouped
    ab = ai = bi = ranked = n_i = total = squares = 0.0
    for j in range(np.uint64(start), np.uint64(stop)):
        both, around = in_a[places[j]], spread_a[places[j]]
        ab += around
        ai += both * around
        bi += both * spread_b[j]
        shared = both * d[j]
        ranked += shared * n_i
        n_i += both
        total += shared
        squares += shared * shared
    ii = 2 * (2 * ranked - (n_i - 1) * total)
    return _score(
        t,
        a[_COUNT] - n_i,
        b[_COUNT] - n_i,
        a[_WITHIN] - 2 * ai + ii,
        b[_WITHIN] - 2 * bi + ii,
        ab - ai - bi + ii,
        a[_SUM] + b[_SUM] - 2 * total,
        a[_SQUARES] + b[_SQUARES] - 2 * squares,
    )


@kernel
def _virtual_score(
    t: float, a: np.ndarray, places: np.ndarray, every: np.ndarray, spread: np.ndarray
) -> float:
    """Eq. 3 for the sides of Eq. 7: a label's rows, and all the others."""
    across = 0.0
    for place in places:
        across += spread[place]
    n, within = a[_COUNT], a[_WITHIN]
    others = every[_WITHIN] - 2 * across + within
    return _score(
        t, n, every[_COUNT] - n, within, others, across - within, every[_SUM], every[_SQUARES]
    )


@kernel
def _sweep(
    distances: np.ndarray,
    order: np.ndarray,
    has: np.ndarray,
    lists: tuple[np.ndarray, np.ndarray],
    starts: np.ndarray,
    paired: np.ndarray,
    t: float,
    virtual: np.ndarray,
    real: np.ndarray,
) -> None:
    row_starts, row_labels = lists
    m, q = distances.shape[1], has.shape[1]
    d, spread, inside = np.empty(m), np.empty(m), np.empty(m)
    every, summaries = np.empty(4), np.empty((q, 4))
    # Each label's rows in order of distance: their places in `d`, distances and own spreads.
    places = np.empty(starts[q], np.uint32)
    label_d, label_spread = np.empty(starts[q]), np.empty(starts[q])
    grouped, entry = (places, label_d, label_spread), 0
    for c in range(len(distances)):
        cursor = starts.astype(np.uint64)
        for place in range(m):
            row = np.uint64(order[c, place])
            distance = d[place] = distances[c, row]
            for j in range(np.uint64(row_starts[row]), np.uint64(row_starts[row + np.uint64(1)])):
                slot = cursor[row_labels[j]]
                places[slot], label_d[slot] = place, distance
                cursor[row_labels[j]] = slot + np.uint64(1)
        _own_spread(d, spread, every)
        for u in range(q):
            own = slice(starts[u], starts[u + 1])
            _own_spread(label_d[own], label_spread[own], summaries[u])
            virtual[c, u] = _virtual_score(t, summaries[u], places[own], every, spread)
        for u in paired:
            if has[c, u]:
                a = summaries[u]
                _spread_everywhere(d, places[starts[u] : starts[u + 1]], a, inside, spread)
                for column, v in enumerate(paired):
                    if not has[c, v]:
                        real[entry, column] = _pair_score(
                            t, a, inside, spread, summaries[v], grouped, starts[v], starts[v + 1]
                        )
                entry += 1
