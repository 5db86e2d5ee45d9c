"""Tables that repeat an item for each of its tags, as a database join gives them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from tagwright.datasets.judged import Judged
from tagwright.datasets.labels import Labels
from tagwright.datasets.tables.column_types import is_id_name
from tagwright.datasets.tables.named_columns import NamedColumns
from tagwright.datasets.tables.table import Column, Table, distinct, is_list
from tagwright.datasets.values import listing
from tagwright.schemas.datasets import ColumnType


def merge_rows(
    table: Table, named: NamedColumns, labels: Labels, inputs: Mapping[int, ColumnType], asked: bool
) -> tuple[Table, NamedColumns, Labels]:
    """One row an item, if that was asked for or the table shows it. Otherwise all as it was."""
    n_tags = np.diff(labels.matrix.indptr)
    if not asked and (n_tags.max() > 1 or table.matrix):
        return table, named, labels
    called_id = [
        i for i, name in enumerate(table.names) if is_id_name(name) and i not in named.labels
    ]
    ids = [i for i in named.id or called_id if _codes(table.columns[i]).max() + 1 < len(table)]
    texts = [i for i, kind in inputs.items() if kind == "text"]
    item_of_row = (
        np.zeros(len(table), np.int64) if labels.judged is None else labels.judged.set_of_row
    )
    for position in ids[:1] + texts if ids and texts else [*ids, *inputs]:
        pairs = item_of_row.astype(np.int64) * len(table) + _codes(table.columns[position])
        _, firsts, item_of_row = np.unique(pairs, return_index=True, return_inverse=True)
        if len(firsts) == len(table):
            return table, named, labels
    first_of_row = firsts[item_of_row]
    repeats = first_of_row != np.arange(len(table))
    rows = np.flatnonzero(~repeats)
    entries = labels.matrix.tocoo()
    places = (np.searchsorted(rows, first_of_row[entries.row]), entries.col)
    matrix = csr_array((entries.data > 0, places), (len(rows), len(labels.names))).astype(np.uint8)

    # Rows that are alike by chance also repeat their tags, which an item's rows do not.
    n_several = np.count_nonzero(np.diff(matrix.indptr) > 1)
    common = n_several >= max(0.05 * len(rows), 1 if texts else 5)
    if not (asked or (matrix.nnz >= 0.95 * entries.nnz and (common or (ids and n_several)))):
        return table, named, labels
    codes = {i: _codes(table.columns[i]) for i in inputs}
    varying = [i for i in inputs if (codes[i] != codes[i][first_of_row]).any()]
    note = f"The {len(table):,} rows were read as one row a tag, and merged into {len(rows):,}."
    if varying:
        note += (
            f" Left out as they vary within an item: {listing([table.names[i] for i in varying])}."
        )
    table.warnings.append(f"{note} To keep them apart, set merge_rows=false")
    judged = labels.judged and Judged.of(labels.judged.sets, labels.judged.set_of_row[rows])
    named = replace(named, ignored=[*named.ignored, *varying])
    return table.without(repeats), named, replace(labels, matrix=matrix, judged=judged)


def _codes(column: Column) -> np.ndarray:
    if is_list(column):
        return distinct(column)[1]
    return pc.index_in(column, value_set=pc.unique(column)).to_numpy()
