"""JSON bytes to Python values, with limits on shape and errors that name the place."""

import json

import msgspec

from tagwright.errors import InvalidInputError, TooLargeError
from tagwright.readers.requests.json_bytes import measure_items

# An empty list takes 3 bytes to send and 64 to hold, so a size limit alone does not bound memory.
MAX_CONTAINERS = 5_000_000

# Up to this, counting brackets is quicker than measuring how they nest.
_COUNTED_BYTES = 2**14


def decode_json(
    raw: bytes, max_depth: int, what: str = "The body", max_containers: int = MAX_CONTAINERS
) -> object:
    """NaN and infinities come through as floats, for a validator that can name row and column."""
    if len(raw) > _COUNTED_BYTES or raw.count(b"[") + raw.count(b"{") > max_depth:
        _, depth, n_containers = measure_items(raw, 0, len(raw), len(raw))
        check_depth(depth, max_depth)
        if n_containers > max_containers:
            raise TooLargeError(
                f"The JSON has more than {max_containers:,} lists and objects. Send fewer rows "
                "at a time, or upload a file."
            )
    try:
        return msgspec.json.decode(raw)
    except (msgspec.DecodeError, UnicodeDecodeError):
        # The standard library is slower, but gives a line for an error, and reads what Python's
        # and Windows's programs write: NaN, and a byte-order mark.
        try:
            value = json.loads(raw.decode("utf-8-sig"), parse_int=_integer)
            msgspec.json.encode(value)  # only this finds half of a surrogate pair
        except ValueError as error:
            detail = f"{what} is not valid JSON. {_cause(raw, error)}"
            raise InvalidInputError(detail, code="invalid_json") from None
        return value


def decode_object(raw: bytes, max_depth: int) -> dict[str, object]:
    return as_object(decode_json(raw, max_depth))


def as_object(value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise InvalidInputError(
            'The body must be a JSON object, such as {"model": "songs", "features": [[0.2, 2.1]]}.'
        )
    return value


def check_depth(depth: int, max_depth: int) -> None:
    if depth > max_depth:
        raise InvalidInputError(
            f"The JSON is nested more than {max_depth} levels deep "
            "(TAGWRIGHT_MAX_JSON_DEPTH). Send rows as a plain list.",
            code="too_deep",
        )


def _cause(raw: bytes, error: ValueError) -> str:
    if raw.startswith(b"\x1f\x8b"):
        return "It is gzip data. Send `Content-Encoding: gzip` with it."
    if not raw.strip():
        return "It is empty. Send a JSON object."
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}."
    if isinstance(error, UnicodeDecodeError):
        return f"Byte {error.start + 1} is not UTF-8. Send JSON as UTF-8."
    return "A string has half of a surrogate pair. Cut texts between characters, not within one."


def _integer(digits: str) -> int | float:
    # Python refuses to convert thousands of digits. As infinity they are refused in their place.
    return int(digits) if len(digits) < 400 else float(digits)
