"""Columns of tags: lists, objects, or names with something between them."""

import html
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import MISSING_NUMBERS, as_tag, is_unknown, name_of
from tagwright.readers.printed import parse_printed
from tagwright.readers.requests.labels import from_indicators
from tagwright.readers.row_facts import Refuse
from tagwright.readers.source import Source
from tagwright.readers.tables.indicators import advice, indicator
from tagwright.readers.tables.separators import choose_splitter
from tagwright.readers.tables.table import Table, distinct, is_list
from tagwright.rows.judged import Judged
from tagwright.rows.labels import Labels, from_tags, parents_among
from tagwright.rows.values import as_text, listing, show

_Tags = list[str] | str | None
"""A cell's tags, or its text that is yet to be split, or None if nobody labelled the row."""
_Parsed = list[object] | dict[str, object] | str | None
"""The same before a list's items have their names."""

_SWITCHES = ("selected", "checked", "score", "confidence", "probability")

_ENCLOSED = {
    re.compile(r"(?:<[^<>]++>[\s,;|]*+)++"): r"<([^<>]+)>",
    re.compile(r"(?:\[[^\[\]]++\][\s,;|]*+){2,}+"): r"\[([^\[\]]+)\]",
    re.compile(r"(?:__label__[^\s,;|]++[\s,;|]*+)++"): r"__label__([^\s,;|]+)",
    re.compile(r"(?:#[^\s#,;|]++\s*+){2,}+"): r"#[^\s#]+",
}
"""Cells in which each tag has marks of its own, and how to find the tags."""
_VECTORS = (
    "The labels are equally long lists of 0 and 1, so they were read as indicators and named by "
    "position from 0."
)


def read_tags(table: Table, positions: list[int], source: Source) -> Labels:
    """A row has the tags of all its cells. A null in each is a row that nobody labelled."""
    cells, rows = _cells(table, positions)
    unknown = source.unknown_labels

    def refuse(at: int, problem: str) -> InvalidInputError:
        column, row = np.argwhere(rows == at)[0]
        return table.refuse(int(row), positions[column], problem)

    warnings = _blank_padding(cells, rows) if len(positions) > 1 else []
    parsed = []
    nesting: list[tuple[str, str | None]] = []
    for at, cell in enumerate(cells):
        if table.format == "arff" and cell == "?" and not is_unknown("?", unknown):
            raise refuse(at, "is unknown. To leave such rows out, set unknown_labels=?")
        parsed.append(_parse(cell, source, nesting, partial(refuse, at)))
    tags, gaps = _read_objects(_name_items(parsed, refuse), source, refuse)
    plain = {cell for cell in tags if isinstance(cell, str) and cell}
    if plain <= {"None", "nan", "null", "NULL"} and any(isinstance(t, list) for t in tags):
        # Among printed lists, this is how a missing one was printed.
        tags = [None if isinstance(cell, str) and cell else cell for cell in tags]
    unlabelled = np.array([cell is None for cell in tags])[rows].all(axis=0)

    if len(positions) == 1 and (vectors := _indicator_vectors(tags, source, refuse)) is not None:
        labels = from_indicators(vectors[rows[0]], None, source.max_labels, unknown)
        return replace(labels, warnings=[_VECTORS]).with_unlabelled(unlabelled)
    split = choose_splitter(
        list(dict.fromkeys(cell for cell in tags if isinstance(cell, str) and cell)),
        source.options.label_separator,
        warnings,
        lambda cell, problem: refuse(tags.index(cell), problem),
    )
    tag_sets = [split(cell) if isinstance(cell, str) else cell or [] for cell in tags]
    n_rows = len(table)
    if any(gaps):
        # Read together, so that both matrices have the same columns.
        tag_sets, rows = tag_sets + gaps, np.hstack([rows, rows + len(cells)])
    labels = from_tags(tag_sets, source.max_labels, rows)
    judged = Judged.all_but(labels.matrix[n_rows:]) if any(gaps) else None
    labels = Labels(labels.matrix[:n_rows], labels.names, warnings + labels.warnings, judged)
    return replace(labels, parents=parents_among(labels.names, nesting)).with_unlabelled(unlabelled)


