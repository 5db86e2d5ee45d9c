"""Rank the candidates for every pair that they belong to (Eq. 3)."""

from typing import NamedTuple

import numpy as np

from tagwright.algorithms.bilas.sweep import Labels, Scratch, sweep
from tagwright.algorithms.bilas.sweep_known import Judgements, sweep_known
from tagwright.algorithms.distance_table import DistanceTable
from tagwright.algorithms.parallel import Work, blocks
from tagwright.algorithms.sampling import label_lists

_BLOCK_CELLS = 200_000


class Ranking(NamedTuple):
    """Lower scores are better. Paired labels are counted by their position among themselves."""

    virtual: np.ndarray
    """Shape (labels, candidates): the score in each label's pair with the virtual label."""
    real: np.ndarray
    """Row `entry[u, c]`, column v: the score of c, which has u and lacks v, in their pair."""
    entry: np.ndarray


def rank_candidates(
    table: DistanceTable,
    Y: np.ndarray,
    known: np.ndarray | None,
    paired: np.ndarray,
    t: float,
    work: Work,
) -> Ranking:
    """Score the candidates against one another, which with no budget is against all rows."""
    Y = Y[table.candidates]
    ranking = _blank_ranking(Y, paired)
    label_starts = np.concatenate([[0], np.cumsum(Y.sum(axis=0))])
    judgements = None
    if known is not None:
        judgements = Judgements.of(Y, known[table.candidates])
    shared = (table, Y, Labels(*label_lists(Y), label_starts, paired), judgements, t)
    tasks = blocks(len(Y), _BLOCK_CELLS // len(Y))
    filled = 0
    for block, (virtual, real) in zip(tasks, work.map(_rank_block, shared, tasks), strict=True):
        ranking.virtual[:, block] = virtual.T
        ranking.real[filled : filled + len(real)] = real
        filled += len(real)
    return ranking


def rank_at_random(table: DistanceTable, Y: np.ndarray, paired: np.ndarray, seed: int) -> Ranking:
    """The paper's BiLAS-R."""
    ranking = _blank_ranking(Y[table.candidates], paired)
    generator = np.random.default_rng(seed)
    generator.random(out=ranking.virtual)
    generator.random(out=ranking.real)
    return ranking


def _blank_ranking(Y: np.ndarray, paired: np.ndarray) -> Ranking:
    has = Y[:, paired]
    entry = (np.cumsum(has.ravel(), dtype=np.int32) - 1).reshape(has.shape)
    real = np.empty((int(has.sum()), len(paired)))
    return Ranking(np.empty(Y.shape[::-1]), real, np.ascontiguousarray(entry.T))


def _rank_block(
    shared: tuple[DistanceTable, np.ndarray, Labels, Judgements | None, float], block: slice
) -> tuple[np.ndarray, np.ndarray]:
    table, Y, labels, judgements, t = shared
    distances, has = table.among_candidates(block), Y[block]
    # Non-negative floats sort as their bits do. Carrying the row in the last few bits turns an
    # argsort into a plain sort, which is several times faster, and moves only near-ties.
    mask = (1 << len(Y).bit_length()) - 1
    order = distances.view(np.int64) & ~mask
    order |= np.arange(len(Y))
    order.view(np.float64).sort(axis=1)
    order &= mask
    virtual = np.empty(has.shape)
    real = np.full((int(has[:, labels.paired].sum()), len(labels.paired)), np.inf)
    if judgements is None:
        sweep(distances, order, has, labels, t, Scratch.of(len(Y), labels), virtual, real)
    else:
        sweep_known(distances, order, has, labels, judgements, t, virtual, real)
    return virtual, real
