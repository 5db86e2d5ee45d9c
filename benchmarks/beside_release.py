"""The defaults' accuracy and training time, beside those of another copy of the code.

The two take turns to train on the same rows, with all cores.
"""

import argparse
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import tagwright
from benchmarks.harness import load_matrices, paired_lead, print_table
from benchmarks.labelled import text_records, tib_subjects

# The training rows, the splits and the options.
SETS = {
    "emotions": (400, 8, {}),
    "yeast": (1000, 3, {}),
    "medical": (600, 6, {}),
    "stackex_chess": (1000, 3, {}),
    "banking": (500, 4, {}),
    "arxiv": (1000, 2, {}),
    "cooking-train": (6000, 2, {"shortlist": 100}),
    "arxiv-4000": (4000, 1, {}),
    "tib-8000": (8000, 1, {}),
}
TEXT_FILES = {name: name for name in ("banking", "arxiv", "cooking-train")} | {
    "arxiv-4000": "arxiv"
}
MOST_TEST_ROWS = 2000


def splits(name: str) -> Iterator[tuple[dict, dict, list[list[str]]]]:
    """The fields of a training and of a prediction, and the true labels."""
    n_rows, n_splits, options = SETS[name]
    if name == "tib-8000":
        *parts, names = tib_subjects(0, tuning=True)
        field, inputs = "texts", np.array([text for texts, _ in parts for text in texts], object)
        tags = [[names[label] for label in np.flatnonzero(row)] for _, Y in parts for row in Y]
    elif name in TEXT_FILES:
        records = text_records(TEXT_FILES[name])
        field, inputs = "texts", np.array([row["text"] for row in records], object)
        tags = [row["labels"] for row in records]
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
        env=os.environ | {"PYTHONPATH": str(app)},
        check=True,
    )
    figures = []
    for (*_, truth), (given, seconds) in zip(cases, pickle.loads(done.stdout)[1:], strict=True):
        true, predicted = np.split(MultiLabelBinarizer().fit_transform(truth + given), 2)
        scores = [f1_score(true, predicted, average=kind) for kind in ("micro", "macro")]
        figures.append([*scores, seconds])
    return np.array(figures)


def compare(name: str, other: Path) -> list[str]:
    cases = list(splits(name))
    ours, theirs = (measure(cases, app) for app in (Path(tagwright.__file__).parents[1], other))
    cells = [name]
    for own, rival in zip(ours.T[:2], theirs.T[:2], strict=True):
        lead = f", {paired_lead(own - rival)}" if len(cases) > 1 else ""
        cells += [f"{own.mean():.3f}{lead}", f"{rival.mean():.3f}"]
    seconds, others = ours[:, 2].mean(), theirs[:, 2].mean()
    return [*cells, f"{seconds:.2f}", f"{others:.2f}", f"{others / seconds:.2f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other copy's app/ folder")
    parser.add_argument("--sets", nargs="+", default=list(SETS), choices=SETS)
    options = parser.parse_args()
    print_table(
        ["Set", "Micro-F1", "Other", "Macro-F1", "Other", "Seconds", "Other", "Speed-up"],
        (compare(name, options.other) for name in options.sets),
    )


if __name__ == "__main__":
    main()
