"""An uploaded dataset's rows, in the columns of a model that was trained on another."""

import numpy as np
from scipy.sparse import csr_array

from tagwright.datasets.cells import as_category, as_text, count, listing, show
from tagwright.datasets.dataset import Columns, Dataset, Rows
from tagwright.datasets.rows import read_rows
from tagwright.errors import InvalidInputError
from tagwright.schemas.base import suggest


def align(dataset: Dataset, columns: Columns) -> Rows:
    """Match columns by name where both sides have names, and otherwise by position.

    A small file may have shown a column as another type than the training file did; it is
    converted. Columns that the model does not take are left out.
    """
    have, rows = dataset.columns, dataset.rows
    if have == columns:
        return rows
    if have.n_features == columns.n_features == len(columns.text) == len(rows.strings) == 1:
        return Rows(rows.numbers, {columns.text[0]: next(iter(rows.strings.values()))})
    if have.numeric is None or columns.numeric is None:
        return _by_position(dataset, columns)

    positions = {name: position for position, name in enumerate(have.numeric)}
    wanted = (*columns.numeric, *columns.categorical, *columns.text)
    absent = [name for name in wanted if name not in positions and name not in rows.strings]
    if absent:
        raise _absent(absent, have)
    strings = {name: _strings(dataset, name, positions) for name in columns.text}
    for name in columns.categorical:
        strings[name] = [as_category(cell or "") for cell in _strings(dataset, name, positions)]
    return Rows(_numbers(rows, columns, positions), strings)


def _by_position(dataset: Dataset, columns: Columns) -> Rows:
    numbers, width = dataset.rows.numbers, columns.n_numeric
    if dataset.rows.strings or columns.n_features != width:
        raise InvalidInputError(
            "The dataset's columns cannot be matched to the model's: one side has text or "
            "categories, and the other has unnamed numbers. Use data laid out as in training."
        )
    if numbers.shape[1] == width:
        return dataset.rows
    # A sparse file is only as wide as the highest index that it happens to use.
    if not isinstance(numbers, np.ndarray) and not dataset.columns.numeric:
        parts = (numbers.data, numbers.indices, numbers.indptr)
        if numbers.shape[1] < width:
            return Rows(csr_array(parts, shape=(numbers.shape[0], width)))
    raise InvalidInputError(
        f"The dataset has {count(numbers.shape[1], 'feature')}, but the model takes {width:,}."
    )


def _numbers(rows: Rows, columns: Columns, positions: dict[str, int]) -> np.ndarray | csr_array:
    names = columns.numeric or ()
    if all(name in positions for name in names):
        numbers = rows.numbers[:, [positions[name] for name in names]]
        return numbers if isinstance(numbers, np.ndarray) else numbers.sorted_indices()
    numbers = np.empty((len(rows), len(names)))
    for target, name in enumerate(names):
        if name in positions:
            numbers[:, target] = _column(rows, positions[name])
        else:
            single = Columns(1, (name,), boolean=columns.boolean)
            records = [{name: cell} for cell in rows.strings[name]]
            numbers[:, [target]] = read_rows(single, records=records).numbers
    return numbers


def _strings(dataset: Dataset, name: str, positions: dict[str, int]) -> list[str | None]:
    if name in dataset.rows.strings:
        return dataset.rows.strings[name]
    kind = bool if name in dataset.columns.boolean else float
    values = _column(dataset.rows, positions[name]).tolist()
    return [None if value != value else as_text(kind(value)) for value in values]


def _column(rows: Rows, position: int) -> np.ndarray:
    column = rows.numbers[:, [position]]
    return (column if isinstance(column, np.ndarray) else column.toarray()).ravel()


def _absent(absent: list[str], have: Columns) -> InvalidInputError:
    if absent[0] in have.ignored:
        hint = (
            f" {show(absent[0])} was not read as a feature: upload the file again with "
            "label_columns, text_columns or categorical_columns set as in training."
        )
    else:
        hint = suggest(absent[0], (*(have.numeric or ()), *have.categorical, *have.text))
    return InvalidInputError(f"The dataset lacks the model's columns {listing(absent)}.{hint}")