def _cells(table: Table, positions: list[int]) -> tuple[list[object], np.ndarray]:
    """The columns' values, and with shape (columns, rows) which of them each cell has."""
    cells: list[object] = []
    rows = []
    for position in positions:
        column, start = table.columns[position], len(cells)
        if (objects := table.objects.get(table.names[position])) or is_list(column):
            cells += objects() if objects else column.to_pylist()
            rows.append(np.arange(start, len(cells)))
        else:
            values, of_row = distinct(column)
            cells += values
            rows.append(of_row + start)
    return cells, np.array(rows)


def _blank_padding(cells: list[object], rows: np.ndarray) -> list[str]:
    """Blank what fills the columns after a row's last tag."""
    words = np.array([as_tag(cell).strip().lower() for cell in cells], object)
    fillers = {*MISSING_NUMBERS, "-1", "<pad>", "[pad]", "pad"}
    # Among tags that are numbers 0 may be one, though not twice in a row.
    if not any(w.isdigit() and w != "0" for w in words) or ((words == "0")[rows].sum(0) > 1).any():
        fillers.add("0")
    is_filler = np.array([word in fillers for word in words])
    before_a_tag = is_filler[rows[:-1]] & ~is_filler[rows[1:]]
    padding = fillers.intersection(words) - set(words[rows[:-1][before_a_tag]]) - {""}
    for at in np.flatnonzero([word in padding for word in words]):
        cells[at] = ""
    if not padding:
        return []
    return [f"In the columns of tags, {listing(sorted(padding))} was read as blank."]


def _parse(
    cell: object,
    source: Source,
    nesting: list[tuple[str, str | None]],
    refuse: Callable[[str], InvalidInputError],
) -> _Parsed:
    """`nesting` gains each step of a taxonomy's paths, as a child and its parent."""
    if cell is None or cell != cell:
        return None
    if not isinstance(cell, list | dict):
        text = as_tag(cell).strip()
        if is_unknown(text, source.unknown_labels):
            return None
        if (cell := listed_tags(text)) is None:
            if not source.options.label_separator and re.match(r"""[\[{]\s*["'{\[]""", text):
                raise refuse('is not a whole list of tags. Write it as ["a", "b"].')
            return text
    if isinstance(cell, dict) and "taxonomy" in cell:
        cell = [cell]
    if isinstance(cell, dict):
        # A wrapper, as in {"total": 2, "nodes": [...]}.
        if len(lists := [value for value in cell.values() if isinstance(value, list)]) == 1:
            cell = lists[0]
        elif (
            (name := name_of(cell))
            and indicator(name) is None
            and name not in source.unknown_labels
        ):
            return [as_tag(cell)]
        else:
            return cell
    cell = [name for item in cell for name in _along_paths(item, nesting)]
    for item in cell:
        if isinstance(item, list) and all(isinstance(name, str) for name in item):
            raise refuse(
                "holds lists of tags, as several annotators or a taxonomy give. To take them all, "
                "set label_path to this column's name."
            )
        if isinstance(item, list) or (isinstance(item, dict) and name_of(item) is None):
            raise refuse(
                f"holds {show(item)}, which is no tag. List names, or set label_path to the keys "
                "that lead to them, joined with dots and starting with this column's name."
            )
    return cell


def _along_paths(item: object, nesting: list[tuple[str, str | None]]) -> list[object]:
    """The item, or the names in it if it is Label Studio's {"taxonomy": [["a", "b"]]}."""
    paths = item.get("taxonomy") if isinstance(item, dict) else None
    if not isinstance(paths, list) or not all(isinstance(path, list) for path in paths):
        return [item]
    for path in paths:
        names = list(map(as_tag, path))
        nesting += zip(names, [None, *names], strict=False)
    return [name for path in paths for name in path]


