"""A table or a dataset read for a model: the model, not the values, says what each column is."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from tagwright.errors import InvalidInputError
from tagwright.readers.conform import conform, find_columns
from tagwright.readers.tables.column_types import infer_type
from tagwright.readers.tables.features import TableCells, with_vectors_spread
from tagwright.readers.tables.named_columns import NamedColumns
from tagwright.readers.tables.objects import to_column, with_printed_inputs
from tagwright.readers.tables.pool_table import without_escapes
from tagwright.readers.tables.table import (
    Column,
    LazyColumns,
    Table,
    as_strings,
    dense_column,
    is_vector,
)
from tagwright.rows.dataset import Columns, Dataset, Rows
from tagwright.rows.values import TAG_NAMES, count, listing, show
from tagwright.schemas.base import suggest
from tagwright.schemas.datasets import ColumnType, ReadOptions


def table_for_model(table: Table, columns: Columns, options: ReadOptions) -> Rows:
    table = without_escapes(table)
    if len(find_columns(table.names, columns.names)) < columns.n_features:
        table = with_printed_inputs(table, columns.names)
    stems = [name.removesuffix("[0]") for name in columns.numeric or () if name.endswith("[0]")]
    vectors = [i for i in find_columns(table.names, stems).values() if is_vector(table.columns[i])]
    table, _ = with_vectors_spread(table, vectors)
    found = find_columns(table.names, columns.names)
    if not found or (len(found) < len(columns.names) and not table.has_header):
        table, columns = _by_position(table, columns, options)
    return conform(TableCells(table, options.decimal), columns)


def read_ids(table: Table, id_column: str | None) -> list[str] | None:
    for position in find_columns(table.names, [id_column or "id"]).values():
        return [cell or "" for cell in as_strings(table.columns[position])]
    if id_column is None:
        return None
    raise InvalidInputError(
        f"There is no column {show(id_column)} to take ids from.{suggest(id_column, table.names)}"
    )


def _by_position(table: Table, columns: Columns, options: ReadOptions) -> tuple[Table, Columns]:
    """Where names cannot decide: the one text column, or all that could be numbers."""
    named = NamedColumns.resolve(options, table.names)
    unwanted = {
        *named.labels,
        *named.ignored,
        *named.facts,
        *table.unnamed,
        *(table.label_positions or ()),
    }
    free = [
        position
        for position, name in enumerate(table.names)
        if position not in unwanted and name.lower() not in ("id", *TAG_NAMES)
    ]
    if columns.is_one_text:
        free = list(named.text) or free
        if len(free) > 1:
            free = [i for i in free if infer_type(table.names[i], table.columns[i]) == "text"]
        if len(free) == 1:
            names = [columns.text[0] if i == free[0] else "" for i in range(len(table.names))]
            return replace(table, names=names), columns
    # Models that were trained on a file with no header have positions for names.
    nameless = all(name.isdigit() for name in columns.numeric or ())
    vectors = [i for i in free if i not in table.types and is_vector(table.columns[i])]
    by_position = nameless or not table.has_header or len(free) == len(vectors) == 1
    if columns.n_features != columns.n_numeric or not by_position:
        return table, columns
    table, spans = with_vectors_spread(table, vectors)
    numeric = tuple(table.names[i] for position in free for i in spans.get(position, [position]))
    if len(numeric) != columns.n_numeric:
        raise InvalidInputError(
            f"The file has {count(len(numeric), 'numeric column')}, but the model takes "
            f"{columns.n_numeric:,}. Name any that are no features in ignore_columns."
        )
    return table, Columns(len(numeric), numeric)


def dataset_for_model(dataset: Dataset, columns: Columns) -> Rows:
    """A small file may have shown a column as another type than the training file did."""
    have, rows = dataset.columns, dataset.rows
    if have.numeric is None or columns.numeric is None:
        return _unnamed_numbers(dataset, columns)
    names = list(have.names)
    if columns.is_one_text and len(rows.strings) == have.n_features == 1:
        names = list(columns.text)

    def column(position: int) -> Column:
        name = have.names[position]
        if name in rows.strings:
            return to_column(rows.strings[name])
        values = pa.chunked_array(
            [pa.array(dense_column(rows.numbers, position), from_pandas=True)]
        )
        return values.cast(pa.bool_()) if name in have.boolean else values

    def matrix(positions: list[int]) -> np.ndarray | csr_array:
        numbers = rows.numbers[:, positions]
        return numbers if isinstance(numbers, np.ndarray) else numbers.sorted_indices()

    types: dict[int, ColumnType] = dict.fromkeys(range(have.n_numeric), "numeric")
    cells = LazyColumns(len(names), column)
    table = Table("", names, cells, lambda row: f"Row {row + 1}", types=types, matrix=matrix)
    found = find_columns(names, columns.names)
    required = [
        name for name in columns.names if name not in found and name not in columns.optional
    ]
    if left_out := find_columns(have.ignored, required):
        raise InvalidInputError(
            f"The dataset lacks the model's columns {listing(left_out)}, which were not read as "
            "features. Upload the file again with the options that training had."
        )
    return conform(TableCells(table, None, "The dataset"), columns)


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
