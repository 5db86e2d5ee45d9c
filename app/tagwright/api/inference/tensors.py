"""Tensors on the wire: in JSON, or as bytes after it.

The binary form is row-major and little-endian with no padding, and a BYTES element is its length
in four bytes and then its content (Triton's "Binary Tensor Data Extension").
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, chain, islice, pairwise

import msgspec
import numpy as np
from pydantic import ValidationError

from tagwright.errors import InvalidInputError
from tagwright.readers.requests.long_lists import LongList, decode_request
from tagwright.schemas.base import describe_errors
from tagwright.schemas.inference import InferenceRequest, InputTensor
from tagwright.settings import Settings

JSON_LENGTH = "Inference-Header-Content-Length"

Elements = np.ndarray | list
"""Values of a tensor, flat. Those in a list come from JSON or are strings, and are unchecked."""

_NUMBERS: Mapping[str, str] = {
    "BOOL": "?",
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
}
_LENGTH_BYTES = 4


def split_body(
    raw: bytes, json_length: bytes | None, settings: Settings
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
        request = InferenceRequest.model_validate(decode_request(raw[:end], settings, ["data"]))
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


def read_elements(tensor: InputTensor, binary: memoryview, run_size: int) -> Iterator[Elements]:
    """As many elements as the tensor's shape says, `run_size` at a time."""
    if tensor.datatype != "BYTES" and tensor.datatype not in _NUMBERS:
        raise refusal(
            tensor, f"has the datatype {tensor.datatype[:40]!r}. Use FP32, FP64 or BYTES."
        )
    if tensor.binary_size is None:
        return _counted(tensor, _from_json(tensor), run_size)
    if tensor.data is not None:
        raise refusal(tensor, "has both `data` and binary_data_size. Send one of them.")
    if tensor.datatype == "BYTES":
        return _counted(tensor, _strings(tensor, binary), run_size)
    size, dtype = math.prod(tensor.shape), np.dtype(_NUMBERS[tensor.datatype])
    if size * dtype.itemsize != len(binary):
        raise refusal(
            tensor,
            f"has {len(binary):,} bytes, but {tensor.datatype} of shape {tensor.shape} "
            f"takes {size * dtype.itemsize:,}.",
        )
    numbers = np.frombuffer(binary, dtype)
    return (numbers[start : start + run_size] for start in range(0, size, run_size))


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


def _counted(tensor: InputTensor, elements: Iterator[object], run_size: int) -> Iterator[list]:
    size = math.prod(tensor.shape)
    for start in range(0, size, run_size):
        stop = min(start + run_size, size)
        run = list(islice(elements, stop - start))
        if start + len(run) < stop:
            found = f"{start + len(run):,} elements"
            raise refusal(tensor, f"has {found}, but its shape {tensor.shape} takes {size:,}.")
        if stop == size and list(islice(elements, 1)):
            raise refusal(tensor, f"has more elements than its shape {tensor.shape} takes.")
        yield run


def _from_json(tensor: InputTensor) -> Iterator[object]:
    data: object = tensor.data
    if isinstance(data, LongList):
        nested = data.holds_lists()
    elif isinstance(data, list):
        nested = bool(data) and isinstance(data[0], list)
    else:
        raise refusal(tensor, "needs a list as `data`, or binary_data_size among its parameters.")
    if nested and len(tensor.shape) == 2:
        return chain.from_iterable(_fitting_rows(tensor, data))
    return iter(data)


def _fitting_rows(tensor: InputTensor, rows: Iterable[object]) -> Iterator[list]:
    for position, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != tensor.shape[1]:
            raise refusal(
                tensor, f"has the shape {tensor.shape}, which row {position} does not fit."
            )
        yield row


def _strings(tensor: InputTensor, binary: memoryview) -> Iterator[str]:
    end, position = 0, 0
    while end < len(binary):
        start = end + _LENGTH_BYTES
        end = start + int.from_bytes(binary[end:start], "little")
        if end > len(binary):
            raise refusal(tensor, f"ends within element {position}. Check its length prefix.")
        try:
            yield str(binary[start:end], "utf-8")
        except UnicodeDecodeError:
            raise refusal(tensor, f"is not UTF-8 in element {position}.") from None
        position += 1
