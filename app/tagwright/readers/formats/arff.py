"""ARFF, dense and sparse, with labels marked as Mulan or MEKA marks them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csc_array, csr_array

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import TAG_NAMES, as_truth
from tagwright.readers.formats.arff_text import Attribute, read_data, read_header
from tagwright.readers.source import Source
from tagwright.readers.tables.column_types import infer_type, is_id_name
from tagwright.readers.tables.indicators import indicator
from tagwright.readers.tables.named_columns import NamedColumns
from tagwright.readers.tables.table import Column, LazyColumns, Table
from tagwright.rows.dataset import dense_column
from tagwright.rows.values import listing, show
from tagwright.schemas.datasets import ColumnType

_MEKA = re.compile(r"(?:^|[\s:'\"])-[Cc]\s*(-?[0-9]{1,9})\b")


def read_tables(source: Source, batch_size: int | None) -> Iterator[Table]:
    warnings: list[str] = []
    with source.open_text() as file:
        lines = enumerate(file, 1)
        relation, attributes = read_header(lines)
        names = [attribute.name for attribute in attributes]
        labels = list(NamedColumns.resolve(source.options, names).labels)
        labels = labels or _find_labels(relation, attributes, warnings)
        matrix, numbers, weighted = read_data(lines, attributes)
    if weighted:
        warnings.append("Row weights were ignored: every row counts once.")
    for attribute in (attributes[i] for i in labels if source.labelled):
        if attribute.type == "nominal" and len(attribute.codes) > 2:
            raise InvalidInputError(
                f"Label {show(attribute.name)} has the values {listing(attribute.codes)}, but a "
                "label is only on or off. Make one 0/1 label of each value."
            )
    if not isinstance(matrix, np.ndarray):
        matrix = matrix.tocsc()
    values = _Values(matrix, attributes, frozenset(labels), source)
    types = {position: values.type(position) for position in range(len(names))}
    n_strings = sum(kind in ("categorical", "text") for kind in types.values())
    source.check_size(8 * n_strings * len(numbers))
    yield Table(
        "arff",
        names,
        LazyColumns(len(names), values.column),
        lambda row: f"Line {numbers[row]}",
        types=types,
        label_positions=labels,
        matrix=values.numbers,
        warnings=warnings,
    )


def _find_labels(relation: str, attributes: list[Attribute], warnings: list[str]) -> list[int]:
    option = _MEKA.search(relation)
    size = int(option[1]) if option else 0
    if not size:
        strings = [i for i, attribute in enumerate(attributes) if attribute.type == "string"]
        tags = [i for i in strings if attributes[i].name.lower() in TAG_NAMES]
        return tags if len(tags) == 1 else []
    if abs(size) >= len(attributes):
        raise InvalidInputError(
            f"The relation says -C {size}, but there are {len(attributes)} attributes. Correct it, "
            "or set label_file or label_columns."
        )
    if "weka.filters" in relation:
        warnings.append(
            f"The labels were taken from -C {size} in the relation's name, but filters have "
            "changed the file since. Check them, or send Mulan's XML as label_file."
        )
    positions = list(range(len(attributes)))
    return positions[:size] if size > 0 else positions[size:]


@dataclass(frozen=True)
class _Values:
    """A file's values by column, without making a sparse file dense."""

    matrix: np.ndarray | csc_array
    attributes: list[Attribute]
    labels: frozenset[int]
    source: Source

    def column(self, position: int) -> Column:
        codes, attribute = dense_column(self.matrix, position), self.attributes[position]
        # A blank label may be read as "no", which an unknown one must never be.
        is_label = position in self.labels
        if attribute.type == "numeric":
            return pa.chunked_array([pa.array(codes, from_pandas=not is_label)])
        words = [*(word or None for word in attribute.codes), "?" if is_label else None]
        codes = np.nan_to_num(codes, nan=len(words) - 1).astype(np.int32)
        return pa.chunked_array([pa.array(words, pa.string()).take(codes)])

    def type(self, position: int) -> ColumnType:
        attribute = self.attributes[position]
        if attribute.type == "date":
            return "date"
        if attribute.type == "nominal" and len(attribute.codes) <= 2:
            if attribute.codes.keys() <= {"0", "1"}:
                return "numeric"
            truths = [as_truth(value) for value in attribute.codes]
            both = None not in truths and len(set(truths)) == len(truths)
            return "boolean" if both else "categorical"
        could_be_id = attribute.type != "numeric" or is_id_name(attribute.name)
        if could_be_id and infer_type(attribute.name, self.column(position)) == "id":
            return "id"
        if attribute.type == "numeric":
            return "numeric"
        return "text" if attribute.type == "string" else "categorical"

    def numbers(self, positions: list[int]) -> np.ndarray | csr_array:
        """Numeric and yes/no columns. In one declared {1,0} or {YES,NO}, code 0 stands for 1."""
        matrix = self.matrix[:, positions]
        firsts = (next(iter(self.attributes[position].codes), "0") for position in positions)
        turned = np.array([indicator(first) == 1 for first in firsts], bool)
        if isinstance(matrix, np.ndarray):
            matrix[:, turned] = 1 - matrix[:, turned]
            return np.ascontiguousarray(matrix)
        if turned.any():
            self.source.check_size(12 * turned.sum() * matrix.shape[0])
            ones = csc_array(np.ones((matrix.shape[0], 1))) @ csc_array(turned[None] * 1.0)
            matrix = ones + matrix.multiply(np.where(turned, -1.0, 1.0))
        matrix = csr_array(matrix)
        matrix.eliminate_zeros()
        return matrix
