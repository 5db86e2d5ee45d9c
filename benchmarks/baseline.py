"""BiLAS as a careful person writes it with scikit-learn: what the speed ratios compare with.

Distances come once from `cdist`, Eq. 3 from sorting each pair's block, and each pair has an `SVC`.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from tests.support.plain_bilas import pair_sides


@dataclass
class Pair:
    u: int
    v: int | None
    positives: np.ndarray
    negatives: np.ndarray
    weight: float
    scores: np.ndarray | None = None
    prototypes: np.ndarray | None = None
    classifier: SVC | None = None


def _gaps(block: np.ndarray) -> np.ndarray:
    """Σ |a − b| over all ordered pairs in each row."""
    n = block.shape[1]
    return 2 * np.sort(block, axis=1) @ (2 * np.arange(n) - n + 1)


def _ranking_scores(block: np.ndarray, n_p: int, t: float) -> np.ndarray:
    n_n = block.shape[1] - n_p
    pp, nn = _gaps(block[:, :n_p]), _gaps(block[:, n_p:])
    pn = (_gaps(block) - pp - nn) / 2
    with np.errstate(all="ignore"):
        separability = (pp / n_p**2 + nn / n_n**2) / (pn / (n_p * n_n))
        scores = t * separability + (1 - t) / block.std(axis=1, ddof=1)
    return np.where(np.isfinite(scores), scores, np.inf)


class PlainBiLAS:
    def __init__(self, X: np.ndarray, Y: np.ndarray, t: float = 0.1, r: float = 0.5) -> None:
        self.X, self.n_labels, self.distances = X, Y.shape[1], cdist(X, X)
        self.pairs = []
        for u, v, P, N in pair_sides(Y):
            pair = Pair(u, v, P, N, weight=float(len(P) + len(N) > 0))
            self.pairs.append(pair)
            if len(P) and len(N):
                rows, keep = np.r_[P, N], ceil(r * min(len(P), len(N)))
                block = self.distances[np.ix_(rows, rows)]
                pair.scores = _ranking_scores(block, len(P), t)
                best_p = np.argsort(pair.scores[: len(P)], kind="stable")[:keep]
                best_n = np.argsort(pair.scores[len(P) :], kind="stable")[:keep]
                picked = np.r_[best_p, len(P) + best_n]
                features, y = block[:, picked], np.arange(len(rows)) < len(P)
                pair.prototypes, pair.classifier = (
                    rows[picked],
                    SVC(kernel="linear").fit(features, y),
                )
                margins = features @ pair.classifier.coef_[0] + pair.classifier.intercept_
                pair.weight = np.mean((margins > 0) == y)

    def predict(self, X: np.ndarray) -> np.ndarray:
        distances, gamma = cdist(X, self.X), np.zeros((len(X), self.n_labels + 1))
        for pair in self.pairs:
            if pair.classifier is None:
                won = np.full(len(X), len(pair.positives) > 0)
            else:
                won = pair.classifier.decision_function(distances[:, pair.prototypes]) > 0
            gamma[:, pair.u] += pair.weight * won
            gamma[:, -1 if pair.v is None else pair.v] += pair.weight * ~won
        return gamma[:, :-1] > gamma[:, -1:]
