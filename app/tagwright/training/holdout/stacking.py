"""Fit the calibrator on held-out signals, and find the members that it has no use for."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import expit

from tagwright.tagger.calibration import TERMS_A_SIGNAL, Calibrator

# Negative (row, label) pairs beyond this many are sampled, and weighted to match.
_MOST_NEGATIVES = 150_000
# Penalties, in units of log-likelihood: on the shared weights of standardised terms, and on a
# label's departure from the shared slope and offset.
_SHARED_PENALTY = 1.0
_SLOPE_PENALTY, _OFFSET_PENALTY = 50.0, 20.0
# A member stays if it lowers the log-loss by this share, and by more than chance would.
_LEAST_GAIN = 0.0005


@dataclass(frozen=True)
class _Pairs:
    """A weighted sample of (row, label) pairs."""

    rows: np.ndarray
    labels: np.ndarray
    truth: np.ndarray
    weights: np.ndarray


def fit_calibrator(
    signals: list[np.ndarray],
    truth: np.ndarray,
    usable: np.ndarray,
    counts: np.ndarray,
    n_rows: np.ndarray | int,
    seed: int,
    costs: list[float] | None = None,
) -> tuple[Calibrator, list[int]]:
    """The calibrator, and which members it takes signals from; the first is always one.

    `signals` has an array (rows, labels, signals) for each member, and `usable` marks the pairs to
    fit on. `counts` are the labels' rows among the `n_rows` that each was judged on. `costs` are
    the members' `serving_cost`.

    Holding out a row of a rare label weakens that label in the very model that scores the row, so
    held-out signals can run against the truth. That would not hold for new rows, so a signal's
    slope is kept from going negative. The slope varies linearly with a label's prior, and is
    fitted as its values at the rarest and the commonest label.
    """
    priors = np.log((counts + 0.5) / (n_rows - counts + 0.5))
    # Nothing speaks for a label that no row was judged to have, however few were judged.
    priors[counts == 0] = np.log(0.5 / (np.max(n_rows) + 0.5))
    varies = (counts > 0) & (counts < n_rows)
    lowest, span = (priors[varies].min(), np.ptp(priors[varies])) if varies.any() else (0, 0)
    span = max(span, 1.0)
    values = np.concatenate(signals, axis=2)
    pairs = _sample_pairs(values[..., 0], truth, usable if usable.any() else ~usable, seed)
    terms = _terms(values, ((priors - lowest) / span).clip(0, 1), pairs)
    widths = [each.shape[2] * TERMS_A_SIGNAL for each in signals]
    owners = np.repeat([*range(len(signals)), -1], [*widths, 2])
    centre = np.average(terms, axis=0, weights=pairs.weights)
    terms -= centre
    scale = np.sqrt(np.average(terms**2, axis=0, weights=pairs.weights))
    scale[scale < 1e-9] = np.inf
    design = np.column_stack([terms / scale, np.ones(len(terms))])
    floors = np.append(np.tile([0, 0, -np.inf], values.shape[2]), [-np.inf, -np.inf])
    standard, used = _fit_and_prune(design, floors, owners, pairs, costs or [1] * len(signals))
    slopes, offsets = _adjust_labels(design[:, used] @ standard, pairs, len(priors))
    weights = standard[:-1] / scale[used[:-1]]
    shared = standard[-1] - weights @ centre[used[:-1]] + weights[-1] * (priors - lowest) / span
    rarest, commonest, best = weights[:-1].reshape(-1, TERMS_A_SIGNAL).T
    tilt = (commonest - rarest) / span
    calibrator = Calibrator(
        np.column_stack([rarest - tilt * lowest + best, -best, tilt]),
        priors,
        # A label that never varies keeps its prior.
        np.where(varies, slopes, 0.0),
        np.where(varies, slopes * shared + offsets, priors),
    )
    return calibrator, sorted(set(owners[used].tolist()) - {-1})


def _sample_pairs(lead: np.ndarray, truth: np.ndarray, usable: np.ndarray, seed: int) -> _Pairs:
    """Every true pair, the false ones that score highest, and a sample of the rest."""
    chance = np.ones(truth.shape, np.float32)
    if (n_false := int((usable & ~truth).sum())) > _MOST_NEGATIVES:
        half = _MOST_NEGATIVES // 2
        bar = np.partition(lead[usable & ~truth], -half)[-half]
        chance[(lead <= bar) & ~truth] = half / (n_false - half)
    drawn = np.random.default_rng(seed).random(truth.shape, np.float32) < chance
    rows, labels = np.nonzero(drawn & usable)
    return _Pairs(rows, labels, truth[rows, labels], 1 / chance[rows, labels].astype(np.float64))


def _terms(values: np.ndarray, commonness: np.ndarray, pairs: _Pairs) -> np.ndarray:
    """For each signal, its share as a rare label's and as a common one's, and the row's best."""
    own = values[pairs.rows, pairs.labels].astype(np.float64)
    common = commonness[pairs.labels, None]
    each = np.stack([own * (1 - common), own * common, values.max(axis=1)[pairs.rows]], axis=2)
    return np.hstack([each.reshape(len(own), -1), common])


