"""What the benchmarks share: the public data sets, and Markdown output."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

import tagwright
from tagwright.algorithms.matrices import as_dense
from tagwright.readers import read_file
from tagwright.schemas.datasets import ReadOptions

# Sets that come only as ARFF, each with the file that lists its labels if it needs one.
_ARFF_SETS = {
    "flags": ("mulan/flags.arff", "mulan/flags.xml"),
    "genbase": ("mulan/genbase.arff", "mulan/genbase.xml"),
    "hierarchical": ("mulan/hierarchical-train.arff", "mulan/hierarchical.xml"),
    "virus_go": ("meka/VirusGO.arff", None),
}


def data_folder() -> Path:
    if "TAGWRIGHT_DATA" not in os.environ:
        sys.exit("Set TAGWRIGHT_DATA to the folder that holds matrices/ and files/.")
    return Path(os.environ["TAGWRIGHT_DATA"])


def load_matrices(name: str) -> tuple[np.ndarray, np.ndarray]:
    if name in _ARFF_SETS:
        return _load_arff(*_ARFF_SETS[name])
    with np.load(data_folder() / "matrices" / f"{name}.npz") as arrays:
        return arrays["X"].astype(np.float64), arrays["Y"]


def _load_arff(file: str, label_file: str | None) -> tuple[np.ndarray, np.ndarray]:
    """As numbers that every peer takes: categories one-hot. Gaps stay NaN, for `fill_gaps`."""
    folder = data_folder() / "files"
    options = ReadOptions(label_file=label_file and (folder / label_file).read_text())
    dataset = read_file(folder / file, options)
    numbers = as_dense(dataset.rows.numbers)
    categories = [
        OneHotEncoder(sparse_output=False).fit_transform([[str(cell)] for cell in cells])
        for cells in dataset.rows.strings.values()
    ]
    return np.hstack([numbers, *categories]), dataset.labels.toarray().astype(np.uint8)


def fill_gaps(X: np.ndarray, train: np.ndarray) -> np.ndarray:
    """`X` with each missing value as its column's mean over the training rows."""
    return SimpleImputer(keep_empty_features=True).fit(X[train]).transform(X)


def train_matrices(X: object, Y: np.ndarray, **fields: object) -> "tagwright.Tagger":
    names = [f"label {column}" for column in range(Y.shape[1])]
    return tagwright.train(features=X, labels=Y, label_names=names, **fields)


def paired_lead(gaps: np.ndarray) -> str:
    """The mean of paired differences, with its standard error."""
    return f"{gaps.mean():+.3f} ± {gaps.std() / max(len(gaps) - 1, 1) ** 0.5:.3f}"


def fastest(*calls: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each call's least time in seconds. They take turns, so that a busy spell hits them all."""
    seconds = [float("inf")] * len(calls)
    for _ in range(rounds):
        for position, call in enumerate(calls):
            started = time.perf_counter()
            call()
            seconds[position] = min(seconds[position], time.perf_counter() - started)
    return seconds


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it is ready, since a table can take minutes."""
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(str(cell) for cell in row) + " |", flush=True)
    print()
