"""JSON bytes to Python values, with limits on shape and errors that name the place."""

import json
import re
from typing import Any

import msgspec
import numpy as np

from tagwright.errors import InvalidInputError, TooLargeError

# An empty list takes 3 bytes to send and 64 to hold, so a size limit alone does not bound memory.
MAX_CONTAINERS = 5_000_000

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_SCAN_BYTES = 2**20
_LONE_SURROGATE = re.compile(
    r"\\ud[89ab][0-9a-f]{2}(?!\\ud[c-f])|(?<!\\ud[89ab][0-9a-f]{2})\\ud[c-f][0-9a-f]{2}", re.I
)


def decode_json(raw: bytes, max_depth: int) -> Any:
    """NaN and infinities come through as floats, for a validator that can name row and column."""
    if len(raw) > _SCAN_BYTES or raw.count(b"[") + raw.count(b"{") > max_depth:
        _check_shape(raw, max_depth)
    try:
        return msgspec.json.decode(raw)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _decode_leniently(raw)


def decode_object(raw: bytes, max_depth: int) -> dict[str, Any]:
    value = decode_json(raw, max_depth)
    if not isinstance(value, dict):
        raise InvalidInputError(
            'The body must be a JSON object, such as {"model": "songs", "features": [[0.2, 2.1]]}.'
        )
    return value


def _check_shape(raw: bytes, max_depth: int) -> None:
    """Measure nesting from the brackets outside strings, before anything is built."""
    if b"\\" in raw:
        raw = raw.replace(b"\\\\", b"").replace(b'\\"', b"")
    depth = containers = 0
    in_string = False
    for start in range(0, len(raw), _SCAN_BYTES):
        structure = raw[start : start + _SCAN_BYTES].translate(None, _NOT_STRUCTURE)
        if not structure:
            continue
        marks = np.frombuffer(structure, np.uint8)
        quoted = np.logical_xor.accumulate(marks == ord('"')) ^ in_string
        opens = ((marks == ord("[")) | (marks == ord("{"))) & ~quoted
        closes = ((marks == ord("]")) | (marks == ord("}"))) & ~quoted
        depths = depth + np.cumsum(opens.view(np.int8) - closes.view(np.int8))
        containers += int(np.count_nonzero(opens))
        if depths.max() > max_depth:
            raise InvalidInputError(
                f"The JSON is nested more than {max_depth} levels deep "
                "(TAGWRIGHT_MAX_JSON_DEPTH). Send rows as a plain list.",
                code="too_deep",
            )
        if containers > MAX_CONTAINERS:
            raise TooLargeError(
                f"The JSON has more than {MAX_CONTAINERS:,} lists and objects. Send fewer rows "
                "at a time, or upload a file."
            )
        depth, in_string = int(depths[-1]), bool(quoted[-1])


def _decode_leniently(raw: bytes) -> Any:
    """The standard library is slower, but reads NaN and 1e999 and gives a line for an error."""
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        if raw.startswith(b"\x1f\x8b"):
            raise _malformed("It is gzip data. Send `Content-Encoding: gzip` with it.") from None
        raise _malformed(f"Byte {error.start + 1} is not UTF-8. Send JSON as UTF-8.") from None
    if not text.strip():
        raise _malformed("It is empty. Send a JSON object.")
    try:
        value = json.loads(text, parse_int=_integer)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise _malformed(f"{cause} at line {error.lineno}, column {error.colno}.") from None
    if half := _LONE_SURROGATE.search(text.replace("\\\\", "__")):
        raise _malformed(
            f"The escape {half[0]} at character {half.start() + 1} is half of a surrogate pair. "
            "The text was probably cut in the middle of an emoji; cut it between characters."
        )
    return value


def _integer(digits: str) -> int | float:
    # Python refuses to convert thousands of digits. As infinity they are refused in their place.
    return int(digits) if len(digits) < 400 else float(digits)


def _malformed(cause: str) -> InvalidInputError:
    return InvalidInputError(f"The body is not valid JSON. {cause}", code="invalid_json")
