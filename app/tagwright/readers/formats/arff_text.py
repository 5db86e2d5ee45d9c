"""The text of an ARFF file: its attributes, and its rows as one matrix of numbers and codes.

Rows come in blocks, so that memory follows the result and not the text. Arrow cuts up plain
rows; only those with quotes are tokenised in Python.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from scipy.sparse import csr_array

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import LARGEST, NUMBER, check_names
from tagwright.readers.printed import QUOTED
from tagwright.readers.requests.features import first_repeat, first_too_large
from tagwright.readers.source import no_rows
from tagwright.rows.dataset import stack
from tagwright.rows.values import count, listing, show

_ATTRIBUTE = re.compile(rf"@attribute\s++({QUOTED}|[^\s{{]++)\s*+(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"\s*+({QUOTED}|(?!['\"])[^,]*+)\s*+(,|\Z)")
_BEFORE_COMMENT = re.compile(rf"(?:{QUOTED}|\\.|[^%])*+")
_BLOCK = 2**21
_WEIGHT = re.compile(rf"\{{\s*{NUMBER}\s*\}}")
_ENTRY = re.compile(rf"\s*+([0-9]++\s++(?:{QUOTED}|[^,'\"][^,]*+))\s*+(?:,|\Z)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

_TYPES = {"real": "numeric", "integer": "numeric"} | {t: t for t in ("numeric", "string", "date")}


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str
    """`numeric`, `nominal`, `string` or `date`."""
    codes: dict[str, int] = field(default_factory=dict)
    """Each value's number, which for all but nominal attributes grows as rows are read.

    A sparse row leaves out the value numbered 0: the first declared, or the empty string.
    """


def read_header(lines: Iterator[tuple[int, str]]) -> tuple[str, list[Attribute]]:
    """The relation's name and the attributes. Takes lines up to and including `@data`."""
    relation = ""
    attributes: list[Attribute] = []
    for number, raw in lines:
        line = without_comment(raw.strip())
        keyword = line[:10].lower()
        if keyword.startswith("@relation"):
            relation = line[len("@relation") :].strip()
        elif keyword == "@attribute":
            attributes.append(_attribute(line, number))
        elif keyword == "@data" and attributes:
            check_names([attribute.name for attribute in attributes])
            return relation, attributes
        elif line:
            raise InvalidInputError(
                f"Line {number}: {show(line)} is no ARFF declaration. A file has @relation, an "
                "@attribute line for each column, and then @data."
            )
    raise InvalidInputError("The ARFF file has no @data line. It may be truncated.")


def without_comment(line: str) -> str:
    if "%" not in line:
        return line
    code = _BEFORE_COMMENT.match(line)
    return code[0].rstrip() if code else line


def unquote(token: str) -> str:
    if not token.startswith(("'", '"')):
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def split_values(text: str, number: int) -> list[str]:
    """Comma-separated tokens, still in their quotes."""
    tokens, position = [], 0
    while value := _VALUE.match(text, position):
        tokens.append(value[1].rstrip())
        if not value[2]:
            return tokens
        position = value.end()
    raise InvalidInputError(
        f"Line {number}: the quotes in {show(text[position:])} do not enclose one value. Close "
        "them, and write a quote within a value as \\'."
    )


def _attribute(line: str, number: int) -> Attribute:
    declaration = _ATTRIBUTE.fullmatch(line)
    name, kind = (unquote(declaration[1]), declaration[2]) if declaration else ("", "")
    if kind.startswith("{") and kind.endswith("}"):
        values = dict.fromkeys(unquote(token) for token in split_values(kind[1:-1], number))
        return Attribute(name, "nominal", {value: code for code, value in enumerate(values)})
    word = "".join(kind.lower().split()[:1])
    if word not in _TYPES:
        raise InvalidInputError(
            f"Line {number}: {show(line)} declares no type that can be read. Use numeric, string, "
            "date or {a,b}, and quote a name that has spaces."
        )
    return Attribute(name, _TYPES[word], {} if _TYPES[word] == "numeric" else {"": 0})


