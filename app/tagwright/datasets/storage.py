"""A dataset as one file, and its fingerprint.

The file is a zip of `manifest.json` (format number, columns, summary), `strings.json` and `.npy`
arrays. It holds no pickle.
"""

import hashlib
import json
import zipfile
from dataclasses import asdict
from os import PathLike

import numpy as np
from scipy.sparse import csr_array

from tagwright.datasets.dataset import Columns, Dataset, Rows
from tagwright.errors import InvalidInputError
from tagwright.schemas.datasets import DatasetSummary

_FORMAT = 1
_CSR_PARTS = ("data", "indices", "indptr")
_HASH_BLOCK = 2**20


def save_dataset(dataset: Dataset, path: str | PathLike[str]) -> None:
    """Write the dataset. Equal datasets give equal bytes."""
    manifest = {
        "format": _FORMAT,
        "columns": asdict(dataset.columns),
        "summary": dataset.summary.model_dump(mode="json"),
    }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo("manifest.json"), json.dumps(manifest))
        archive.writestr(zipfile.ZipInfo("strings.json"), json.dumps(dataset.rows.strings))
        for name, array in _arrays(dataset).items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load_dataset(path: str | PathLike[str]) -> Dataset:
    try:
        with zipfile.ZipFile(path) as archive:
            return _load(archive)
    except InvalidInputError:
        raise
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InvalidInputError(
            f"The stored dataset is damaged ({error}). Upload it again.", code="invalid_dataset"
        ) from error


def fingerprint(dataset: Dataset) -> str:
    """A SHA-256 of the input columns, rows and labels, whatever file they came from."""
    columns = dataset.columns
    names = [columns.numeric, columns.categorical, columns.text, dataset.label_names]
    strings = sorted(dataset.rows.strings.items())
    digest = hashlib.sha256(json.dumps([dataset.rows.numbers.shape, names, strings]).encode())
    for name, array in _arrays(dataset).items():
        digest.update(f"{name}:{array.size}".encode())
        for start in range(0, array.size, _HASH_BLOCK):
            # Zero and NaN each have more than one bit pattern, and indices more than one width.
            block = (array.flat[start : start + _HASH_BLOCK] + 0.0).astype("<f8")
            block[np.isnan(block)] = np.nan
            digest.update(block.tobytes())
    return digest.hexdigest()


def _arrays(dataset: Dataset) -> dict[str, np.ndarray]:
    arrays = {}
    for name, matrix in (("numbers", dataset.rows.numbers), ("labels", dataset.labels)):
        if isinstance(matrix, np.ndarray):
            arrays[name] = matrix
        else:
            arrays |= {f"{name}.{part}": getattr(matrix, part) for part in _CSR_PARTS}
    return arrays


def _load(archive: zipfile.ZipFile) -> Dataset:
    manifest = json.loads(archive.read("manifest.json"))
    if manifest["format"] > _FORMAT:
        raise InvalidInputError(
            f"The stored dataset has format {manifest['format']}, and this release reads up to "
            f"{_FORMAT}. Upgrade Tagwright.",
            code="invalid_dataset",
        )
    fields = manifest["columns"]
    columns = Columns(**fields | {k: tuple(v) for k, v in fields.items() if isinstance(v, list)})
    summary = DatasetSummary.model_validate(manifest["summary"])

    def array(name: str) -> np.ndarray:
        with archive.open(f"{name}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    def sparse(name: str, width: int) -> csr_array:
        parts = tuple(array(f"{name}.{part}") for part in _CSR_PARTS)
        return csr_array(parts, shape=(summary.n_rows, width))

    dense = "numbers.npy" in archive.namelist()
    numbers = array("numbers") if dense else sparse("numbers", columns.n_numeric)
    rows = Rows(numbers, json.loads(archive.read("strings.json")))
    return Dataset(columns, rows, sparse("labels", len(summary.labels)), summary)
