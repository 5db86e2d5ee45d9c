"""A single value as text, and how messages show it."""

import re
from collections.abc import Collection
from itertools import islice

import numpy as np


def as_text(value: object) -> str:
    """A scalar as a person would have typed it: 5.0 is `5`, and True is `true`."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e15:
        return str(int(value))
    return str(value)


def is_storable(name: str) -> bool:
    """Databases refuse NUL, and UTF-8 has no form for half a surrogate pair."""
    return not re.search("[\0\ud800-\udfff]", name)


def show(value: object) -> str:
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


def listing(values: Collection[object], most: int = 8) -> str:
    shown = ", ".join(show(value) for value in islice(values, most))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