def read_data(
    lines: Iterator[tuple[int, str]], attributes: list[Attribute]
) -> tuple[np.ndarray | csr_array, np.ndarray, bool]:
    """The matrix, each row's line, and whether any row had a weight.

    The matrix has shape (rows, attributes), and NaN where a value is `?`. It may be sparse.
    """
    parts, numbers = [], []
    weighted = False
    for block in _blocks(lines):
        rows = [_without_weight(row) for _, row in block]
        weighted = weighted or any(row != old for row, (_, old) in zip(rows, block, strict=True))
        numbers.append(np.array([number for number, _ in block]))
        sparse = any(row.startswith("{") for row in rows)
        part = None if sparse else _parse_plain(rows, attributes)
        if part is None:
            part = _parse_entries(rows, numbers[-1], attributes)
            part = part if sparse else part.toarray()
        parts.append(part)
    if not parts:
        raise no_rows()
    return stack(parts), np.concatenate(numbers), weighted


def _blocks(lines: Iterator[tuple[int, str]]) -> Iterator[list[tuple[int, str]]]:
    block: list[tuple[int, str]] = []
    size = 0
    for number, line in lines:
        if row := without_comment(line.strip()):
            block.append((number, row))
            size += len(row)
            if size > _BLOCK:
                yield block
                block, size = [], 0
    if block:
        yield block


def _without_weight(row: str) -> str:
    start = row.rfind("{") if row.endswith("}") else 0
    if start > 0 and _WEIGHT.fullmatch(row, start):
        return row[:start].rstrip().removesuffix(",").rstrip()
    return row


def _code(attribute: Attribute, token: str) -> float | None:
    """None for a value that the attribute does not declare."""
    if token == "?":
        return np.nan
    value = unquote(token)
    if attribute.type == "nominal":
        return attribute.codes.get(value)
    return attribute.codes.setdefault(value, len(attribute.codes))


def _parse_plain(rows: list[str], attributes: list[Attribute]) -> np.ndarray | None:
    """Dense rows with no quotes, or None if anything in them needs a closer look."""
    text = "\n".join(rows) + "\n"
    if "'" in text or '"' in text:
        return None
    words = pa.dictionary(pa.int32(), pa.string())
    types = {
        str(i): pa.float64() if a.type == "numeric" else words for i, a in enumerate(attributes)
    }
    try:
        table = csv.read_csv(
            pa.py_buffer(text.encode()),
            csv.ReadOptions(column_names=list(types), block_size=2**30, use_threads=False),
            convert_options=csv.ConvertOptions(column_types=types, null_values=["?", " ?"]),
        )
    except pa.ArrowInvalid:
        return None
    matrix = np.empty((len(attributes), len(table)))
    for position, (attribute, column) in enumerate(zip(attributes, table.columns, strict=True)):
        if attribute.type == "numeric":
            matrix[position] = column.to_numpy()
            continue
        column = column.combine_chunks()
        codes = [_code(attribute, token.strip()) for token in column.dictionary.to_pylist()]
        if None in codes:
            return None
        matrix[position] = np.array(codes)[column.indices.to_numpy()]
    return matrix.T if len(table) == len(rows) and first_too_large(matrix) is None else None


