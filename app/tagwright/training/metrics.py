"""The two papers' metrics, and calibration error.

Arrays have shape (rows, labels). A score of −∞ marks a label that is unknown for its row. A metric
that the rows leave undefined is None.
"""

from typing import NamedTuple

import numpy as np

from tagwright.algorithms.jit import kernel
from tagwright.schemas.report import CalibrationBin, Metrics
from tagwright.training.targets import Targets

N_BINS = 10


class RowRanking(NamedTuple):
    """One value a row; NaN where a row has no label or, for the loss, lacks none."""

    coverage: np.ndarray
    ranking_loss: np.ndarray
    average_precision: np.ndarray


class Answers(NamedTuple):
    """Rows as they were judged and as a model answered. An unknown label counts in no figure."""

    truth: np.ndarray
    predicted: np.ndarray
    """False where a label is unknown, as `truth` is."""
    scores: np.ndarray
    """−∞ where a label is unknown."""
    calibrated: bool
    """Whether the scores are probabilities."""

    @classmethod
    def of(
        cls, targets: Targets, predicted: np.ndarray, scores: np.ndarray, *, calibrated: bool
    ) -> "Answers":
        if (known := targets.known()) is not None:
            predicted, scores = predicted & known, np.where(known, scores, -np.inf)
        return cls(targets.labels.toarray(), predicted, scores, calibrated)

    @property
    def known(self) -> np.ndarray:
        return self.scores > -np.inf

    def take(self, rows: np.ndarray) -> "Answers":
        return Answers(self.truth[rows], self.predicted[rows], self.scores[rows], self.calibrated)


def measure(
    truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray, calibrated: bool = False
) -> Metrics:
    truth, predicted, known = truth.astype(bool), predicted.astype(bool), scores > -np.inf
    hits, ranking = truth & predicted, rank_rows(truth, scores)
    judged = known.any(axis=1)
    row_hits, row_true, row_given = (each.sum(axis=1)[judged] for each in (hits, truth, predicted))
    # A row with no labels that is given none is right; any other empty set scores 0.
    right_when_empty = row_true + row_given == 0
    return Metrics(
        hamming_loss=ratio((truth != predicted).sum(), known.sum()) or 0.0,
        example_precision=mean(row_hits / np.maximum(row_given, 1) + right_when_empty),
        example_f1=mean(2 * row_hits / np.maximum(row_true + row_given, 1) + right_when_empty),
        micro_f1=ratio(2 * hits.sum(), truth.sum() + predicted.sum()),
        macro_f1=mean(_ratios(2 * hits.sum(axis=0), truth.sum(axis=0) + predicted.sum(axis=0))),
        coverage=mean(ranking.coverage),
        ranking_loss=mean(ranking.ranking_loss),
        average_precision=mean(ranking.average_precision),
        macro_auc=mean(label_aucs(truth, scores)),
        calibration_error=calibration_error(truth, scores) if calibrated else None,
    )


def mean(values: np.ndarray) -> float | None:
    """Of the values that are not NaN."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


def ratio(part: float | np.integer, whole: float | np.integer) -> float | None:
    return float(part / whole) if whole else None


def rank_rows(truth: np.ndarray, scores: np.ndarray) -> RowRanking:
    """As BiLAS's paper defines them: a tie counts against the true label."""
    order = np.argsort(-scores, axis=1)
    ranked = np.take_along_axis(scores, order, axis=1).astype(np.float64, order="C")
    marks = np.take_along_axis(truth, order, axis=1).astype(bool, order="C")
    return RowRanking(*_rank_sorted(ranked, marks).T)


def label_aucs(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """NaN for a label that has one class only. A tie counts half."""
    aucs = np.full(truth.shape[1], np.nan)
    for label, (marks, values) in enumerate(zip(truth.T, scores.T, strict=True)):
        positives, negatives = values[marks], np.sort(values[~marks & (values > -np.inf)])
        if len(positives) and len(negatives):
            below = negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")
            aucs[label] = below.mean() / (2 * len(negatives))
    return aucs


def pooled_precision(truth: np.ndarray, scores: np.ndarray) -> float:
    """Average precision with all (row, label) pairs in one ranking; 0 if none is true."""
    positives, everything = np.sort(scores[truth]), np.sort(scores, axis=None)
    hits = len(positives) - positives.searchsorted(positives)
    return mean(hits / (len(everything) - everything.searchsorted(positives))) or 0.0


def calibration_bins(truth: np.ndarray, probabilities: np.ndarray) -> list[CalibrationBin]:
    """Of ten equal bins, those that hold any (row, label) pair. Each includes its upper edge."""
    bins = (np.ceil(probabilities.ravel() * N_BINS).astype(np.int8) - 1).clip(0)
    counts, sums, hits = (
        np.bincount(bins, weights, N_BINS)
        for weights in (None, probabilities.ravel(), truth.ravel())
    )
    return [
        CalibrationBin(probability=total / count, frequency=true / count, count=count)
        for count, total, true in zip(counts, sums, hits, strict=True)
        if count
    ]


def calibration_error(truth: np.ndarray, probabilities: np.ndarray) -> float | None:
    """The mean gap between probability and frequency, over the pairs above 0.1.

    The many pairs near 0 are easy, and would hide any error in the rest.
    """
    likely = probabilities > 1 / N_BINS
    bins = calibration_bins(truth[likely], probabilities[likely])
    gaps = sum(each.count * abs(each.probability - each.frequency) for each in bins)
    return ratio(gaps, likely.sum())


def _ratios(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    return np.divide(parts, wholes, out=np.full(len(parts), np.nan), where=wholes > 0)


@kernel
def _rank_sorted(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    out = np.full((len(scores), 3), np.nan)
    for row in range(len(scores)):
        q = scores.shape[1]
        while q and scores[row, q - 1] == -np.inf:
            q -= 1
        found = tied = depth = reversed_pairs = 0
        precision = 0.0
        for place in range(q):
            tied += truth[row, place]
            if tied and (place + 1 == q or scores[row, place + 1] != scores[row, place]):
                found, depth = found + tied, place
                reversed_pairs += tied * (place + 1 - found)
                precision += tied * found / (place + 1)
                tied = 0
        if found:
            out[row, 0], out[row, 2] = depth / q, precision / found
        if 0 < found < q:
            out[row, 1] = reversed_pairs / (found * (q - found))
    return out
