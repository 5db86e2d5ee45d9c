"""ARFF, dense and sparse, with labels marked as Mulan or MEKA marks them."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa
from scipy.sparse import csc_array, csr_array

from tagwright.datasets.cells import as_category, as_text, as_truth, listing, show
from tagwright.datasets.dataset import Columns, Dataset, Rows, assemble
from tagwright.datasets.formats.arff_data import Data, read_data
from tagwright.datasets.formats.arff_header import Attribute, read_header
from tagwright.datasets.labels import Labels, check_label_count, from_matrix, no_labels
from tagwright.datasets.selection import TAG_NAMES, Selection
from tagwright.datasets.source import Source
from tagwright.datasets.tables.indicators import indicator, suggest_indicators
from tagwright.datasets.tables.kinds import infer_kind, is_id_name, is_numeric_id
from tagwright.datasets.tables.tags import read_tags
from tagwright.errors import InvalidInputError
from tagwright.schemas.datasets import ColumnReading

_Kind = Literal["numeric", "boolean", "categorical", "text", "date", "id"]
_MEKA = re.compile(r"(?:^|[\s:'\"])-[Cc]\s*(-?[0-9]{1,9})\b")


class _Values:
    """A file's values by column, without making a sparse file dense."""

    def __init__(self, data: Data, attributes: list[Attribute], source: Source) -> None:
        self.attributes = attributes
        self.lines = data.lines
        self._source = source
        self._matrix = data.matrix if isinstance(data.matrix, np.ndarray) else data.matrix.tocsc()

    def codes(self, position: int) -> np.ndarray:
        column = self._matrix[:, position : position + 1]
        return (column if isinstance(column, np.ndarray) else column.toarray()).ravel()

    def distinct(self, position: int) -> tuple[list[str], np.ndarray]:
        """The different values as text, `?` for a missing one, and each row's position in them."""
        codes, rows = np.unique(self.codes(position), return_inverse=True)
        names = list(self.attributes[position].codes)
        return [
            "?" if code != code else names[int(code)] if names else as_text(code)
            for code in codes.tolist()
        ], rows

    def strings(self, position: int, kind: _Kind) -> list[str | None]:
        values, rows = self.distinct(position)
        cells = [
            as_category(value) if kind == "categorical" else None if value in ("", "?") else value
            for value in values
        ]
        return np.array(cells, object)[rows].tolist()

    def numbers(self, positions: list[int]) -> np.ndarray | csr_array:
        """Numeric and yes/no columns. In one declared {1,0} or {YES,NO}, code 0 stands for 1."""
        matrix = self._matrix[:, positions]
        firsts = (next(iter(self.attributes[position].codes), "0") for position in positions)
        turned = np.flatnonzero([indicator(first) == 1 for first in firsts])
        if isinstance(matrix, np.ndarray):
            matrix[:, turned] = 1 - matrix[:, turned]
            return np.ascontiguousarray(matrix)
        if turned.size:
            self._source.check_size(12 * turned.size * len(self.lines))
            lengths = np.zeros(len(positions), np.int64)
            lengths[turned] = len(self.lines)
            rows = np.tile(np.arange(len(self.lines), dtype=np.int32), turned.size)
            ones = csc_array((np.ones(len(rows)), rows, np.r_[0, lengths.cumsum()]), matrix.shape)
            matrix = abs(ones - matrix).multiply(lengths > 0) + matrix.multiply(lengths == 0)
        matrix = csr_array(matrix)
        matrix.eliminate_zeros()
        return matrix

    def refuse(self, row: int, position: int, problem: str) -> InvalidInputError:
        values, rows = self.distinct(position)
        return InvalidInputError(
            f"Line {self.lines[row]}, label {show(self.attributes[position].name)}: "
            f"{show(values[rows[row]])} {problem}"
        )


def read_dataset(source: Source) -> Dataset:
    warnings = list(source.warnings)
    with source.open_text() as file:
        lines = enumerate(file, 1)
        relation, attributes = read_header(lines)
        names = [attribute.name for attribute in attributes]
        selection = Selection.resolve(source.options, names)
        positions = selection.labels or _find_labels(relation, attributes, source, warnings)
        data = read_data(lines, attributes)
    if data.weighted:
        warnings.append("Row weights were ignored: every row counts once.")
    values = _Values(data, attributes, source)
    del data

    are_tags = len(positions) == 1 and attributes[positions[0]].type == "string"
    labels = no_labels(len(values.lines))
    if source.labelled:
        labels = (_tags if are_tags else _indicators)(values, positions, source)
    readings = [
        ColumnReading(name=names[i], role="label", type="tags" if are_tags else "indicator")
        for i in positions
    ]
    kinds = _kinds(values, selection, set(positions), source)
    guessed = [i for i, kind in kinds.items() if kind in ("id", "date")]
    if guessed:
        warnings.append(f"Left out as ids or dates: {listing([names[i] for i in guessed])}.")
    for position in dict.fromkeys(guessed + selection.ignored):
        if position in kinds:
            reading = ColumnReading(name=names[position], role="ignored", type=kinds.pop(position))
            readings.append(reading)
    columns, rows = _features(values, kinds, source)
    return assemble("arff", columns, rows, labels, others=readings, order=names, warnings=warnings)


