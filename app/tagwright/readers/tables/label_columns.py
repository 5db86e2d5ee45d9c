"""Which of a table's columns hold the labels, and the labels that they hold."""

import re

import pyarrow.compute as pc

from tagwright.readers.cells import MISSING_NUMBERS, TAG_NAMES, is_unknown, number_readings
from tagwright.readers.label_checks import NO_TAGS_YET
from tagwright.readers.source import LayoutError, Source
from tagwright.readers.tables.indicators import are_indicators, is_share, read_indicators
from tagwright.readers.tables.named_columns import NamedColumns
from tagwright.readers.tables.table import Column, Table, distinct, is_list, is_string, is_vector
from tagwright.readers.tables.tags import listed_tags, read_tags
from tagwright.rows.labels import Labels, no_labels
from tagwright.rows.values import listing, show
from tagwright.schemas.datasets import ColumnType

_SAMPLE = 1000
_MOST_SHARES = 20
"""A few voters can give only so many different shares."""


def find_label_columns(
    table: Table, named: NamedColumns, *, required: bool
) -> tuple[list[int], bool]:
    """The columns that the options name, else those that can only be tags. Never a mere hunch.

    Also says whether they are siblings that one list of tags was spread over.
    """
    taken = {*named.inputs, *named.facts, *named.ignored}
    free = [position for position in range(len(table.names)) if position not in taken]
    if given := list(named.labels or table.label_positions or ()):
        spread = [] if table.types else _siblings(table, given[0], free)
        if len(spread) < 2 or not set(given) <= set(spread):
            return given, False
        found = spread if len(given) == 1 else given
    else:
        found = _guess(table, free) if table.label_positions is None else []
    if not found:
        refusal = _labels_not_found(table, [], free)
        if required:
            raise refusal
        likely = refusal.layout.likely_labels
        hint = f" If they are in {listing(likely)}, set label_columns." if likely else ""
        table.warnings.append(f"No column of labels was found, so the rows are unlabelled.{hint}")
    if len(found) > max(len(given), 1):
        names = listing([table.names[i] for i in found])
        table.warnings.append(
            f"The columns {names} were read as one list of tags. Name any that is not in "
            "ignore_columns or categorical_columns."
        )
    return found, len(found) > 1


def _guess(table: Table, free: list[int]) -> list[int]:
    plural = [i for i in free if table.names[i].lower() in TAG_NAMES[:2]]
    found = plural or [i for i in free if table.names[i].lower() in TAG_NAMES]
    numbered = [i for i in free if _stem(table.names[i]) in TAG_NAMES]
    if not found and numbered and len(spread := _siblings(table, numbered[0], free)) > 1:
        return spread
    found = found or [i for i in free if _holds_tag_lists(table, i)]
    if not found:
        return []
    if not set(found) <= set(spread := _siblings(table, found[0], free)):
        raise _labels_not_found(table, found, free)
    if not plural:
        table.warnings.append(
            f"Column {show(table.names[found[0]])} was taken as the tags. If that is wrong, set "
            "label_columns."
        )
    return spread


def _stem(name: str) -> str:
    return re.sub(r"[\W_]*\d+[\])]?([./]name)?$", "", name[:200]).lower()


def _siblings(table: Table, position: int, free: list[int]) -> list[int]:
    """The column with those that continue it: `Labels.1`, `tag2`, or ones with no name."""
    stem, own = _stem(table.names[position]), _sample(table.columns[position])
    if are_indicators(own) or is_list(table.columns[position]):
        return [position]
    found = [position]
    for other in free:
        name = table.names[other]
        follows = other in table.unnamed and other - 1 in found
        if other != position and (follows or (stem and _stem(name) == stem)):
            values = _sample(table.columns[other])
            surely = not follows and (stem in TAG_NAMES or re.search(r"\.\d+$", name))
            if any(re.fullmatch(r"-?\d*\.\d*[1-9]", value) for value in values):
                continue
            if surely or (values and not set(own).isdisjoint(values)) or not (values or follows):
                found.append(other)
    return sorted(found)


