"""The usual tools. Each makes its choices on held-out training rows and is then fitted on all."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
from lightgbm import LGBMClassifier
from scipy.sparse import csr_array, issparse
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from tagwright.algorithms.cuts import best_f1_cut
from tagwright.training.metrics import mean, rank_rows

# Training rows, their labels and new rows in; a score for each new row and label out.
Scorer = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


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


def extra_trees(X: np.ndarray, Y: np.ndarray, new: np.ndarray) -> np.ndarray:
    # On 0/1 targets, squared error ranks splits as Gini impurity does.
    forest = ExtraTreesRegressor(200, max_features="sqrt", random_state=0)
    return forest.fit(csr_array(X) if (X != 0).mean() < 0.1 else X, Y).predict(new)


def lightgbm(X: np.ndarray, Y: np.ndarray, new: np.ndarray) -> np.ndarray:
    if (X != 0).mean() < 0.25:
        X, new = csr_array(X), csr_array(new)
    return one_vs_rest(LGBMClassifier(n_jobs=1, verbose=-1), X, Y, new)


def boomer(python: Path) -> Scorer:
    """BOOMER pins its own scikit-learn, so it runs under another interpreter."""
    program = (
        "import sys, numpy as np; from mlrl.boosting import BoomerClassifier\n"
        "from scipy.sparse import csr_array\n"
        "data = np.load(sys.argv[1])\n"
        "model = BoomerClassifier(parallel_rule_refinement='false', "
        "parallel_statistic_update='false', parallel_prediction='false')\n"
        "form = csr_array if (data['X'] != 0).mean() < 0.25 else np.asarray\n"
        "model.fit(form(data['X']), data['Y'])\n"
        "np.save(sys.argv[2], model.predict_proba(form(data['new'])))"
    )

    def score(X: np.ndarray, Y: np.ndarray, new: np.ndarray) -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            given, result = Path(folder) / "data.npz", Path(folder) / "scores.npy"
            np.savez(given, X=X, Y=Y, new=new)
            subprocess.run([python, "-c", program, given, result], check=True)
            return np.load(result)

    return score


def peers(boomer_python: Path | None) -> dict[str, list[Scorer]]:
    """Each peer's settings."""
    return {
        "logistic": [logistic(C) for C in (0.3, 1, 3, 10, 30, 100)],
        "kernel ridge": [
            kernel_ridge(*each) for each in product((0.25, 0.5, 1, 2), (0.1, 0.3, 1, 3))
        ],
        "extra trees": [extra_trees],
        "LightGBM": [lightgbm],
    } | ({"BOOMER": [boomer(boomer_python)]} if boomer_python else {})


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
