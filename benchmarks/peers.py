"""The usual tools. Each makes its choices on held-out training rows and is then fitted on all."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from tagwright.algorithms.cuts import best_f1_cut
from tagwright.training.reports.metrics import mean
from tagwright.training.reports.ranking import rank_rows

# Training rows, their labels and new rows in; a score for each new row and label out.
Scorer = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

# The boosters' defaults overfit small sets with rare labels, so each also has tamer settings.
_LIGHTGBM = [
    {},
    {
        "n_estimators": 150,
        "learning_rate": 0.05,
        "num_leaves": 15,
        "colsample_bytree": 0.3,
        "min_child_samples": 5,
        "reg_lambda": 1,
        "extra_trees": True,
        "max_bin": 63,
    },
]
_BOOMER = [
    {},
    {"l2_regularization_weight": 10.0},
    {"l2_regularization_weight": 10.0, "head_type": "complete", "max_rules": 300},
]


def scaled(X: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """TF-IDF for sparse counts; otherwise standardised and divided by √d."""
    if (X != 0).mean() < 0.25:
        weigh = TfidfTransformer(sublinear_tf=bool((X % 1 == 0).all())).fit(X)
        return weigh.transform(X), weigh.transform(new)
    scale = StandardScaler().fit(X)
    return scale.transform(X) / X.shape[1] ** 0.5, scale.transform(new) / X.shape[1] ** 0.5


def one_vs_rest(model: object, X: np.ndarray, Y: np.ndarray, new: np.ndarray) -> np.ndarray:
    scores = np.tile(Y.mean(axis=0), (new.shape[0], 1))
    for label in np.flatnonzero(Y.std(axis=0)):
        scores[:, label] = model.fit(X, Y[:, label]).predict_proba(new)[:, 1]
    return scores


def logistic(C: float) -> Scorer:
    def score(X: np.ndarray, Y: np.ndarray, new: np.ndarray) -> np.ndarray:
        X, new = scaled(X, new)
        model = LogisticRegression(C=C, solver="liblinear", intercept_scaling=10)
        return one_vs_rest(model, X, Y, new)

    return score


def kernel_ridge(gamma: float, alpha: float) -> Scorer:
    def score(X: np.ndarray, Y: np.ndarray, new: np.ndarray) -> np.ndarray:
        X, new = (each.toarray() if issparse(each) else each for each in scaled(X, new))
        means = Y.mean(axis=0)
        return (
            KernelRidge(alpha=alpha, kernel="rbf", gamma=gamma).fit(X, Y - means).predict(new)
            + means
        )

    return score


def extra_trees(max_features: str | float, min_samples_leaf: int) -> Scorer:
    def score(X: np.ndarray, Y: np.ndarray, new: np.ndarray) -> np.ndarray:
        # On 0/1 targets, squared error ranks splits as Gini impurity does.
        forest = ExtraTreesRegressor(
            200, max_features=max_features, min_samples_leaf=min_samples_leaf, random_state=0
        )
        return forest.fit(csr_array(X) if (X != 0).mean() < 0.1 else X, Y).predict(new)

    return score


def lightgbm(params: dict[str, Any]) -> Scorer:
    def score(X: np.ndarray, Y: np.ndarray, new: np.ndarray) -> np.ndarray:
        if (X != 0).mean() < 0.25:
            X, new = csr_matrix(X), csr_matrix(new)
        return one_vs_rest(LGBMClassifier(n_jobs=1, verbose=-1, **params), X, Y, new)

    return score


def boomer(python: Path, params: dict[str, Any]) -> Scorer:
    """BOOMER pins its own scikit-learn, so it runs under another interpreter."""
    program = Path(__file__).with_name("run_boomer.py")

    def score(X: np.ndarray, Y: np.ndarray, new: np.ndarray) -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            given, result = Path(folder) / "data.npz", Path(folder) / "scores.npy"
            np.savez(given, X=X, Y=Y, new=new)
            subprocess.run([python, program, given, result, json.dumps(params)], check=True)
            return np.load(result)

    return score


def peers(boomer_python: Path | None) -> dict[str, list[Scorer]]:
    """Each peer's settings."""
    settings = {
        "logistic": [logistic(C) for C in (0.3, 1, 3, 10, 30, 100)],
        "kernel ridge": [
            kernel_ridge(*each) for each in product((0.25, 0.5, 1, 2), (0.1, 0.3, 1, 3))
        ],
        "extra trees": [extra_trees(*each) for each in [("sqrt", 1), (0.2, 2), (0.2, 5)]],
        "LightGBM": [lightgbm(params) for params in _LIGHTGBM],
    }
    if boomer_python:
        settings["BOOMER"] = [boomer(boomer_python, params) for params in _BOOMER]
    return settings


def tuned_prediction(
    settings: list[Scorer], X: np.ndarray, Y: np.ndarray, new: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Scores and label sets for the new rows, with the best setting and the best cut."""
    splits = list(_inner_splits(len(X)))
    truth = np.vstack([Y[held] for _, held in splits])
    trials = [np.vstack([each(X[a], Y[a], X[b]) for a, b in splits]) for each in settings]
    best = np.argmax([mean(rank_rows(truth, scores).average_precision) for scores in trials])
    scores = settings[best](X, Y, new)
    return scores, scores > best_f1_cut(trials[best], truth)


def _inner_splits(n_rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Fifths of the training rows, until 300 rows have been held out."""
    splits = KFold(5, shuffle=True, random_state=0).split(np.arange(n_rows))
    for done, split in enumerate(splits):
        if done * n_rows / 5 < 300:
            yield split
