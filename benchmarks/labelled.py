"""The public sets as datasets, whether they are texts or matrices."""

import gzip
import json
from functools import cache

import numpy as np

from benchmarks.harness import data_folder, load_matrices
from tagwright.readers import read_inline
from tagwright.rows.dataset import Dataset
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger import Tagger
from tagwright.training import fit_tagger


@cache
def text_records(name: str) -> list[dict]:
    with gzip.open(data_folder() / "texts" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


@cache
def public_set(name: str) -> Dataset:
    """Each row has its position as its id."""
    if name == "banking":
        records = text_records(name)
        texts, labels = ([record[key] for record in records] for key in ("text", "labels"))
        return read_inline(texts=texts, labels=labels, ids=list(range(len(texts))))
    X, Y = load_matrices(name)
    names = [f"label {column}" for column in range(Y.shape[1])]
    return read_inline(features=X, labels=Y, label_names=names, ids=list(range(len(Y))))


def banking_folds() -> np.ndarray:
    return np.array([record["fold"] for record in text_records("banking")])


def with_labels(dataset: Dataset, Y: np.ndarray, names: list[str] | None = None) -> Dataset:
    """The same rows under other labels."""
    texts = dataset.rows.strings.get("text")
    rows = {"texts": texts} if texts else {"features": dataset.rows.numbers}
    return read_inline(**rows, labels=Y, label_names=names or dataset.label_names, ids=dataset.ids)


def fit(dataset: Dataset, **spec: object) -> Tagger:
    """On one core, since the benchmarks spread their runs over the cores themselves."""
    return fit_tagger(dataset, TrainSpec.parse(spec), n_jobs=1)
