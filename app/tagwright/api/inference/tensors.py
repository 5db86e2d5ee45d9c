"""Tensors on the wire: in JSON, or as bytes after it.

The binary form is row-major and little-endian with no padding, and a BYTES element is its length
in four bytes and then its content (Triton's "Binary Tensor Data Extension").
"""

import math
from collections.abc import Mapping
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from pydantic import ValidationError

from tagwright.api.http.decoding import decode_json
from tagwright.errors import InvalidInputError
from tagwright.schemas.base import describe_errors
from tagwright.schemas.inference import InferenceRequest, InputTensor

JSON_LENGTH = "Inference-Header-Content-Length"

_NUMBERS: Mapping[str, str] = {
    "BOOL": "?",
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
}
_LENGTH_BYTES = 4
_JSON_BLOCK = 50_000


def split_body(
    raw: bytes, json_length: bytes | None, max_depth: int
) -> tuple[InferenceRequest, list[memoryview]]:
    """The request, and each input's share of the bytes that follow it."""
    end = len(raw)
    if json_length is not None:
        if not (json_length.isdigit() and len(json_length) < 20 and int(json_length) <= end):
            raise InvalidInputError(
                f"{JSON_LENGTH} must be the length of the JSON that starts the body, "
                f"so at most {end:,}."
            )
        end = int(json_length)
    try:
        request = InferenceRequest.model_validate(decode_json(raw[:end], max_depth))
    except ValidationError as error:
        raise InvalidInputError(describe_errors(error.errors())) from None
    rest = memoryview(raw)[end:]
    sizes = [tensor.binary_size or 0 for tensor in request.inputs]
    if sum(sizes) != len(rest):
        raise InvalidInputError(
            f"The inputs' binary_data_size adds up to {sum(sizes):,} bytes, but {len(rest):,} "
            f"follow the JSON. Check those sizes and {JSON_LENGTH}."
        )
    shares = []
    for size in sizes:
        shares.append(rest[:size])
        rest = rest[size:]
    return request, shares


def read_elements(tensor: InputTensor, binary: memoryview) -> np.ndarray | list[Any]:
    """A tensor's elements, flat and as many as its shape says. Those from JSON are unchecked."""
    if tensor.datatype != "BYTES" and tensor.datatype not in _NUMBERS:
        raise refusal(
            tensor, f"has the datatype {tensor.datatype[:40]!r}. Use FP32, FP64 or BYTES."
        )
    if tensor.binary_size is None:
        elements = _from_json(tensor)
    elif tensor.data is not None:
        raise refusal(tensor, "has both `data` and binary_data_size. Send one of them.")
    elif tensor.datatype == "BYTES":
        elements = _strings(tensor, binary)
    else:
        dtype = np.dtype(_NUMBERS[tensor.datatype])
        if (needed := math.prod(tensor.shape) * dtype.itemsize) != len(binary):
            raise refusal(
                tensor,
                f"has {len(binary):,} bytes, but {tensor.datatype} of shape {tensor.shape} "
                f"takes {needed:,}.",
            )
        return np.frombuffer(binary, dtype)
    if len(elements) != math.prod(tensor.shape):
        raise refusal(
            tensor,
            f"has {len(elements):,} elements, but its shape {tensor.shape} "
            f"takes {math.prod(tensor.shape):,}.",
        )
    return elements


def write_tensor(
    name: str, datatype: str, values: np.ndarray, *, binary: bool
) -> tuple[dict[str, Any], bytes]:
    """An output's JSON object, and the bytes that follow the JSON for it."""
    tensor = {"name": name, "datatype": datatype, "shape": values.shape}
    if not binary:
        return tensor | {"data": _json_list(values.ravel())}, b""
    if datatype == "BYTES":
        encoded = [text.encode() for text in values.flat]
        raw = b"".join(len(text).to_bytes(_LENGTH_BYTES, "little") + text for text in encoded)
    else:
        raw = values.astype(_NUMBERS[datatype], copy=False).tobytes()
    return tensor | {"parameters": {"binary_data_size": len(raw)}}, raw


def refusal(tensor: InputTensor, fault: str) -> InvalidInputError:
    return InvalidInputError(f"The input {tensor.name[:80]!r} {fault}")


def _from_json(tensor: InputTensor) -> list[Any]:
    data = tensor.data
    if not isinstance(data, list):
        raise refusal(tensor, "needs a list as `data`, or binary_data_size among its parameters.")
    if len(tensor.shape) != 2 or not data or not isinstance(data[0], list):
        return data
    for position, row in enumerate(data):
        if not isinstance(row, list) or len(row) != tensor.shape[1]:
            raise refusal(
                tensor, f"has the shape {tensor.shape}, which row {position} does not fit."
            )
    return list(chain.from_iterable(data))


def _strings(tensor: InputTensor, binary: memoryview) -> list[str]:
    strings: list[str] = []
    end, expected = 0, math.prod(tensor.shape)
    while end < len(binary):
        if len(strings) == expected:
            raise refusal(tensor, f"has more elements than its shape {tensor.shape} takes.")
        start = end + _LENGTH_BYTES
        end = start + int.from_bytes(binary[end:start], "little")
        if end > len(binary):
            raise refusal(tensor, f"ends within element {len(strings)}. Check its length prefix.")
        try:
            strings.append(str(binary[start:end], "utf-8"))
        except UnicodeDecodeError:
            raise refusal(tensor, f"is not UTF-8 in element {len(strings)}.") from None
    return strings


def _json_list(flat: np.ndarray) -> msgspec.Raw:
    """By blocks, since Python's numbers take several times the room of their JSON."""
    blocks = (flat[start : start + _JSON_BLOCK] for start in range(0, len(flat), _JSON_BLOCK))
    items = b",".join(msgspec.json.encode(block.tolist())[1:-1] for block in blocks)
    return msgspec.Raw(b"[" + items + b"]")
