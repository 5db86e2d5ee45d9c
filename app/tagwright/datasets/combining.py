"""Several datasets as one, and a dataset with fewer or other labels."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, vstack

from tagwright.datasets.conform import align
from tagwright.datasets.dataset import Columns, Dataset, Rows, assemble, stack_rows
from tagwright.datasets.judged import Judged
from tagwright.datasets.labels import Labels, check_label_names, label_key, move_columns
from tagwright.datasets.values import count, listing
from tagwright.errors import InvalidInputError


def join(
    datasets: Sequence[Dataset],
    absent_labels: Literal["negative", "unknown"] = "negative",
    feedback: Sequence[Dataset] = (),
    *,
    first_is_kept: bool = False,
) -> Dataset:
    """The rows of all, in the first one's columns. A row replaces earlier ones with its id.

    `absent_labels` is what a label is on the rows of a part that does not list it. Feedback comes
    last, oldest first, and also replaces earlier parts' rows that have its inputs and no id.
    If the first part is a version's kept rows, a file that brings them again does not double them.
    """
    parts = [*datasets, *feedback]
    if len(parts) == 1:
        return parts[0]
    columns = _joint_columns(parts)
    aligned = []
    for number, part in enumerate(parts, 1):
        try:
            aligned.append(align(part, columns))
        except InvalidInputError as error:
            place = f"Dataset {number}" if number <= len(datasets) else "The feedback"
            raise InvalidInputError(f"{place} does not fit the first. {error.detail}") from None
    closed = [absent_labels == "negative"] * len(parts)
    for number, part in enumerate(feedback, len(datasets)):
        closed[number] &= part.judged is None
    first = parts[0].summary
    others = [reading for reading in first.columns if reading.role != "feature"]
    order = [reading.name for reading in first.columns]
    labels = _joint_labels(parts, closed)
    joined = assemble(
        first.format, columns, stack_rows(aligned), labels, others=others, order=order
    )

    sizes = [len(part.rows) for part in parts]
    ids = [id for part in parts for id in part.ids or [None] * len(part.rows)]
    groups = [group for part in parts for group in part.groups or [None] * len(part.rows)]
    times = np.full(len(ids), np.nan)
    for part, end in zip(parts, np.cumsum(sizes), strict=True):
        if part.times is not None:
            times[end - len(part.rows) : end] = part.times
    replaced = _replacements(joined.rows, ids, sizes, len(datasets))
    n_uploaded = sum(sizes[: len(datasets)])
    warnings = [warning for part in datasets for warning in part.summary.warnings]
    warnings += _replacement_warning(joined.rows, replaced, n_uploaded)
    if first_is_kept:
        replaced |= _sent_again(joined, ids, sizes[: len(datasets)])
    for old, new in sorted(replaced.items()):
        # A correction seldom repeats these, and must stay on its row's side of a split.
        groups[new] = groups[new] or groups[old]
        times[new] = times[old] if np.isnan(times[new]) else times[new]
    joined = replace(
        joined,
        ids=ids if any(ids) else None,
        times=None if np.isnan(times).all() else times,
        groups=groups if any(groups) else None,
    )
    joined = joined.warn(*dict.fromkeys(warnings))
    return _without_rows(joined, replaced) if replaced else joined


def _joint_columns(parts: Sequence[Dataset]) -> Columns:
    columns = parts[0].columns
    if columns.numeric is None and isinstance(parts[0].rows.numbers, csr_array):
        # A sparse file is only as wide as the highest index that it happens to use.
        return Columns(max(part.columns.n_numeric for part in parts))
    optional = {name for part in parts for name in part.columns.optional}
    return replace(columns, optional=tuple(name for name in columns.names if name in optional))


def _joint_labels(parts: Sequence[Dataset], closed: list[bool]) -> Labels:
    """`closed` says of each part whether the labels that it does not list are absent."""
    names, targets = _merge(name for part in parts for name in part.label_names)
    matrices, sets, set_of_row = [], [], []
    start = n_sets = 0
    for part, is_closed in zip(parts, closed, strict=True):
        own = targets[start : start + len(part.label_names)]
        start += len(own)
        matrices.append(move_columns(part.labels, own, len(names)))
        judged = part.judged or Judged.everywhere(*part.labels.shape)
        part_sets = move_columns(judged.sets, own, len(names))
        if is_closed:
            unlisted = csr_array(np.isin(np.arange(len(names)), own, invert=True)[None])
            part_sets = part_sets + unlisted[np.zeros(part_sets.shape[0], int)]
        sets.append(part_sets)
        set_of_row.append(judged.set_of_row + n_sets)
        n_sets += part_sets.shape[0]
    joint = Judged.of(vstack(sets, format="csr"), np.concatenate(set_of_row))
    return Labels(vstack(matrices, format="csr"), names, [], joint)


def _merge(names: Iterable[str]) -> tuple[list[str], list[int]]:
    """The different labels under their first spelling, and each name's position among them."""
    merged: dict[str, tuple[int, str]] = {}
    targets = [merged.setdefault(label_key(name), (len(merged), name))[0] for name in names]
    return [name for _, name in merged.values()], targets


