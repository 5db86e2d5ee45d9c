"""The papers' figures beside ours. Exits with 1 if one is missed by more than it may be."""

import argparse
import sys
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np
from joblib import Parallel, delayed
from msgspec.structs import replace
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import MinMaxScaler

from benchmarks.harness import load_matrices, print_table, train_matrices
from tagwright import TMLC, BiLAS
from tagwright.algorithms.cuts import best_f1_cut
from tagwright.algorithms.member import ScaledRows
from tagwright.algorithms.parallel import SERIAL
from tagwright.algorithms.tmlc.fit import fit_model
from tagwright.schemas.params import TmlcParams
from tagwright.training.reports.metrics import measure

# 1 where higher is better.
BILAS_METRICS = {
    "hamming_loss": -1,
    "ranking_loss": -1,
    "average_precision": 1,
    "coverage": -1,
    "macro_auc": 1,
}
BILAS_PAPER = {  # Tables 3, 4, 10, 7 and 5
    "emotions": (0.177, 0.137, 0.827, 0.276, 0.840),
    "yeast": (0.191, 0.159, 0.770, 0.441, 0.652),
    "image": (0.152, 0.136, 0.833, 0.163, 0.845),
    "cal500": (0.136, 0.174, 0.510, 0.740, 0.582),
    "water_quality": (0.303, 0.262, 0.678, 0.636, 0.655),
    "enron": (0.049, 0.082, 0.670, 0.234, 0.679),
}
BILAS_SLACK = 0.012
TMLC_PAPER = {"yeast": (0.651, 0.638, 0.473), "cal500": (0.475, 0.470, 0.240)}  # Tables 3, 4, 2
SEARCHED = ("topic_sparsity", "label_coupling", "sign_consistency", "sample_sparsity")
TMLC_SLACK = {"yeast": 0.0, "cal500": 0.01}
N_SEEDS = 10
# The low corner of the paper's grid of α ≤ β, and the steps of Eq. 24, which the paper leaves open.
# None needs a new fit. The first setting is the default.
SETTINGS = [{}] + [
    {"sign_consistency": alpha, "sample_sparsity": beta, "sample_steps": steps}
    for alpha, beta in combinations_with_replacement((0.001, 0.01, 0.1), 2)
    for steps in (10, 20, 50)
]


