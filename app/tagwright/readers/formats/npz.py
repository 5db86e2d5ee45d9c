"""NumPy's npz, without pickle."""

import math
import zipfile

import numpy as np
from numpy.lib import format as npy

from tagwright.errors import InvalidInputError
from tagwright.readers.formats.matrices import dataset_from_matrices
from tagwright.readers.formats.unpacking import zip_members
from tagwright.readers.source import Source, refusing_damage
from tagwright.rows.dataset import Dataset
from tagwright.rows.values import show


def read_dataset(source: Source) -> Dataset:
    names = [name.removesuffix(".npy") for name in zip_members(source) if name.endswith(".npy")]
    return dataset_from_matrices("npz", names, lambda name: _load(source, name), source)


def _load(source: Source, name: str) -> np.ndarray:
    with (
        refusing_damage("npz"),
        zipfile.ZipFile(source.path) as archive,
        archive.open(f"{name}.npy") as member,
    ):
        # NumPy makes room for the shape in the header before it reads a single value.
        old = npy.read_magic(member) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(member)
        source.check_size(math.prod(shape) * max(dtype.itemsize, 8))
        if dtype.hasobject:
            raise InvalidInputError(
                f"{show(name)} is stored as a pickle, which is never loaded. Save numbers as a "
                "dense array and names as an array of str; for sparse rows, use svmlight."
            )
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)
