"""The two papers' metrics, those of the best few labels, and calibration error.

Arrays have shape (rows, labels), or that of the rows' shortlists. A score of −∞ marks a label that
is unknown for its row. Labels that are off a shortlist tie with each other, below all that are on
it. A metric that the rows leave undefined is None.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.matrices import listed_marks
from tagwright.schemas.report import CalibrationBin, Metrics
from tagwright.training.reports.ranking import DEPTH, label_aucs, listed_aucs, rank_rows
from tagwright.training.targets import Targets

N_BINS = 10
_RANKS = (1, 3, DEPTH)


class Answers(NamedTuple):
    """Rows as they were judged and as a model answered. An unknown label counts in no figure."""

    targets: Targets
    truth: np.ndarray
    predicted: np.ndarray
    """False where a label is unknown, as `truth` is."""
    scores: np.ndarray
    """−∞ where a label is unknown."""
    calibrated: bool
    """Whether the scores are probabilities."""
    labels: np.ndarray | None
    """The rows' shortlists, if the other arrays are of those alone."""

    @classmethod
    def of(
        cls,
        targets: Targets,
        predicted: np.ndarray,
        scores: np.ndarray,
        *,
        calibrated: bool,
        labels: np.ndarray | None = None,
    ) -> "Answers":
        if targets.judged is not None:
            known = targets.known_at(labels)
            predicted, scores = predicted & known, np.where(known, scores, -np.inf)
        return cls(targets, targets.true_at(labels), predicted, scores, calibrated, labels)

    @property
    def known(self) -> np.ndarray:
        return self.scores > -np.inf

    def take(self, rows: np.ndarray) -> "Answers":
        arrays = (self.truth[rows], self.predicted[rows], self.scores[rows])
        labels = None if self.labels is None else self.labels[rows]
        return Answers(self.targets.take(rows), *arrays, self.calibrated, labels)

    def sparse(self, marks: np.ndarray) -> csr_array:
        """Shape (rows, labels), given marks in the shape of the scores."""
        return listed_marks(marks, self.labels, len(self.targets.counts))

    def count_by_label(self, marks: np.ndarray) -> np.ndarray:
        return np.bincount(self.sparse(marks).indices, minlength=len(self.targets.counts))

    def aucs(self) -> np.ndarray:
        if self.labels is None:
            return label_aucs(self.truth, self.scores)
        targets = self.targets
        return listed_aucs(self.truth, self.scores, self.labels, targets.counts, targets.n_judged)

    def metrics(self) -> Metrics:
        targets, hits = self.targets, self.truth & self.predicted
        row_true, n_known = np.diff(targets.labels.indptr), targets.n_known
        ranking = rank_rows(self.truth, self.scores, row_true, n_known)
        # A row that was only told "yes", of some labels, would make any ranking look perfect.
        ranked = (row_true > 0) & ((row_true < n_known) | (n_known == len(targets.counts)))
        at_ranks = _at_ranks(ranking.leading[ranked], row_true[ranked])
        judged = n_known > 0
        row_hits, row_given = (each.sum(axis=1)[judged] for each in (hits, self.predicted))
        row_sizes = row_true[judged] + row_given
        # A row with no labels that is given none is right; any other empty set scores 0.
        right_when_empty = row_sizes == 0
        label_sizes = targets.counts + self.count_by_label(self.predicted)
        return Metrics(
            hamming_loss=ratio(row_sizes.sum() - 2 * row_hits.sum(), n_known.sum()) or 0.0,
            example_precision=mean(row_hits / np.maximum(row_given, 1) + right_when_empty),
            example_f1=mean(2 * row_hits / np.maximum(row_sizes, 1) + right_when_empty),
            micro_f1=ratio(2 * row_hits.sum(), row_sizes.sum()),
            macro_f1=mean(_ratios(2 * self.count_by_label(hits), label_sizes)),
            coverage=mean(ranking.coverage[ranked]),
            ranking_loss=mean(ranking.ranking_loss),
            average_precision=mean(ranking.average_precision[ranked]),
            macro_auc=mean(self.aucs()),
            calibration_error=calibration_error(self.truth, self.scores)
            if self.calibrated
            else None,
            **at_ranks,
        )


def measure(
    truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray, calibrated: bool = False
) -> Metrics:
    """For rows that were judged on every label."""
    targets = Targets(csr_array(truth, dtype=bool), None)
    return Answers.of(targets, predicted.astype(bool), scores, calibrated=calibrated).metrics()


def _at_ranks(leading: np.ndarray, n_true: np.ndarray) -> dict[str, dict[str, float]]:
    """P@k, R@k and nDCG@k, over rows that have a label."""
    if not len(leading):
        return {}
    discounts = 1 / np.log2(np.arange(DEPTH) + 2)
    hits, gains = leading.cumsum(axis=1), (leading * discounts).cumsum(axis=1)
    ideal = discounts.cumsum()[np.minimum(np.arange(DEPTH), n_true[:, None] - 1)]
    by_rank = {
        "precision_at": hits / (np.arange(DEPTH) + 1),
        "recall_at": hits / n_true[:, None],
        "ndcg_at": gains / ideal,
    }
    return {
        name: {str(rank): float(values[:, rank - 1].mean()) for rank in _RANKS}
        for name, values in by_rank.items()
    }


def mean(values: np.ndarray) -> float | None:
    """Of the values that are not NaN."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


def ratio(part: float | np.integer, whole: float | np.integer) -> float | None:
    return float(part / whole) if whole else None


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
