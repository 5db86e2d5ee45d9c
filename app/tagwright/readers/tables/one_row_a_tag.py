"""Tables that repeat an item for each of its tags, as a database join gives them."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import TAG_NAMES
from tagwright.readers.tables.column_types import is_id_name
from tagwright.readers.tables.indicators import are_indicators
from tagwright.readers.tables.named_columns import NamedColumns
from tagwright.readers.tables.table import Column, Table, distinct, is_list, mask
from tagwright.rows.judged import Judged
from tagwright.rows.labels import Labels
from tagwright.rows.values import listing, show
from tagwright.schemas.datasets import ColumnType

_OF_TAG = re.compile(rf"(?:{'|'.join(TAG_NAMES)})(?:[\W_]|id$)", re.IGNORECASE)


def merge_rows(
    table: Table, named: NamedColumns, labels: Labels, inputs: Mapping[int, ColumnType], asked: bool
) -> tuple[Table, NamedColumns, Labels]:
    """One row an item, if that was asked for or the table shows it. Otherwise all as it was."""
    n_tags = np.diff(labels.matrix.indptr)
    if not asked and (n_tags.max() > 1 or table.matrix):
        return table, named, labels
    # A join brings the tag's own columns along, such as `tag_id`. They tell no items apart.
    of_tag = {i for i, name in enumerate(table.names) if _OF_TAG.match(name)}
    called_id = [i for i, name in enumerate(table.names) if is_id_name(name) and i not in of_tag]
    candidates = [i for i in named.id or called_id if i not in named.labels]
    # A sheet with merged cells gives an item's id and inputs in its first row alone.
    above = np.arange(len(table))
    if candidates and table.columns[candidates[0]].null_count:
        filled = [mask(table.columns[i].is_valid()) for i in (candidates[0], *inputs)]
        above = np.maximum.accumulate(np.where(np.any(filled, axis=0), above, 0))

    def codes(position: int) -> np.ndarray:
        return _codes(table.columns[position])[above]

    ids = [i for i in candidates if len(np.unique(codes(i))) < len(table)]
    texts = [i for i, kind in inputs.items() if kind == "text" and i not in of_tag]
    item_of_row = (labels.judged or Judged.everywhere(len(table), 1)).set_of_row
    for position in ids[:1] + texts if ids and texts else [*ids, *inputs]:
        pairs = item_of_row.astype(np.int64) * len(table) + codes(position)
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
    varying = [i for i in inputs if (codes(i) != codes(i)[first_of_row]).any()]
    _refuse_verdicts(table, varying)
    note = f"The {len(table):,} rows were read as one row a tag, and merged into {len(rows):,}."
    if varying:
        note += (
            f" Left out as they vary within an item: {listing([table.names[i] for i in varying])}."
        )
    table.warnings.append(f"{note} To keep them apart, set merge_rows=false")
    named = replace(named, ignored=[*named.ignored, *varying])
    labels = replace(labels.take(rows), matrix=matrix)
    return table.without(repeats), named, labels


def _refuse_verdicts(table: Table, varying: list[int]) -> None:
    for position in varying:
        if are_indicators(distinct(table.columns[position])[0]):
            name = table.names[position]
            raise InvalidInputError(
                f"The file has one row a tag, and column {show(name)} may say whether the tag "
                "applies. If so, keep only the rows where it does. If every tag applies, set "
                f"ignore_columns={name[:200]}"
            )


def _codes(column: Column) -> np.ndarray:
    if is_list(column):
        return distinct(column)[1]
    return pc.index_in(column, value_set=pc.unique(column)).to_numpy()
