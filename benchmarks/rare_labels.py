"""Long texts under 100 labels of very mixed frequency, beside balanced logistic regression."""

import argparse
import time
from collections import Counter

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MultiLabelBinarizer

import tagwright
from benchmarks.harness import print_table
from benchmarks.labelled import text_records
from benchmarks.peers import one_vs_rest
from tagwright.training.reports.metrics import measure

N_LABELS, N_ROWS, SHORTEST = 100, 8000, 400
Texts = tuple[list[str], np.ndarray]


def subjects(draw: int, *, tuning: bool) -> tuple[Texts, Texts, list[str]]:
    """Training and test rows. For `tuning`, both come from TIB's training file."""
    train = [record for record in text_records("tib-train") if len(record["text"]) >= SHORTEST]
    test = [record for record in text_records("tib-dev") if len(record["text"]) >= SHORTEST]
    train = [train[row] for row in np.random.default_rng(draw).permutation(len(train))]
    if tuning:
        train, test = train[len(train) // 4 :], train[: len(train) // 4]
    ranked = Counter(label for record in train for label in record["labels"]).most_common()
    # Each draw has subjects of its own, from the commonest to those with a handful of rows.
    ranks = 3 * (np.geomspace(1, 2500, N_LABELS).astype(int) + np.arange(N_LABELS)) - 3 + draw
    names = [ranked[rank][0] for rank in ranks]

    def rows(records: list[dict]) -> Texts:
        tags = [set(record["labels"]) & set(names) for record in records]
        kept = [row for row, own in enumerate(tags) if own][:N_ROWS]
        Y = MultiLabelBinarizer(classes=names).fit_transform([tags[row] for row in kept])
        return [records[row]["text"] for row in kept], Y

    return rows(train), rows(test), names


def balanced_logistic(train: Texts, texts: list[str], C: float) -> np.ndarray:
    terms = TfidfVectorizer(sublinear_tf=True).fit(train[0])
    model = LogisticRegression(C=C, class_weight="balanced", solver="liblinear")
    return one_vs_rest(model, terms.transform(train[0]), train[1], terms.transform(texts)) > 0.5


def ours(train: Texts, texts: list[str], names: list[str], **spec: object) -> np.ndarray:
    tagger = tagwright.train(texts=train[0], labels=train[1], label_names=names, **spec)
    given = [each.labels for each in tagger.predict(texts=texts, max_scores=0).predictions]
    return MultiLabelBinarizer(classes=tagger.info.labels).fit_transform(given)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="the draw that defaults may follow")
    tuning = parser.parse_args().tuning
    train, (texts, truth), names = subjects(0 if tuning else 1, tuning=tuning)
    counts = train[1].sum(axis=0)
    print(f"{len(train[0]):,} rows; a label has {counts.min()} to {counts.max():,} of them\n")
    numbered = [f"L{column}" for column in range(len(names))]
    tools = {
        **{f"balanced logistic, C = {C}": (balanced_logistic, C) for C in (1, 10, 100)},
        "bilas": (ours, names),
        "bilas, with numbers for names": (ours, numbered),
    }

    def row(tool: str) -> list[str]:
        (function, argument), started = tools[tool], time.perf_counter()
        given = function(train, texts, argument)
        seconds, found = time.perf_counter() - started, measure(truth, given, 1.0 * given)
        return [tool, f"{found.micro_f1:.3f}", f"{found.macro_f1:.3f}", f"{seconds:.0f} s"]

    print_table(["Tool", "Micro-F1", "Macro-F1", "Training and tagging"], map(row, tools))


if __name__ == "__main__":
    main()
