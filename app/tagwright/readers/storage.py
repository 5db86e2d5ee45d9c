"""A dataset as one file, and its fingerprint.

The file is a zip of `manifest.json` (format number, columns, summary), `strings.json`,
`facts.json` (ids, groups, parents) and `.npy` arrays. It holds no pickle.
"""

import hashlib
import json
import zipfile
from dataclasses import asdict
from os import PathLike

import numpy as np
from scipy.sparse import csr_array

from tagwright.errors import InvalidInputError
from tagwright.rows.dataset import Columns, Dataset, Rows
from tagwright.rows.judged import Judged
from tagwright.schemas.datasets import DatasetSummary

_FORMAT = 3
"""Format 1 had no ids, times, groups or unknown labels, and 2 no parents or unlabelled rows."""
_HASH_BLOCK = 2**20


def save_dataset(dataset: Dataset, path: str | PathLike[str]) -> None:
    """Write the dataset. Equal datasets give equal bytes."""
    manifest = {
        "format": _FORMAT,
        "columns": asdict(dataset.columns),
        "summary": dataset.summary.model_dump(mode="json"),
    }
    strings = dict(sorted(dataset.rows.strings.items()))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo("manifest.json"), json.dumps(manifest))
        archive.writestr(zipfile.ZipInfo("strings.json"), json.dumps(strings))
        archive.writestr(zipfile.ZipInfo("facts.json"), json.dumps(_facts(dataset)))
        partial = {} if dataset.partial is None else {"partial": dataset.partial}
        for name, array in (_arrays(dataset) | partial).items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.ascontiguousarray(array), allow_pickle=False)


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
    """A SHA-256 of the input columns, rows, labels and row facts, whatever file they came from."""
    columns = dataset.columns
    names = [columns.numeric, columns.categorical, columns.text, dataset.label_names]
    strings = sorted(dataset.rows.strings.items())
    digest = hashlib.sha256(json.dumps([dataset.rows.numbers.shape, names, strings]).encode())
    if facts := _facts(dataset):
        digest.update(json.dumps(facts).encode())
    for name, array in _arrays(dataset).items():
        digest.update(f"{name}:{array.size}".encode())
        for start in range(0, array.size, _HASH_BLOCK):
            # Zero and NaN each have more than one bit pattern, and indices more than one width.
            block = (array.flat[start : start + _HASH_BLOCK] + 0.0).astype("<f8")
            block[np.isnan(block)] = np.nan
            digest.update(block.tobytes())
    return digest.hexdigest()


def _facts(dataset: Dataset) -> dict[str, object]:
    facts = {"ids": dataset.ids, "groups": dataset.groups, "parents": dataset.parents}
    return {name: cells for name, cells in facts.items() if cells}


def _arrays(dataset: Dataset) -> dict[str, np.ndarray]:
    matrices = {"numbers": dataset.rows.numbers, "labels": dataset.labels, "times": dataset.times}
    if judged := dataset.judged:
        matrices |= {"judged": judged.sets, "set_of_row": judged.set_of_row.astype(np.int32)}
    arrays = {}
    for name, matrix in matrices.items():
        if isinstance(matrix, np.ndarray):
            arrays[name] = matrix
        elif matrix is not None:
            # SciPy picks the width of indices by a matrix's history.
            width = np.int32 if matrix.nnz < 2**31 else np.int64
            arrays[f"{name}.data"] = matrix.data
            arrays[f"{name}.indices"] = matrix.indices.astype(width, copy=False)
            arrays[f"{name}.indptr"] = matrix.indptr.astype(width, copy=False)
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
        data, indices, ends = (array(f"{name}.{part}") for part in ("data", "indices", "indptr"))
        return csr_array((data, indices, ends), shape=(len(ends) - 1, width))

    members, n_labels = archive.namelist(), len(summary.labels)
    numbers = array("numbers") if "numbers.npy" in members else sparse("numbers", columns.n_numeric)
    rows = Rows(numbers, json.loads(archive.read("strings.json")))
    facts = json.loads(archive.read("facts.json")) if "facts.json" in members else {}
    facts |= {name: array(name) for name in ("times", "partial") if f"{name}.npy" in members}
    if "set_of_row.npy" in members:
        facts["judged"] = Judged(sparse("judged", n_labels), array("set_of_row"))
    return Dataset(columns, rows, sparse("labels", n_labels), summary, **facts)
