"""How well scores rank: the labels within a row, and the rows for a label.

Arrays are as in `metrics`.
"""

from typing import NamedTuple

import numpy as np

from tagwright.algorithms.jit import kernel

DEPTH = 5


class RowRanking(NamedTuple):
    """One value a row; NaN where a row has no label or, for the loss, lacks none."""

    coverage: np.ndarray
    ranking_loss: np.ndarray
    average_precision: np.ndarray
    leading: np.ndarray
    """Shape (rows, `DEPTH`): whether each of a row's best labels is true."""


def rank_rows(
    truth: np.ndarray,
    scores: np.ndarray,
    n_true: np.ndarray | None = None,
    n_known: np.ndarray | None = None,
) -> RowRanking:
    """As BiLAS's paper defines them: a tie counts against the true label.

    With shortlists, the last two say how many labels each row has and was judged on in all.
    """
    order = np.argsort(-scores, axis=1)
    ranked = np.take_along_axis(scores, order, axis=1).astype(np.float64, order="C")
    marks = np.take_along_axis(truth, order, axis=1).astype(bool, order="C")
    if n_true is None or n_known is None:
        n_true, n_known = marks.sum(axis=1), (ranked > -np.inf).sum(axis=1)
    figures, leading = _rank_sorted(
        ranked, marks, n_true.astype(np.int64), n_known.astype(np.int64)
    )
    return RowRanking(figures[:, 0], figures[:, 1], figures[:, 2], leading)


def label_aucs(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """NaN for a label that has one class only. A tie counts half."""
    aucs = np.full(truth.shape[1], np.nan)
    for label, (marks, values) in enumerate(zip(truth.T, scores.T, strict=True)):
        positives, negatives = values[marks], np.sort(values[~marks & (values > -np.inf)])
        if len(positives) and len(negatives):
            below = negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")
            aucs[label] = below.mean() / (2 * len(negatives))
    return aucs


def listed_aucs(
    truth: np.ndarray,
    scores: np.ndarray,
    labels: np.ndarray,
    counts: np.ndarray,
    n_judged: np.ndarray,
) -> np.ndarray:
    """The same for shortlists, given the rows that have each label and were judged on it in all."""
    known, n_labels = scores > -np.inf, len(counts)
    truth, labels = truth[known], labels[known].astype(np.int64)
    # One sort serves all labels, since each has a stretch of keys to itself.
    firsts = labels * len(labels)
    keys = firsts + np.unique(scores[known], return_inverse=True)[1]
    positives, negatives = keys[truth], np.sort(keys[~truth])
    below = (negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")) / 2
    wins = np.bincount(labels[truth], below - negatives.searchsorted(firsts[truth]), n_labels)
    n_listed = np.bincount(labels[truth], minlength=n_labels)
    unlisted_negatives = n_judged - counts - np.bincount(labels[~truth], minlength=n_labels)
    wins = wins + unlisted_negatives * (n_listed + counts) / 2
    n_pairs = counts * (n_judged - counts)
    return np.divide(wins, n_pairs, out=np.full(n_labels, np.nan), where=n_pairs > 0)


@kernel
def _rank_sorted(
    scores: np.ndarray, truth: np.ndarray, n_true: np.ndarray, n_known: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    out, leading = np.full((len(scores), 3), np.nan), np.zeros((len(scores), DEPTH), np.bool_)
    for row in range(len(scores)):
        n_scored, q = scores.shape[1], n_known[row]
        while n_scored and scores[row, n_scored - 1] == -np.inf:
            n_scored -= 1
        found = tied = depth = reversed_pairs = 0
        precision = 0.0
        for step in range(n_scored + 1):
            if step < n_scored:
                place, tied = step, tied + truth[row, step]
                if step + 1 < n_scored and scores[row, step + 1] == scores[row, step]:
                    continue
            else:
                place, tied = q - 1, n_true[row] - found
            if tied:
                found, depth = found + tied, place
                reversed_pairs += tied * (place + 1 - found)
                precision += tied * found / (place + 1)
                # A label that is off the shortlist is never among the best, however few there are.
                leading[row, place + 1 - tied : place + 1] = step < n_scored
                tied = 0
        if found:
            out[row, 0], out[row, 2] = depth / q, precision / found
        if 0 < found < q:
            out[row, 1] = reversed_pairs / (found * (q - found))
    return out, leading