def read_labels(
    table: Table, positions: list[int], source: Source, *, are_siblings: bool
) -> tuple[Labels, ColumnType]:
    if not positions:
        return no_labels(len(table)), "tags"
    first = positions[0]
    if table.types.get(first) not in (None, "text", "id"):
        are_tags = False
    elif len(positions) > 1:
        asked = source.options.label_separator
        are_tags = are_siblings or (bool(asked) and _holds_words(table.columns[first], source))
    else:
        column, named_tags = table.columns[first], table.names[first].lower() in TAG_NAMES
        asked = source.options.label_separator or source.options.label_path
        are_tags = bool(named_tags or asked or is_list(column) or _holds_words(column, source))
    if are_tags:
        return read_tags(table, positions, source), "tags"
    return read_indicators(table, positions, source), "indicator"


def _holds_words(column: Column, source: Source) -> bool:
    values = distinct(column)[0]
    known = [v for v in values if not is_unknown(v, source.unknown_labels) and not is_share(v)]
    return not are_indicators(known or ["0"])


def _sample(column: Column) -> list[str]:
    return [value for value in distinct(column[:_SAMPLE])[0] if value]


def _holds_tag_lists(table: Table, position: int) -> bool:
    column = table.columns[position]
    if is_list(column):
        return not is_vector(column) and len(pc.list_flatten(column)) > 0
    values = _sample(column) if is_string(column) else []
    # Label Studio leaves a single choice bare.
    lists = [listed_tags(value) for value in values[:50] if not number_readings(value)]
    bracketed = None not in lists and not any(value[0] in "'\"" for value in values)
    if any(lists) and (bracketed or any('{"choices"' in value for value in values)):
        return True
    # Corpora without a header pair a text with a list of label ids.
    return (
        not table.has_header
        and len(table.columns) <= 3
        and any("," in value for value in values)
        and all(re.fullmatch(r"\d+(, ?\d+)*", value) for value in values)
        and any(" " in cell for other in table.columns for cell in _sample(other))
    )


def _labels_not_found(table: Table, found: list[int], free: list[int]) -> LayoutError:
    samples = {i: _sample(table.columns[i]) for i in free}
    # Beside texts, numbers from 0 to 1 are likelier to be shares of votes than measurements.
    has_text = any(value.count(" ") > 2 for values in samples.values() for value in values[:20])
    most_shares = _SAMPLE if has_text else min(_MOST_SHARES, len(table) // 4)
    yes_no = [i for i in free if _could_be_indicators(samples[i], most_shares)]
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
        example = table.names[-1]
        # A second choice of tag repeats the first one's values, and is often blank.
        alike = [i for i in short if not set(samples[i]).isdisjoint(samples[likely[0]])]
        if any(table.columns[i].null_count for i in alike[1:]) and not found:
            example = ",".join(table.names[i] for i in alike)
        elif likely:
            example = table.names[_siblings(table, likely[0], free)[0]]
    hint = (
        f"Likely: {listing([table.names[i] for i in likely], 20)}"
        if likely
        else f"The columns are {listing(table.names, 20)}"
    )
    xml = " Or send Mulan's XML as label_file." if table.format == "arff" else ""
    return LayoutError(
        f"The file does not say which columns are the labels. {hint}. Set label_columns to their "
        f"names, first:N or last:N, as in label_columns={example[:2000]}.{xml} {NO_TAGS_YET}",
        code="labels_not_found",
        likely_labels=[table.names[i] for i in likely],
    )


def _could_be_indicators(values: list[str], most_shares: int) -> bool:
    known = ["1" if is_share(v) else v for v in values if v.lower() not in MISSING_NUMBERS]
    return are_indicators(known) and sum(map(is_share, values)) <= most_shares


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
    return ",".join(names[position] for position in likely)
