"""One column of tags, in any of the ways that a list gets written into a cell."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from tagwright.datasets.files.source import Source
from tagwright.datasets.judged import Judged
from tagwright.datasets.labels import Labels, from_indicators, from_tags, is_unknown, label_key
from tagwright.datasets.tables.table import Table, distinct, is_list
from tagwright.datasets.values import show
from tagwright.errors import InvalidInputError

URIS = re.compile(r"(?:<[a-zA-Z][\w+.-]*+:[^<>\s]++>[\s,;|]*+)++")
_SEPARATORS = "\n|;,"
"""From the least to the most likely to be part of a tag's own name."""
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_QUOTED_LIST = re.compile(rf"[\[({{]\s*+(?:(?:{_QUOTED})[\s,]*+)*+[\])}}]")
_BARE_LIST = re.compile(r"\[[^\[\]]*+\]|\{[^{}]*+\}|\([\d\s]*+,[\d\s,]*+\)")
_VECTORS = (
    "The labels are equally long lists of 0 and 1, so they were read as indicators and named by "
    "position from 0."
)


def read_tags(table: Table, position: int, source: Source) -> Labels:
    column = table.columns[position]
    separator, max_labels = source.options.label_separator, source.max_labels
    lists: list[list[str] | None]
    if is_list(column):
        cells, rows = [""] * len(column), np.arange(len(column))
        lists = [
            list(filter(None, tags or ()))
            for tags in column.cast(pa.list_(pa.string())).to_pylist()
        ]
    else:
        cells, rows = distinct(column)
        lists = [_as_list(cell) for cell in cells]

    def refuse_cell(cell: str, problem: str) -> InvalidInputError:
        return table.refuse(int(np.argmax(rows == cells.index(cell))), position, problem)

    unknown = source.unknown_labels
    if table.format == "arff" and "?" in cells and not is_unknown("?", unknown):
        raise refuse_cell("?", "is unknown. To leave such rows out, set unknown_labels=?")
    if (vectors := _indicator_vectors(lists)) is not None:
        labels = from_indicators(vectors[rows], None, max_labels, unknown)
        return replace(labels, warnings=[_VECTORS])
    unlabelled = [
        not tags and is_unknown(cell, unknown) for cell, tags in zip(cells, lists, strict=True)
    ]
    lists = [[] if gap else tags for gap, tags in zip(unlabelled, lists, strict=True)]
    plain = [cell for cell, tags in zip(cells, lists, strict=True) if tags is None]
    warnings: list[str] = []
    if separator is None:
        for cell in plain:
            if re.match(r"""\[\s*["'{\[]""", cell):
                raise refuse_cell(cell, 'is not a whole list of tags. Write it as ["a", "b"].')
        separators = _choose_separators(plain, warnings, refuse_cell)
    else:
        separators = [separator]
    pattern = re.compile("|".join(map(re.escape, separators)) or "(?!)")
    tag_sets = [
        pattern.split(cell) if tags is None else tags
        for cell, tags in zip(cells, lists, strict=True)
    ]
    labels = from_tags(tag_sets, max_labels, rows)
    for target, name in enumerate(labels.names if is_list(column) else ()):
        if re.match(r"\{'.*\}$|\[['\d].*\]$", name) and ("," in name or "'" in name):
            row = int(labels.matrix[:, [target]].nonzero()[0][0])
            raise table.refuse(row, position, f"holds {show(name)}, which is no tag. List names.")
    if not separators and plain:
        warnings += _unsplit_warning(labels.names)
    all_or_none = csr_array(np.repeat([[True], [False]], len(labels.names), axis=1))
    judged = Judged.of(all_or_none, np.array(unlabelled, int)[rows])
    return replace(labels, warnings=warnings + labels.warnings, judged=judged)


def _indicator_vectors(lists: list[list[str] | None]) -> np.ndarray | None:
    """Lists such as `[0, 1, 1]`, which pandas leaves in a CSV file, as a matrix."""
    if len({len(tags or ()) for tags in lists}) > 1 or len(lists[0] or ()) < 2:
        return None
    spellings = {tag for tags in lists for tag in tags or ()}
    return (
        np.array(lists, float) if spellings <= {"-1", "0", "1", "0.", "1.", "0.0", "1.0"} else None
    )


def _as_list(cell: str) -> list[str] | None:
    """The tags of a cell that has a list's own punctuation."""
    if not cell.startswith(("<", "[", "(", "{")):
        return None
    if URIS.fullmatch(cell):
        return re.findall("<([^<>]+)>", cell)
    if _QUOTED_LIST.fullmatch(cell):
        return [_unquote(item) for item in re.findall(_QUOTED, cell)]
    if not _BARE_LIST.fullmatch(cell):
        return None
    # NumPy prints [1 4 7]; PostgreSQL prints {a,"b c"}.
    if re.fullmatch(r"\[[\d.\s]*\]", cell):
        return cell[1:-1].split()
    items = [item.strip() for item in re.findall(rf"\s*+(?:{_QUOTED})|[^,]+", cell[1:-1])]
    return [_unquote(item) if re.fullmatch(_QUOTED, item) else item for item in items]


def _unquote(item: str) -> str:
    if item.startswith('"'):
        with suppress(ValueError):
            return json.loads(item)
    return re.sub(r"\\(['\"\\])", r"\1", item[1:-1])


def _choose_separators(
    cells: list[str], warnings: list[str], refuse: Callable[[str, str], InvalidInputError]
) -> list[str]:
    """The first separator that occurs, and any other that the tags show to be one too."""
    present = [mark for mark in _SEPARATORS if any(mark in cell for cell in cells)]
    chosen = present[:1]
    for mark in present[1:]:
        pattern = re.compile(f"[{re.escape(''.join(chosen))}]")
        pieces = [piece for cell in cells for piece in pattern.split(cell)]
        whole = {label_key(piece) for piece in pieces if mark not in piece}
        marked = [piece for piece in pieces if mark in piece]
        parts = {label_key(part) for piece in marked for part in piece.split(mark)} - {""}
        mixed = any(mark in cell and pattern.search(cell) for cell in cells)
        if parts <= whole or (not mixed and parts & whole):
            chosen.append(mark)
            warnings.append(
                f"Tags were split at both {chosen[0]!r} and {mark!r}. If only one of them "
                "separates tags, set label_separator."
            )
        elif mixed:
            warnings.append(
                f"Tags were split at {chosen[0]!r}, so {show(marked[0].strip())} is one tag. If "
                "that is wrong, set label_separator."
            )
        else:
            raise refuse(
                marked[0],
                f"is ambiguous: other rows separate tags with {chosen[0]!r}, so this may be one "
                "tag or several. Set label_separator.",
            )
    return chosen


def _unsplit_warning(names: list[str]) -> list[str]:
    """Spaces and slashes occur within names, so they separate tags only on request."""
    for mark, option in ((" ", "space"), ("/", "/")):
        joined = [name for name in names if mark in name and "://" not in name]
        parts = {part.strip() for name in joined for part in name.split(mark)}
        reused = len(parts) < len(joined) or 2 * len(parts.intersection(names)) > len(parts)
        if joined and (reused or all(map(str.isdigit, parts))):
            return [
                f"{show(joined[0])} was read as one tag. If it is several, set "
                f"label_separator={option}."
            ]
    return []
