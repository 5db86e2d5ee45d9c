"""Label columns that say yes or no for one label each."""

import re
from collections.abc import Sequence

from tagwright.datasets.cells import NUMBER, as_truth

_MARKS = frozenset("x✓✔☑")
_LETTERS = {"y": 1, "t": 1, "n": 0, "f": 0}
_NUMBER = re.compile(NUMBER)


def indicator(cell: str) -> int | None:
    """1 for yes, 0 or -1 for no, and None for anything else, such as a blank."""
    word = cell.strip().lower()
    if _NUMBER.fullmatch(number := word.replace(",", ".")):
        return int(float(number)) if float(number) in (-1, 0, 1) else None
    truth = as_truth(word)
    if truth is not None:
        return int(truth)
    return 1 if word in _MARKS else _LETTERS.get(word)


def are_indicators(values: Sequence[str]) -> bool:
    return any(values) and all(indicator(value) is not None for value in values if value)


def are_marks(values: Sequence[str]) -> bool:
    """Whether a column is ticked where the label applies and left blank elsewhere."""
    return any(values) and all(value.lower() in _MARKS for value in values if value)


def suggest_indicators(names: Sequence[str], likely: Sequence[int]) -> str:
    """The value of label_columns that would take the `likely` columns, or their run at one end."""
    chosen = set(likely)
    last = next((n for n in range(len(names)) if len(names) - 1 - n not in chosen), len(names))
    first = next((n for n in range(len(names)) if n not in chosen), len(names))
    if last == len(names):
        return "last:N"
    if max(first, last) > 1:
        return f"last:{last}" if last >= first else f"first:{first}"
    return ",".join(names[position] for position in likely[:8])
