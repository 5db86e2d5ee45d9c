"""Multi-label svmlight, with or without the `rows features labels` header of XML-C corpora.

scikit-learn's reader takes no header, turns labels into floats and names no line in its errors.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import LARGEST, NUMBER
from tagwright.readers.requests.features import MAX_FEATURES, check_width, first_repeat
from tagwright.readers.source import Source, no_rows
from tagwright.rows.dataset import Columns, Dataset, Rows, assemble
from tagwright.rows.labels import Labels, check_label_count, from_tags, move_columns
from tagwright.rows.values import count, show

_HEADER = re.compile(r"([0-9]{1,12})\s+([0-9]{1,12})\s+([0-9]{1,12})")
_START = re.compile(r"((?:[^\s:,]++(?:,\s*+|(?!\S)))*+)\s*+(?:qid:\S++\s*+)?")
_PAIR = rf"^[0-9]{{1,15}}:(?:{NUMBER}|(?i:nan))$"
_BLOCK = 2**21


@dataclass
class _Content:
    header: tuple[int, ...] | None = None
    lines: list[int] = field(default_factory=list)
    tags: list[list[str]] = field(default_factory=list)


def read_dataset(source: Source) -> Dataset:
    content = _Content()
    parts = [_parse(lines, bodies) for lines, bodies in _blocks(source, content)]
    if not content.lines:
        raise no_rows()
    lengths, indices, values = map(np.concatenate, zip(*parts, strict=True))
    ends = np.r_[0, np.cumsum(lengths)]
    n_rows, stated_width, n_labels = content.header or (len(lengths), None, None)
    if n_rows != len(lengths):
        raise InvalidInputError(
            f"The header promises {count(n_rows, 'row')}, but there are {len(lengths):,}. The "
            "file may be truncated."
        )

    base = _index_base(indices, stated_width, source)
    width = stated_width or int(indices.max(initial=base - 1)) + 1 - base
    check_width(width)
    if (outside := (indices < base) | (indices >= width + base)).any():
        line = content.lines[np.searchsorted(ends, outside.argmax(), "right") - 1]
        raise InvalidInputError(
            f"Line {line}: index {indices[outside][0]} is outside {base} to {width + base - 1}."
        )
    matrix = csr_array((values, indices - base, ends.astype(np.int32)), shape=(n_rows, width))
    if (repeat := first_repeat(matrix)) is not None:
        raise InvalidInputError(
            f"Line {content.lines[repeat[0]]}: index {repeat[1] + base} is repeated."
        )
    matrix.eliminate_zeros()
    note = f"Feature indices were read as starting from {base}." + (
        " In requests they start from 0, so index 1 here is index 0 there." if base else ""
    )
    labels = _labels(content.tags, n_labels, source.max_labels)
    warnings = [*source.warnings, note]
    return assemble("svmlight", Columns(width), Rows(matrix), labels, warnings=warnings)


def _blocks(source: Source, content: _Content) -> Iterator[tuple[list[int], list[str]]]:
    """Line numbers and the `index:value` part of each row. Notes all else in `content`."""
    number = 0
    with source.open_text() as file:
        while block := file.readlines(_BLOCK):
            lines: list[int] = []
            bodies: list[str] = []
            for raw in block:
                number += 1
                line = raw.partition("#")[0].strip()
                if not (content.lines or lines or content.header) and _HEADER.fullmatch(line):
                    content.header = tuple(map(int, line.split()))
                elif line or _is_empty_row(raw, content):
                    start = _START.match(line)
                    assert start is not None
                    content.tags.append(start[1].split(","))
                    lines.append(number)
                    bodies.append(line[start.end() :])
            content.lines += lines
            yield lines, bodies


def _is_empty_row(line: str, content: _Content) -> bool:
    """A row with no label and no feature is written as the one space between them."""
    room = content.header is None or len(content.tags) < content.header[0]
    return room and line.rstrip("\r\n") == " "


def _parse(lines: list[int], bodies: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows' lengths, indices and values."""
    rows = pc.ascii_split_whitespace(pa.array([body or None for body in bodies], pa.string()))
    pairs = pc.list_flatten(rows)

    def check(good: np.ndarray, problem: str) -> None:
        if not good.all():
            at = int(good.argmin())
            line = lines[pc.list_parent_indices(rows)[at].as_py()]
            raise InvalidInputError(f"Line {line}: {show(pairs[at].as_py())} {problem}")

    check(
        pc.match_substring_regex(pairs, _PAIR).to_numpy(zero_copy_only=False),
        "is not index:value. A row is comma-separated labels and then pairs, as in 2,5 1:0.5 7:1.",
    )
    numbers = pc.list_flatten(pc.split_pattern(pairs, ":")).cast(pa.float64()).to_numpy()
    indices, values = numbers[::2], numbers[1::2]
    check(indices <= MAX_FEATURES, f"has an index past the limit of {MAX_FEATURES:,} features.")
    check(~(np.abs(values) > LARGEST), "is too large. Numbers must lie within ±3.4e38.")
    lengths = pc.list_value_length(rows).fill_null(0).to_numpy()
    return lengths, indices.astype(np.int32), values.copy()


def _index_base(indices: np.ndarray, stated_width: int | None, source: Source) -> int:
    if source.options.index_base is not None:
        return source.options.index_base
    if not indices.size or indices.min() == 0:
        return 0
    # Files with a header count from 0 by convention, and plain svmlight from 1.
    return int(stated_width is None or indices.max() == stated_width)


def _labels(tags: list[list[str]], n_labels: int | None, max_labels: int | None) -> Labels:
    """The labels that occur, and with a header also those that it counts and no row has."""
    found = from_tags(tags, max_labels)
    if n_labels is None or n_labels <= len(found.names):
        return found
    check_label_count(n_labels, max_labels or 10**6)
    for base in (0, 1):
        positions = {str(base + i): i for i in range(n_labels)}
        if positions.keys() >= set(found.names):
            matrix = move_columns(found.matrix, [positions[name] for name in found.names], n_labels)
            return Labels(matrix, list(positions))
    return found
