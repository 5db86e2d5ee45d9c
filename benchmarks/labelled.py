"""The public sets as datasets, whether they are texts or matrices."""

import gzip
import json
from collections import Counter
from functools import cache

import numpy as np
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.harness import data_folder, load_matrices
from tagwright.readers import read_inline
from tagwright.rows.dataset import Dataset
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger import Tagger
from tagwright.training import fit_tagger

# Of `tib_subjects`.
N_LABELS, N_ROWS, SHORTEST = 100, 8000, 400
Texts = tuple[list[str], np.ndarray]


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


def tib_subjects(draw: int, *, tuning: bool) -> tuple[Texts, Texts, list[str]]:
    """Training and test rows. For `tuning`, both come from TIB's training file."""
    train = [record for record in text_records("tib-train") if len(record["text"]) >= SHORTEST]
    test = [record for record in text_records("tib-dev") if len(record["text"]) >= SHORTEST]
    train = [train[row] for row in np.random.default_rng(draw).permutation(len(train))]
    if tuning:
        train, test = train[len(train) // 4 :], train[: len(train) // 4]
    ranked = Counter(label for record in train for label in record["labels"]).most_common()
    # Each draw has subjects of its own, from the commonest to those with a handful of rows.
    ranks = 3 * (np.geomspace(1, 2500, N_LABELS).astype(int) + np.arange(N_LABELS)) - 3 + draw
    names = [ranked[rank][0] for rank in ranks]

    def rows(records: list[dict]) -> Texts:
        tags = [set(record["labels"]) & set(names) for record in records]
        kept = [row for row, own in enumerate(tags) if own][:N_ROWS]
        Y = MultiLabelBinarizer(classes=names).fit_transform([tags[row] for row in kept])
        return [records[row]["text"] for row in kept], Y

    return rows(train), rows(test), names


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
