"""A table read for a model to tag: the model, not the values, says what each column is."""

import pyarrow as pa
import pyarrow.compute as pc

from tagwright.datasets.cells import count, listing, show
from tagwright.datasets.dataset import Columns, Rows
from tagwright.datasets.selection import TAG_NAMES, Selection
from tagwright.datasets.tables.features import read_features
from tagwright.datasets.tables.kinds import Kind, infer_kind
from tagwright.datasets.tables.table import Table, as_strings, is_list, is_string, is_vector
from tagwright.errors import InvalidInputError
from tagwright.schemas.base import suggest
from tagwright.schemas.datasets import ReadOptions


def read_for_model(table: Table, columns: Columns, options: ReadOptions) -> Rows:
    kinds = _by_name(table, columns, options)
    found, rows = read_features(table, kinds, options.decimal)
    if found.n_numeric != columns.n_numeric:
        raise InvalidInputError(
            f"The file has {count(found.n_numeric, 'numeric column')}, but the model takes "
            f"{columns.n_numeric:,}. Name any that are no features in ignore_columns."
        )
    names = (*columns.categorical, *columns.text)
    return Rows(rows.numbers, dict(zip(names, rows.strings.values(), strict=True)))


def read_ids(table: Table, id_column: str | None) -> list[str] | None:
    positions = _positions(table)
    wanted = id_column or "id"
    position = positions.get(wanted, positions.get(wanted.lower()))
    if position is not None:
        return [cell or "" for cell in as_strings(table.columns[position])]
    if id_column is None:
        return None
    raise InvalidInputError(
        f"There is no column {show(id_column)} to take ids from.{suggest(id_column, table.names)}"
    )


def _positions(table: Table) -> dict[str, int]:
    """By name, and by name in lower case where no column has that name itself."""
    exact = {name: position for position, name in enumerate(table.names)}
    return {name.lower(): position for name, position in exact.items()} | exact


def _by_name(table: Table, columns: Columns, options: ReadOptions) -> dict[int, Kind]:
    positions = _positions(table)
    wanted: dict[str, Kind] = dict.fromkeys(columns.numeric or (), "numeric")
    wanted |= dict.fromkeys(columns.categorical, "categorical")
    wanted |= dict.fromkeys(columns.text, "text")
    kinds: dict[int, Kind] = {}
    absent = []
    for name, kind in wanted.items():
        position = positions.get(name, positions.get(name.lower()))
        if position is None and name.endswith("]"):
            position = positions.get(name.rpartition("[")[0])
        if position is None:
            absent.append(name)
        else:
            kinds[position] = _numeric_kind(table, position) if kind == "numeric" else kind
    if wanted and not absent:
        return kinds
    if not kinds or not table.has_header:
        unnamed = _by_position(table, columns, options)
        if unnamed is not None:
            return unnamed
    hint = suggest(absent[0], table.names) or f" It has {listing(table.names)}."
    raise InvalidInputError(f"The file lacks the model's columns {listing(absent)}.{hint}")


def _by_position(table: Table, columns: Columns, options: ReadOptions) -> dict[int, Kind] | None:
    """Where names cannot decide: the one text column, or all that could be numbers."""
    selection = Selection.resolve(options, table.names)
    unwanted = {*selection.labels, *selection.ignored, *table.unnamed}
    free = [
        position
        for position, name in enumerate(table.names)
        if position not in unwanted and name.lower() not in ("id", *TAG_NAMES)
    ]
    if columns.n_features == len(columns.text) == 1:
        free = selection.text or free
        if len(free) > 1:
            free = [i for i in free if infer_kind(table.names[i], table.columns[i]) == "text"]
        return {free[0]: "text"} if len(free) == 1 else None
    # Models that were trained on a file with no header have positions for names.
    nameless = all(name.isdigit() for name in columns.numeric or ())
    vector = len(free) == 1 and is_vector(table.columns[free[0]])
    if columns.n_features == columns.n_numeric and (nameless or vector or not table.has_header):
        return {position: _numeric_kind(table, position) for position in free}
    return None


def _numeric_kind(table: Table, position: int) -> Kind:
    column = table.columns[position]
    if is_list(column):
        if not is_vector(column):
            row = pc.index(column.is_valid(), pa.scalar(True)).as_py()
            raise table.refuse(row, position, "is not a number.")
        return "vector"
    return "boolean" if is_string(column) and infer_kind("", column) == "boolean" else "numeric"
