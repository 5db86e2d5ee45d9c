"""Which of a table's columns hold the labels, and the labels that they hold."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagwright.datasets.cells import listing, show
from tagwright.datasets.labels import Labels, from_matrix, from_tags
from tagwright.datasets.selection import TAG_NAMES, Selection
from tagwright.datasets.source import Source
from tagwright.datasets.tables.indicators import (
    are_indicators,
    are_marks,
    indicator,
    suggest_indicators,
)
from tagwright.datasets.tables.table import Column, Table, distinct, is_list, is_string, is_vector
from tagwright.datasets.tables.tags import URIS, labels_from_vectors, read_tags
from tagwright.errors import InvalidInputError

_SAMPLE = 1000


def find_label_columns(table: Table, selection: Selection) -> list[int]:
    """The columns that the options name, else the one that can only be tags. Never a mere hunch."""
    if selection.labels:
        return selection.labels
    taken = {*selection.text, *selection.categorical, *selection.ignored}
    free = [position for position in range(len(table.names)) if position not in taken]
    found = [i for i in free if table.names[i].lower() in TAG_NAMES[:2]]
    if len(found) == 1:
        return found
    found = found or [i for i in free if table.names[i].lower() in TAG_NAMES]
    found = found or [i for i in free if _holds_tag_lists(table, i)]
    if len(found) != 1:
        raise _unknown_labels(table, found, free)
    table.warnings.append(
        f"Column {show(table.names[found[0]])} was taken as the tags. If that is wrong, set "
        "label_columns."
    )
    return found


def read_labels(table: Table, positions: list[int], source: Source) -> tuple[Labels, bool]:
    """The labels, and whether the columns hold tags rather than indicators."""
    first = positions[0]
    separator = source.options.label_separator
    if len(positions) == 1 and is_list(table.columns[first]):
        return _read_lists(table, first, source), True
    columns = {position: distinct(table.columns[position]) for position in positions}
    if len(positions) > 1 and separator:
        cells = [np.array(values, object)[rows] for values, rows in columns.values()]
        tag_sets = (separator.join(row).split(separator) for row in zip(*cells, strict=True))
        return from_tags(tag_sets, source.max_labels), True
    values, rows = columns[first]
    named_tags = table.names[first].lower() in TAG_NAMES
    if len(positions) > 1 or not (named_tags or separator or _are_tags(values)):
        return _read_indicators(table, columns, source.max_labels), False

    def refuse(row: int, problem: str) -> InvalidInputError:
        return table.refuse(row, first, problem)

    return read_tags(values, rows, separator, source.max_labels, refuse), True


def _are_tags(values: list[str]) -> bool:
    return not are_indicators([value for value in values if value != "?"])


def _read_lists(table: Table, position: int, source: Source) -> Labels:
    column = table.columns[position]
    if is_vector(column):
        widths = pc.unique(pc.list_value_length(column)).to_pylist()
        flat = pc.list_flatten(column).to_numpy()
        if len(widths) == 1 and (widths[0] or 0) > 1 and np.isin(flat, (-1, 0, 1)).all():
            return labels_from_vectors(flat.reshape(len(column), -1), source.max_labels)
    lists = column.cast(pa.list_(pa.string())).to_pylist()
    labels = from_tags((filter(None, tags or ()) for tags in lists), source.max_labels)
    for target, name in enumerate(labels.names):
        if re.match(r"\{'.*\}$|\[['\d].*\]$", name) and ("," in name or "'" in name):
            row = int(labels.matrix[:, [target]].nonzero()[0][0])
            raise table.refuse(row, position, f"holds {show(name)}, which is no tag. List names.")
    return labels


def _read_indicators(
    table: Table, columns: dict[int, tuple[list[str], np.ndarray]], max_labels: int | None
) -> Labels:
    meanings = {i: [indicator(value) for value in values] for i, (values, _) in columns.items()}
    # A blank is "no" only where nobody wrote a no; beside 0 and 1 it is an unknown.
    says_no = any(meaning in (0, -1) for column in meanings.values() for meaning in column)
    matrix = np.empty((len(columns), len(table)), bool)
    warnings = []
    for target, (position, (values, rows)) in enumerate(columns.items()):
        meaning = meanings[position]
        if "" in values and (are_marks(values) or not says_no):
            meaning[values.index("")] = 0
            if not are_marks(values) and any(values):
                warnings = ["Blank cells in the label columns were read as 'no'."]
        wrong = None if None in meaning else -1 if 0 in meaning else 2
        if wrong in meaning:
            raise table.refuse(
                int(np.argmax(rows == meaning.index(wrong))),
                position,
                "is not a yes or a no for this label. Label columns hold 0/1, -1/1, true/false, "
                "yes/no, or x and blank, and never unknowns. For columns of tags, set "
                "label_separator.",
            )
        matrix[target] = (np.array(meaning) == 1)[rows]
    labels = from_matrix(matrix.T, [table.names[position] for position in columns], max_labels)
    return replace(labels, warnings=warnings + labels.warnings)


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


def _unknown_labels(table: Table, found: list[int], free: list[int]) -> InvalidInputError:
    samples = {i: _sample(table.columns[i]) for i in free}
    yes_no = [i for i in free if are_indicators(samples[i])]
    short = [
        i
        for i in free
        if is_string(table.columns[i]) and i not in yes_no and _could_be_tags(samples[i])
    ]
    lists = [i for i in short if any(re.search("[,;|]", value) for value in samples[i])]
    if not found and (len(yes_no) > 1 or (yes_no and not lists)):
        likely, example = yes_no, suggest_indicators(table.names, yes_no)
    else:
        likely = found or lists or short[::-1]
        example = table.names[likely[0] if likely else -1]
    hint = (
        f"Likely: {listing([table.names[i] for i in likely], 20)}"
        if likely
        else f"The columns are {listing(table.names, 20)}"
    )
    return InvalidInputError(
        f"The file does not say which columns are the labels. {hint}. Set label_columns to their "
        f"names, first:N or last:N, as in label_columns={example[:200]}.",
        code="labels_not_found",
    )


def _could_be_tags(values: list[str]) -> bool:
    pieces = [piece for value in values for piece in re.split("[,;|]", value)]
    return bool(pieces) and sum(len(piece.split()) for piece in pieces) < 2.5 * len(pieces)
