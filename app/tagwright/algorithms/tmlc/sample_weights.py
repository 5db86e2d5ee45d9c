"""Θ, a row's weights on the training rows: Eqs. 23-25 from 0, for a fixed number of steps.

Most weights are 0 and stay so while their slope is within the threshold. A slope changes by at most
its row's length times the distance that the residual travels, so such a weight sleeps until the
residual has gone far enough to matter. That changes no result. Both lengths are measured with the
rows' covariance taken out, which makes the bound several times tighter.

Training rows lie in tiles of sixteen, which are worked on at once. Similar ones share a tile, so
that they sleep together.
"""

from typing import NamedTuple, Self

import numpy as np

from tagwright.algorithms.jit import inner_kernel, kernel
from tagwright.algorithms.lanes import (
    WIDTH,
    aligned_zeros,
    in_tiles,
    larger,
    least,
    load,
    smaller,
    store,
    total,
    zeros,
)
from tagwright.algorithms.matrices import product

# Four tiles at once keep the processor's multipliers busy.
_TOGETHER = 4
# With more entries than this, the steps are taken in float32.
_NARROW_FROM = 10_000
_LARGEST, _LEAST_VARIANCE = 1e15, 1e-12


class Tiles(NamedTuple):
    """The training rows' topics, scaled so that Eq. 24's step, 1 / L_f, is 1."""

    basis: np.ndarray
    """Scales topics, and turns them to the training rows' principal axes."""
    variances: np.ndarray
    """Along those axes."""
    step: float
    places: np.ndarray
    """Each training row's place among the tiles' lanes."""
    topics: np.ndarray
    """Shape (tiles, topics, lanes), like `standard`. The last tile is empty."""
    standard: np.ndarray
    inverse_lengths: np.ndarray

    @classmethod
    def of(cls, samples: np.ndarray) -> Self:
        n_rows = len(samples)
        lipschitz = float(np.linalg.norm(samples.T @ samples))
        step = 1 / lipschitz if lipschitz > 0 else 0.0
        variances, axes = np.linalg.eigh(samples.T @ samples * step)
        basis, variances = axes * step**0.5, variances.clip(_LEAST_VARIANCE)
        standard = standardised(samples)
        order = _similar_together(standard, np.arange(n_rows))
        n_tiles = -(-n_rows // WIDTH) + 1

        dtype = np.float32 if samples.size > _NARROW_FROM else np.float64
        topics = in_tiles((samples @ basis)[order].astype(dtype), n_tiles)
        standard = in_tiles(standard[order].astype(dtype), n_tiles)
        lengths = np.sqrt((topics**2 / variances[:, None]).sum(axis=1)).clip(1 / _LARGEST)
        inverse_lengths = (1 / lengths).astype(dtype)
        return cls(basis, variances, step, np.argsort(order), topics, standard, inverse_lengths)

    def weigh(self, mixed: np.ndarray, alpha: float, beta: float, steps: int) -> np.ndarray:
        """Shape (rows, training rows), given the rows' topics."""
        rule = (min(alpha * self.step, _LARGEST), min(beta * self.step, _LARGEST), steps)
        return _weigh(product(mixed, self.basis), standardised(mixed), self, rule)


@kernel
def standardised(rows: np.ndarray) -> np.ndarray:
    """Centred rows of unit length. A row that is constant but for rounding becomes 0."""
    out = np.zeros(rows.shape)
    for row, values in enumerate(rows):
        mean, squares, largest = values.sum() / len(values), 0.0, 0.0
        for value in values:
            squares, largest = squares + (value - mean) ** 2, max(largest, abs(value))
        if np.sqrt(squares) > 1e-10 * largest:
            for j in range(len(values)):
                out[row, j] = (values[j] - mean) / np.sqrt(squares)
    return out


def _similar_together(rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Halve the rows, again and again, along the direction in which they vary most."""
    if len(positions) <= WIDTH:
        return positions
    centred = rows[positions] - rows[positions].mean(axis=0)
    along = centred[:, centred.var(axis=0).argmax()]
    for _ in range(4):
        along = centred @ (along @ centred) / len(positions)
    halves = np.split(positions[np.argsort(along)], [-(-len(positions) // (2 * WIDTH)) * WIDTH])
    return np.concatenate([_similar_together(rows, half) for half in halves])


@kernel
def _weigh(
    mixed: np.ndarray, standard: np.ndarray, tiles: Tiles, rule: tuple[float, float, int]
) -> np.ndarray:
    (n_tiles, r, _), (alpha, beta, steps), like = tiles.topics.shape, rule, tiles.topics
    out, size = np.empty((len(mixed), len(tiles.places))), n_tiles * WIDTH
    theta, ahead, pull = (
        aligned_zeros(size, like),
        aligned_zeros(size, like),
        aligned_zeros(size, like),
    )
    limit, sums = aligned_zeros(size, like), aligned_zeros(r * WIDTH, like)
    residual, wake = np.empty(r, like.dtype), np.empty(n_tiles)
    awake = np.empty(n_tiles + _TOGETHER, np.intp)
    for row in range(len(mixed)):
        theta[:], ahead[:], sums[:], wake[:] = 0, 0, 0, 0
        for j in range(r):
            residual[j] = standard[row, j]
        _correlate(tiles.standard, residual, alpha, beta, pull, limit)
        b, travelled = 1.0, 0.0
        for done in range(steps):
            moved = 0.0
            for j in range(r):
                now = total(load(sums, j)) - min(max(mixed[row, j], -_LARGEST), _LARGEST)
                moved, residual[j] = moved + tiles.variances[j] * (now - residual[j]) ** 2, now
                store(sums, j, zeros(sums))
            if done:  # the first step has no residual before it
                travelled += np.sqrt(moved)
            next_b = (1 + np.sqrt(1 + 4 * b * b)) / 2
            momentum, b, n_awake = (b - 1) / next_b, next_b, 0
            for tile in range(n_tiles - 1):
                awake[n_awake] = tile
                n_awake += not travelled < wake[tile]
            awake[n_awake : n_awake + _TOGETHER] = n_tiles - 1
            state = (theta, ahead, pull, limit, tiles.inverse_lengths, wake)
            _step(tiles.topics, awake[:n_awake], residual, state, momentum, travelled, sums)
        for i, place in enumerate(tiles.places):
            out[row, i] = theta[place]
    return out


@inner_kernel
def _correlate(
    standard: np.ndarray,
    row: np.ndarray,
    alpha: float,
    beta: float,
    pull: np.ndarray,
    limit: np.ndarray,
) -> None:
    """Eq. 8's φ, as the terms αφ and β(1 − |φ|) of Eq. 24."""
    for tile in range(len(standard)):
        phi = load(standard, tile * len(row)) * row[0]
        for j in range(1, len(row)):
            phi = phi + load(standard, tile * len(row) + j) * row[j]
        store(pull, tile, phi * alpha)
        store(limit, tile, (smaller(phi, phi * -1) + 1) * beta)


@inner_kernel
def _step(
    topics: np.ndarray,
    awake: np.ndarray,
    residual: np.ndarray,
    state: tuple[np.ndarray, ...],
    momentum: float,
    travelled: float,
    sums: np.ndarray,
) -> None:
    """Eq. 24 for the tiles that are awake. `sums` gets their part of the next residual.

    The empty tile follows the end of `awake`, to make up the last four.
    """
    r, (theta, ahead, pull, limits, inverse_lengths, wake) = len(residual), state
    for k in range(0, len(awake), _TOGETHER):
        a, b, c, d = awake[k] * r, awake[k + 1] * r, awake[k + 2] * r, awake[k + 3] * r
        s, t = load(topics, a) * residual[0], load(topics, b) * residual[0]
        u, v = load(topics, c) * residual[0], load(topics, d) * residual[0]
        for j in range(1, r):
            s, t = s + load(topics, a + j) * residual[j], t + load(topics, b + j) * residual[j]
            u, v = u + load(topics, c + j) * residual[j], v + load(topics, d + j) * residual[j]
        for i, products in enumerate((s, t, u, v)):
            tile = awake[k + i]
            slope, limit = products - load(pull, tile), load(limits, tile)
            target = load(ahead, tile) - slope
            shrunk = target - smaller(larger(target, limit * -1), limit)
            lead = shrunk + (shrunk - load(theta, tile)) * momentum
            store(theta, tile, shrunk)
            store(ahead, tile, lead)
            if least(smaller(smaller(shrunk, shrunk * -1), smaller(lead, lead * -1))) == 0:
                slack = (limit - larger(slope, slope * -1)) * load(inverse_lengths, tile)
                wake[tile] = travelled + least(slack)
            else:
                for j in range(r):
                    store(sums, j, load(sums, j) + load(topics, tile * r + j) * lead)
