"""Kernels that read JSON's bytes with no Python object for a value, and no interpreter lock.

They refuse nothing themselves. What they cannot read goes to a decoder, which names the fault.
"""

import math
from fractions import Fraction

import numpy as np

from tagwright.algorithms.jit import inner_kernel, ordered_kernel
from tagwright.readers.cells import LARGEST

_QUOTE, _BACKSLASH, _COMMA, _OPEN, _CLOSE, _OPEN_OBJECT, _CLOSE_OBJECT = b'"\\,[]{}'
_MINUS, _PLUS, _POINT, _ZERO, _NINE, _LOWER_E, _UPPER_E = b"-+.09eE"
_SPACE, _TAB, _NEWLINE, _RETURN = b" \t\n\r"
_NULL = tuple(b"null")
_STRIDE = 64

_MOST_DIGITS = 10**18
_LEAST_POWER, _MOST_POWER = -80, 38
# Over twice the relative error of the sum in `_read_rows`, which is under 2⁻⁷⁵.
_MARGIN = 2.0**-73


def _in_two_parts(power: Fraction) -> tuple[float, float]:
    """Its first 29 bits, whose product with a float32 is exact, and the rest."""
    mantissa, exponent = math.frexp(power)
    head = math.ldexp(round(mantissa * 2**29), exponent - 29)
    return head, float(power - Fraction(head))


_POWERS_OF_TEN = np.array(
    [_in_two_parts(Fraction(10) ** power) for power in range(_LEAST_POWER, _MOST_POWER + 1)]
)


def measure_items(raw: bytes, start: int, enough: int, most: int) -> tuple[int, int, int]:
    """Pass over a list's items from `start`, or over a whole document, for at most `most` bytes.

    Returns the position of the comma or bracket after the last item within `enough` bytes, or else
    after the first item, or else -1. Then how deep the lists and objects that it saw are nested,
    and their number.
    """
    return _measure(np.frombuffer(raw, np.uint8)[: start + most], start, start + enough)


def read_number_rows(items: bytes, width: int) -> np.ndarray | None:
    """A list of lists of `width` numbers or nulls, as `float` reads each. None for anything else.

    None too for a number that is out of range, or has more than 18 digits, or lies so near halfway
    between two floats that it takes more precision to round it: about one in a million.
    """
    rows = np.empty((len(items) // (2 * width + 1), width))
    n_rows = _read_rows(np.frombuffer(items, np.uint8), rows)
    rows.resize((n_rows, width), refcheck=False)
    return rows if n_rows else None


def warm() -> None:
    """Compile the kernels, or load them, so that no request waits for that."""
    measure_items(b"[[0]]", 0, 5, 5)
    read_number_rows(b"[[0]]", 1)


@inner_kernel
def _measure(text: np.ndarray, at: int, enough: int) -> tuple[int, int, int]:
    end, depth, deepest, n_containers = -1, 0, 0, 0
    while at < len(text) and (at < enough or end < 0):
        if depth and not at % _STRIDE and _is_plain(text[at : at + _STRIDE]):
            at += _STRIDE
            continue
        byte = text[np.uint64(at)]
        if byte == _QUOTE:
            at += 1
            while at < len(text) and text[np.uint64(at)] != _QUOTE:
                at += 2 if text[np.uint64(at)] == _BACKSLASH else 1
        elif byte >= _OPEN:
            if byte in (_OPEN, _OPEN_OBJECT):
                depth, n_containers = depth + 1, n_containers + 1
                deepest = max(deepest, depth)
            elif byte in (_CLOSE, _CLOSE_OBJECT):
                if depth == 0:
                    return at, deepest, n_containers
                depth -= 1
        elif depth == 0 and byte == _COMMA:
            end = at
        at += 1
    return end, deepest, n_containers


@inner_kernel
def _is_plain(text: np.ndarray) -> bool:
    """Whether it has no quote and no bracket. With no early exit, the loop is vectorised."""
    found = False
    for at in range(len(text)):
        found |= (text[at] == _QUOTE) | (text[at] >= _OPEN)
    return not found


@inner_kernel
def _byte(text: np.ndarray, at: int) -> int:
    return text[np.uint64(at)] if at < len(text) else 0


@inner_kernel
def _after_space(text: np.ndarray, at: int) -> int:
    while _byte(text, at) in (_SPACE, _NEWLINE, _TAB, _RETURN):
        at += 1
    return at


@inner_kernel
def _digits(text: np.ndarray, at: int, value: int) -> tuple[int, int]:
    """Append digits to `value`. Those past the 18th are left, where no token can begin."""
    while _ZERO <= _byte(text, at) <= _NINE and value < _MOST_DIGITS // 10:
        at, value = at + 1, 10 * value + (_byte(text, at) - _ZERO)
    return at, value


@ordered_kernel
def _read_rows(text: np.ndarray, rows: np.ndarray) -> int:
    """The number of rows, or 0. The grammar is that of RFC 8259, sections 5 and 6."""
    at, width = _after_space(text, 0), rows.shape[1]
    for row in range(len(rows)):
        if _byte(text, at) != (_COMMA if row else _OPEN):
            return 0
        at = _after_space(text, at + 1)
        for column in range(width):
            if _byte(text, at) != (_COMMA if column else _OPEN):
                return 0
            at = _after_space(text, at + 1)
            if _byte(text, at) == _NULL[0]:
                for letter in _NULL:
                    if _byte(text, at) != letter:
                        return 0
                    at += 1
                rows[row, column], at = np.nan, _after_space(text, at)
                continue
            at, digits, power = _decimal(text, at)
            if not _LEAST_POWER <= power <= _MOST_POWER:
                return 0
            # digits × 10^power is an exact product and a small rest. If it rounds alike with the
            # rest a little lower and a little higher, it rounds so with the true rest.
            head, tail = (
                _POWERS_OF_TEN[power - _LEAST_POWER, 0],
                _POWERS_OF_TEN[power - _LEAST_POWER, 1],
            )
            upper = np.float64(np.float32(digits))
            exact, rest = upper * head, upper * tail + (digits - np.int64(upper)) * (head + tail)
            value = exact + (rest + exact * _MARGIN)
            if value != exact + (rest - exact * _MARGIN) or abs(value) > LARGEST:
                return 0
            rows[row, column], at = value, _after_space(text, at)
        if _byte(text, at) != _CLOSE:
            return 0
        at = _after_space(text, at + 1)
        if _byte(text, at) == _CLOSE:
            return row + 1 if _after_space(text, at + 1) == len(text) else 0
    return 0


@inner_kernel
def _decimal(text: np.ndarray, at: int) -> tuple[int, int, int]:
    """Where a number ends, its signed digits, and its power of ten: out of range if it is none."""
    negative = _byte(text, at) == _MINUS
    first = at + negative
    at, digits = _digits(text, first, 0)
    valid, power = at == first + 1 or (at > first and _byte(text, first) != _ZERO), 0
    if _byte(text, at) == _POINT:
        first = at + 1
        at, digits = _digits(text, first, digits)
        valid, power = valid and at > first, first - at
    if _byte(text, at) in (_LOWER_E, _UPPER_E):
        sign = _byte(text, at + 1)
        first = at + 1 + (sign in (_MINUS, _PLUS))
        at, exponent = _digits(text, first, 0)
        valid, power = valid and at > first, power + (-exponent if sign == _MINUS else exponent)
    return at, -digits if negative else digits, power if valid else _MOST_POWER + 1
