"""A dataset in other columns than it was read with, and several datasets as one."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, vstack

from tagwright.errors import InvalidInputError
from tagwright.readers.conform import conform, find_columns
from tagwright.readers.requests.rows import read_number
from tagwright.rows.dataset import Columns, Dataset, Rows, assemble, dense_column, stack_rows
from tagwright.rows.judged import Judged
from tagwright.rows.labels import Labels, move_columns, parents_among
from tagwright.rows.relabelling import keeping_labels, merge_spellings
from tagwright.rows.values import as_text, count, listing


def align(dataset: Dataset, columns: Columns) -> Rows:
    """A dataset's rows in the columns of a model that was trained on another."""
    have = dataset.columns
    if have == columns:
        return dataset.rows
    if have.numeric is None or columns.numeric is None:
        return _unnamed_numbers(dataset, columns)
    is_one_string = len(dataset.rows.strings) == have.n_features == 1
    names = columns.text if columns.is_one_text and is_one_string else have.names
    found = find_columns(names, columns.names)
    required = [n for n in columns.names if n not in found and n not in columns.optional]
    if left_out := find_columns(have.ignored, required):
        raise InvalidInputError(
            f"The dataset lacks the model's columns {listing(left_out)}, which were not read as "
            "features. Upload the file again with the options that training had."
        )
    return conform(_DatasetCells(names, have, dataset.rows), columns)


@dataclass
class _DatasetCells:
    """A small file may have shown a column as another type than the training file did."""

    names: Sequence[str]
    have: Columns
    rows: Rows
    origin: str = "The dataset"
    closed: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    def numbers(self, positions: list[int | None], columns: Columns) -> np.ndarray | csr_array:
        alike = [i for i in positions if i is not None and i < self.have.n_numeric]
        if alike == positions:
            numbers = self.rows.numbers[:, alike]
            return numbers if isinstance(numbers, np.ndarray) else numbers.sorted_indices()
        matrix = np.full((len(self), len(positions)), np.nan)
        for at, (name, position) in enumerate(zip(columns.numeric or (), positions, strict=True)):
            if position is not None and position < self.have.n_numeric:
                matrix[:, at] = dense_column(self.rows.numbers, position)
            elif position is not None:
                for row, cell in enumerate(self.strings(position, is_text=False)):
                    matrix[row, at] = read_number(cell, name, columns, f"Row {row + 1}")
        return matrix

    def strings(self, position: int, *, is_text: bool) -> list[str | None]:
        name = self.have.names[position]
        if name in self.rows.strings:
            return [(cell or "").strip() or None for cell in self.rows.strings[name]]
        kind = bool if name in self.have.boolean else float
        values = dense_column(self.rows.numbers, position).tolist()
        return [None if value != value else as_text(kind(value)) for value in values]


def _unnamed_numbers(dataset: Dataset, columns: Columns) -> Rows:
    numbers, width = dataset.rows.numbers, columns.n_numeric
    if dataset.rows.strings or columns.n_features != width:
        raise InvalidInputError(
            "The dataset's columns cannot be matched to the model's: one side has text or "
            "categories, and the other has unnamed numbers. Use data laid out as in training."
        )
    if numbers.shape[1] == width:
        return dataset.rows
    # A sparse file is only as wide as the highest index that it happens to use.
    if isinstance(numbers, csr_array) and not dataset.columns.numeric and numbers.shape[1] < width:
        parts = (numbers.data, numbers.indices, numbers.indptr)
        return Rows(csr_array(parts, shape=(numbers.shape[0], width)))
    raise InvalidInputError(
        f"The dataset has {count(numbers.shape[1], 'feature')}, but the model takes {width:,}."
    )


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
    first = parts[0].summary
    others = [reading for reading in first.columns if reading.role != "feature"]
    order = [reading.name for reading in first.columns]
    labels = _joint_labels(parts, closed=absent_labels == "negative")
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


def _joint_labels(parts: Sequence[Dataset], *, closed: bool) -> Labels:
    """If `closed`, a label that a part does not list is absent, but for its partial rows."""
    names, targets = merge_spellings(name for part in parts for name in part.label_names)
    matrices, sets, set_of_row, partial = [], [], [], []
    start = n_sets = 0
    for part in parts:
        own = targets[start : start + len(part.label_names)]
        start += len(own)
        matrices.append(move_columns(part.labels, own, len(names)))
        judged = part.judged or Judged.everywhere(*part.labels.shape)
        part_sets = move_columns(judged.sets, own, len(names))
        unlisted = csr_array(np.isin(np.arange(len(names)), own, invert=True)[None] & closed)
        n_own = part_sets.shape[0]
        sets += [part_sets + unlisted[np.zeros(n_own, int)], part_sets]
        partial.append(np.zeros(len(part.rows), bool) if part.partial is None else part.partial)
        set_of_row.append(judged.set_of_row + n_sets + n_own * partial[-1])
        n_sets += 2 * n_own
    joint = Judged.of(vstack(sets, format="csr"), np.concatenate(set_of_row))
    parents = parents_among(names, [pair for part in parts for pair in part.parents.items()])
    matrix = vstack(matrices, format="csr")
    return Labels(matrix, names, [], joint, np.concatenate(partial), parents)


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
    return keeping_labels(kept, names or kept.label_names)
