"""Which of a table's columns hold the labels, and the labels that they hold."""

import re

from tagwright.datasets.files.source import Source
from tagwright.datasets.labels import Labels, from_tags, is_unknown
from tagwright.datasets.tables.indicators import are_indicators, read_indicators
from tagwright.datasets.tables.named_columns import NamedColumns
from tagwright.datasets.tables.table import (
    Column,
    Table,
    as_strings,
    distinct,
    is_list,
    is_string,
    is_vector,
)
from tagwright.datasets.tables.tags import URIS, read_tags
from tagwright.datasets.values import TAG_NAMES, listing, show
from tagwright.errors import InvalidInputError
from tagwright.schemas.datasets import ColumnType

_SAMPLE = 1000


def find_label_columns(table: Table, named: NamedColumns) -> list[int]:
    """The columns that the options name, else the one that can only be tags. Never a mere hunch."""
    if positions := named.labels or table.label_positions:
        return list(positions)
    taken = {*named.inputs, *named.facts, *named.ignored}
    free = [position for position in range(len(table.names)) if position not in taken]
    if table.label_positions is not None:
        raise _labels_not_found(table, [], free)
    found = [i for i in free if table.names[i].lower() in TAG_NAMES[:2]]
    if len(found) == 1:
        return found
    found = found or [i for i in free if table.names[i].lower() in TAG_NAMES]
    found = found or [i for i in free if _holds_tag_lists(table, i)]
    if len(found) != 1:
        raise _labels_not_found(table, found, free)
    table.warnings.append(
        f"Column {show(table.names[found[0]])} was taken as the tags. If that is wrong, set "
        "label_columns."
    )
    return found


def read_labels(table: Table, positions: list[int], source: Source) -> tuple[Labels, ColumnType]:
    first = positions[0]
    separator = source.options.label_separator
    if len(positions) > 1 and separator:
        cells = zip(*(as_strings(table.columns[i]) for i in positions), strict=True)
        tag_sets = (separator.join(filter(None, row)).split(separator) for row in cells)
        return from_tags(tag_sets, source.max_labels), "tags"
    if len(positions) == 1 and table.types.get(first) in (None, "text", "id"):
        column, named_tags = table.columns[first], table.names[first].lower() in TAG_NAMES
        if named_tags or separator or is_list(column) or _holds_words(column, source):
            return read_tags(table, first, source), "tags"
    return read_indicators(table, positions, source), "indicator"


def _holds_words(column: Column, source: Source) -> bool:
    values = distinct(column)[0]
    return not are_indicators([v for v in values if not is_unknown(v, source.unknown_labels)])


def _sample(column: Column) -> list[str]:
    return [value for value in distinct(column[:_SAMPLE])[0] if value]


def _holds_tag_lists(table: Table, position: int) -> bool:
    column = table.columns[position]
    if is_list(column):
        return not is_vector(column)
    values = _sample(column) if is_string(column) else []
    if values and all(map(URIS.fullmatch, values)):
        return True
    # Corpora without a header pair a text with a list of label ids.
    return (
        not table.has_header
        and len(table.columns) <= 3
        and any("," in value for value in values)
        and all(re.fullmatch(r"\d+(, ?\d+)*", value) for value in values)
        and any(" " in cell for other in table.columns for cell in _sample(other))
    )


def _labels_not_found(table: Table, found: list[int], free: list[int]) -> InvalidInputError:
    samples = {i: _sample(table.columns[i]) for i in free}
    yes_no = [i for i in free if are_indicators(samples[i])]
    short = [
        i
        for i in free
        if is_string(table.columns[i]) and i not in yes_no and _could_be_tags(samples[i])
    ]
    lists = [i for i in short if any(re.search("[,;|]", value) for value in samples[i])]
    if not found and (len(yes_no) > 1 or (yes_no and not lists)):
        likely, example = yes_no, _suggest_indicators(table.names, yes_no)
    else:
        likely = found or lists or short[::-1]
        example = table.names[likely[0] if likely else -1]
    hint = (
        f"Likely: {listing([table.names[i] for i in likely], 20)}"
        if likely
        else f"The columns are {listing(table.names, 20)}"
    )
    xml = " Or send Mulan's XML as label_file." if table.format == "arff" else ""
    return InvalidInputError(
        f"The file does not say which columns are the labels. {hint}. Set label_columns to their "
        f"names, first:N or last:N, as in label_columns={example[:200]}.{xml}",
        code="labels_not_found",
    )


def _could_be_tags(values: list[str]) -> bool:
    pieces = [piece for value in values for piece in re.split("[,;|]", value)]
    return bool(pieces) and sum(len(piece.split()) for piece in pieces) < 2.5 * len(pieces)


def _suggest_indicators(names: list[str], likely: list[int]) -> str:
    """The value of label_columns that would take the `likely` columns, or their run at one end."""
    chosen = set(likely)
    last = next((n for n in range(len(names)) if len(names) - 1 - n not in chosen), len(names))
    first = next((n for n in range(len(names)) if n not in chosen), len(names))
    if last == len(names):
        return "last:N"
    if max(first, last) > 1:
        return f"last:{last}" if last >= first else f"first:{first}"
    return ",".join(names[position] for position in likely[:8])
