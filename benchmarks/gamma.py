"""Whether Γ agrees with the labels: the pairs' votes as fitted, and as the service aligns them.

Exits with 1 if a target is missed.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import KFold

from benchmarks.harness import print_table
from benchmarks.labelled import fit, public_set
from tagwright.readers import read_file
from tagwright.rows.dataset import Dataset
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.training.precompile import precompile
from tagwright.training.reports.ranking import rank_rows

WITH_TARGETS = ["tickets", "banking", "medical"]
OTHERS = ["emotions", "enron"]
AS_FITTED = {"balance": 0.0, "pooling": 0.0, "align": False}
MOST_UNDER, WIDEST_GAP = 0.10, 0.03
N_FOLDS = 5


def load(name: str) -> Dataset:
    if name == "tickets":
        return read_file(Path(__file__).parents[1] / "examples" / "tickets.csv")
    return public_set(name)


def measure(train: Dataset, test: Dataset, params: dict) -> list[float]:
    started = time.process_time()
    tagger = fit(train, params=params)
    seconds = time.process_time() - started
    decided, truth = tagger.decide(test.rows, ChoiceOptions()), test.labels.toarray() > 0
    scores, given = decided.scores, decided.chosen
    above = scores.gamma > scores.gamma_threshold[:, None]
    return [
        (given & ~above).sum() / given.sum(),
        np.nanmean(rank_rows(truth, scores.gamma).average_precision),
        np.nanmean(rank_rows(truth, scores.probabilities).average_precision),
        2 * (above & truth).sum() / (above.sum() + truth.sum()),
        seconds,
    ]


def run(name: str, fold: int) -> list[list[float]]:
    whole = load(name)
    splits = KFold(N_FOLDS, shuffle=True, random_state=0).split(np.arange(len(whole.rows)))
    train, test = map(whole.take, list(splits)[fold])
    fit(train.take(np.arange(40)))  # so that loading the kernels is not timed
    return [measure(train, test, params) for params in (AS_FITTED, {})]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=WITH_TARGETS + OTHERS)
    parser.add_argument("--folds", type=int, default=3, help=f"how many of the {N_FOLDS} to run")
    arguments = parser.parse_args()
    precompile()
    rows, missed = [], []
    for name in arguments.sets:
        runs = Parallel(n_jobs=-1)(delayed(run)(name, fold) for fold in range(arguments.folds))
        before, after = np.mean(runs, axis=0)
        cells = [f"{old:.3f} / {new:.3f}" for old, new in zip(before[:4], after[:4], strict=True)]
        rows.append([name, *cells, f"{after[4] / before[4]:.2f}"])
        under, of_gamma, of_probabilities = after[:3]
        agrees = under <= MOST_UNDER and of_gamma >= of_probabilities - WIDEST_GAP
        if of_probabilities < before[2] or (name in WITH_TARGETS and not agrees):
            missed.append(name)
    print("As fitted / aligned\n")
    precisions = ["Γ's average precision", "The probabilities'"]
    header = ["Set", "Given labels not above Γ's threshold", *precisions, "Micro-F1 of Γ's rule"]
    print_table([*header, "Training time, aligned ÷ as fitted"], rows)
    if missed:
        sys.exit("Missed: " + ", ".join(missed))


if __name__ == "__main__":
    main()
