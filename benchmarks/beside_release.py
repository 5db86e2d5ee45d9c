"""The defaults' accuracy and training time, beside those of another copy of the code.

Both train on the same rows, at the same time, on one core each.
"""

import argparse
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import tagwright
from benchmarks.harness import load_matrices, paired_lead, print_table
from benchmarks.labelled import text_records

# The training rows, the splits and the options.
SETS = {
    "emotions": (400, 8, {}),
    "yeast": (1000, 3, {}),
    "medical": (600, 6, {}),
    "stackex_chess": (1000, 3, {}),
    "banking": (500, 4, {}),
    "arxiv": (1000, 2, {}),
    "cooking-train": (6000, 2, {"shortlist": 100}),
}
TEXT_SETS, MOST_TEST_ROWS = ("banking", "arxiv", "cooking-train"), 2000


def splits(name: str) -> Iterator[tuple[dict, dict, list[list[str]]]]:
    """The fields of a training and of a prediction, and the true labels."""
    n_rows, n_splits, options = SETS[name]
    if name in TEXT_SETS:
        field, inputs = "texts", np.array([row["text"] for row in text_records(name)], object)
        tags = [row["labels"] for row in text_records(name)]
    else:
        field, (inputs, Y) = "features", load_matrices(name)
        tags = [[f"L{label}" for label in np.flatnonzero(row)] for row in Y]
    for seed in range(n_splits):
        order = np.random.default_rng(seed).permutation(len(tags))
        train, test = order[:n_rows], order[n_rows:][:MOST_TEST_ROWS]
        training = {field: inputs[train].tolist(), "labels": [tags[row] for row in train]}
        yield training | options, {field: inputs[test].tolist()}, [tags[row] for row in test]


def measure(cases: list[tuple[dict, dict, list[list[str]]]], app: Path) -> np.ndarray:
    """Shape (splits, 3): micro-F1, macro-F1 and seconds."""
    # A first, small training loads the kernels, and is not counted.
    training, test, _ = cases[0]
    small = {
        key: value[:60] if isinstance(value, list) else value for key, value in training.items()
    }
    done = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("run_training.py")],
        input=pickle.dumps([(small, test), *(case[:2] for case in cases)]),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": str(app), "OMP_NUM_THREADS": "1"},
        check=True,
    )
    figures = []
    for (*_, truth), (given, seconds) in zip(cases, pickle.loads(done.stdout)[1:], strict=True):
        true, predicted = np.split(MultiLabelBinarizer().fit_transform(truth + given), 2)
        scores = [f1_score(true, predicted, average=kind) for kind in ("micro", "macro")]
        figures.append([*scores, seconds])
    return np.array(figures)


def compare(name: str, other: Path) -> list[str]:
    with ThreadPoolExecutor(2) as pool:
        apps = (Path(tagwright.__file__).parents[1], other)
        ours, theirs = pool.map(partial(measure, list(splits(name))), apps)
    cells = [name]
    for own, rival in zip(ours.T[:2], theirs.T[:2], strict=True):
        cells += [f"{own.mean():.3f}", paired_lead(own - rival)]
    return [*cells, *(f"{each[:, 2].mean():.2f}" for each in (ours, theirs))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other copy's app/ folder")
    parser.add_argument("--sets", nargs="+", default=list(SETS), choices=SETS)
    options = parser.parse_args()
    print_table(
        ["Set", "Micro-F1", "Lead", "Macro-F1", "Lead", "Seconds", "The other's seconds"],
        (compare(name, options.other) for name in options.sets),
    )


if __name__ == "__main__":
    main()
