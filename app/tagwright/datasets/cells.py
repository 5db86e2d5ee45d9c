"""What a single value means, whether it came in a file or a request, and how messages show it."""

import re
import unicodedata
from collections.abc import Collection
from itertools import islice
from typing import Any

import numpy as np

LARGEST = float(np.finfo(np.float32).max)
"""Models compute in single precision, so anything larger would become infinity."""

MISSING_NUMBERS = frozenset(
    {"", "?", "-", "–", "—", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none"}
)
TRUE_WORDS = frozenset({"true", "yes", "wahr", "ja", "vrai", "oui", "verdadero", "sí"})
FALSE_WORDS = frozenset({"false", "no", "falsch", "nein", "faux", "non", "falso"})

NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
"""Shared by Python's engine and Arrow's. No digit can match in two ways, so neither backtracks."""
_WHOLE = re.compile(r"(-?[0-9]+)\.0+")


def as_text(value: Any) -> str:
    """A scalar as a person would have typed it: 5.0 is `5`, and True is `true`."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e15:
        return str(int(value))
    return str(value)


def as_name(cell: str) -> str:
    """A column's name, without the line breaks and stray spaces that headers collect."""
    return unicodedata.normalize("NFC", " ".join(cell.replace("\ufeff", "").split()))


def as_category(cell: str) -> str | None:
    """One spelling for each category, so that a request meets what the training file had."""
    cell = unicodedata.normalize("NFC", cell.strip())
    if cell in ("", "?"):
        return None
    if cell.lower() in ("true", "yes"):
        return "yes"
    if cell.lower() in ("false", "no"):
        return "no"
    whole = _WHOLE.fullmatch(cell)
    return whole[1] if whole else cell


def as_truth(cell: str) -> bool | None:
    word = cell.strip().lower()
    if word in TRUE_WORDS:
        return True
    return False if word in FALSE_WORDS else None


def is_storable(name: str) -> bool:
    """Databases refuse NUL, and UTF-8 has no form for half a surrogate pair."""
    return not re.search("[\0\ud800-\udfff]", name)


def show(value: Any) -> str:
    """A value for a message: short, and with control characters escaped."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None:
        return "null"
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else value[:57] + "...")
    if isinstance(value, bool):
        return as_text(value)
    if isinstance(value, int | float):
        if value != value:
            return "NaN"
        return "a huge integer" if isinstance(value, int) and abs(value) > 1e40 else str(value)
    return "an object" if isinstance(value, dict) else f"a {type(value).__name__}"


def listing(values: Collection[Any], most: int = 8) -> str:
    shown = ", ".join(show(value) for value in islice(values, most))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
