"""Long texts under 100 labels of very mixed frequency, beside balanced logistic regression."""

import argparse
import time

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MultiLabelBinarizer

import tagwright
from benchmarks.harness import print_table
from benchmarks.labelled import Texts, tib_subjects
from benchmarks.peers import one_vs_rest
from tagwright.training.reports.metrics import measure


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
    train, (texts, truth), names = tib_subjects(0 if tuning else 1, tuning=tuning)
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
