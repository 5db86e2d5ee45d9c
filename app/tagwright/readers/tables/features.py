"""A table's input columns, as cells for `conform`."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from tagwright.readers.requests.features import first_too_large
from tagwright.readers.tables.numbers import NumberReader
from tagwright.readers.tables.table import Column, Table, as_strings, is_list
from tagwright.rows.dataset import Columns
from tagwright.rows.values import count


class TableCells:
    closed = False

    def __init__(self, table: Table, decimal: str | None, origin: str = "The file") -> None:
        self._table, self._decimal = table, decimal
        self.names: Sequence[str] = table.names
        self.origin = origin
        self.marks: dict[str, str] = {}
        """Once the numbers are read, the decimal marks of the columns that showed one."""

    def __len__(self) -> int:
        return len(self._table)

    def strings(self, position: int, *, is_text: bool) -> list[str | None]:
        return as_strings(self._table.columns[position])

    def numbers(self, positions: list[int | None], columns: Columns) -> np.ndarray | csr_array:
        table = self._table
        present = [position for position in positions if position is not None]
        stored = all(table.types.get(i) in ("numeric", "boolean") for i in present)
        if table.matrix and stored and present == positions:
            return table.matrix(present)
        reader = NumberReader(table, present, self._decimal)
        parts = []
        for name, position in zip(columns.numeric or (), positions, strict=True):
            if position is None:
                parts.append(pa.chunked_array([pa.nulls(len(table), pa.float64())]))
            elif is_list(column := table.columns[position]):
                row = pc.index(column.is_valid(), pa.scalar(True)).as_py()
                raise table.refuse(row, position, "is not a number.")
            else:
                parts.append(
                    reader.read(position, columns.decimal_mark(name), name in columns.boolean)
                )
        table.warnings.extend(reader.warnings())
        self.marks = reader.marks
        numbers = _matrix(parts, len(table))
        if (place := first_too_large(numbers)) is not None:
            problem = "is too large. Numbers must lie within ±3.4e38."
            raise table.refuse(place[0], positions[place[1]] or 0, problem)
        return numbers


def with_vectors_spread(table: Table, positions: Collection[int]) -> tuple[Table, dict[int, range]]:
    """The table with a column `name[i]` added for each number of a vector, and where they are."""
    spans: dict[int, range] = {}
    for position in positions:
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
        parts = [pa.chunked_array([part]) for part in flat.reshape(len(column), usual).T]
        names = [f"{table.names[position]}[{i}]" for i in range(usual)]
        spans[position] = range(len(table.names), len(table.names) + usual)
        table = replace(table, names=table.names + names, columns=[*table.columns, *parts])
    return table, spans


def _matrix(columns: list[Column], n_rows: int) -> np.ndarray:
    """Row-major, filled in blocks that stay in the processor's cache."""
    matrix = np.empty((n_rows, len(columns)))
    start = 0
    for batch in pa.table(columns, names=[""] * len(columns)).to_batches(max_chunksize=4096):
        if len(batch):
            block = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
            matrix[start : start + len(batch)] = block
            start += len(batch)
    return matrix