def _replacements(
    rows: Rows, ids: list[str | None], sizes: list[int], n_uploads: int
) -> dict[int, int]:
    """For each row that is replaced, the row that replaces it."""
    latest = {id: row for row, id in enumerate(ids) if id}
    replaced = {row: latest[id] for row, id in enumerate(ids) if id and latest[id] != row}
    if len(sizes) > n_uploads and None in ids:
        part_of = np.repeat(np.arange(len(sizes)), sizes)
        corrected = {_inputs(rows, row): row for row in range(sum(sizes[:n_uploads]), len(ids))}
        for row in (row for row, id in enumerate(ids) if id is None):
            later = corrected.get(_inputs(rows, row), row)
            if part_of[later] > part_of[row]:
                replaced[row] = later
    return replaced


def _sent_again(joined: Dataset, ids: list[str | None], sizes: list[int]) -> dict[int, int]:
    """For each row of the first part that has no id and comes again, its later copy.

    Rows also recur by chance, and then each of them counts. So a part must be largely a repeat:
    the same file, or one that has grown.
    """
    if len(sizes) == 1 or None not in ids[: sizes[0]]:
        return {}
    labels = joined.labels

    def content(row: int) -> int:
        given = labels.indices[labels.indptr[row] : labels.indptr[row + 1]]
        return hash((_inputs(joined.rows, row), frozenset(given.tolist())))

    kept = {row: content(row) for row in range(sizes[0]) if ids[row] is None}
    copies: dict[int, int] = {}
    for start, end in pairwise(accumulate(sizes)):
        sent = {content(row): row for row in range(start, end)}
        n_shared = len(sent.keys() & kept.values())
        if 2 * n_shared > min(len(kept), end - start):
            copies |= {row: sent[each] for row, each in kept.items() if each in sent}
    return copies


def _inputs(rows: Rows, row: int) -> Hashable:
    numbers = rows.numbers
    if isinstance(numbers, np.ndarray):
        indices, values = b"", numbers[row]
    else:
        span = slice(numbers.indptr[row], numbers.indptr[row + 1])
        indices, values = numbers.indices[span].tobytes(), numbers.data[span]
    # Zero and NaN each have more than one bit pattern.
    values = np.where(np.isnan(values), np.inf, values + 0.0)
    return indices, values.tobytes(), *(cells[row] for cells in rows.strings.values())


def _replacement_warning(rows: Rows, replaced: dict[int, int], n_uploaded: int) -> list[str]:
    pairs = [(old, new) for old, new in replaced.items() if new < n_uploaded]
    if not pairs:
        return []
    warning = f"Later rows replaced {count(len(pairs), 'row')} with the same id."
    if n_changed := sum(_inputs(rows, old) != _inputs(rows, new) for old, new in pairs):
        warning += (
            f" The inputs differ in {n_changed:,}. If each file numbers its rows anew, upload it "
            "with ignore_columns=id."
        )
    return [warning]


def _without_rows(dataset: Dataset, rows: Iterable[int]) -> Dataset:
    """Also without the labels that only those rows had, such as a corrected misspelling."""
    kept = dataset.take(np.delete(np.arange(len(dataset.rows)), list(rows)))
    before, after = dataset.summary.label_counts, kept.summary.label_counts
    names = [name for name in kept.label_names if after[name] or not before[name]]
    return _keeping(kept, names or kept.label_names)


def _keeping(dataset: Dataset, names: list[str]) -> Dataset:
    positions = {name: position for position, name in enumerate(names)}
    targets = [positions.get(name, -1) for name in dataset.label_names]
    return dataset.with_labels(dataset.as_labels().moved(targets, names))


def relabel(
    dataset: Dataset,
    min_label_count: int = 1,
    ignore_labels: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
) -> Dataset:
    """Drop the ignored labels, rename or merge others, and then drop those that are too rare."""
    if min_label_count <= 1 and not ignore_labels and not label_map:
        return dataset
    renames = {label_key(old): new.strip() for old, new in (label_map or {}).items()}
    check_label_names(list(set(renames.values())))
    ignored = set(map(label_key, ignore_labels or ()))
    known = {*map(label_key, dataset.label_names), *map(label_key, renames.values())}
    notes = []
    for option, given in (("ignore_labels", ignore_labels), ("label_map", label_map)):
        if strangers := [name for name in given or () if label_key(name) not in known]:
            notes.append(f"{option} names labels that the data lacks: {listing(strangers)}.")

    new_names = {name: renames.get(label_key(name), name) for name in dataset.label_names}
    wanted = [
        old for old, new in new_names.items() if not {label_key(old), label_key(new)} & ignored
    ]
    if wanted:
        names, targets = _merge(new_names[old] for old in wanted)
        dataset = _keeping(dataset, wanted)
        dataset = dataset.with_labels(dataset.as_labels().moved(targets, names))
    counts = dataset.summary.label_counts
    # At the default of 1, a label that no row has keeps its column.
    rare = {name for name in counts if min_label_count > 1 and counts[name] < min_label_count}
    if not wanted or len(rare) == len(counts):
        raise InvalidInputError("No label is left. Lower min_label_count, or ignore fewer labels.")
    if rare:
        notes.append(
            f"Dropped {count(len(rare), 'label')} that fewer than {min_label_count:,} rows have: "
            f"{listing(sorted(rare))}."
        )
    return _keeping(dataset, [name for name in counts if name not in rare]).warn(*notes)
