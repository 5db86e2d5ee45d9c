"""A dataset with fewer or other labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack

from tagwright.errors import InvalidInputError
from tagwright.rows.constraints import Constraints
from tagwright.rows.dataset import Dataset
from tagwright.rows.judged import Judged
from tagwright.rows.labels import Labels, label_key
from tagwright.rows.scheme import Scheme
from tagwright.rows.values import count, listing, show
from tagwright.schemas.spec import TrainSpec


def merge_spellings(names: Iterable[str]) -> tuple[list[str], list[int]]:
    """The different labels under their first spelling, and each name's position among them."""
    merged: dict[str, tuple[int, str]] = {}
    targets = [merged.setdefault(label_key(name), (len(merged), name))[0] for name in names]
    return [name for _, name in merged.values()], targets


def keeping_labels(dataset: Dataset, names: list[str]) -> Dataset:
    positions = {name: position for position, name in enumerate(names)}
    targets = [positions.get(name, -1) for name in dataset.label_names]
    return dataset.with_labels(dataset.as_labels().moved(targets, names))


def under_scheme(dataset: Dataset, scheme: Scheme, min_label_count: int = 1) -> Dataset:
    """The labels as the scheme reads them, without those that are too rare.

    The dataset must have its names as they were sent. The scheme's own labels join them.
    """
    if min_label_count <= 1 and not scheme.described.labels and not scheme.described.groups:
        return dataset
    labels = _renamed(dataset.as_labels(), scheme)
    n_given = len(labels.names)
    ancestors = [ancestor for name in labels.names for ancestor in scheme.ancestors(name)]
    n_with_rows = len(merge_spellings([*labels.names, *ancestors])[0])
    declared = [name for name in scheme.labels if not n_given or scheme.declares(name)]
    implied = [ancestor for name in declared for ancestor in scheme.ancestors(name)]
    names, _ = merge_spellings([*labels.names, *ancestors, *declared, *implied])
    labels = labels.moved(np.arange(n_given), names)
    if not n_given:
        nothing = csr_array((1, len(names)), dtype=bool)
        labels = replace(labels, judged=Judged.of(nothing, np.zeros(len(dataset.rows), np.int32)))
    elif constraints := scheme.constraints(names):
        labels = _with_implied(labels, constraints, n_given)

    # At the default of 1, a label that no row has keeps its column.
    counts = islice(labels.counts().items(), n_with_rows if min_label_count > 1 else 0)
    rare = {name for name, n_rows in counts if n_rows < min_label_count}
    if dataset.label_names and len(rare) == n_with_rows:
        raise InvalidInputError("No label is left. Lower min_label_count, or ignore fewer labels.")
    dataset = dataset.with_labels(labels)
    if not rare:
        return dataset
    kept = [name for name in names if rare.isdisjoint((name, *scheme.ancestors(name)))]
    return keeping_labels(dataset, kept).warn(
        f"Dropped {count(len(rare), 'label')} that fewer than {min_label_count:,} rows have: "
        f"{listing(sorted(rare))}."
    )


def option_warnings(dataset: Dataset, spec: TrainSpec) -> list[str]:
    """About names in `ignore_labels` and `label_map` that the dataset, as it was sent, lacks."""
    known = set(map(label_key, [*dataset.label_names, *spec.label_map.values()]))
    return [
        f"{option} names labels that the data lacks: {listing(strangers)}."
        for option, given in (("ignore_labels", spec.ignore_labels), ("label_map", spec.label_map))
        if (strangers := [name for name in given if label_key(name) not in known])
    ]


def _renamed(labels: Labels, scheme: Scheme) -> Labels:
    new_names = [scheme.canonical(name) for name in labels.names]
    names, places = merge_spellings(filter(None, new_names))
    targets = np.full(len(new_names), -1)
    targets[[name is not None for name in new_names]] = places
    return labels.moved(targets, names)


def _with_implied(labels: Labels, constraints: Constraints, n_given: int) -> Labels:
    """A label brings its ancestors, and a group that is full rules out the rest of its labels."""
    width, groups = len(labels.names), constraints.groups
    lineages = _membership(constraints.lineages, width)
    members = _membership([group.members for group in groups], width)
    matrix = (labels.matrix @ lineages).astype(bool).sorted_indices().astype(np.uint8)
    sizes = (matrix @ members.T).tocoo()
    excess = sizes.data - np.array([group.max for group in groups], int)[sizes.col]
    warnings = [
        f"{count(n_rows, 'row')} had more labels of the group {show(groups[at].name)} than its "
        "max. They were learnt as they are; correct them for better answers."
        for at, n_rows in Counter(sizes.col[excess > 0].tolist()).most_common(3)
    ]
    if labels.judged is None:
        return Labels(matrix, labels.names, warnings)
    # A parent that the data lacks is known wherever all the labels below it are.
    below = lineages[:n_given, n_given:]
    n_known = (labels.judged.sets[:, :n_given] @ below).tocsr()
    n_known.data = n_known.data == below.sum(axis=0)[n_known.indices]
    n_known.eliminate_zeros()
    sets = hstack([labels.judged.sets[:, :n_given], n_known], format="csr")
    full = csr_array((excess >= 0, (sizes.row, sizes.col)), sizes.shape)
    judged = _also_judged(sets, labels.judged.set_of_row, matrix + full @ members)
    return Labels(matrix, labels.names, warnings, judged)


def _membership(lists: Sequence[Sequence[int]], width: int) -> csr_array:
    ends = np.cumsum([0, *map(len, lists)])
    indices = np.fromiter(chain.from_iterable(lists), np.int32)
    return csr_array((np.ones(len(indices), np.int32), indices, ends), (len(lists), width))


def _also_judged(sets: csr_array, set_of_row: np.ndarray, known: csr_array) -> Judged | None:
    """Only rows that gain a label get a new set, so the sets stay few."""
    rows, labels = known.nonzero()
    new = ~sets[set_of_row[rows], labels].astype(bool) if len(rows) else np.zeros(0, bool)
    gained = csr_array((new[new], (rows[new], labels[new])), known.shape)
    n_sets = sets.shape[0]
    own_set = eye_array(n_sets, dtype=bool, format="csr")[set_of_row]
    kinds = Judged.of(hstack([own_set, gained], format="csr"), np.arange(len(set_of_row)))
    if kinds is None:
        return None
    return Judged.of(kinds.sets[:, :n_sets] @ sets + kinds.sets[:, n_sets:], kinds.set_of_row)
