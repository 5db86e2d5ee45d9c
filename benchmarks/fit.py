"""The estimators alone: fitting and predicting against plain code, and on a second core."""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Iterator
from copy import deepcopy
from functools import partial

import numpy as np
from scipy.stats import gmean
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import MinMaxScaler
from threadpoolctl import threadpool_limits

from benchmarks.baseline import PlainBiLAS
from benchmarks.harness import fastest, load_matrices, print_table, train_matrices
from tagwright import BiLAS
from tagwright.algorithms.tmlc.factorisation import Factorisation, Factors, initial_factors
from tagwright.readers import read_rows
from tagwright.schemas.prediction import PredictOptions
from tagwright.training.precompile import precompile

SETS = ["yeast", "image", "enron", "cal500"]


def split(name: str, scale: bool = False) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """90% of the rows with their labels, and the other rows, scaled as in `papers.py`."""
    X, Y = load_matrices(name)
    train, new = np.split(np.random.default_rng(0).permutation(len(X)), [len(X) * 9 // 10])
    if scale or name != "yeast":
        X = MinMaxScaler().fit(X[train]).transform(X)
    return X[train], Y[train], X[new]


def exactness(plain: PlainBiLAS, fast: BiLAS) -> tuple[int, float]:
    """Pairs whose prototypes differ beyond ties, and the worst excess over LIBSVM's objective."""
    differing, worst, model = 0, -np.inf, fast.model_
    for number, pair in enumerate(plain.pairs):
        if pair.classifier is None:
            continue
        rows = np.r_[pair.positives, pair.negatives]
        y = np.where(np.arange(len(rows)) < len(pair.positives), 1, -1)
        own = slice(*model.weights.starts[number : number + 2])
        ours = fast.prototype_rows_[model.weights.indices[own]]
        scores = [np.sort(pair.scores[np.isin(rows, each)]) for each in (ours, pair.prototypes)]
        differing += not np.allclose(*scores, rtol=1e-8, atol=0)
        features, peer = plain.distances[np.ix_(rows, ours)], pair.classifier
        if set(ours) == set(pair.prototypes):
            theirs = objective(plain.distances[np.ix_(rows, pair.prototypes)], y, peer)
        else:  # a tie went the other way, so LIBSVM gets our features
            theirs = objective(features, y, type(peer)(kernel="linear").fit(features, y))
        w = model.weights.values[own]
        loss = np.maximum(0, 1 - y * (features @ w + model.intercepts[number])).sum()
        worst = max(worst, (w @ w / 2 + loss) / theirs - 1)
    return differing, worst


def objective(features: np.ndarray, y: np.ndarray, svc: object) -> float:
    w = svc.coef_[0]
    return w @ w / 2 + np.maximum(0, 1 - y * (features @ w + svc.intercept_)).sum()


def against_plain() -> Iterator[list[str]]:
    ratios = []
    for name in SETS:
        X, Y, new = split(name)
        started = time.perf_counter()
        plain = PlainBiLAS(X, Y)
        slow = time.perf_counter() - started
        svm, ridge = BiLAS(n_jobs=1), BiLAS(learner="ridge", n_jobs=1)
        times = fastest(partial(svm.fit, X, Y), partial(ridge.fit, X, Y))
        ratios.append([slow / each for each in times])
        differing, worst = exactness(plain, svm)
        rows = [row[None] for row in new[:50]]
        plain_row, fast_rows = fastest(
            partial(plain.predict, rows[0]), partial(each_of, svm.predict, rows)
        )
        fast_row = fast_rows / len(rows)
        yield [
            name,
            f"{slow:.1f} s",
            *(f"{each:.2f} s, {slow / each:.1f}×" for each in times),
            f"{differing}",
            f"{worst:+.3%}",
            f"{fast_row * 1e6:.0f} µs, {plain_row / fast_row:,.0f}×",
        ]
    yield ["**geometric mean**", "", *(f"{each:.1f}×" for each in gmean(ratios)), "", "", ""]


def each_of(function: object, items: list) -> None:
    for item in items:
        function(item)


def second_core() -> Iterator[list[str]]:
    for name in ("yeast", "bibtex"):
        X, Y, _ = split(name)
        for learner in ("svm", "ridge"):
            one, two = (BiLAS(learner=learner, n_jobs=n) for n in (1, 2))
            rounds = 5 if name == "yeast" else 1
            times = fastest(partial(one.fit, X, Y), partial(two.fit, X, Y), rounds=rounds)
            same = np.array_equal(one.model_.weights.values, two.model_.weights.values)
            yield [
                name,
                learner,
                *(f"{t:.2f} s" for t in times),
                f"{times[0] / times[1]:.2f}×",
                same,
            ]


def factorise(X: np.ndarray, Y: np.ndarray, start: Factors, steps: int) -> None:
    each_of(Factorisation(X, Y, 0.1, 0.001).step, [deepcopy(start)] * steps)


def factorisation() -> Iterator[list[str]]:
    for name in SETS:
        X, Y, _ = split(name, scale=True)
        Y, steps = Y.astype(bool), 100
        ours = partial(factorise, X, Y, initial_factors(X, Y, 50, 0), steps)
        theirs = NMF(50, solver="mu", init="random", max_iter=steps, tol=0, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            times = fastest(ours, partial(theirs.fit, np.hstack([X, Y])))
        yield [name, *(f"{t / steps * 1e3:.2f} ms" for t in times), f"{times[0] / times[1]:.2f}"]


def in_process() -> Iterator[list[str]]:
    """A whole tagger: scaling, members, calibration and the label set."""
    for name in ("yeast", "cal500"):
        X, Y, new = split(name)
        for algorithm in ("bilas", "tmlc", "auto"):
            tagger = train_matrices(X, Y, algorithm=algorithm)
            rows = [read_rows(tagger.columns, features=row[None]) for row in new[:50]]
            answer = partial(tagger.answer, options=PredictOptions())
            (seconds,) = fastest(partial(each_of, answer, rows))
            peaks = [scratch(tagger, np.resize(new, (n, new.shape[1]))) for n in (1000, 10_000)]
            yield [
                name,
                algorithm,
                f"{seconds / 50 * 1e6:,.0f} µs",
                *(f"{p / 1e6:.0f} MB" for p in peaks),
            ]


def scratch(tagger: object, X: np.ndarray) -> int:
    """Peak memory while scoring, apart from the scores themselves."""
    rows = read_rows(tagger.columns, features=X)
    tracemalloc.start()
    scores = tagger.score(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak - sum(each.nbytes for each in scores)


TABLES = {
    "plain": (
        against_plain,
        ["Set", "Plain", "svm", "ridge", "Other prototypes", "Worst objective", "One row"],
    ),
    "cores": (second_core, ["Set", "Learner", "One core", "Two", "Speed-up", "Same model"]),
    "tmlc": (factorisation, ["Set", "TMLC step", "NMF step", "Ratio"]),
    "tagger": (in_process, ["Set", "Algorithm", "One row", "Scratch, 1,000 rows", "10,000 rows"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    precompile()
    with threadpool_limits(1):
        for name in parser.parse_args().tables:
            rows, header = TABLES[name]
            print_table(header, rows())


if __name__ == "__main__":
    main()
