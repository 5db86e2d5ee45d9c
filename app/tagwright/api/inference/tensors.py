"""Tensors on the wire: in JSON, or as bytes after it.

The binary form is row-major and little-endian with no padding, and a BYTES element is its length
in four bytes and then its content (Triton's "Binary Tensor Data Extension").
"""

import math
from collections.abc import Mapping
from itertools import accumulate, chain, pairwise

import msgspec
import numpy as np
from pydantic import ValidationError

from tagwright.api.http.decoding import decode_json
from tagwright.errors import InvalidInputError
from tagwright.schemas.base import describe_errors
from tagwright.schemas.inference import InferenceRequest, InputTensor

JSON_LENGTH = "Inference-Header-Content-Length"

Elements = np.ndarray | list
"""A tensor's values, flat. Those in a list come from JSON or are strings, and are unchecked."""

_NUMBERS: Mapping[str, str] = {
    "BOOL": "?",
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
}
_LENGTH_BYTES = 4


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
    return request, [rest[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0))]


def read_elements(tensor: InputTensor, binary: memoryview) -> Elements:
    """As many elements as the tensor's shape says."""
    if tensor.datatype != "BYTES" and tensor.datatype not in _NUMBERS:
        raise refusal(
            tensor, f"has the datatype {tensor.datatype[:40]!r}. Use FP32, FP64 or BYTES."
        )
    size = math.prod(tensor.shape)
    if tensor.binary_size is None:
        elements: list = _from_json(tensor)
    elif tensor.data is not None:
        raise refusal(tensor, "has both `data` and binary_data_size. Send one of them.")
    elif tensor.datatype == "BYTES":
        elements = _strings(tensor, binary)
    else:
        dtype = np.dtype(_NUMBERS[tensor.datatype])
        if (needed := size * dtype.itemsize) != len(binary):
            raise refusal(
                tensor,
                f"has {len(binary):,} bytes, but {tensor.datatype} of shape {tensor.shape} "
                f"takes {needed:,}.",
            )
        return np.frombuffer(binary, dtype)
    if len(elements) != size:
        raise refusal(
            tensor, f"has {len(elements):,} elements, but its shape {tensor.shape} takes {size:,}."
        )
    return elements


def write_elements(values: np.ndarray, datatype: str, *, binary: bool) -> bytes:
    """A run of a tensor's elements: as bytes, or as JSON with no brackets around it."""
    if not binary:
        return msgspec.json.encode(values.ravel().tolist())[1:-1]
    if datatype == "BYTES":
        encoded = [text.encode() for text in values.flat]
        return b"".join(len(text).to_bytes(_LENGTH_BYTES, "little") + text for text in encoded)
    return values.astype(_NUMBERS[datatype], copy=False).tobytes()


def refusal(tensor: InputTensor, fault: str) -> InvalidInputError:
    return InvalidInputError(f"The input {tensor.name[:80]!r} {fault}")


def _from_json(tensor: InputTensor) -> list[object]:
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
