"""From a table to a dataset: give each column a role, and say what was guessed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pyarrow.compute as pc

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import check_names
from tagwright.readers.conform import conform
from tagwright.readers.pool_file import is_pool_file
from tagwright.readers.requests.features import bad_number
from tagwright.readers.requests.rows import Record, is_not_finite
from tagwright.readers.row_facts import with_facts, with_ids
from tagwright.readers.source import DEFAULT_MAX_BYTES, Source
from tagwright.readers.tables.column_types import (
    infer_type,
    is_id_name,
    is_numeric,
    is_running_number,
)
from tagwright.readers.tables.exports import (
    export_of,
    follow_label_path,
    one_row_a_task,
    read_binary_tasks,
    without_bookkeeping,
)
from tagwright.readers.tables.inputs import TableCells, with_vectors_spread
from tagwright.readers.tables.label_columns import find_label_columns, read_labels
from tagwright.readers.tables.named_columns import NamedColumns, names_with_roles
from tagwright.readers.tables.objects import table_from_records, with_printed_inputs
from tagwright.readers.tables.one_row_a_tag import merge_rows
from tagwright.readers.tables.pool_table import PoolFile
from tagwright.readers.tables.table import Table, as_strings, is_string, is_vector
from tagwright.rows.dataset import Columns, Dataset, Rows, assemble
from tagwright.rows.labels import Labels
from tagwright.rows.values import listing, show
from tagwright.schemas.datasets import ColumnReading, ColumnType, ReadOptions

_LEFT_OUT: dict[ColumnType, str] = {
    "id": "Left out of the inputs as ids or running numbers: {}. To use one, set feature_columns.",
    "date": "Left out as dates or times: {}. To hold out the latest rows, set time_column.",
    "empty": "Left out as they hold no values: {}.",
}


def dataset_from_table(table: Table, source: Source) -> Dataset:
    table.warnings[:0] = source.warnings
    options = source.options
    if options.label_file and options.label_columns:
        table.warnings.append("Both were given, so label_columns was used and label_file was not.")
    if is_pool_file(table.names):
        return _from_pool_file(table, source)
    table, named, labels, label_type = _find_and_read_labels(table, source)
    types = _types(table, named, in_file=True)
    inputs = _inputs(table, named, types)
    if label_type == "tags" and labels.names and inputs and options.merge_rows is not False:
        merged, named, labels = merge_rows(table, named, labels, inputs, bool(options.merge_rows))
        if merged is not table:
            table, types = merged, _types(merged, named, in_file=True)
    return _build(table, named, types, labels, label_type, options)


def _find_and_read_labels(
    table: Table, source: Source
) -> tuple[Table, NamedColumns, Labels, ColumnType]:
    options = source.options
    table = with_printed_inputs(table, names_with_roles(options))
    export = export_of(table)
    named = NamedColumns.resolve(options, table.names)
    table, named = follow_label_path(table, named, export, options.label_path)
    if export:
        named = without_bookkeeping(table, named, export)
    positions, are_siblings = find_label_columns(table, named, required=source.labels_required)
    named = replace(named, labels=positions)
    if export and positions:
        if binary := read_binary_tasks(table, named, export, source.max_labels):
            return binary[0], named, binary[1], "tags"
        table = one_row_a_task(table, positions[0], export)
        separator = {"label_separator": options.label_separator or export.separator}
        source = replace(source, options=options.model_copy(update=separator))
    return table, named, *read_labels(table, positions, source, are_siblings=are_siblings)


def _from_pool_file(table: Table, source: Source) -> Dataset:
    file = PoolFile(table)
    table, options = file.table, source.options
    named = file.with_roles(NamedColumns.resolve(options, table.names))
    labels = file.labels(source.max_labels)
    if vectors := file.vectors():
        dataset = assemble(table.format, *vectors, labels, warnings=table.warnings)
        return _with_facts(dataset, table, named, options)
    return _build(table, named, _types(table, named, in_file=True), labels, "tags", options)


def dataset_from_records(format: str, records: Sequence[Record], labels: Labels) -> Dataset:
    """Inline records, whose labels come beside them."""
    for position, record in enumerate(records):
        for key, value in record.items():
            if is_not_finite(value):
                raise bad_number(f"records, row {position}, column {show(key)}", value)
    table = table_from_records(format, records, "records, row {}".format, DEFAULT_MAX_BYTES)
    if not table.columns:
        raise InvalidInputError("The records are empty. Give each its columns as keys.")
    table, named = with_printed_inputs(table, ()), NamedColumns()
    return _build(table, named, _types(table, named, in_file=False), labels, "tags", ReadOptions())


def _types(table: Table, named: NamedColumns, *, in_file: bool) -> dict[int, ColumnType]:
    """The type of each column that holds no labels."""
    stated = dict(table.types)
    stated |= dict.fromkeys(named.text, "text")
    stated |= dict.fromkeys(named.categorical, "categorical")
    labels, ignored = set(named.labels), _unwanted(table, named)
    others = [i for i in range(len(table.names)) if i not in labels]
    types = {i: stated.get(i) or _guess_type(table, i) for i in others}
    # An export holds whatever its table had, whereas a request's keys were chosen.
    usable = [i for i in types if types[i] not in _LEFT_OUT and i not in ignored]
    guessed = [i for i in usable if in_file and i not in stated]
    serial = [i for i in guessed if is_running_number(table.names[i], table.columns[i])]
    if len(serial) < len(usable):
        types |= dict.fromkeys(serial, "id")
    for i in named.features:
        if types[i] == "id":
            types[i] = "numeric" if is_numeric(table.columns[i]) else "categorical"

    # Words that are all there is to learn from are text, however short: names, say, or links.
    wanted = [i for i in types if i not in ignored]
    inputs = [i for i in wanted if types[i] not in _LEFT_OUT]
    inputs = inputs or [i for i in wanted if types[i] == "id" and not _is_called_id(table, i)]
    if len(inputs) == 1 and inputs[0] not in stated and types[inputs[0]] in ("categorical", "id"):
        types[inputs[0]] = "text"
    return types


def _inputs(
    table: Table, named: NamedColumns, types: dict[int, ColumnType]
) -> dict[int, ColumnType]:
    unwanted = _unwanted(table, named)
    return {i: kind for i, kind in types.items() if kind not in _LEFT_OUT and i not in unwanted}


def _unwanted(table: Table, named: NamedColumns) -> set[int]:
    """The columns that the options keep from being inputs."""
    others = range(len(table.names)) if named.features else named.facts
    return {*named.ignored, *others} - named.inputs


def _guess_type(table: Table, position: int) -> ColumnType:
    guess = infer_type(table.names[position], table.columns[position])
    if guess != "empty" and table.unnamed.issuperset(range(position + 1)):
        return "id"
    if position in table.categorical and guess not in ("empty", "text", "id"):
        return "categorical"
    return guess


def _is_called_id(table: Table, position: int) -> bool:
    return position in table.unnamed or is_id_name(table.names[position])


def _build(
    table: Table,
    named: NamedColumns,
    types: dict[int, ColumnType],
    labels: Labels,
    label_type: ColumnType,
    options: ReadOptions,
) -> Dataset:
    inputs, ignored = _inputs(table, named, types), _unwanted(table, named)
    # A separator at the end of each line makes a column that nobody meant.
    nameless = table.unnamed if table.has_header else range(len(table.names))
    unused = [i for i in types if i not in inputs and not (types[i] == "empty" and i in nameless)]
    called_id = [i for i in unused if table.names[i].lower() == "id" and i not in named.ignored]
    as_ids = [i for i in called_id[:1] if not named.id and i not in named.facts]
    notes, expected = [], {*ignored, *as_ids}
    for kind, note in _LEFT_OUT.items():
        if names := [table.names[i] for i in unused if types[i] == kind and i not in expected]:
            notes.append(note.format(listing(names)))
    if lacking := [table.names[i] for i in inputs if table.names[i] in table.partial]:
        notes.append(f"Some records lack {listing(lacking)}, which counts as a blank there.")
    if not inputs:
        raise InvalidInputError(" ".join(["No column is left to learn from.", *notes]))
    readings = [
        ColumnReading(name=table.names[i], role="label", type=label_type) for i in named.labels
    ]
    for i in unused:
        name, missing = table.names[i], table.columns[i].null_count
        readings.append(ColumnReading(name=name, role="ignored", type=types[i], missing=missing))
    columns, rows = _read_inputs(table, inputs, options.decimal)
    columns = replace(columns, vouched=bool(named.features))
    warnings = [*table.warnings, *_twin_warnings(columns, rows), *notes]
    dataset = assemble(
        table.format, columns, rows, labels, others=readings, order=table.names, warnings=warnings
    )
    for position in as_ids:
        dataset = with_ids(dataset, as_strings(table.columns[position]), None)
    return _with_facts(dataset, table, named, options)


def _with_facts(
    dataset: Dataset, table: Table, named: NamedColumns, options: ReadOptions
) -> Dataset:
    def refuse(position: int, row: int, problem: str) -> InvalidInputError:
        return table.refuse(row, position, problem)

    facts = {
        fact: (as_strings(table.columns[at]), partial(refuse, at))
        for fact, chosen in {"ids": named.id, "groups": named.group, "times": named.time}.items()
        for at in chosen
    }
    return with_facts(dataset, facts, options.day_first)


def _read_inputs(
    table: Table, inputs: dict[int, ColumnType], decimal: str | None
) -> tuple[Columns, Rows]:
    ignored = tuple(name for position, name in enumerate(table.names) if position not in inputs)
    guessed = [i for i, kind in inputs.items() if kind == "numeric" and i not in table.types]
    table, spans = with_vectors_spread(table, [i for i in guessed if is_vector(table.columns[i])])
    check_names(table.names)

    def of_type(*types: ColumnType) -> tuple[str, ...]:
        positions = (position for position, kind in inputs.items() if kind in types)
        return tuple(table.names[i] for at in positions for i in spans.get(at, [at]))

    numeric = of_type("numeric", "boolean")
    columns = Columns(
        len(numeric), numeric, of_type("categorical"), of_type("text"), ignored, of_type("boolean")
    )
    cells = TableCells(table, decimal)
    rows = conform(cells, columns)
    optional = [i for i in inputs if table.names[i] in table.partial or _spells_nan(table, i)]
    return replace(
        columns,
        optional=tuple(table.names[i] for i in optional),
        decimal_comma=tuple(name for name, mark in cells.marks.items() if mark == ","),
        thousands_comma=tuple(name for name, mark in cells.marks.items() if mark == "."),
    ), rows


def _spells_nan(table: Table, position: int) -> bool:
    if position in table.types or not is_string(column := table.columns[position]):
        return False
    short = column.filter(pc.equal(pc.binary_length(column), 3))
    return "nan" in pc.ascii_lower(pc.unique(short)).to_pylist()


def _twin_warnings(columns: Columns, rows: Rows) -> list[str]:
    """Case can carry meaning, as in the keys C and c, so near twins are reported and not merged."""
    warnings = []
    for name in columns.categorical:
        first_spellings: dict[str, str] = {}
        for category in filter(None, dict.fromkeys(rows.strings[name])):
            twin = first_spellings.setdefault(category.casefold().rstrip("."), category)
            if twin != category:
                warnings.append(
                    f"Column {show(name)} has both {show(twin)} and {show(category)}, which count "
                    "as different categories."
                )
                break
    return warnings
