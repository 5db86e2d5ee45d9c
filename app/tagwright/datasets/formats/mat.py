"""MATLAB files up to version 7."""

import math
import struct
import warnings
import zlib
from typing import IO, Any

from scipy import io
from scipy.sparse import issparse

from tagwright.datasets.cells import show
from tagwright.datasets.dataset import Dataset
from tagwright.datasets.formats.matrices import dataset_from_matrices
from tagwright.datasets.source import Source, refusing_damage
from tagwright.errors import InvalidInputError

_HEADER_BYTES = 128
_COMPRESSED = 15


def read_dataset(source: Source) -> Dataset:
    head = source.head(_HEADER_BYTES)
    if head.startswith(b"MATLAB 7.3"):
        raise InvalidInputError(
            "MATLAB's version 7.3 format cannot be read. Save the file with save(name, '-v7')."
        )
    with refusing_damage("MATLAB"), source.path.open("rb") as file:
        if head.startswith(b"MATLAB"):
            _check_unpacked_size(file, "<" if head.endswith(b"IM") else ">", source)
        variables = {name: (shape, kind) for name, shape, kind in io.whosmat(file)}

    def load(name: str) -> Any:
        shape, kind = variables[name]
        if kind in ("struct", "object", "function", "opaque"):
            raise InvalidInputError(f"{show(name)} is a MATLAB {kind}. Save a plain matrix.")
        # SciPy reports a sparse matrix of logicals as logical, but then it is small either way.
        source.check_size(8 * (max(shape) if kind in ("sparse", "logical") else math.prod(shape)))
        with refusing_damage("MATLAB"), source.path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("error", io.matlab.MatReadWarning)
            value = io.loadmat(file, variable_names=[name], spmatrix=False)[name]
            if issparse(value):
                value = value.tocsc()
                value.check_format(full_check=True)
            return value

    return dataset_from_matrices("mat", variables, load, source)


def _check_unpacked_size(file: IO[bytes], byte_order: str, source: Source) -> None:
    """Each variable is compressed by itself, and nothing states how large it becomes."""
    size = 0
    file.seek(_HEADER_BYTES)
    while len(tag := file.read(8)) == 8:
        kind, length = struct.unpack(f"{byte_order}II", tag)
        end = file.tell() + length
        stream, start = zlib.decompressobj(), size
        while kind == _COMPRESSED and (block := file.read(min(2**12, end - file.tell()))):
            first = size == start
            unpacked = stream.decompress(block)
            size += len(unpacked)
            if first and len(unpacked) >= 8:
                source.check_size(start + struct.unpack_from(f"{byte_order}I", unpacked, 4)[0])
            source.check_size(size)
        file.seek(end)
