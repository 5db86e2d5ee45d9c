"""From a table to a dataset: give each column a role, and say what was guessed."""

from collections.abc import Mapping
from typing import Any

from tagwright.datasets.cells import listing, show
from tagwright.datasets.dataset import Dataset, assemble
from tagwright.datasets.labels import Labels
from tagwright.datasets.selection import Selection
from tagwright.datasets.source import DEFAULT_MAX_BYTES, Source, no_rows
from tagwright.datasets.tables.features import read_features
from tagwright.datasets.tables.kinds import Kind, infer_kind, is_id_name
from tagwright.datasets.tables.label_columns import find_label_columns, read_labels
from tagwright.datasets.tables.objects import table_from_records
from tagwright.datasets.tables.table import Table
from tagwright.datasets.vectors import bad_number
from tagwright.errors import InvalidInputError
from tagwright.schemas.datasets import ColumnReading

_KEEP = "To use one, name it in categorical_columns or text_columns."
_LEFT_OUT: dict[Kind, str] = {
    "id": f"Left out as ids or row numbers: {{}}. {_KEEP}",
    "date": f"Left out as dates or times: {{}}. {_KEEP}",
    "empty": "Left out as they hold no values: {}.",
}


def dataset_from_table(table: Table, source: Source) -> Dataset:
    if not len(table):
        raise no_rows()
    table.warnings[:0] = source.warnings
    selection = Selection.resolve(source.options, table.names)
    positions = find_label_columns(table, selection)
    labels, are_tags = read_labels(table, positions, source)
    readings = [
        ColumnReading(name=table.names[i], role="label", type="tags" if are_tags else "indicator")
        for i in positions
    ]
    kinds = _kinds(table, selection, positions)
    return _build(table, kinds, selection.ignored, labels, readings, source.options.decimal)


def dataset_from_records(format: str, records: list[Mapping[str, Any]], labels: Labels) -> Dataset:
    """Inline records, whose labels come beside them."""
    for position, record in enumerate(records):
        for key, value in record.items():
            if type(value) is float and value != value:
                raise bad_number(f"records, row {position}, column {show(key)}", value)
    table = table_from_records(format, records, "records, row {}".format, DEFAULT_MAX_BYTES)
    if not table.columns:
        raise InvalidInputError("The records are empty. Give each its columns as keys.")
    return _build(table, _kinds(table, Selection([], [], [], []), []), [], labels, [], None)


def _kinds(table: Table, selection: Selection, label_positions: list[int]) -> dict[int, Kind]:
    stated: dict[int, Kind] = dict.fromkeys(selection.text, "text")
    stated |= dict.fromkeys(selection.categorical, "categorical")
    labels, ignored = set(label_positions), set(selection.ignored)
    kinds: dict[int, Kind] = {}
    for position, (name, column) in enumerate(zip(table.names, table.columns, strict=True)):
        if position not in labels:
            kind = stated.get(position) or infer_kind(name, column)
            if position not in stated and kind != "empty":
                if table.unnamed.issuperset(range(position + 1)):
                    kind = "id"
                elif position in table.categorical and kind not in ("text", "id"):
                    kind = "categorical"
            kinds[position] = kind

    # Words that are all there is to learn from are text, however short: names, say, or links.
    inputs = [i for i in kinds if i not in ignored and kinds[i] not in _LEFT_OUT]
    inputs = inputs or [i for i in kinds if i not in ignored and _is_unnamed_id(table, kinds, i)]
    if len(inputs) == 1 and inputs[0] not in stated and kinds[inputs[0]] in ("categorical", "id"):
        kinds[inputs[0]] = "text"
    return kinds


def _is_unnamed_id(table: Table, kinds: dict[int, Kind], position: int) -> bool:
    named = position in table.unnamed or is_id_name(table.names[position])
    return kinds[position] == "id" and not named


def _build(
    table: Table,
    kinds: dict[int, Kind],
    ignored: list[int],
    labels: Labels,
    readings: list[ColumnReading],
    decimal: str | None,
) -> Dataset:
    unwanted = set(ignored)
    inputs = {i: kind for i, kind in kinds.items() if kind not in _LEFT_OUT and i not in unwanted}
    # A separator at the end of each line makes a column that nobody meant.
    nameless = table.unnamed if table.has_header else range(len(table.names))
    unused = [i for i in kinds if i not in inputs and not (kinds[i] == "empty" and i in nameless)]
    notes = [
        note.format(listing(names))
        for kind, note in _LEFT_OUT.items()
        if (names := [table.names[i] for i in unused if kinds[i] == kind and i not in unwanted])
    ]
    if not inputs:
        raise InvalidInputError(" ".join(["No column is left to learn from.", *notes]))
    columns, rows = read_features(table, inputs, decimal)
    return assemble(
        table.format,
        columns,
        rows,
        labels,
        others=[*readings, *(_ignored_reading(table, i, kinds[i]) for i in unused)],
        order=table.names,
        warnings=[*table.warnings, *notes],
    )


def _ignored_reading(table: Table, position: int, kind: Kind) -> ColumnReading:
    return ColumnReading(
        name=table.names[position],
        role="ignored",
        type="numeric" if kind == "vector" else kind,
        missing=table.columns[position].null_count,
    )
