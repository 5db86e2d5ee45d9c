"""A table read for a model: the model, not the values, says what each column is."""

from dataclasses import replace

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import TAG_NAMES
from tagwright.readers.conform import conform, find_columns
from tagwright.readers.pool_file import is_pool_file
from tagwright.readers.source import BadRow, Source
from tagwright.readers.tables.column_types import infer_type
from tagwright.readers.tables.inputs import TableCells, with_vectors_spread
from tagwright.readers.tables.named_columns import NamedColumns
from tagwright.readers.tables.objects import with_printed_inputs
from tagwright.readers.tables.pool_table import PoolFile, without_escapes
from tagwright.readers.tables.table import CellError, Table, as_strings, is_vector
from tagwright.rows.dataset import Columns, Rows
from tagwright.rows.values import count, show
from tagwright.schemas.base import suggest
from tagwright.schemas.datasets import ReadOptions


def good_rows(
    table: Table, source: Source, columns: Columns, id_column: str | None
) -> tuple[Rows | None, list[str] | None, list[BadRow]]:
    """The rows and their ids, and the bad rows if those are set aside and not raised."""
    bad: dict[int, BadRow] = {}
    for row in range(len(table) if source.bad_lines else 0):
        if fault := (source.bad_lines or {}).pop(table.place(row), None):
            bad[row] = BadRow(row, None, fault[0], {"line": fault[1]})
    rows = ids = None
    while rows is None and len(bad) < len(table):
        dropped = np.isin(np.arange(len(table)), list(bad))
        good = without_escapes(table.without(dropped) if bad else table)
        ids = _read_ids(good, id_column)
        try:
            rows = _rows(good, columns, source.options)
        except CellError as error:
            if source.bad_lines is None:
                raise
            row = int(np.flatnonzero(~dropped)[error.row])
            bad[row] = BadRow(row, ids[error.row] if ids else None, error.detail, table.cells(row))
    return rows, ids, [bad[row] for row in sorted(bad)]


def _rows(table: Table, columns: Columns, options: ReadOptions) -> Rows:
    if is_pool_file(table.names) and (listed := PoolFile(table).vectors(columns.n_numeric)):
        return listed[1]
    if len(find_columns(table.names, columns.names)) < columns.n_features:
        table = with_printed_inputs(table, columns.names)
    stems = [name.removesuffix("[0]") for name in columns.numeric or () if name.endswith("[0]")]
    vectors = [i for i in find_columns(table.names, stems).values() if is_vector(table.columns[i])]
    table, _ = with_vectors_spread(table, vectors)
    found = find_columns(table.names, columns.names)
    if not found or (len(found) < len(columns.names) and not table.has_header):
        table, columns = _by_position(table, columns, options)
    return conform(TableCells(table, options.decimal), columns)


def _read_ids(table: Table, id_column: str | None) -> list[str] | None:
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
    unwanted = {*named.taken, *table.unnamed, *(table.label_positions or ())}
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
