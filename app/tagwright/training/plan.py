"""What will be fitted for a dataset: the members, and the scaling that each sits behind."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.matrices import Matrix, density, take_columns, used_columns
from tagwright.algorithms.members import MEMBERS
from tagwright.algorithms.tuned_head import NETWORK
from tagwright.rows.dataset import Dataset
from tagwright.rows.scheme import Scheme
from tagwright.schemas.params import AutoParams, BilasParams
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.encoders.numbers import (
    SPARSE_BELOW,
    Method,
    describe_columns,
    is_sparse,
    row_lengths,
)

MOST_FULL_MAPS = 5000
"""Up to this many labels, a reply has a score for each unless a shortlist is asked for."""
_MANY_LABELS, _USUAL_SHORTLIST = 1000, 100
_FEWEST_COUNT_COLUMNS = 20
# A few one-hot columns have length 1 too.
_FEWEST_UNIT_COLUMNS = 5
_LARGEST_COUNT, _LARGEST_USUAL_COUNT = 10_000, 5


@dataclass(frozen=True)
class ViewPlan:
    method: Method
    non_negative: bool
    members: tuple[str, ...]


def shortlist_length(dataset: Dataset, spec: TrainSpec) -> int | None:
    """How many labels to score for a row, or None for all of them."""
    n_rows, n_labels = dataset.labels.shape
    if spec.shortlist is False or spec.algorithm == "tmlc":
        return None
    usual = min(max(_USUAL_SHORTLIST, 5 * dataset.labels.nnz // max(n_rows, 1)), _MANY_LABELS)
    # Whoever sets parameters of the full method gets the full method, while it is affordable.
    wanted = n_labels > MOST_FULL_MAPS or (
        n_labels > _MANY_LABELS and spec.params.keys() <= {"C", "effort"}
    )
    if spec.shortlist or wanted:
        return min(spec.shortlist or usual, n_labels)
    return None


def effort_of(spec: TrainSpec) -> str:
    return spec.params.get("effort", AutoParams().effort)


def own_params(spec: TrainSpec) -> dict[str, object]:
    """What the user set for each member, which in a stack is nothing."""
    return {} if spec.algorithm == "auto" else spec.params


def plan_views(dataset: Dataset, spec: TrainSpec, scheme: Scheme) -> list[ViewPlan]:
    """The member whose Γ is reported comes first."""
    names: list[str] = [spec.algorithm]
    if shortlist_length(dataset, spec):
        names = ["bilas"]
    elif spec.algorithm == "auto":
        names = _auto_members(dataset, spec)
    elif spec.algorithm == "bilas":
        names += _beside_bilas(dataset, BilasParams(**spec.params), scheme)
    views = []
    for non_negative in (False, True):
        members = tuple(name for name in names if MEMBERS[name].needs_non_negative == non_negative)
        if members:
            views.append(ViewPlan(pick_scaling(dataset, spec, non_negative), non_negative, members))
    if spec.fine_tune:
        views[0] = replace(views[0], members=(*views[0].members, NETWORK))
    return views


def pick_scaling(dataset: Dataset, spec: TrainSpec, non_negative: bool) -> Method:
    if spec.scaling != "auto" and not (non_negative and spec.scaling == "standard"):
        return spec.scaling
    numbers = dataset.rows.numbers
    if not numbers.shape[1] and not dataset.columns.categorical:
        return "tfidf"
    if numbers.shape[1] >= _FEWEST_COUNT_COLUMNS and density(numbers) < SPARSE_BELOW:
        # Standardising would blow up the rarest columns.
        return "tfidf" if _are_counts(numbers) else "minmax"
    if _have_unit_length(numbers):
        return "unit"
    return "minmax" if non_negative else "standard"


def has_negatives(numbers: Matrix) -> bool:
    return bool((_stored(numbers) < 0).any())


def stays_negative(numbers: Matrix, method: Method) -> bool:
    """Whether some features would be below 0 after scaling."""
    return has_negatives(numbers) and (
        method not in ("minmax", "unit", "rank") or is_sparse(numbers)
    )


def _beside_bilas(dataset: Dataset, params: BilasParams, scheme: Scheme) -> list[str]:
    """The members that join BiLAS's probabilities, if held-out rows show that they help."""
    if params.linear != "auto":
        return ["linear"] * params.linear
    if params.learner != "ridge":
        return []
    # A distance weighs all words alike, so the few that mark a rare label drown in a long text.
    numbers = dataset.rows.numbers
    is_wide = numbers.shape[1] >= _FEWEST_COUNT_COLUMNS and density(numbers) < SPARSE_BELOW
    if is_wide or dataset.columns.text:
        return ["linear"]
    # One label of a group must beat its nearest rival, which takes finer borders than a yes or no.
    has_rivals = any(group.max == 1 for group in scheme.described.groups.values())
    return ["kernel", "linear"] * has_rivals


def _auto_members(dataset: Dataset, spec: TrainSpec) -> list[str]:
    n_rows, n_labels = dataset.labels.shape
    wanted, effort = AutoParams(**spec.params).members, effort_of(spec)
    negative = stays_negative(dataset.rows.numbers, pick_scaling(dataset, spec, True))
    names = []
    for name, learner in MEMBERS.items():
        if wanted is None:
            tried = n_rows * n_labels <= learner.most_cells.get(effort, np.inf)
        else:
            tried = name in ("bilas", *wanted)
        if tried and not (learner.needs_non_negative and negative):
            names.append(name)
    return names


def _stored(numbers: Matrix) -> np.ndarray:
    return numbers.data if isinstance(numbers, csr_array) else numbers


def _have_unit_length(numbers: Matrix) -> bool:
    """Whether these look like embeddings, perhaps rounded, with the odd row missing or zero."""
    if numbers.shape[1] < _FEWEST_UNIT_COLUMNS:
        return False
    return bool((np.abs(row_lengths(numbers) - 1) < 0.01).mean() >= 0.95)


def _are_counts(numbers: Matrix) -> bool:
    """Whether these look like a bag of words: small whole numbers, or weights from 0 to 1."""
    values = _stored(numbers)
    values = values[values != 0]
    values = values[~np.isnan(values)]
    if not len(values) or values.min() < 0:
        return False
    # A year or an age among one-hot columns: most rows have it, and it is not small.
    mean, _, _, _, frequency = describe_columns(take_columns(numbers, used_columns(numbers)))
    if ((frequency > numbers.shape[0] / 2) & (mean > _LARGEST_USUAL_COUNT)).any():
        return False
    return bool(values.max() <= 1 or (values.max() <= _LARGEST_COUNT and (values % 1 == 0).all()))
