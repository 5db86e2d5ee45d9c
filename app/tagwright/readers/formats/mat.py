"""MATLAB files of versions 5 to 7.

SciPy reads the values. It trusts a file's type codes and sizes, so that a damaged file can crash
the process or fill the memory; each variable's structure is therefore checked first.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any

from scipy import io
from scipy.sparse import issparse

from tagwright.errors import InvalidInputError
from tagwright.readers.formats.matrices import dataset_from_matrices
from tagwright.readers.source import Source, refusing_damage
from tagwright.rows.dataset import Dataset
from tagwright.rows.values import show

_HEADER_BYTES = 128
# Data types and array classes, as the MAT-file format numbers them.
_INT32, _UINT32, _MATRIX, _COMPRESSED = 5, 6, 14, 15
_VALUE_TYPES = frozenset({1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18})
_CELL, _CHAR, _SPARSE = 1, 4, 5
_VALUE_CLASSES = range(4, 16)
_COMPLEX_FLAG = 0x800


def read_dataset(source: Source) -> Dataset:
    head = source.head(_HEADER_BYTES)
    if head.startswith(b"MATLAB 7.3") or head[-2:] not in (b"IM", b"MI") or 0 in head[:4]:
        raise InvalidInputError(
            "This is no MATLAB file of versions 5 to 7. Save it with save(name, '-v7')."
        )
    order = "<" if head.endswith(b"IM") else ">"
    readable: dict[str, bool] = {}
    with refusing_damage("MATLAB"), source.path.open("rb") as file:
        for variable in _variables(file, order, source):
            name, plain = _inspect(variable, order, nested=False)
            readable[name] = plain and name not in readable

    def load(name: str) -> Any:
        if not readable[name]:
            raise InvalidInputError(
                f"{show(name)} is damaged, or is no plain matrix or list of names. Save it again."
            )
        with refusing_damage("MATLAB"), source.path.open("rb") as file:
            value = io.loadmat(file, variable_names=[name], spmatrix=False)[name]
            if issparse(value):
                value = value.tocsc()
                value.check_format(full_check=True)
                # SciPy skips this check where the last column ends at 0.
                if (value.indptr[1:] < value.indptr[:-1]).any():
                    raise ValueError("the columns of a sparse matrix overlap")
            return value

    return dataset_from_matrices("mat", readable, load, source)


def _variables(file: IO[bytes], order: str, source: Source) -> Iterator[memoryview]:
    """Each variable's content, unpacked within the limit."""
    total = 0
    file_size = source.path.stat().st_size
    file.seek(_HEADER_BYTES)
    while tag := file.read(8):
        kind, size = struct.unpack(f"{order}II", tag)
        if size > file_size - file.tell():
            raise EOFError("a variable ends after the file")
        content = file.read(size)
        if kind == _COMPRESSED:
            stream = zlib.decompressobj()
            kind, size = struct.unpack(f"{order}II", stream.decompress(content, 8))
            source.check_size(total + size)
            content = stream.decompress(stream.unconsumed_tail, size + 1)
        if kind != _MATRIX or len(content) != size:
            raise ValueError("a variable is not of its stated type or size")
        total += size
        yield memoryview(content)


def _elements(content: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    position = 0
    while position < len(content):
        kind, size = struct.unpack_from(f"{order}II", content, position)
        # Up to four bytes of data share the tag's eight.
        start, kind, size = (4, kind & 0xFFFF, kind >> 16) if kind >> 16 else (8, kind, size)
        if position + start + size > len(content) or (start == 4 and size > 4):
            raise ValueError("an element ends after its variable")
        yield kind, content[position + start : position + start + size]
        position += -(-(start + size) // 8) * 8


def _inspect(variable: memoryview, order: str, *, nested: bool) -> tuple[str, bool]:
    """A variable's name, and whether it is a sound matrix, string, or cell array of those."""
    (flag_type, flags), (shape_type, dimensions), (_, raw_name), *parts = _elements(variable, order)
    if flag_type != _UINT32 or len(flags) != 8:
        raise ValueError("a variable has no array flags")
    name = bytes(raw_name).decode("latin-1")
    (word,) = struct.unpack_from(f"{order}I", flags)
    array_class = word & 0xFF
    if shape_type != _INT32 or word & _COMPLEX_FLAG:
        return name, False
    shape = [size for (size,) in struct.iter_unpack(f"{order}I", dimensions)]
    n_values = math.prod(shape)
    if len(shape) < 2 or (array_class in (_CELL, _CHAR) and max(n_values, *shape) > len(variable)):
        return name, False
    if array_class == _CELL and not nested:
        return name, len(parts) == n_values and all(
            kind == _MATRIX and _inspect(part, order, nested=True)[1] for kind, part in parts
        )
    return name, (
        array_class in _VALUE_CLASSES
        and len(parts) == (3 if array_class == _SPARSE else 1)
        and all(kind in _VALUE_TYPES for kind, _ in parts)
    )
