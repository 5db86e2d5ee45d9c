"""Whether explanations hold the strongest word: `python -m benchmarks.explanations [ROWS]`.

Each word is taken out of the text in turn, and the shorter text is scored like any other.
"""

import re
import sys

import msgspec
import numpy as np
import scipy
from joblib import Parallel, delayed

from benchmarks.harness import fastest, print_table
from benchmarks.labelled import text_records
from tagwright import train
from tagwright.readers import read_rows

WORD = re.compile(r"\w+(?:['’]\w+)*")


def _without(text: str, word: str) -> str:
    return WORD.sub(lambda found: " " if found[0].lower() == word else found[0], text)


def measure(name: str, n_texts: int) -> list[object]:
    records = text_records(name)[:2000]
    training, texts = records[::2], [record["text"] for record in records[1::2][:n_texts]]
    tagger = train(
        texts=[record["text"] for record in training],
        labels=[record["labels"] for record in training],
        n_jobs=1,
    )
    # The ceiling on an unfamiliar row's probabilities is no part of a word's weight.
    fitted, labels = msgspec.structs.replace(tagger.fitted, familiarity=None), tagger.info.labels
    hits: dict[tuple[bool, int], list[bool]] = {(g, s): [] for g in (True, False) for s in (1, -1)}
    for text in texts:
        words = sorted({word.lower() for word in WORD.findall(text)})
        rows = read_rows(tagger.columns, texts=[text, *(_without(text, word) for word in words)])
        odds = scipy.special.logit(fitted.score(rows).probabilities)
        asked = np.argsort(-odds[0])[[0, 1, 2, 4, 9]]
        names = [labels[label] for label in asked]
        [row] = tagger.predict(texts=[text], explain=True, explain_labels=names).predictions
        for label in asked:
            shown = {word.text.lower() for word in row.explanation[labels[label]].words}
            for sign in (1, -1):
                falls = sign * (odds[0, label] - odds[1:, label])
                if falls.max(initial=0) > 1e-3:
                    hits[labels[label] in row.labels, sign].append(words[falls.argmax()] in shown)
    plain, explained = fastest(
        lambda: [tagger.predict(texts=[text]) for text in texts[:20]],
        lambda: [tagger.predict(texts=[text], explain=True) for text in texts[:20]],
        rounds=2,
    )
    shares = [f"{sum(each)} of {len(each)}" for each in hits.values()]
    return [name, *shares, f"{explained / plain:.0f}"]


if __name__ == "__main__":
    n_texts = int(sys.argv[1]) if sys.argv[1:] else 60
    print_table(
        ["Set", "Given, for", "Given, against", "Not given, for", "Not given, against", "Cost"],
        Parallel(2)(delayed(measure)(name, n_texts) for name in ("banking", "arxiv")),
    )
