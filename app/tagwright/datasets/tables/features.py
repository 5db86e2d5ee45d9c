"""A table's input columns as validated rows."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagwright.datasets.cells import as_category, count, show
from tagwright.datasets.dataset import Columns, Rows
from tagwright.datasets.selection import check_names
from tagwright.datasets.tables.kinds import Kind, truth_values
from tagwright.datasets.tables.numbers import NumberReader, without_gaps
from tagwright.datasets.tables.table import Column, Table, as_strings, distinct, is_string, mask
from tagwright.datasets.vectors import first_too_large


def read_features(
    table: Table, kinds: Mapping[int, Kind], decimal: str | None
) -> tuple[Columns, Rows]:
    """Convert the columns in `kinds`, in that order. All others count as ignored."""
    reader = NumberReader(table, [i for i in kinds if kinds[i] == "numeric"], decimal)
    numeric: list[tuple[str, int, Column]] = []
    strings: dict[str, list[str | None]] = {}
    for position, kind in kinds.items():
        name, column = table.names[position], table.columns[position]
        if kind == "numeric":
            numeric.append((name, position, reader.read(position)))
        elif kind == "boolean":
            numeric.append((name, position, _booleans(table, position)))
        elif kind == "vector":
            parts = enumerate(_vector_parts(table, position))
            numeric += [(f"{name}[{i}]", position, part) for i, part in parts]
        elif kind == "categorical":
            strings[name] = _categories(table, position)
        else:
            strings[name] = as_strings(column)
    table.warnings.extend(reader.warnings())

    numbers = _matrix([column for _, _, column in numeric], len(table))
    if (place := first_too_large(numbers)) is not None:
        problem = "is too large. Numbers must lie within ±3.4e38."
        raise table.refuse(place[0], numeric[place[1]][1], problem)

    def named(kind: Kind) -> tuple[str, ...]:
        return tuple(table.names[position] for position in kinds if kinds[position] == kind)

    names = tuple(name for name, _, _ in numeric)
    ignored = tuple(name for position, name in enumerate(table.names) if position not in kinds)
    check_names([*names, *strings, *ignored])
    columns = Columns(
        len(names), names, named("categorical"), named("text"), ignored, named("boolean")
    )
    return columns, Rows(numbers, strings)


def _categories(table: Table, position: int) -> list[str | None]:
    values, rows = distinct(table.columns[position])
    categories = [as_category(value) for value in values]
    # Case can carry meaning, as in the keys C and c, so near twins are reported and not merged.
    first_spellings: dict[str, str] = {}
    for category in filter(None, categories):
        twin = first_spellings.setdefault(category.casefold().rstrip("."), category)
        if twin != category:
            table.warnings.append(
                f"Column {show(table.names[position])} has both {show(twin)} and "
                f"{show(category)}, which count as different categories."
            )
            break
    return np.array(categories, object)[rows].tolist()


def _booleans(table: Table, position: int) -> Column:
    column = table.columns[position]
    truths = truth_values(column)
    if is_string(column) and truths.null_count > column.null_count:
        wrong = mask(pc.and_(truths.is_null(), without_gaps(column).is_valid()))
        if wrong.any():
            raise table.refuse(int(wrong.argmax()), position, "is not a number, a yes or a no.")
    return truths


def _vector_parts(table: Table, position: int) -> list[Column]:
    column = table.columns[position]
    widths = pc.list_value_length(column).fill_null(0).to_numpy()
    usual = int(np.median(widths)) or int(widths.max())
    if (wrong := widths != usual).any():
        raise table.refuse(
            int(wrong.argmax()),
            position,
            f"has {count(widths[wrong][0], 'number')}, but other rows have {usual}. Make the "
            "vectors equally long, or name the column in label_columns or ignore_columns.",
        )
    flat = pc.list_flatten(column).cast(pa.float64(), safe=False).to_numpy()
    return [pa.chunked_array([part]) for part in flat.reshape(len(column), usual).T]


def _matrix(columns: list[Column], n_rows: int) -> np.ndarray:
    """Row-major, filled in blocks that stay in the processor's cache."""
    matrix = np.empty((n_rows, len(columns)))
    if columns:
        start = 0
        table = pa.table(columns, names=[""] * len(columns))
        for batch in table.to_batches(max_chunksize=4096):
            if len(batch):
                block = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
                matrix[start : start + len(batch)] = block
                start += len(batch)
    return matrix
