"""Banking's micro-F1 as rows are labelled, from none: at random, or as the model asks for them.

The published folds 14 to 19 are the test rows. The defaults were chosen on the other folds, which
are the pool here.
"""

import argparse
import json
from itertools import product

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.harness import data_folder, print_table
from benchmarks.labelled import text_records
from tagwright.pretrained.loading import start_locally
from tagwright.readers import read_rows
from tagwright.training import rows_to_ask, train

FIRST_TEST_FOLD = 14
# The encoder, whether the labels are described, and whether the model picks the rows.
SETUPS = {
    "`english`, descriptions": ("english", True, False),
    "`english`, descriptions, asked rows": ("english", True, True),
    "`english`, names": ("english", False, False),
    "No encoder, descriptions": (None, True, False),
}
_vectors: dict = {}


def learning_curve(setup: str, seed: int, sizes: list[int]) -> list[float]:
    encoder, described, asks = SETUPS[setup]
    network = start_locally("english", lambda _: None)
    network.memo = _vectors  # Every tagger of this process shares it, so a text is embedded once.
    descriptions = json.loads((data_folder() / "texts" / "banking-labels.json").read_text())
    entries = {
        name: {"description": text} if described else {} for name, text in descriptions.items()
    }
    records = text_records("banking")
    pool = [row for row in records if row["fold"] < FIRST_TEST_FOLD]
    test = [row for row in records if row["fold"] >= FIRST_TEST_FOLD]
    marks = MultiLabelBinarizer(classes=list(entries)).fit([])
    order, tagger, figures = np.random.default_rng(seed).permutation(len(pool)), None, []
    for done, size in zip([0, *sizes], sizes, strict=False):
        if asks and tagger is not None:
            rest = order[done:]
            waiting = read_rows(tagger.columns, texts=[pool[row]["text"] for row in rest])
            asked, _ = rows_to_ask(tagger, waiting, size - done, n_jobs=1)
            order[done:] = np.append(rest[asked], np.delete(rest, asked))
        tagger = train(
            texts=[pool[row]["text"] for row in order],
            labels=[pool[row]["labels"] if at < size else None for at, row in enumerate(order)],
            scheme={"labels": entries},
            encoder=encoder,
            empty_tags="none",
            n_jobs=1,
        )
        given = tagger.predict(texts=[row["text"] for row in test], max_scores=1).predictions
        truth = marks.transform([row["labels"] for row in test])
        figures.append(
            f1_score(truth, marks.transform([row.labels for row in given]), average="micro")
        )
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--rows", type=int, nargs="+", default=[0, 5, 10, 19, 20, 30, 50, 100, 200])
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    runs = product(SETUPS, range(options.seeds))
    curves = Parallel(options.jobs)(delayed(learning_curve)(*run, options.rows) for run in runs)
    figures = np.reshape(curves, (len(SETUPS), options.seeds, -1))
    falls = (np.maximum.accumulate(figures, axis=2) - figures).max(axis=(1, 2))
    print_table(
        ["Labelled rows", *map(str, options.rows), "Worst fall in any run"],
        (
            [setup, *(f"{figure:.3f}" for figure in (*means, fall))]
            for setup, means, fall in zip(SETUPS, figures.mean(axis=1), falls, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
