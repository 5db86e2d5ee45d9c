"""What can be refused before any work starts."""

from collections import defaultdict

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.member import TrainingSize
from tagwright.algorithms.members import LEARNERS
from tagwright.algorithms.shortlist.fit import WEIGHTS_A_LABEL
from tagwright.errors import InvalidInputError
from tagwright.rows.dataset import Dataset
from tagwright.rows.relabelling import under_scheme
from tagwright.rows.scheme import scheme_of
from tagwright.schemas.spec import TMLC_HAS_NO_SHORTLIST, TrainSpec
from tagwright.tagger.encoders.numbers import is_sparse
from tagwright.training.holdout.splits import MOST_HELD_CELLS, MOST_HELD_ROWS
from tagwright.training.leaks import check_leaks
from tagwright.training.plan import (
    MOST_FULL_MAPS,
    has_negatives,
    own_params,
    plan_views,
    shortlist_length,
    stays_negative,
)
from tagwright.training.preparing import starts_cold
from tagwright.training.targets import Targets

_MIB = 2**20
# The interpreter with its libraries and compiled kernels.
_BASE_BYTES = 300 * _MIB
_BYTES_A_CHARACTER, _BYTES_A_HASHED_CHARACTER = 150, 40
# Of 384 dimensions, with the copies that a fold makes.
_BYTES_AN_EMBEDDING = 30_000
# PyTorch with a batch's activations, and how often a tuning holds the encoder's weights.
_TUNING_BYTES, _COPIES_IN_TUNING, _SMALL_ENCODER_BYTES = 800 * _MIB, 8, 90 * _MIB


def check_trainable(
    dataset: Dataset,
    spec: TrainSpec,
    *,
    memory_limit: int | None = None,
    encoder_bytes: int | None = None,
) -> None:
    """Until a job has the encoder's files, they count as those of a small one."""
    scheme, n_sent = scheme_of(spec, dataset.parents), len(dataset.rows)
    dataset = under_scheme(dataset, scheme, spec.min_label_count)
    if not (is_judged := Targets.of(dataset).n_known > 0).all():
        dataset = dataset.take(np.flatnonzero(is_judged))
    n_rows, n_labels = dataset.labels.shape
    if not (n_labels and starts_cold(dataset, spec, scheme, has_unlabelled=n_rows < n_sent)):
        _check_enough_rows(dataset, n_sent)
    if not dataset.columns.n_features:
        raise InvalidInputError("There is no feature column to learn from.")
    for option in ("encoder", "label_descriptions"):
        if getattr(spec, option) and not dataset.columns.text:
            raise InvalidInputError(
                f"`{option}` is for texts, and no column was read as text. Name one in "
                f"`text_columns`, or leave out `{option}`."
            )
    if spec.algorithm == "tmlc" and n_labels > MOST_FULL_MAPS and spec.shortlist is not False:
        raise InvalidInputError(
            f"{TMLC_HAS_NO_SHORTLIST} With {n_labels:,} labels, use bilas or auto, or drop the "
            "rare ones with min_label_count. `shortlist: false` trains it all the same."
        )
    if spec.fine_tune and shortlist_length(dataset, spec):
        raise InvalidInputError(
            f"`fine_tune` scores every label for every word, and these {n_labels:,} labels would "
            "get a shortlist. Leave out `fine_tune`, drop rare labels with min_label_count, or "
            "set `shortlist: false`."
        )
    numbers, views = dataset.rows.numbers, plan_views(dataset, spec, scheme)
    if spec.scaling == "tfidf" and has_negatives(numbers):
        raise InvalidInputError(
            "Scaling `tfidf` is for counts, and some features are negative. Use `auto`."
        )
    if spec.scaling == "rank" and is_sparse(numbers):
        raise InvalidInputError("Scaling `rank` is for dense features. Use `auto`.")
    if views[0].non_negative and stays_negative(numbers, views[0].method):
        raise InvalidInputError(
            "tmlc needs features of 0 or more, and some are negative. Scaling `minmax` shifts "
            "dense features, but sparse ones are never shifted: for those, use bilas or auto."
        )
    check_leaks(dataset, spec.trusted_columns)
    # With no row, a fit has only the labels' phrases.
    if memory_limit is None or not n_rows:
        return
    needs = _memory_needs(dataset, spec, [name for view in views for name in view.members])
    if spec.fine_tune:
        weights = _COPIES_IN_TUNING * (encoder_bytes or _SMALL_ENCODER_BYTES)
        needs["Leave out `fine_tune`"] = _TUNING_BYTES + weights
    if (total := _BASE_BYTES + sum(needs.values())) > memory_limit:
        raise InvalidInputError(
            f"Training on {n_rows:,} rows and {n_labels:,} labels needs about {total / _MIB:,.0f} "
            f"MiB, and a job may use {memory_limit / _MIB:,.0f} MiB. "
            f"{max(needs, key=needs.__getitem__)}, or raise TAGWRIGHT_JOB_MEMORY_BYTES.",
            code="too_much_memory",
        )


