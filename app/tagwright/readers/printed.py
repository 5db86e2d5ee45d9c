"""Lists and objects that JSON, Python, NumPy, R or PostgreSQL printed into a cell."""

import ast
import json
import re
import warnings
from contextlib import suppress

from tagwright.readers.cells import MISSING_NUMBERS, NUMBER, number_readings

QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_WRAPPERS = r"(?:np|numpy)\.\w+|array|tensor|Index|list|tuple|set|frozenset|dict_\w+|c|character"
_OPENING = re.compile(rf"[\[{{(]|(?:{_WRAPPERS})\(|\w++\([\[{{]")
_QUOTED_ITEMS = re.compile(rf"(?:(?:{QUOTED})[\s,;|]*+)++")
_BARE_LIST = re.compile(r"\[[^\[\]]*+\]|\{[^{}]*+\}|\([\d\s]*+,[\d\s,]*+\)")
_NUMBERS = re.compile(rf"(?:(?:{NUMBER}|nan|\.\.\.)(?:[\s,;|]++|\Z))++")
_NUMBER_ITEM = re.compile(r"[^\s,;|]+")
_ADJACENT = re.compile(rf"(?:{QUOTED})(\s++(?=['\"]))?|['\"].*+", re.DOTALL)
"""A string, and any space before the next. An open quote takes the rest, or each would be tried."""
_LONGEST_LITERAL = 2**20
_CONSTANTS = {"nan": None, "np.True_": True, "np.False_": False}


def parse_printed(cell: str) -> list[object] | dict[str, object] | None:
    """The structure, or None for a cell that is none. Unquoted items stay as they are spelled."""
    if _QUOTED_ITEMS.fullmatch(cell):
        # A list that lost its brackets, or that was encoded twice.
        items = [_unquote(item) for item in re.findall(QUOTED, cell)]
        inside = parse_printed(items[0]) if len(items) == 1 and _OPENING.match(items[0]) else None
        return list(items) if inside is None else inside
    if not _OPENING.match(cell):
        return None
    is_bare = _BARE_LIST.fullmatch(cell)
    inner = cell[1:-1].strip()
    if is_bare and _NUMBERS.fullmatch(inner):
        return list(_NUMBER_ITEM.findall(inner))
    if not is_bare or re.search(r"""["'({]""", inner):
        for parse in (json.loads, _parse_python):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                value = parse(cell)
                if isinstance(value, list | dict):
                    return value
                return [value] if isinstance(value, str) else None
    if not is_bare or re.match(r"""[{\[]|["'][^"']*+(["']\s*:|\Z)""", inner):
        return None
    # PostgreSQL quotes only the items that need it.
    items = [item.strip() for item in re.findall(rf"\s*+(?:{QUOTED})|[^,]+", inner)]
    return [_unquote(item) for item in items if item != "NULL"]


def parse_input(cell: str) -> list[float | None] | dict[str, object] | None:
    """A vector or an object. A list of words is none, since as an input it is text already."""
    if cell.startswith(("'", '"')) or (len(cell) < 30 and number_readings(cell)):
        return None
    if cell.startswith("[[") and cell.count("[") == 2:
        # A batch of one, as an encoder returns it.
        cell = cell[1:-1]
    value = parse_printed(cell)
    if value is None and cell.count(".") > 1 and _NUMBERS.fullmatch(cell):
        value = list(_NUMBER_ITEM.findall(cell))
    if not isinstance(value, list):
        return None if value and "choices" in value else value
    if len(value) == 1 and isinstance(value[0], list):
        value = value[0]
    with suppress(ValueError, TypeError, OverflowError):
        return [None if x is None or x in MISSING_NUMBERS else float(x) for x in value]  # type: ignore[arg-type]
    return None


def _unquote(item: str) -> str:
    if re.fullmatch(f"{QUOTED}|“.*”|‘.*’", item):
        return re.sub(r"\\(.)", r"\1", item[1:-1])
    return item


def _parse_python(cell: str) -> object:
    if len(cell) > _LONGEST_LITERAL:
        raise ValueError("too long to parse")
    # NumPy puts no commas between strings, which Python would then join into one.
    cell = _ADJACENT.sub(lambda found: found[0] + ("," if found[1] else ""), cell)
    cell = re.sub(r", grad_fn=<\w+>\)$", ")", cell)
    with warnings.catch_warnings(action="ignore"):
        return _literal(ast.parse(cell, mode="eval").body)


def _literal(node: ast.expr) -> object:
    """`ast.literal_eval`, but sets keep their order, and `np.str_('a')` is what it wraps."""
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        return [_literal(item) for item in node.elts]
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {str(key and _literal(key)): _literal(value) for key, value in pairs}
    if isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in _CONSTANTS:
        return _CONSTANTS[ast.unparse(node)]
    if isinstance(node, ast.Call):
        return _wrapped(node)
    value = ast.literal_eval(node)
    return value.decode() if isinstance(value, bytes) else value


def _wrapped(call: ast.Call) -> object:
    """What a class's `repr` shows: its content, or its fields as in `Label(name="bug")`."""
    name, arguments = ast.unparse(call.func), [_literal(argument) for argument in call.args]
    if name == "c":
        return arguments
    if call.keywords and not arguments:
        return {field.arg: _literal(field.value) for field in call.keywords}
    if re.fullmatch(_WRAPPERS, name):
        return arguments[0] if arguments and name != "character" else []
    if len(arguments) == 1 and isinstance(arguments[0], list | dict):
        return arguments[0]
    raise ValueError("not a printed value")
