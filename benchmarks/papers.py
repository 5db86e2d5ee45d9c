"""The papers' figures beside ours. Exits with 1 if one is missed by more than it may be."""

import sys

import numpy as np
from sklearn.model_selection import KFold
from sklearn.preprocessing import MinMaxScaler

from benchmarks.harness import load_matrices, print_table, train_matrices
from tagwright import TMLC, BiLAS
from tagwright.algorithms.cuts import best_f1_cut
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


def folds(X: np.ndarray, n: int) -> list[tuple[np.ndarray, np.ndarray]]:
    return list(KFold(n, shuffle=True, random_state=0).split(X))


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


def beside(paper: tuple[float, ...], ours: np.ndarray) -> list[str]:
    return [f"{theirs:.3f} / {figure:.3f}" for theirs, figure in zip(paper, ours, strict=True)]


def main() -> None:
    missed, rows = [], []
    for name, paper in BILAS_PAPER.items():
        ours = bilas_figures(name)
        rows.append([name, *beside(paper, ours)])
        shortfalls = (paper - ours) * list(BILAS_METRICS.values())
        if shortfalls.max() > BILAS_SLACK:
            missed.append(f"BiLAS on {name}")
    print("BiLAS, ten folds: paper / ours\n")
    print_table(["Set", *BILAS_METRICS], rows)
    rows = []
    for name, paper in TMLC_PAPER.items():
        ours = tmlc_figures(name, reinfer_topics=True)
        rows.append([name, "default", *beside(paper, ours)])
        rows.append([name, "`reinfer_topics=False`", *beside(paper, tmlc_figures(name, False))])
        if name == "cal500":
            rows.append([name, "`search`", *beside(paper, tmlc_figures(name, True, search=True))])
        if (paper - ours)[:2].max() > TMLC_SLACK[name]:
            missed.append(f"TMLC on {name}")
    print("TMLC, five folds: paper / ours\n")
    print_table(["Set", "Form", "micro_f1", "example_f1", "macro_f1"], rows)
    if missed:
        sys.exit("Missed: " + ", ".join(missed))


if __name__ == "__main__":
    main()
