"""A dataset in other columns than it was read with, and several datasets as one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, vstack

from tagwright.errors import InvalidInputError
from tagwright.readers.conform import conform, find_columns
from tagwright.readers.requests.rows import read_number
from tagwright.rows.dataset import Columns, Dataset, Rows, assemble, dense_column, stack_rows
from tagwright.rows.identity import row_keys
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
    datasets: Sequence[Dataset], absent_labels: Literal["negative", "unknown"] = "negative"
) -> Dataset:
    """The rows of all, in the first one's columns. A row replaces earlier ones with its id.

    `absent_labels` is what a label is on the rows of a part that does not list it.
    """
    if len(datasets) == 1:
        return datasets[0]
    columns = _joint_columns(datasets)
    aligned = []
    for number, part in enumerate(datasets, 1):
        try:
            aligned.append(align(part, columns))
        except InvalidInputError as error:
            detail = f"Dataset {number} does not fit the first. {error.detail}"
            raise InvalidInputError(detail) from None
    first = datasets[0].summary
    joined = assemble(
        first.format,
        columns,
        stack_rows(aligned),
        _joint_labels(datasets, closed=absent_labels == "negative"),
        others=[reading for reading in first.columns if reading.role != "feature"],
        order=[reading.name for reading in first.columns],
        warnings=dict.fromkeys(note for part in datasets for note in part.summary.warnings),
    )
    ids = [id for part in datasets for id in part.ids or [None] * len(part.rows)]
    groups = [group for part in datasets for group in part.groups or [None] * len(part.rows)]
    times = np.concatenate(
        [np.full(len(part.rows), np.nan) if part.times is None else part.times for part in datasets]
    )
    latest = {id: row for row, id in enumerate(ids) if id}
    replaced = {row: latest[id] for row, id in enumerate(ids) if id and latest[id] != row}
    for old, new in replaced.items():
        # A correction seldom repeats these, and must stay on its row's side of a split.
        groups[new] = groups[new] or groups[old]
        times[new] = times[old] if np.isnan(times[new]) else times[new]
    joined = replace(
        joined,
        ids=ids if any(ids) else None,
        times=None if np.isnan(times).all() else times,
        groups=groups if any(groups) else None,
    )
    return _without_replaced(joined, replaced) if replaced else joined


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


def _without_replaced(dataset: Dataset, replaced: dict[int, int]) -> Dataset:
    """Also without the labels that only those rows had, such as a corrected misspelling."""
    old, new = np.array(list(replaced.items())).T
    warning = f"Later rows replaced {count(len(old), 'row')} with the same id."
    if n_changed := (row_keys(dataset.rows.take(old)) != row_keys(dataset.rows.take(new))).sum():
        warning += (
            f" The inputs differ in {n_changed:,}. If each file numbers its rows anew, upload it "
            "with ignore_columns=id."
        )
    kept = dataset.take(np.delete(np.arange(len(dataset.rows)), old)).warn(warning)
    before, after = dataset.summary.label_counts, kept.summary.label_counts
    names = [name for name in kept.label_names if after[name] or not before[name]]
    return keeping_labels(kept, names or kept.label_names)
