"""Tagwright's defaults and the usual tools, on the same five folds."""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from joblib import Memory, Parallel, delayed
from sklearn.model_selection import KFold

from benchmarks.harness import fill_gaps, load_matrices, print_table, train_matrices
from benchmarks.peers import peers, tuned_prediction
from tagwright.readers import read_rows
from tagwright.schemas.prediction import PredictOptions
from tagwright.training.reports.metrics import measure

# Defaults may be chosen on the first group. The second is only ever reported.
SETS = {
    "tuning": [
        "emotions", "yeast", "image", "water_quality", "cal500", "enron", "medical",
        "stackex_chess", "yahoo_arts",
    ],
    "reported": [
        "hierarchical", "flags", "genbase", "virus_go", "corel5k:1500", "tmc2007_500:1500",
    ],
}  # fmt: skip
OURS = ["bilas", "tmlc", "auto"]
METRICS = {"average_precision": "Average precision", "micro_f1": "Micro-F1", "macro_f1": "Macro-F1"}
N_FOLDS = 5


def run(name: str, tool: str, boomer_python: Path | None) -> list[list[float]]:
    """Shape (folds, metrics). `name:N` is a sample of N of a set's rows."""
    name, _, size = name.partition(":")
    with_gaps, Y = load_matrices(name)
    if size:
        sample = np.random.default_rng(0).permutation(len(Y))[: int(size)]
        with_gaps, Y = with_gaps[sample], Y[sample]
    figures = []
    for train, test in KFold(N_FOLDS, shuffle=True, random_state=0).split(Y):
        X = fill_gaps(with_gaps, train)
        if tool in OURS:
            tagger = train_matrices(X[train], Y[train], algorithm=tool, n_jobs=1)
            decided = tagger.decide(read_rows(tagger.columns, features=X[test]), PredictOptions())
            scores, predicted = decided.ranked, decided.chosen
        else:
            settings = peers(boomer_python)[tool]
            scores, predicted = tuned_prediction(settings, X[train], Y[train], X[test])
        metrics = measure(Y[test], predicted, scores)
        figures.append([getattr(metrics, metric) for metric in METRICS])
    return figures


def show(title: str, sets: list[str], tools: list[str], figures: np.ndarray) -> None:
    """`figures` has shape (sets, tools, folds). A lead comes with its paired standard error."""
    first_peer = sum(tool in OURS for tool in tools)
    leads = {}
    if "auto" in tools and first_peer < len(tools):
        best = first_peer + figures[:, first_peer:].mean(axis=2).argmax(axis=1)
        leads["auto − best peer"] = (
            figures[:, tools.index("auto")] - figures[range(len(sets)), best]
        )
    if {"bilas", "logistic"} <= set(tools):
        leads["bilas − logistic"] = (
            figures[:, tools.index("bilas")] - figures[:, tools.index("logistic")]
        )
    columns = [[f"{x:.3f}" for x in (*means, means.mean())] for means in figures.mean(axis=2).T]
    for gaps in leads.values():
        means, errors = gaps.mean(axis=1), gaps.std(axis=1, ddof=1) / N_FOLDS**0.5
        pairs = [
            *zip(means, errors, strict=True),
            (means.mean(), np.linalg.norm(errors) / len(sets)),
        ]
        columns.append([f"{mean:+.3f} ± {error:.3f}" for mean, error in pairs])
    print_table([title, *tools, *leads], zip([*sets, "**mean**"], *columns, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="tuning, reported, or the names of sets")
    parser.add_argument("--boomer", type=Path, help="a Python that has mlrl-boomer installed")
    parser.add_argument("--resume", type=Path, help="a folder for results so far, of this code")
    parser.add_argument("--ours", nargs="*", default=OURS, choices=OURS)
    parser.add_argument("--peers", nargs="*", help="only these")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    sets = [name for given in arguments.sets for name in SETS.get(given, [given])]
    others = peers(arguments.boomer) if arguments.peers is None else arguments.peers
    tools = [*arguments.ours, *others]
    cached = Memory(arguments.resume, verbose=0).cache(run, ignore=["boomer_python"])
    jobs = (delayed(cached)(name, tool, arguments.boomer) for name, tool in product(sets, tools))
    results = Parallel(n_jobs=arguments.jobs, batch_size=1, verbose=20)(jobs)
    figures = np.reshape(results, (len(sets), len(tools), N_FOLDS, len(METRICS)))
    for place, title in enumerate(METRICS.values()):
        show(title, sets, tools, figures[..., place])


if __name__ == "__main__":
    main()
