"""What can be refused before any work starts."""

import numpy as np
from scipy.sparse import issparse

from tagwright.algorithms.bilas.budgets import Budgets, side_sizes
from tagwright.algorithms.tmlc.fit import count_samples, count_topics
from tagwright.datasets.dataset import Dataset
from tagwright.errors import InvalidInputError
from tagwright.schemas.params import BilasParams, TmlcParams
from tagwright.schemas.spec import TrainSpec
from tagwright.training.plan import has_negatives, plan_views, stays_negative

_MIB = 2**20
# The interpreter with its libraries and compiled kernels.
_BASE_BYTES = 300 * _MIB
_BYTES_A_CHARACTER = 150


def check_trainable(dataset: Dataset, spec: TrainSpec, *, memory_limit: int | None = None) -> None:
    n_rows, n_labels = dataset.labels.shape
    if n_rows < 2:
        raise InvalidInputError(f"Training needs at least 2 rows, and there are {n_rows}.")
    if not dataset.labels.nnz:
        raise InvalidInputError("No row has a label, so there is nothing to learn.")
    if not dataset.columns.n_features:
        raise InvalidInputError("There is no feature column to learn from.")
    numbers, views = dataset.rows.numbers, plan_views(dataset, spec)
    if spec.scaling == "tfidf" and has_negatives(numbers):
        raise InvalidInputError(
            "Scaling `tfidf` is for counts, and some features are negative. Use `auto`."
        )
    if spec.algorithm == "tmlc" and stays_negative(numbers, views[0].method):
        raise InvalidInputError(
            "tmlc needs features of 0 or more, and some are negative. Scaling `minmax` shifts "
            "dense features, but sparse ones are never shifted: for those, use bilas or auto."
        )
    if memory_limit is None:
        return
    needs = _memory_needs(dataset, spec, [name for view in views for name in view.members])
    if (total := _BASE_BYTES + sum(needs.values())) > memory_limit:
        raise InvalidInputError(
            f"Training on {n_rows:,} rows and {n_labels:,} labels needs about {total / _MIB:,.0f} "
            f"MiB, and a job may use {memory_limit / _MIB:,.0f} MiB. "
            f"{max(needs, key=needs.__getitem__)}, or raise TAGWRIGHT_JOB_MEMORY_BYTES.",
            code="too_much_memory",
        )


def _memory_needs(dataset: Dataset, spec: TrainSpec, members: list[str]) -> dict[str, float]:
    """The bytes of the largest arrays, each under the advice that would shrink it."""
    n_rows, n_labels = dataset.labels.shape
    numbers = dataset.rows.numbers
    characters = sum(
        len(cell or "") for name in dataset.columns.text for cell in dataset.rows.strings[name]
    )
    stored = 12 * numbers.nnz if issparse(numbers) else 8 * numbers.size  # type: ignore[union-attr]
    needs = {
        "Train on fewer rows": 6.0 * stored + _BYTES_A_CHARACTER * characters,
        "Train on fewer labels": 4.0 * n_rows * n_labels + 100 * min(n_rows * n_labels, 5e6),
    }
    own = spec.params if spec.algorithm != "auto" else {}
    if "bilas" in members:
        needs |= _bilas_needs(dataset, BilasParams(**own), "kernel" in members)
    if "tmlc" in members:
        params = TmlcParams(**own)
        width = min(numbers.shape[1], stored // 8) + min(characters, 200_000)
        tall = 4 * (n_rows + width) + 3 * count_samples(params, n_rows)
        needs["Set a lower params.n_topics"] = 8.0 * tall * count_topics(params, n_rows)
        needs["Train on fewer labels"] += 24 * n_labels**2
    return needs


def _bilas_needs(dataset: Dataset, params: BilasParams, with_kernel: bool) -> dict[str, float]:
    n_rows = len(dataset.rows)
    counts = np.asarray(dataset.labels.sum(axis=0, dtype=np.int64))
    budgets = Budgets.resolve(params, counts, n_rows)
    candidates = min(budgets.max_candidates or n_rows, n_rows)
    paired = budgets.paired_labels(counts)
    ranking = counts[paired].sum() * candidates / n_rows * len(paired)
    sides = side_sizes(dataset.labels[:, paired].toarray())
    kept = np.minimum(2 * params.r * np.minimum(sides, sides.T), budgets.max_prototypes or np.inf)
    # Under a budget, ridge's virtual pairs share a Gram matrix. Otherwise each core holds a pair.
    if params.learner == "ridge" and candidates < n_rows:
        solving = 4.0 * candidates**2
    else:
        widest = 2 * params.r * np.minimum(counts, n_rows - counts).max()
        solving = 3 * n_rows * min(widest, budgets.max_virtual_prototypes or np.inf, candidates)
    solving = max(solving, 3 * candidates**2 * with_kernel)
    return {
        "Use bilas with a lower params.max_candidates": 8.0 * (candidates * n_rows + solving),
        "Use bilas with a lower params.max_pairs": 8.0 * ranking
        + 24 * kept.sum()
        + 75 * sides.size,
    }