def _fit_and_prune(
    design: np.ndarray, floors: np.ndarray, owners: np.ndarray, pairs: _Pairs, costs: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    """Drop the least useful member while it is not worth keeping. Returns weights and columns."""
    used, weights = np.arange(len(owners)), np.zeros(len(owners))
    while True:
        weights, hessian, loss = _logistic(design[:, used], floors[used], pairs, weights)
        free = weights > floors[used]
        covariance, surplus = np.linalg.inv(hessian[np.ix_(free, free)]), {}
        for member in np.unique(owners[used][owners[used] > 0]):
            own = owners[used][free] == member
            # Wald's estimate of how much the loss would rise without these terms.
            w = weights[free][own]
            rise = w @ np.linalg.solve(covariance[np.ix_(own, own)], w) / 2
            surplus[member] = rise - max(_LEAST_GAIN * costs[member] * loss, TERMS_A_SIGNAL / 2)
        if not surplus or min(surplus.values()) > 0:
            return weights, used
        staying = owners[used] != min(surplus, key=surplus.__getitem__)
        used, weights = used[staying], weights[staying]


def _logistic(
    design: np.ndarray, floors: np.ndarray, pairs: _Pairs, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Penalised logistic regression with lower bounds: the weights, Hessian and loss."""
    signs = np.where(pairs.truth, -1.0, 1.0)
    penalties = np.append(np.full(len(start) - 1, _SHARED_PENALTY), 1e-2)

    def loss_at(w: np.ndarray) -> float:
        return float(pairs.weights @ np.logaddexp(0, signs * (design @ w)) + penalties @ w**2 / 2)

    weights, loss = start, loss_at(start)
    for _ in range(50):
        p = expit(design @ weights)
        gradient = (pairs.weights * (p - pairs.truth)) @ design + penalties * weights
        scaled = design * np.sqrt(pairs.weights * p * (1 - p))[:, None]
        hessian = scaled.T @ scaled + np.diag(penalties)
        # Newton's step within the bounds is a small bounded least-squares problem.
        root = np.linalg.cholesky(hessian)
        target = -np.linalg.solve(root, gradient)
        step = lsq_linear(root.T, target, (floors - weights, np.inf), method="bvls").x
        if -gradient @ step < 1e-6 * loss:
            break
        while (lower := loss_at(weights + step)) > loss and np.abs(step).max() > 1e-12:
            step /= 2
        weights, loss = np.maximum(weights + step, floors), lower
    return weights, hessian, loss


def _adjust_labels(odds: np.ndarray, pairs: _Pairs, n_labels: int) -> tuple[np.ndarray, np.ndarray]:
    """Each label's slope and offset on the shared log-odds, shrunk toward 1 and 0."""

    def by_label(values: np.ndarray) -> np.ndarray:
        return np.bincount(pairs.labels, pairs.weights * values, n_labels)

    slopes, offsets = np.ones(n_labels), np.zeros(n_labels)
    for _ in range(6):
        p = expit(slopes[pairs.labels] * odds + offsets[pairs.labels])
        error, curvature = p - pairs.truth, p * (1 - p)
        g_slope = by_label(error * odds) + _SLOPE_PENALTY * (slopes - 1)
        g_offset = by_label(error) + _OFFSET_PENALTY * offsets
        h_slope = by_label(curvature * odds**2) + _SLOPE_PENALTY
        h_offset, h_both = by_label(curvature) + _OFFSET_PENALTY, by_label(curvature * odds)
        determinant = h_slope * h_offset - h_both**2
        slopes -= ((h_offset * g_slope - h_both * g_offset) / determinant).clip(-0.25, 0.25)
        offsets -= ((h_slope * g_offset - h_both * g_slope) / determinant).clip(-1, 1)
    return slopes.clip(0.1), offsets
