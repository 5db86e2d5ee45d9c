"""Tagwright's defaults and the usual tools, on the same five folds of nine sets."""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from joblib import Memory, Parallel, delayed
from sklearn.model_selection import KFold

from benchmarks.harness import fill_gaps, load_matrices, print_table, train_matrices
from benchmarks.peers import peers, tuned_prediction
from tagwright.datasets import read_rows
from tagwright.schemas.prediction import PredictOptions
from tagwright.training.metrics import calibration_error, measure

SETS = [
    "emotions", "yeast", "image", "water_quality", "cal500", "enron", "medical", "stackex_chess",
    "yahoo_arts",
]  # fmt: skip
OURS = ["bilas", "tmlc", "auto"]


def run(name: str, tool: str, boomer_python: Path | None) -> tuple[float, float, float]:
    """Average precision and micro-F1 as means of the folds; calibration error over them all."""
    with_gaps, Y = load_matrices(name)
    figures, all_scores = [], np.empty(Y.shape)
    for train, test in KFold(5, shuffle=True, random_state=0).split(Y):
        X = fill_gaps(with_gaps, train)
        if tool in OURS:
            tagger = train_matrices(X[train], Y[train], algorithm=tool, n_jobs=1)
            result = tagger.score(read_rows(tagger.columns, features=X[test]))
            scores, predicted = result.probabilities, tagger.choose(result, PredictOptions())
        else:
            settings = peers(boomer_python)[tool]
            scores, predicted = tuned_prediction(settings, X[train], Y[train], X[test])
        metrics = measure(Y[test], predicted, scores)
        figures.append([metrics.average_precision, metrics.micro_f1])
        all_scores[test] = scores
    error = calibration_error(Y.astype(bool), all_scores) if tool in OURS else np.nan
    return (*np.mean(figures, axis=0), error)


def show(title: str, sets: list[str], tools: list[str], figures: np.ndarray) -> None:
    rows = [*zip(sets, figures, strict=True), ("**mean**", figures.mean(axis=0))]
    print(title + "\n")
    print_table(["Set", *tools], ([name, *(f"{x:.3f}" for x in row)] for name, row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boomer", type=Path, help="a Python that has mlrl-boomer installed")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument(
        "--resume", type=Path, help="a folder for results so far, of this same code"
    )
    parser.add_argument("--peers", nargs="+", help="only these")
    arguments = parser.parse_args()
    sets, tools = arguments.sets, [*OURS, *(arguments.peers or peers(arguments.boomer))]
    cached = Memory(arguments.resume, verbose=0).cache(run, ignore=["boomer_python"])
    jobs = (delayed(cached)(name, tool, arguments.boomer) for tool, name in product(tools, sets))
    results = Parallel(n_jobs=-1, batch_size=1, verbose=20)(jobs)
    figures = np.reshape(results, (len(tools), len(sets), 3)).swapaxes(0, 1)
    for metric, title in enumerate(["Average precision", "Micro-F1"]):
        best_peer = figures[:, len(OURS) :, metric].max(axis=1)
        show(title, sets, [*tools, "best peer"], np.column_stack([figures[..., metric], best_peer]))
    show("Calibration error", sets, OURS, figures[:, : len(OURS), 2])


if __name__ == "__main__":
    main()
