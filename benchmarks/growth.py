"""Large data: growth with rows, default training against LightGBM, text, and what budgets cost.

Each timed fit has a process of its own, so that its peak memory is its own.
"""

import argparse
import resource
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from math import ceil
from multiprocessing import get_context

import numpy as np
from lightgbm import LGBMClassifier
from scipy.sparse import csr_array
from sklearn.model_selection import KFold

from benchmarks.harness import data_folder, load_matrices, print_table, train_matrices
from tagwright.readers import read_file, read_inline, read_rows
from tagwright.rows.dataset import Dataset
from tagwright.schemas.datasets import ReadOptions
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.encoders.text import TermCounts
from tagwright.training import evaluate, fit_tagger
from tagwright.training.precompile import precompile
from tagwright.training.reports.metrics import mean
from tagwright.training.reports.ranking import rank_rows


def goemotions(part: str) -> Dataset:
    options = ReadOptions(header=False, text_columns="1", label_columns="2", ignore_columns="3")
    return read_file(data_folder() / "files" / "goemotions" / f"{part}.tsv", options)


def dataset(name: str, n_rows: int | None = None) -> Dataset:
    if name == "GoEmotions":
        return goemotions("train")
    if name == "imdb":
        whole = read_file(data_folder() / "files" / "meka" / "Imdb.arff.bz2")
        X, Y = whole.rows.numbers, whole.labels
    else:
        X, Y = (csr_array(each) for each in load_matrices(name))
    rows = np.random.default_rng(0).permutation(X.shape[0])[:n_rows]
    names = [f"label {column}" for column in range(Y.shape[1])]
    return read_inline(features=X[rows], labels=Y[rows], label_names=names)


def _ours(data: Dataset, algorithm: str) -> tuple[float, float, float]:
    """Seconds, peak gigabytes, and seconds to score one row."""
    started = time.perf_counter()
    tagger = fit_tagger(data, TrainSpec(algorithm=algorithm))
    trained = time.perf_counter()
    for row in range(100):
        tagger.score(data.rows.take(np.array([row])))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return trained - started, peak, (time.perf_counter() - trained) / 100


def _lightgbm(data: Dataset, patience: float) -> tuple[float, bool]:
    """Seconds, and whether it finished. Text reaches it as our TF-IDF, encoded off the clock."""
    X = data.rows.numbers
    if data.columns.text:
        X = TermCounts.gather(data.columns, data.rows)[0].fit(np.arange(len(data.rows)))[1].features
    started = time.perf_counter()
    for y in data.labels.toarray().T:
        if time.perf_counter() - started > patience:
            return time.perf_counter() - started, False
        LGBMClassifier(verbose=-1, n_jobs=-1).fit(X, y)
    return time.perf_counter() - started, True


def alone(function: Callable, *arguments: object) -> object:
    # A fork server, since a child inherits its parent's peak memory through exec.
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def growth(algorithms: Sequence[str]) -> Iterator[list[str]]:
    small, large = dataset("imdb", 12_000), dataset("imdb", 120_000)
    for algorithm in algorithms:
        alone(_ours, small, algorithm)  # Compiling a kernel would flatter the ratio.
        (t0, m0, r0), (t1, m1, r1) = (alone(_ours, each, algorithm) for each in (small, large))
        yield [
            algorithm,
            f"{t0:.1f} → {t1:.1f} s, {t1 / t0:.1f}×",
            f"{m0:.2f} → {m1:.2f} GB, {m1 / m0:.1f}×",
            f"{r0 * 1e3:.2f} → {r1 * 1e3:.2f} ms",
        ]


def defaults() -> Iterator[list[str]]:
    for name in ("tmc2007_500", "GoEmotions", "imdb", "delicious"):
        data = dataset(name)
        seconds, peak, _ = alone(_ours, data, "bilas")
        peer, finished = alone(_lightgbm, data, 2 * seconds)
        versus = [f"{peer:.1f} s", f"{seconds / peer:.2f}"]
        if not finished:
            versus = [f"stopped at {versus[0]}", f"under {versus[1]}"]
        yield [
            name,
            "{:,} × {}".format(*data.labels.shape),
            f"{peak:.2f} GB",
            f"{seconds:.1f} s",
            *versus,
        ]


def text() -> Iterator[list[str]]:
    train, test = goemotions("train"), goemotions("test")
    for algorithm, optimize, encoder in (
        ("bilas", "micro_f1", None),
        ("auto", "micro_f1", None),
        ("auto", "macro_f1", "english"),
    ):
        tagger = fit_tagger(
            train, TrainSpec(algorithm=algorithm, optimize=optimize, encoder=encoder)
        )
        metrics, seconds = evaluate(tagger, test).metrics, tagger.info.training_seconds
        yield [
            algorithm,
            optimize,
            encoder or "",
            f"{metrics.micro_f1:.3f}",
            f"{metrics.macro_f1:.3f}",
            f"{seconds:.0f} s",
        ]


def budgets() -> Iterator[list[str]]:
    X, Y = load_matrices("bibtex")
    train, test = next(KFold(5, shuffle=True, random_state=0).split(X))
    counts, q = Y[train].sum(axis=0), Y.shape[1]
    exact = {
        "max_candidates": len(train),
        "max_prototypes": 2 * ceil(np.minimum(counts, len(train) - counts).max() / 2),
        "max_pairs": q * (q - 1) // 2,
    }
    first = None
    for params in [{}] + [{name: used // 2} for name, used in exact.items()]:
        tagger = train_matrices(X[train], Y[train], params=params)
        scores = tagger.score(read_rows(tagger.columns, features=X[test]))
        precision = mean(rank_rows(Y[test], scores.probabilities).average_precision)
        first = first or precision
        budget = ", ".join(f"`{name}={value}`" for name, value in params.items()) or "none"
        yield [budget, f"{precision:.3f}", f"{precision - first:+.3f}"]


TABLES = {
    "growth": (growth, ["imdb, 12,000 → 120,000 rows", "Training", "Peak memory", "One row"]),
    "defaults": (defaults, ["Set", "Rows × labels", "Peak memory", "Ours", "LightGBM", "Ratio"]),
    "text": (text, ["GoEmotions", "optimize", "encoder", "Micro-F1", "Macro-F1", "Training"]),
    "budgets": (budgets, ["Budget on bibtex", "Average precision", "Change"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--algorithms", nargs="+", default=["bilas", "tmlc"], help="for `growth`")
    options = parser.parse_args()
    precompile()
    for name in options.tables:
        rows, header = TABLES[name]
        print_table(header, growth(options.algorithms) if rows is growth else rows())


if __name__ == "__main__":
    main()