def folds(X: np.ndarray, n: int, seed: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
    return list(KFold(n, shuffle=True, random_state=seed).split(X))


def bilas_figures(name: str) -> np.ndarray:
    X, Y = load_matrices(name)
    figures = []
    for train, test in folds(X, 10):
        # yeast is published already normalised.
        scaled = X if name == "yeast" else MinMaxScaler().fit(X[train]).transform(X)
        model = BiLAS(n_jobs=-1).fit(scaled[train], Y[train])
        metrics = measure(Y[test], model.predict(scaled[test]), model.gamma(scaled[test])[0])
        figures.append([getattr(metrics, metric) for metric in BILAS_METRICS])
    return np.mean(figures, axis=0)


def tmlc_figures(name: str, reinfer_topics: bool, search: bool = False) -> np.ndarray:
    X, Y = load_matrices(name)
    model = TMLC(reinfer_topics=reinfer_topics, n_jobs=-1, random_state=0)
    figures = []
    for train, test in folds(X, 5):
        scaled = MinMaxScaler().fit(X[train]).transform(X).clip(0)
        if search:
            tuned = train_matrices(X[train], Y[train], algorithm="tmlc", params={"search": True})
            model.set_params(**{key: tuned.info.params[key] for key in SEARCHED})
        held_out = np.empty(Y[train].shape)
        for inner, held in folds(train, 5):
            model.fit(scaled[train[inner]], Y[train[inner]])
            held_out[held] = model.gamma(scaled[train[held]])[0]
        cuts = [best_f1_cut(*label) for label in zip(held_out.T, Y[train].T, strict=True)]
        scores = model.fit(scaled[train], Y[train]).gamma(scaled[test])[0]
        one_cut = measure(Y[test], model.predict(scaled[test]), scores)
        by_label = measure(Y[test], scores > cuts, scores)
        figures.append([one_cut.micro_f1, one_cut.example_f1, by_label.macro_f1])
    return np.mean(figures, axis=0)


def tuned_figures(
    X: np.ndarray, Y: np.ndarray, train: np.ndarray, test: np.ndarray, seed: int
) -> list[list[float]]:
    """For the default, and for the setting that five folds of the training rows pick."""
    X = MinMaxScaler().fit(X[train]).transform(X).clip(0)

    def scores(fitted: np.ndarray, new: np.ndarray, settings: list[dict]) -> list[np.ndarray]:
        model = fit_model(X[fitted], Y[fitted], TmlcParams(), seed, SERIAL)
        return [replace(model, **each).signals(ScaledRows(X[new])).gamma for each in settings]

    truth = Y[train]
    held_out = np.empty((len(SETTINGS), *truth.shape))
    for inner, held in folds(train, 5, seed):
        held_out[:, held] = scores(train[inner], train[held], SETTINGS)
    cuts = [best_f1_cut(each, truth) for each in held_out]
    given = held_out > np.reshape(cuts, (-1, 1, 1))
    best = np.argmax((given & truth).sum(axis=(1, 2)) / (given.sum(axis=(1, 2)) + truth.sum()))
    figures = []
    for i, tested in zip((0, best), scores(train, test, [{}, SETTINGS[best]]), strict=True):
        by_label = [best_f1_cut(*label) for label in zip(held_out[i].T, truth.T, strict=True)]
        figures.append(f1_figures(Y[test], tested > cuts[i], tested > by_label))
    everything = np.ones_like(Y[test])
    return [*figures, f1_figures(Y[test], everything, everything)]


def f1_figures(truth: np.ndarray, one_cut: np.ndarray, by_label: np.ndarray) -> list[float]:
    """The paper does not say whether macro-F1 counts a label that no test row has, so both."""
    each_label = f1_score(truth, by_label, average=None, zero_division=np.nan)
    return [
        f1_score(truth, one_cut, average="micro"),
        f1_score(truth, one_cut, average="samples"),
        np.nanmean(each_label),
        each_label[truth.any(axis=0)].mean(),
    ]


def beside(paper: tuple[float, ...], ours: np.ndarray) -> list[str]:
    return [f"{theirs:.3f} / {figure:.3f}" for theirs, figure in zip(paper, ours, strict=True)]


def bilas(missed: list[str]) -> Iterator[list[str]]:
    for name, paper in BILAS_PAPER.items():
        ours = bilas_figures(name)
        yield [name, *beside(paper, ours)]
        shortfalls = (paper - ours) * list(BILAS_METRICS.values())
        if shortfalls.max() > BILAS_SLACK:
            missed.append(f"BiLAS on {name}")


def tmlc(missed: list[str]) -> Iterator[list[str]]:
    for name, paper in TMLC_PAPER.items():
        ours = tmlc_figures(name, reinfer_topics=True)
        yield [name, "default", *beside(paper, ours)]
        yield [name, "`reinfer_topics=False`", *beside(paper, tmlc_figures(name, False))]
        if name == "cal500":
            yield [name, "`search`", *beside(paper, tmlc_figures(name, True, search=True))]
        if (paper - ours)[:2].max() > TMLC_SLACK[name]:
            missed.append(f"TMLC on {name}")


def seeds(missed: list[str]) -> Iterator[list[str]]:
    """Each seed draws five folds. A cell has the mean of the seeds, and their least and most."""
    X, Y = load_matrices("cal500")
    by_fold = Parallel(n_jobs=-1)(
        delayed(tuned_figures)(X, Y.astype(bool), train, test, seed)
        for seed in range(N_SEEDS)
        for train, test in folds(X, 5, seed)
    )
    default, tuned, everything = (
        np.reshape(by_fold, (N_SEEDS, 5, 3, -1)).mean(axis=1).swapaxes(0, 1)
    )
    paper = TMLC_PAPER["cal500"]
    yield ["The paper", *(f"{figure:.3f}" for figure in (*paper, paper[-1]))]
    for form, ours in (("Default", default), ("Tuned", tuned), ("Every label given", everything)):
        yield [form, *(f"{f.mean():.3f} ({f.min():.3f} to {f.max():.3f})" for f in ours.T)]
    if (tuned.max(axis=0)[:2] < paper[:2]).any():
        missed.append("TMLC on cal500, with every seed")


F1 = ["micro_f1", "example_f1", "macro_f1"]
TABLES = {
    "bilas": (bilas, ["BiLAS, ten folds: paper / ours", *BILAS_METRICS]),
    "tmlc": (tmlc, ["TMLC, five folds: paper / ours", "Form", *F1]),
    "seeds": (seeds, ["TMLC on cal500, ten seeds", *F1, "macro_f1 of the labels in the fold"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    missed: list[str] = []
    for name in parser.parse_args().tables:
        rows, header = TABLES[name]
        print_table(header, rows(missed))
    if missed:
        sys.exit("Missed: " + ", ".join(missed))


if __name__ == "__main__":
    main()