def _parse_entries(rows: list[str], lines: np.ndarray, attributes: list[Attribute]) -> csr_array:
    entries = _entries(rows, lines, len(attributes))
    ends = entries.offsets.to_numpy()
    flat = pc.ascii_trim_whitespace(entries.values)

    def refuse(at: int, problem: str) -> InvalidInputError:
        return InvalidInputError(f"Line {lines[np.searchsorted(ends, at, 'right') - 1]}{problem}")

    good = pc.match_substring_regex(flat, r"^[0-9]{1,9}[ \t]").to_numpy(zero_copy_only=False)
    if not good.all():
        at = int(good.argmin())
        raise refuse(at, f": {show(flat[at].as_py())} is not an index and a value, as in {{3 1}}.")
    halves = pc.ascii_split_whitespace(flat, max_splits=1)
    columns = pc.list_element(halves, 0).cast(pa.int32()).to_numpy()
    if (outside := columns >= len(attributes)).any():
        at = int(outside.argmax())
        raise refuse(at, f": index {columns[at]} is past the last, {len(attributes) - 1}.")

    tokens = pc.list_element(halves, 1).dictionary_encode()
    values = _values(tokens, columns, attributes)
    if (wrong := np.abs(values) > LARGEST).any():
        at = int(wrong.argmax())
        attribute = attributes[columns[at]]
        expected = (
            f"one of the declared values {listing(attribute.codes)}"
            if attribute.type == "nominal"
            else "a number within ±3.4e38"
        )
        raise refuse(
            at,
            f", column {show(attribute.name)}: {show(tokens[at].as_py())} is not {expected}. "
            "Write a missing value as ?.",
        )
    matrix = csr_array((values, columns.copy(), ends.copy()), shape=(len(rows), len(attributes)))
    if (repeat := first_repeat(matrix)) is not None:
        raise InvalidInputError(f"Line {lines[repeat[0]]}: index {repeat[1]} is repeated.")
    matrix.eliminate_zeros()
    return matrix


def _entries(rows: list[str], lines: np.ndarray, width: int) -> pa.ListArray:
    """Each row as a list of `index value`."""
    if all(row[:1] == "{" and row[-1] == "}" and "'" not in row and '"' not in row for row in rows):
        return pc.split_pattern(pa.array([r[1:-1].strip() or None for r in rows], pa.string()), ",")
    lists = [_tokenise(row, line, width) for row, line in zip(rows, lines, strict=True)]
    return pa.array(lists, pa.list_(pa.string()))


def _tokenise(row: str, line: int, width: int) -> list[str]:
    if not row.startswith("{"):
        tokens = split_values(row, line)
        if len(tokens) == 1 and width > 1:
            tokens = re.findall(rf"{QUOTED}|[^\s'\"]\S*", row)
        if len(tokens) != width:
            raise InvalidInputError(
                f"Line {line} has {count(len(tokens), 'value')}, but there are "
                f"{count(width, 'attribute')}. Write a missing value as ?."
            )
        return [f"{position} {token or repr('')}" for position, token in enumerate(tokens)]
    inner, entries, position = row[1:-1].strip(), [], 0
    while entry := _ENTRY.match(inner, position):
        entries.append(entry[1])
        position = entry.end()
    if position < len(inner) or not row.endswith("}"):
        raise InvalidInputError(
            f"Line {line} is not a whole sparse row. Write it as in {{3 1, 7 'a b'}}."
        )
    return entries


def _values(
    tokens: pa.DictionaryArray, columns: np.ndarray, attributes: list[Attribute]
) -> np.ndarray:
    """Each entry's number or code, and infinity for one that its attribute does not allow."""
    words, positions = tokens.dictionary, tokens.indices.to_numpy()
    bare = pc.utf8_trim(words, "'\"")
    numbers = pc.if_else(pc.equal(words, "?"), "nan", bare)
    with suppress(pa.ArrowInvalid):
        numbers = numbers.cast(pa.float64())
    if numbers.type != pa.float64():
        valid = pc.match_substring_regex(numbers, f"^(?:{NUMBER}|(?i:nan))$")
        numbers = pc.if_else(valid, numbers, "inf").cast(pa.float64())
    values = numbers.to_numpy()[positions]

    coded = np.array([attribute.type != "numeric" for attribute in attributes])[columns]
    keys = columns[coded].astype(np.int64) * len(words) + positions[coded]
    pairs = pa.array(keys).dictionary_encode()
    texts = words.to_pylist() if len(keys) else []
    codes = [
        _code(attributes[key // len(words)], texts[key % len(words)])
        for key in pairs.dictionary.to_pylist()
    ]
    lookup = np.array([np.inf if code is None else code for code in codes], np.float64)
    values[coded] = lookup[pairs.indices.to_numpy()]
    return values
