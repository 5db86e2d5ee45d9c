"""Two sets of answers for the same rows, and how much of the gap between them is chance."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.parallel import blocks
from tagwright.schemas.comparison import Metric, PairedFigures
from tagwright.schemas.spec import Objective

_RESAMPLES, _DRAWS_AT_ONCE = 1000, 1_000_000
# With more rows the interval is narrow, and a rougher estimate of it decides the same.
_MANY_ROWS = 20_000


class Goal(NamedTuple):
    metric: Metric
    name: str
    sign: int
    """1 if more is better, and −1 if less is."""


GOALS: dict[Objective, Goal] = {
    "micro_f1": Goal("micro_f1", "micro-F1", 1),
    "macro_f1": Goal("macro_f1", "macro-F1", 1),
    "example_f1": Goal("example_f1", "example F1", 1),
    "hamming": Goal("hamming_loss", "Hamming loss", -1),
}


class _Terms(NamedTuple):
    """A metric is the mean over columns of the parts' sum divided by the wholes' sum."""

    parts: csr_array | np.ndarray
    """Shape (rows, columns), like `wholes`."""
    wholes: csr_array | np.ndarray

    def value(self, weights: np.ndarray) -> np.ndarray:
        """Shape (resamples,), given how often each resample has each row."""
        parts, wholes = weights @ self.parts, weights @ self.wholes
        ratios = np.divide(parts, wholes, out=np.zeros(parts.shape), where=wholes > 0)
        return ratios.sum(axis=1) / np.maximum((wholes > 0).sum(axis=1), 1)


def paired_bootstrap(
    goal: Goal,
    truth: csr_array,
    candidate: csr_array,
    incumbent: csr_array,
    n_judged: np.ndarray,
    groups: np.ndarray | None = None,
) -> PairedFigures:
    """A paired bootstrap over rows, in which those that share a number in `groups` stay together.

    The matrices have shape (rows, labels), and no entry for an unknown label. `n_judged` has the
    number of labels that each row was judged on.
    """
    n_rows = truth.shape[0]
    if not n_rows:
        return PairedFigures()
    ours, theirs = (_terms(goal.metric, truth, given, n_judged) for given in (candidate, incumbent))
    group_of_row = np.arange(n_rows) if groups is None else np.unique_inverse(groups)[1]
    generator, gaps, n_groups = np.random.default_rng(0), [], group_of_row.max() + 1
    n_resamples = _RESAMPLES if n_rows < _MANY_ROWS else _RESAMPLES // 5
    for block in blocks(n_resamples, max(_DRAWS_AT_ONCE // max(truth.shape), 1)):
        n_drawn = len(range(n_resamples)[block])
        draws = generator.integers(n_groups, size=(n_drawn, n_groups))
        draws += n_groups * np.arange(n_drawn)[:, None]
        counts = np.bincount(draws.ravel(), minlength=draws.size)
        weights = counts.reshape(draws.shape)[:, group_of_row].astype(np.float64)
        gaps.append(ours.value(weights) - theirs.value(weights))
    (own,), (other,) = (terms.value(np.ones((1, n_rows))) for terms in (ours, theirs))
    low, high = np.quantile(np.concatenate(gaps), [0.025, 0.975])
    return PairedFigures(
        n_rows=n_rows, candidate=own, incumbent=other, difference=own - other, interval=(low, high)
    )


def figure(goal: Goal, truth: csr_array, given: csr_array, n_judged: np.ndarray) -> float:
    """One side's metric, from matrices as for `paired_bootstrap`, so that more is always better."""
    weights = np.ones((1, truth.shape[0]))
    return goal.sign * float(_terms(goal.metric, truth, given, n_judged).value(weights)[0])


def lead(goal: Goal, result: PairedFigures) -> tuple[float, float, float]:
    """The candidate's least, measured and greatest lead, so that more is always better."""
    if result.interval is None or result.difference is None:
        return -np.inf, 0.0, np.inf
    least, greatest = sorted(goal.sign * end for end in result.interval)
    return least, goal.sign * result.difference, greatest


def label_f1(truth: csr_array, given: csr_array) -> np.ndarray:
    """Shape (labels,); 0 for one that is neither true nor given anywhere."""
    sizes = truth.sum(axis=0) + given.sum(axis=0)
    return 2 * truth.multiply(given).sum(axis=0) / np.maximum(sizes, 1)


def _terms(metric: Metric, truth: csr_array, given: csr_array, n_judged: np.ndarray) -> _Terms:
    hits = csr_array(2.0 * truth.multiply(given))
    sizes = truth.astype(np.float64) + given.astype(np.float64)
    if metric == "macro_f1":
        return _Terms(hits, sizes)
    parts, wholes = hits.sum(axis=1), sizes.sum(axis=1)
    if metric == "example_f1":
        # A row with no labels that is given none is right.
        parts, wholes = parts / np.maximum(wholes, 1) + (wholes == 0), np.ones(len(wholes))
    elif metric == "hamming_loss":
        parts, wholes = wholes - parts, n_judged
    return _Terms(parts[:, None], wholes[:, None])
