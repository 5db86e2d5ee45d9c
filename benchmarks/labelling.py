"""A tag that starts late, and suspects. `benchmarks.lifecycle` runs these."""

import warnings
from collections.abc import Iterator

import numpy as np
from joblib import Parallel, delayed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import paired_lead, print_table
from benchmarks.labelled import fit, public_set, with_labels
from tagwright.readers import join
from tagwright.rows.dataset import Dataset
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.tagger import Tagger
from tagwright.training import evaluate


def _dense(dataset: Dataset) -> np.ndarray:
    return dataset.labels.toarray()


def without_label(dataset: Dataset, label: int) -> Dataset:
    names = [name for column, name in enumerate(dataset.label_names) if column != label]
    return with_labels(dataset, np.delete(_dense(dataset), label, axis=1), names)


def _new_tag_run(name: str, seed: int) -> list[float]:
    whole, generator = public_set(name), np.random.default_rng(seed)
    order = generator.permutation(len(whole.rows))
    early, late, test = (
        whole.take(part) for part in np.split(order, len(order) * np.array([2, 3]) // 4)
    )
    tag = np.argsort(-_dense(whole).sum(axis=0))[seed % 5]
    before = without_label(early, tag)
    joined = fit(join([before, late], "unknown"))
    never = fit(join([before, without_label(late, tag)], "negative"))
    own = [evaluate(each, test).labels[whole.label_names[tag]].f1 for each in (joined, fit(late))]
    return [*own, *(_micro_f1(each, without_label(test, tag)) for each in (joined, never))]


def _micro_f1(tagger: Tagger, test: Dataset) -> float:
    """Over the labels that `test` has."""
    columns = [tagger.info.labels.index(name) for name in test.label_names]
    given, truth = tagger.decide(test.rows, ChoiceOptions()).chosen[:, columns], _dense(test)
    return 2 * (given * truth).sum() / (given.sum() + truth.sum())


def new_tag() -> None:
    """Each of a set's five commonest tags in turn is known in the last third of the rows alone."""

    def rows() -> Iterator[list[object]]:
        for name in ("banking", "medical", "emotions"):
            runs = Parallel(n_jobs=-1)(delayed(_new_tag_run)(name, seed) for seed in range(30))
            new, alone, old, never = np.transpose(runs)
            yield [name, *_beside(new, alone), *_beside(old, never)]

    header = ["Set", "New tag's F1", "Lead over that third alone"]
    print_table([*header, "Old tags' F1", "Lead over no new tag"], rows())


def _beside(ours: np.ndarray, other: np.ndarray) -> list[str]:
    return [f"{ours.mean():.3f}", paired_lead(ours - other)]


def _cleanlab_rows(dataset: Dataset) -> np.ndarray:
    """What cleanlab flags, from logistic regression with the penalty that predicts best."""
    from cleanlab.multilabel_classification.filter import find_label_issues

    Y, texts = _dense(dataset), dataset.rows.strings.get("text")
    X = dataset.rows.numbers
    if texts:
        X = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        X = X.fit_transform(texts)
    elif (X != 0).mean() > 0.25:
        X = StandardScaler().fit_transform(X) / X.shape[1] ** 0.5
    tried = [
        cross_val_predict(
            OneVsRestClassifier(LogisticRegression(C=C, solver="liblinear")),
            X,
            Y,
            cv=KFold(5, shuffle=True, random_state=0),
            method="predict_proba",
        )
        for C in (1, 10, 100)
    ]
    best = min(tried, key=lambda each: log_loss(Y.ravel(), each.ravel()))
    lists = [np.flatnonzero(row).tolist() for row in Y]
    return find_label_issues(lists, best, return_indices_ranked_by="self_confidence", n_jobs=1)


def _suspects_run(name: str, seed: int) -> list[int]:
    # Both libraries warn of every rare label.
    warnings.simplefilter("ignore", UserWarning)
    whole, generator = public_set(name), np.random.default_rng(seed)
    Y = _dense(whole)
    planted = generator.permutation(len(Y))[: len(Y) // 20]
    for row in planted:
        # One of the row's labels gives way to one that it lacks.
        lacks, has = (np.flatnonzero(Y[row] == value) for value in (0, 1))
        Y[row, generator.choice(lacks)] = 1
        Y[row, generator.permutation(has)[:1]] = 0
    noisy = with_labels(whole, Y)
    theirs = _cleanlab_rows(noisy)
    ours = list(dict.fromkeys(each.row for each in fit(noisy).suspects(limit=5000).suspects))
    lengths = (len(planted), len(theirs))
    found = [np.isin(rows[:length], planted).sum() for length in lengths for rows in (ours, theirs)]
    return [len(planted), *found[:2], len(theirs), *found[2:]]


def suspects() -> None:
    def rows() -> Iterator[list[object]]:
        for name in ("banking", "medical", "emotions", "image"):
            runs = Parallel(n_jobs=-1)(delayed(_suspects_run)(name, seed) for seed in range(2))
            yield [name, *np.sum(runs, axis=0)]

    header = ["Set", "Planted", "In as many suspects", "cleanlab", "cleanlab's list"]
    print_table([*header, "In as many suspects", "cleanlab"], rows())
