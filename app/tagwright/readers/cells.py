"""What a cell or a column's name means, whether it came in a file or a request."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.rows.values import as_text, is_storable, show

LARGEST = float(np.finfo(np.float32).max)
"""Models compute in single precision, so anything larger would become infinity."""

MISSING_NUMBERS = frozenset(
    {"", "?", "-", "–", "—", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none"}
)
TRUE_WORDS = frozenset({"true", "yes", "wahr", "ja", "vrai", "oui", "verdadero", "sí"})
FALSE_WORDS = frozenset({"false", "no", "falsch", "nein", "faux", "non", "falso"})

TAG_NAMES = ("labels", "tags", "label", "tag")
"""Columns that hold the tags if no option says otherwise. The plurals come first."""
_TAG_KEYS = ("uri", "name", "label", "tag", "title", "value")
"""Where an object in a list of tags keeps the tag's name."""

NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
"""Shared by Python's engine and Arrow's. No digit can match in two ways, so neither backtracks."""
_WHOLE = re.compile(r"(-?[0-9]+)\.0+")
_WITH_POINT = re.compile(rf"{NUMBER}|[+-]?[1-9][0-9]{{0,2}}(?:[, '][0-9]{{3}})+(?:\.[0-9]*)?")
_SWAP_MARKS = str.maketrans(".,", ",.")
_NO_THOUSANDS = str.maketrans("", "", ", '")
_ACCOUNTING_MINUS = re.compile(r"\((.+)\)|(.*\d)-")
UNIT = re.compile(r"^([+-]?)[$€£¥] ?| ?[$€£¥%]$")


def number_readings(cell: str) -> dict[str, float]:
    """The number in a cell, by each decimal mark that it can be read with. A gap is NaN.

    `1,5` has one reading, `1,234` two that differ, `$12` two that agree, and `12x` none.
    """
    if cell.lower() in MISSING_NUMBERS:
        return {".": np.nan, ",": np.nan}
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'")
    if negative := _ACCOUNTING_MINUS.fullmatch(cell):
        cell = f"-{negative[1] or negative[2]}"
    cell = UNIT.sub(r"\1", cell)
    readings = {}
    for mark, spelling in ((".", cell), (",", cell.translate(_SWAP_MARKS))):
        if _WITH_POINT.fullmatch(spelling):
            readings[mark] = float(spelling.translate(_NO_THOUSANDS))
    return readings


def as_valid(text: str) -> str:
    """Text that was cut in the middle of an emoji holds half a surrogate pair."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def as_tag(item: object) -> str:
    """An item of a list as text. An object stands for its name."""
    if isinstance(item, Mapping):
        item = name_of(item) or item
    return "" if item is None else as_valid(as_text(item))


def name_of(item: Mapping[str, object]) -> str | None:
    """What an object in a list of tags is called. Its id will do only if it holds nothing more."""
    keys = [*_TAG_KEYS, *(key for key in item if str(key).lower().endswith("name"))]
    if not any(isinstance(value, list | dict) for value in item.values()):
        keys += ["id", "text"]
    names = (item.get(key) for key in keys)
    return next((as_text(name) for name in names if isinstance(name, str | int | float)), None)


def name_key(name: str) -> str:
    """What two spellings of a column's name have in common."""
    return as_name(name).casefold()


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


def as_list(value: list[str] | str | None, names: Sequence[str] = ()) -> list[str]:
    """An option's items, from a list, JSON or commas. One of `names` is never split."""
    if value is None:
        return []
    if isinstance(value, list) and len(value) != 1:
        return value
    text = value if isinstance(value, str) else value[0]
    if text in names:
        return [text]
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            return [str(name) for name in json.loads(text)]
    return [name.strip() for name in text.split(",") if name.strip()]


def check_names(names: Sequence[str]) -> None:
    for name, uses in Counter(names).items():
        if uses > 1:
            raise InvalidInputError(f"The column name {show(name)} is repeated. Rename one.")
        if not is_storable(name):
            raise InvalidInputError(f"The column name {show(name)} is not valid text. Rename it.")


def is_unknown(cell: str, unknown: Collection[str]) -> bool:
    """Whether a cell is one of the values that `unknown_labels` lists."""
    return bool(unknown) and _unknown_key(cell) in map(_unknown_key, unknown)


def _unknown_key(value: str) -> str:
    # Formats spell a gap in their own ways, and pandas writes -1 as -1.0 beside one.
    word = value.strip().lower()
    return {"blank": "", "null": "", "nan": "?"}.get(word, re.sub(r"[.,]0*$", "", word))