def _check_enough_rows(labelled: Dataset, n_sent: int) -> None:
    n_rows = len(labelled.rows)
    if n_rows < 2 and n_rows == n_sent:
        raise InvalidInputError(f"Training needs at least 2 rows, and there are {n_rows}.")
    if not labelled.labels.nnz:
        advice = "Label some rows"
        if labelled.columns.text:
            advice += ", or name the labels in a scheme, to start from their names and descriptions"
        raise InvalidInputError(f"No row has a label, so there is nothing to learn. {advice}.")
    if n_rows < 2:
        raise InvalidInputError("Training needs at least 2 labelled rows, and there is 1.")


def _memory_needs(dataset: Dataset, spec: TrainSpec, members: list[str]) -> dict[str, float]:
    """The bytes of the largest arrays, each under the advice that would shrink it."""
    n_rows, n_labels = dataset.labels.shape
    numbers = dataset.rows.numbers
    characters = sum(
        len(cell or "") for name in dataset.columns.text for cell in dataset.rows.strings[name]
    )
    stored = 12 * numbers.nnz if isinstance(numbers, csr_array) else 8 * numbers.size
    if length := shortlist_length(dataset, spec):
        return _shortlist_needs(dataset, spec, length, stored, characters)
    n_features = min(numbers.shape[1], stored // 8) + min(characters, 200_000)
    shape = TrainingSize(dataset.labels, n_features)
    # Members are fitted in turn, so only the largest of their needs for one thing counts.
    needs: defaultdict[str, float] = defaultdict(float)
    for name in members:
        for advice, size in LEARNERS[name].memory_needs(own_params(spec), shape).items():
            needs[advice] = max(needs[advice], size)
    needs["Train on fewer rows"] += 6.0 * stored + _BYTES_A_CHARACTER * characters
    if spec.encoder is not None:
        needs["Train with no encoder"] = n_rows * len(dataset.columns.text) * _BYTES_AN_EMBEDDING
    advice = "Train on fewer labels" if spec.shortlist is not False else "Train with a shortlist"
    needs[advice] += 4.0 * n_rows * n_labels + 100 * min(n_rows * n_labels, 5e6)
    return needs


def _shortlist_needs(
    dataset: Dataset, spec: TrainSpec, length: int, stored: int, characters: int
) -> dict[str, float]:
    n_rows, n_labels = dataset.labels.shape
    n_weights = WEIGHTS_A_LABEL * np.sqrt(dataset.labels.sum(axis=0, dtype=np.int64)).sum()
    n_pairs = min(n_rows * length, MOST_HELD_CELLS, MOST_HELD_ROWS * length)
    needs = {
        "Train on fewer rows": 8.0 * stored
        + _BYTES_A_HASHED_CHARACTER * characters
        + 3000 * n_rows,
        "Drop rare labels with min_label_count": 30 * n_weights + 4000.0 * n_labels,
        "Ask for a shorter shortlist": 600.0 * n_pairs,
    }
    if spec.encoder is not None:
        n_texts = (n_rows + n_labels) * len(dataset.columns.text)
        needs["Train with no encoder"] = n_texts * _BYTES_AN_EMBEDDING
    return needs
