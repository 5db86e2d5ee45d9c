"""What a scheme does to accuracy and to speed: `python -m benchmarks.schemes [PART...]`.

The parts are parents, group, cost and store. `--trial` uses a few rows, none of them test rows.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import MinMaxScaler

from benchmarks.harness import data_folder, fastest, paired_lead, print_table
from benchmarks.labelled import fit, text_records
from tagwright import Tagger
from tagwright.readers import read_file, read_inline
from tagwright.rows.dataset import Dataset
from tagwright.schemas.datasets import ReadOptions
from tagwright.schemas.prediction import ChoiceOptions
from tests.support.server import running_server

TRIAL = "--trial" in sys.argv
N_PAPERS = 1200 if TRIAL else 4000
"""Half to train on, and half to test on."""


def split(dataset: Dataset, seed: int = 0) -> tuple[Dataset, Dataset]:
    """In halves. A trial splits the training half again, unless its rows are others already."""
    order = np.random.default_rng(seed).permutation(len(dataset.rows))
    if TRIAL and not dataset.columns.text:
        order = order[: len(order) // 2]
    return dataset.take(order[::2]), dataset.take(order[1::2])


def papers(labels_of: Callable[[list[str]], list[str]] = list) -> Dataset:
    records = text_records("arxiv")
    order = np.random.default_rng(0).permutation(len(records))
    drawn = [records[i] for i in (order[-N_PAPERS:] if TRIAL else order[:N_PAPERS])]
    texts = [f"{record['title']}. {record['text']}" for record in drawn]
    return read_inline(texts=texts, labels=[labels_of(record["labels"]) for record in drawn])


def nested_papers() -> Dataset:
    dataset = papers()
    parents = {name: name.split(".")[0] for name in dataset.label_names if "." in name}
    return replace(dataset, parents=parents)


def hierarchical() -> Dataset:
    folder = data_folder() / "files" / "mulan"
    options = ReadOptions(label_file=(folder / "hierarchical.xml").read_text())
    return read_file(folder / "hierarchical-train.arff", options)


def given(tagger: Tagger, test: Dataset) -> np.ndarray:
    """With the test set's columns."""
    columns = [tagger.info.labels.index(name) for name in test.label_names]
    return tagger.decide(test.rows, ChoiceOptions()).chosen[:, columns]


def micro_f1(load: Callable[[], Dataset], seed: int, nested: bool) -> float:
    train, test = split(load(), seed)
    tagger = fit(train if nested else replace(train, parents={}))
    return f1_score(test.labels.toarray(), given(tagger, test), average="micro")


def parents() -> None:
    sets = {"arXiv, under its archives": (nested_papers, 1), "hierarchical": (hierarchical, 2)}
    rows = []
    for name, (load, n_splits) in sets.items():
        runs = [(seed, nested) for seed in range(1 if TRIAL else n_splits) for nested in (0, 1)]
        figures = Parallel(n_jobs=-1)(delayed(micro_f1)(load, *run) for run in runs)
        flat, nested = np.reshape(figures, (-1, 2)).T
        lead = paired_lead(nested - flat) if len(flat) > 1 else f"{(nested - flat)[0]:+.3f}"
        rows.append([name, f"{flat.mean():.3f}", f"{nested.mean():.3f}", lead])
    print_table(["Micro-F1 on the original labels", "No scheme", "With parents", "Lead"], rows)


def digits() -> Dataset:
    X, y = load_digits(return_X_y=True)
    return read_inline(features=X, labels=[[f"digit {each}"] for each in y])


def first_categories() -> Dataset:
    return papers(lambda labels: labels[:1])


def exactly_one(dataset: Dataset) -> dict[str, object]:
    return {"groups": {"class": {"labels": dataset.label_names, "min": 1, "max": 1}}}


def right_with_group(train: Dataset, test: Dataset) -> np.ndarray:
    chosen = given(fit(train, scheme=exactly_one(train)), test)
    return (chosen == test.labels.toarray()).all(axis=1)


def right_with_regression(train: Dataset, test: Dataset) -> np.ndarray:
    """Multinomial, with its penalty tuned on the training rows."""
    is_text = bool(train.columns.text)
    encoder = TfidfVectorizer(sublinear_tf=True, min_df=2) if is_text else MinMaxScaler()
    known, new = (
        each.rows.strings["text"] if is_text else each.rows.numbers for each in (train, test)
    )
    search = GridSearchCV(LogisticRegression(max_iter=300), {"C": [1, 10, 100]}, cv=KFold(3))
    search.fit(encoder.fit_transform(known), train.labels.indices)
    return search.predict(encoder.transform(new)) == test.labels.indices


def group() -> None:
    rows = []
    for name, load in {"arXiv's first category": first_categories, "digits": digits}.items():
        halves, methods = split(load()), (right_with_regression, right_with_group)
        peer, own = Parallel(n_jobs=-1)(delayed(method)(*halves) for method in methods)
        rows.append(
            [name, f"{peer.mean():.3f}", f"{own.mean():.3f}", paired_lead(1.0 * own - peer)]
        )
    print_table(["Accuracy", "Multinomial logistic regression", "A group of one", "Lead"], rows)


def one_row_seconds(tagger: Tagger, inputs: str, values: list) -> list[float]:
    """The same fitted model without its scheme, and with it."""
    plain = Tagger(tagger.info.model_copy(update={"scheme": None}), tagger.fitted)

    def predict_each(model: Tagger) -> None:
        for value in values:
            model.predict(**{inputs: [value]})

    calls = (partial(predict_each, model) for model in (plain, tagger))
    return [seconds / len(values) for seconds in fastest(*calls, rounds=15)]


def cost() -> None:
    (nested, texts), (grouped, images) = split(nested_papers()), split(digits())
    timings = {
        "arXiv, with parents": one_row_seconds(
            fit(nested.take(np.arange(500))), "texts", texts.rows.strings["text"][:50]
        ),
        "digits, with a group": one_row_seconds(
            fit(grouped, scheme=exactly_one(grouped)), "features", images.rows.numbers[:50].tolist()
        ),
    }
    rows = [
        [name, f"{plain * 1e6:,.0f}", f"{obeying * 1e6:,.0f}", f"{obeying / plain - 1:+.1%}"]
        for name, (plain, obeying) in timings.items()
    ]
    print_table(["One row in process, µs", "No scheme", "With it", "Added"], rows)


def store() -> None:
    """TIB has no tree of its own, so each label is given one of the first hundred as a parent."""
    records = text_records("tib-train")
    names = read_inline(
        features=np.ones((len(records), 1)), labels=[each["labels"] for each in records]
    ).label_names
    labels = {name: {"description": name} for name in names}
    for position, name in enumerate(names[100:]):
        labels[name]["parent"] = names[position % 100]
    with tempfile.TemporaryDirectory() as folder, running_server(Path(folder)) as server:
        started = time.perf_counter()
        server.http.put("/models/tib/scheme", json={"labels": labels}).raise_for_status()
        seconds = time.perf_counter() - started
    print_table(["Labels", "Seconds to PUT the scheme"], [[f"{len(names):,}", f"{seconds:.1f}"]])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (parents, group, cost, store)}
    for part in [name for name in sys.argv[1:] if name != "--trial"] or parts:
        parts[part]()
        print()