def _name_items(cells: list[_Parsed], refuse: Refuse) -> list[_Tags | dict[str, object]]:
    """Each list as the names of its items, without those that say of themselves "no"."""
    lists = {at: cell for at, cell in enumerate(cells) if isinstance(cell, list)}
    objects = [(at, item) for at, cell in lists.items() for item in cell if isinstance(item, dict)]
    for at, item in objects:
        for key in _SWITCHES:
            if isinstance(score := item.get(key), float) and 0 < score < 0.5:
                raise refuse(
                    at,
                    f"gives {show(as_tag(item))} a {key} of {score:g}, which may mean yes or no. "
                    "Remove the tags that do not apply or, to take every one, set label_path to "
                    "this column's name, a dot, and the key of the tag's name.",
                )
    # A `value` of 0 may be the number of a choice, but then one name alone has it, and never a 1.
    off, on = ({as_tag(item) for _, item in objects if item.get("value") == n} for n in (0, 1))
    switches = (*_SWITCHES, "value") if off & on or len(off) > 1 else _SWITCHES

    def applies(item: object) -> bool:
        if not isinstance(item, dict):
            return item is not None
        return item.get("value") is not False and all(item.get(key) != 0 for key in switches)

    return [
        [as_tag(item) for item in cell if applies(item)] if isinstance(cell, list) else cell
        for cell in cells
    ]


def _read_objects(
    cells: list[_Tags | dict[str, object]], source: Source, refuse: Refuse
) -> tuple[list[_Tags], list[list[str]]]:
    """Each cell's tags, with {"a": true, "b": false} as ["a"], and its unjudged labels."""
    tags: list[_Tags] = []
    gaps: list[list[str]] = [[] for _ in cells]
    # Beside a 0, a -1 means "unknown" by convention.
    no = 0 if any(isinstance(cell, dict) and 0 in cell.values() for cell in cells) else -1
    for at, cell in enumerate(cells):
        if not isinstance(cell, dict):
            tags.append(cell)
            continue
        applying = []
        for name, value in cell.items():
            spelled = "null" if value is None else as_text(value)
            if is_unknown(spelled, source.unknown_labels):
                gaps[at].append(as_tag(name))
            elif (meaning := indicator(spelled, source.options.label_threshold)) == 1:
                applying.append(as_tag(name))
            elif meaning not in (0, no):
                problem = f"has {show(value)} for the label {show(name)}. Use true or false."
                if not isinstance(value, list | dict):
                    problem += f" {advice(spelled)}"
                raise refuse(at, problem)
        tags.append(applying)
    return tags, gaps


def listed_tags(cell: str) -> list[object] | dict[str, object] | None:
    """The content of a cell that has a list's own punctuation."""
    if cell.startswith("&lt;"):
        cell = html.unescape(cell)
    for whole, each in _ENCLOSED.items():
        if whole.fullmatch(cell) and '"' not in cell:
            return list(re.findall(each, cell))
    return parse_printed(cell)


def _indicator_vectors(tags: list[_Tags], source: Source, refuse: Refuse) -> np.ndarray | None:
    """Lists such as `[0, 1, 1]` as a matrix."""
    lists = [cell for cell in tags if cell is not None]
    widths = {len(cell) if isinstance(cell, list) else 0 for cell in lists}
    if len(widths) != 1 or (width := widths.pop()) < 2:
        return None
    spellings = {tag for cell in lists for tag in cell}
    if not all(re.fullmatch(r"(?i)(0|-?1)(\.0*)?|0\.\d+|true|false", tag) for tag in spellings):
        return None
    meanings = {tag: indicator(tag, source.options.label_threshold) for tag in spellings}
    for at, cell in enumerate(tags if None in meanings.values() else ()):
        for tag in cell or ():
            if meanings[tag] is None:
                raise refuse(at, f"holds {tag}, which is not a yes or a no. {advice(tag)}")
    filler = [0 if 0 in meanings.values() else -1] * width
    return np.array([[meanings[tag] for tag in cell] if cell else filler for cell in tags], np.int8)
