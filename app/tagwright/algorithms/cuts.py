"""The threshold on scores that gives the best F1."""

import numpy as np


def best_f1_cut(scores: np.ndarray, truth: np.ndarray) -> float:
    """The cut for `score > cut`, midway between two scores. `truth` may hold probabilities."""
    order = np.argsort(-scores, axis=None)
    ranked, hits = scores.ravel()[order], np.cumsum(truth.ravel()[order], dtype=np.float64)
    if hits[-1] == 0:
        return float(max(ranked[0], 0.5))
    below = np.append(ranked[1:], ranked[-1] - max(abs(ranked[-1]), 1e-9))
    f1 = 2 * hits / (np.arange(1, len(hits) + 1) + hits[-1])
    best = np.argmax(np.where(ranked > below, f1, -1))
    return float((ranked[best] + below[best]) / 2)
