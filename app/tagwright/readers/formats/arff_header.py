"""The declarations of an ARFF file, and its quoting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tagwright.errors import InvalidInputError
from tagwright.rows.values import check_names, show

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s++({QUOTED}|[^\s{{]++)\s*+(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"\s*+({QUOTED}|(?!['\"])[^,]*+)\s*+(,|\Z)")
_BEFORE_COMMENT = re.compile(rf"(?:{QUOTED}|\\.|[^%])*+")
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
