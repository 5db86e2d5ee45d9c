"""BiLAS as the paper states it, one pair and one candidate at a time."""

from fractions import Fraction
from itertools import combinations
from math import ceil

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge
from sklearn.svm import SVC


def pair_sides(Y, known=True):
    """(u, v, P, N) by Eqs. 7 and 1, in the fast model's order. v is None for the virtual label."""
    Y, lacks = (Y == 1) & known, (Y == 0) & known
    for u in range(Y.shape[1]):
        yield u, None, np.flatnonzero(Y[:, u]), np.flatnonzero(lacks[:, u])
    for u, v in combinations(range(Y.shape[1]), 2):
        yield u, v, np.flatnonzero(Y[:, u] & lacks[:, v]), np.flatnonzero(lacks[:, u] & Y[:, v])


def ranking_score(X, candidate, P, N, t):
    """Eqs. 2 and 3."""
    p, n = (np.linalg.norm(X[side] - X[candidate], axis=1) for side in (P, N))

    def mean_gap(a, b):
        return np.abs(a[:, None] - b[None, :]).mean()

    with np.errstate(all="ignore"):
        separability = (mean_gap(p, p) + mean_gap(n, n)) / mean_gap(p, n)
        score = t * separability + (1 - t) / np.sqrt(np.var(np.r_[p, n], ddof=1))
    return score if np.isfinite(score) else np.inf


def prototypes_a_side(P, N, r):
    """Eq. 4."""
    return ceil(Fraction(str(r)) * min(len(P), len(N)))


def fit_classifier(X, P, N, prototypes, learner, C):
    """Eqs. 5 and 6. Returns g as a function of rows, and the training margins and targets."""
    features = cdist(X[np.r_[P, N]], X[prototypes])
    y = np.r_[np.ones(len(P)), -np.ones(len(N))]
    if learner == "svm":
        decide = SVC(kernel="linear", C=C, tol=1e-9).fit(features, y).decision_function
    else:
        decide = Ridge(alpha=1 / C).fit(features, y).predict
    return (lambda rows: decide(cdist(rows, X[prototypes]))), decide(features), y


def count_votes(pairs, margins, weights, n_labels):
    """Eqs. 8 and 9, from each pair's (u, v), its margins for the rows, and its weight."""
    gamma = np.zeros((margins.shape[0], n_labels + 1))
    for (u, v), g, weight in zip(pairs, margins.T, weights, strict=True):
        gamma[:, u] += weight * (g > 0)
        gamma[:, n_labels if v is None else v] += weight * (g <= 0)
    return gamma[:, :-1], gamma[:, -1]