def _find_labels(
    relation: str, attributes: list[Attribute], source: Source, warnings: list[str]
) -> list[int]:
    names = [attribute.name for attribute in attributes]
    if not source.labelled and source.model_columns:
        return []
    if (option := _MEKA.search(relation)) and (size := int(option[1])):
        if abs(size) >= len(names):
            raise InvalidInputError(
                f"The relation says -C {size}, but there are {len(names)} attributes. Correct it, "
                "or set label_file or label_columns."
            )
        if "weka.filters" in relation:
            warnings.append(
                f"The labels were taken from -C {size} in the relation's name, but filters have "
                "changed the file since. Check them, or send Mulan's XML as label_file."
            )
        return list(range(size) if size > 0 else range(len(names) + size, len(names)))
    tags = [
        i for i, a in enumerate(attributes) if a.type == "string" and a.name.lower() in TAG_NAMES
    ]
    if len(tags) == 1 or not source.labelled:
        return tags
    likely = [i for i, attribute in enumerate(attributes) if _is_binary(attribute)]
    hint = ""
    if likely:
        hint = (
            f", as in label_columns={suggest_indicators(names, likely)[:200]}. Likely, from the "
            f"last: {listing([names[i] for i in reversed(likely)], 20)}"
        )
    raise InvalidInputError(
        "The file does not say which attributes are the labels. Send Mulan's XML as label_file, "
        f"or set label_columns{hint}.",
        code="labels_not_found",
    )


def _is_binary(attribute: Attribute) -> bool:
    meanings = [indicator(value) for value in list(attribute.codes)[:3]]
    return attribute.type == "nominal" and None not in meanings and len(meanings) <= 2


def _tags(values: _Values, positions: list[int], source: Source) -> Labels:
    def refuse(row: int, problem: str) -> InvalidInputError:
        return values.refuse(row, positions[0], problem)

    cells, rows = values.distinct(positions[0])
    if "?" in cells:
        raise refuse(int(np.argmax(rows == cells.index("?"))), "is unknown. Remove the row.")
    return read_tags(cells, rows, source.options.label_separator, source.max_labels, refuse)


def _indicators(values: _Values, positions: list[int], source: Source) -> Labels:
    check_label_count(len(positions), source.max_labels)
    rows_on = []
    for position in positions:
        attribute = values.attributes[position]
        if attribute.type == "nominal" and not _is_binary(attribute):
            raise InvalidInputError(
                f"Label {show(attribute.name)} has the values {listing(attribute.codes)}, but a "
                "label is only on or off. Make one 0/1 label of each value."
            )
        cells, rows = values.distinct(position)
        meanings = [indicator(cell) for cell in cells]
        wrong = None if None in meanings else -1 if 0 in meanings else 2
        if wrong in meanings:
            raise values.refuse(
                int(np.argmax(rows == meanings.index(wrong))),
                position,
                "is neither 0 nor 1. An unknown label cannot be learned from: fill it in, or "
                "remove the row.",
            )
        rows_on.append(np.flatnonzero((np.array(meanings) == 1)[rows]))
    indices, ends = np.concatenate(rows_on), np.cumsum([0, *map(len, rows_on)])
    shape = (len(values.lines), len(positions))
    matrix = csc_array((np.ones(len(indices), bool), indices, ends), shape=shape)
    return from_matrix(matrix, [values.attributes[i].name for i in positions], source.max_labels)


def _kinds(
    values: _Values, selection: Selection, labels: set[int], source: Source
) -> dict[int, _Kind]:
    stated: dict[int, _Kind] = dict.fromkeys(selection.text, "text")
    stated |= dict.fromkeys(selection.categorical, "categorical")
    kinds = {}
    for position, attribute in enumerate(values.attributes):
        if position not in labels:
            wanted = attribute.name in (source.model_columns or ())
            kind = stated.get(position) or _kind(values, position)
            kinds[position] = "text" if wanted and kind in ("id", "date") else kind
    return kinds


def _kind(values: _Values, position: int) -> _Kind:
    attribute = values.attributes[position]
    if attribute.type == "date":
        return "date"
    if attribute.type == "numeric":
        is_id = is_id_name(attribute.name) and is_numeric_id(
            attribute.name, pa.chunked_array([values.codes(position)])
        )
        return "id" if is_id else "numeric"
    if attribute.type == "nominal" and len(attribute.codes) <= 2:
        if attribute.codes.keys() <= {"0", "1"}:
            return "numeric"
        truths = [as_truth(value) for value in attribute.codes]
        both = None not in truths and len(set(truths)) == len(truths)
        return "boolean" if both else "categorical"
    column = pa.chunked_array([values.strings(position, "text")], pa.string())
    if infer_kind(attribute.name, column) == "id":
        return "id"
    return "text" if attribute.type == "string" else "categorical"


def _features(values: _Values, kinds: dict[int, _Kind], source: Source) -> tuple[Columns, Rows]:
    names = [attribute.name for attribute in values.attributes]

    def named(*wanted: _Kind) -> tuple[str, ...]:
        return tuple(names[position] for position, kind in kinds.items() if kind in wanted)

    numeric = [position for position, kind in kinds.items() if kind in ("numeric", "boolean")]
    source.check_size(8 * (len(kinds) - len(numeric)) * len(values.lines))
    strings = {
        names[position]: values.strings(position, kind)
        for position, kind in kinds.items()
        if kind in ("categorical", "text")
    }
    columns = Columns(
        len(numeric),
        named("numeric", "boolean"),
        named("categorical"),
        named("text"),
        tuple(name for position, name in enumerate(names) if position not in kinds),
        named("boolean"),
    )
    return columns, Rows(values.numbers(numeric), strings)
