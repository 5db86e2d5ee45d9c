"""What an input column holds, judged by its name and its values."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagwright.readers.cells import FALSE_WORDS, TRUE_WORDS, number_readings
from tagwright.readers.tables.table import Column, is_list, is_string, is_vector, mask, without_gaps
from tagwright.schemas.datasets import ColumnType

TEXT_NAMES = frozenset(
    "abstract body comment content description document message question review sentence subject "  # noqa: SIM905
    "summary text title".split()
)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d:?(?:\d\d)?)?"
DATE = (
    r"(?:(?:[a-z]{3},? )?(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?"
    rf"|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}})(?:(?:t|,? ){_TIME})?|{_TIME})"
)
"""Matches dates and times in lower case."""

_SURE_ID = re.compile(r"_?id|uuid|guid|unnamed: \d+|__index_level_\d+__", re.IGNORECASE)
_LIKELY_ID = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|key|no|nr|number)\.?|id[\W_].*|index|idx|row|#)|.*[a-z]I[dD]"
)
_DATE_NAME = re.compile(
    r"(.*[\W_])?(date|created|updated|opened|closed)([\W_](at|on))?|date[\W_].*", re.IGNORECASE
)
_SAMPLE = 2000
_ENOUGH_ROWS = 10
"""In fewer rows than this, values that all differ are no sign of anything."""


def infer_type(name: str, column: Column) -> ColumnType:
    if column.null_count == len(column):
        return "empty"
    if is_list(column):
        if not len(pc.list_flatten(column)):
            return "empty"
        return "numeric" if is_vector(column) else "text"
    if column.type == pa.bool_():
        return "boolean"
    if not is_string(column):
        if _DATE_NAME.fullmatch(name) and _are_day_numbers(column):
            return "date"
        return "id" if is_numeric_id(name, column) else "numeric"

    values = _sample(column)
    known = without_gaps(values).drop_null()
    if not len(known):
        return "empty" if without_gaps(column).null_count == len(column) else "numeric"
    # Arrow rules out the words, which would be slow to try one by one.
    wordless = known.filter(pc.match_substring_regex(known, "^[^a-df-zA-DF-Z]{1,400}$")).to_pylist()
    share = sum(bool(number_readings(cell)) for cell in wordless) / len(known)
    mostly_zero = share == 1 and _share(known, r"^0(\.0*)?$") > 0.5
    if not mostly_zero and _is_named_id(
        name, known, _share(known, r"\s|^-?\d*[.,]\d*[1-9]0*$") < 0.1
    ):
        return "id"
    if share == 1 or (share >= 0.5 and name.lower() not in TEXT_NAMES):
        return "boolean" if share < 1 and _is_boolean(column) else "numeric"
    if _is_boolean(values) and _is_boolean(column):
        return "boolean"
    if _share(pc.ascii_lower(known), f"^{DATE}$") >= 0.8:
        return "date"
    return "text" if name.lower() in TEXT_NAMES else _type_of_words(known)


def is_numeric(column: Column) -> bool:
    return infer_type("", column) == "numeric"


def is_running_number(name: str, column: Column) -> bool:
    """Whole numbers that all differ, and lie too close or too well in order to be measured."""
    column = column.drop_null()
    if name.lower() in TEXT_NAMES or is_list(column) or len(column) < _ENOUGH_ROWS:
        return False
    try:
        # Most columns show a word or a fraction in their first rows.
        _whole_numbers(column[:100])
        values = _whole_numbers(column)
    except pa.ArrowInvalid:
        return False
    n_rows, span, steps = len(values), np.ptp(values) + 1, np.diff(values)
    if span < n_rows or len(np.unique(values)) < n_rows:
        return False
    # Unix times, and ids made from them, are far apart but close for their size.
    like_a_clock = values.min() > max(1e9, span)
    close = span < 20 * n_rows or np.ptp(steps) == 0 or like_a_clock
    in_order = n_rows >= 20 and close and abs(np.sign(steps).sum()) == len(steps)
    # Of n values drawn from a span of n²/20, two would be equal but for a chance of e⁻¹⁰.
    return bool(in_order or span <= max(n_rows, n_rows**2 / 20))


def _whole_numbers(column: Column) -> np.ndarray:
    if is_string(column):
        column = pc.replace_substring_regex(column, r"^[A-Za-z#][A-Za-z#. _-]{0,11}", "")
    return column.cast(pa.int64()).to_numpy().astype(np.float64)


def is_id_name(name: str) -> bool:
    return bool(_SURE_ID.fullmatch(name) or _LIKELY_ID.fullmatch(name))


def is_numeric_id(name: str, column: Column) -> bool:
    if not is_id_name(name):
        return False
    sample = _sample(column)
    values = sample.to_numpy()
    # In a bag of words, `id` is a word like any other.
    if 2 * np.count_nonzero(values) < len(values) or not len(values):
        return False
    whole = bool((values == np.floor(values)).all())
    return _is_named_id(name, sample, whole)


def _sample(column: Column) -> Column:
    """Values from all over the column, since files are often sorted."""
    values = column.drop_null()
    if len(values) <= _SAMPLE:
        return values
    starts = np.linspace(0, len(values) - _SAMPLE // 20, 20).astype(int)
    chunks = [chunk for start in starts for chunk in values.slice(start, _SAMPLE // 20).chunks]
    return pa.chunked_array([pa.concat_arrays(chunks)])


def _share(strings: Column, pattern: str) -> float:
    return float(mask(pc.match_substring_regex(strings, pattern)).mean())


def _is_named_id(name: str, values: Column, id_like: bool) -> bool:
    enough = len(values) >= (2 if name.lower().endswith("id") else _ENOUGH_ROWS)
    unique = enough and pc.count_distinct(values).as_py() == len(values)
    likely = unique and id_like and _LIKELY_ID.fullmatch(name)
    return bool(likely or _SURE_ID.fullmatch(name))


def _are_day_numbers(column: Column) -> bool:
    """A spreadsheet that loses a date's format shows the days since 1900: here, 1982 to 2064."""
    extremes = pc.min_max(column).as_py()
    return bool(extremes["min"] >= 30_000 and extremes["max"] <= 60_000)


def _is_boolean(column: Column) -> bool:
    words = without_gaps(pa.chunked_array([pc.unique(column)])).drop_null()
    truths = pa.array(["0", "1", *TRUE_WORDS, *FALSE_WORDS])
    return bool(pc.all(pc.is_in(pc.utf8_lower(words), value_set=truths)).as_py())


def _type_of_words(values: Column) -> ColumnType:
    different = pc.count_distinct(values).as_py() / len(values)
    # Chinese, Japanese and Thai put no spaces between words, so their letters are counted.
    spaces = pc.mean(pc.count_substring(values, " ")).as_py()
    unspaced = pc.mean(pc.count_substring_regex(values, "[\u0e00-\u0eff\u3040-\u9fff]")).as_py()
    words = 1 + spaces + unspaced / 3
    if words >= 4 or (words >= 1.8 and different > 0.5):
        return "text"
    if different > 0.95 and len(values) >= _ENOUGH_ROWS:
        uniform = pc.count_distinct(pc.binary_length(values)).as_py() == 1
        codes = _share(values, "^[!-~]+$") > 0.95 and (uniform or _share(values, "[0-9]") > 0.5)
        return "id" if codes else "text"
    return "categorical"
