"""A seeded sample of rows that keeps rare labels represented."""

import numpy as np

from tagwright.algorithms.matrices import Matrix, as_labels


def label_lists(labels: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Row starts and column indices of the true entries, in the types that kernels take."""
    labels = as_labels(labels)
    return labels.indptr.astype(np.int64), labels.indices.astype(np.uint32)


def sample_rows(labels: Matrix, size: int | None, seed: int) -> np.ndarray:
    """`size` ascending positions, drawn to favour the rows of rare labels; None keeps all."""
    n_rows = labels.shape[0]
    if size is None or size >= n_rows:
        return np.arange(n_rows)
    starts, columns = label_lists(labels)
    rarest_count, filled = np.full(n_rows, n_rows), np.diff(starts) > 0
    rarest_count[filled] = np.minimum.reduceat(np.bincount(columns)[columns], starts[:-1][filled])
    keys = np.random.default_rng(seed).exponential(size=n_rows) * np.sqrt(rarest_count)
    return np.sort(np.argsort(keys)[:size])
