"""Whether answers can be applied unread: `python -m benchmarks.trust [PART...]`.

The parts are novelty, precision, words and cost. The first needs the extra `encoders`.
"""

import re
import sys
from collections.abc import Iterator
from functools import cache, partial

import msgspec
import numpy as np
from joblib import Parallel, delayed

from benchmarks.harness import fastest, print_table
from benchmarks.labelled import banking_folds, fit, public_set, text_records
from tagwright import Tagger
from tagwright.pretrained.loading import start_locally
from tagwright.readers import read_inline, read_rows
from tagwright.rows.dataset import Dataset
from tagwright.schemas.prediction import ChoiceOptions, PredictOptions

ALGORITHMS = ("bilas", "tmlc", "auto")
PRECISION_SETS = ("emotions", "medical", "enron", "image", "banking", "yeast", "yahoo_arts")
N_SPLITS, WANTED = 5, 0.9


def banking() -> tuple[Dataset, Dataset]:
    """Sixteen of the published folds to train on, and four to test on."""
    whole, test = public_set("banking"), banking_folds() >= 16
    return whole.take(np.flatnonzero(~test)), whole.take(np.flatnonzero(test))


@cache
def models(name: str) -> tuple[list[Tagger], Dataset]:
    """One for each algorithm, trained on 800 rows, and 400 other rows."""
    whole = public_set(name)
    order = np.random.default_rng(0).permutation(len(whole.rows))
    train, test = whole.take(order[:800]), whole.take(order[-400:])
    return Parallel(n_jobs=-1)(delayed(fit)(train, algorithm=a) for a in ALGORITHMS), test


def embed(texts: list[str], model: str) -> np.ndarray:
    return start_locally(model, lambda _: None).embed(texts)


def novelty() -> None:
    train, test = banking()
    own, cooking = (
        test.rows.strings["text"],
        [r["text"] for r in text_records("cooking-test")[:1000]],
    )
    generator = np.random.default_rng(0)
    gibberish = ["".join(generator.choice(list("abcdefghijklmnopqrstuvwxyz    "), 50)) for _ in own]
    vectors, own_vectors = (embed(texts, "english") for texts in (train.rows.strings["text"], own))
    embedded = read_inline(features=vectors, labels=train.labels, label_names=train.label_names)
    width = vectors.shape[1]
    strangers = {
        "Cooking": embed(cooking, "english"),
        "Permuted": own_vectors[:, generator.permutation(width)],
        "Other encoder": embed(own, "multilingual")[:, :width],
    }
    junk = np.vstack([np.zeros(width), np.full(width, np.nan), generator.normal(size=(200, width))])

    def novel(tagger: Tagger, **rows: object) -> str:
        return f"{np.mean([row.novel for row in tagger.predict(**rows).predictions]):.3f}"

    def highest(tagger: Tagger, **rows: object) -> str:
        """Of the labels that most training rows lack."""
        rare = tagger.fitted.label_counts < tagger.info.n_rows / 2
        return f"{tagger.score(read_rows(tagger.columns, **rows)).probabilities[:, rare].max():.2f}"

    def rows() -> Iterator[list[object]]:
        taggers = Parallel(n_jobs=-1)(
            delayed(fit)(data, algorithm=name) for data in (train, embedded) for name in ALGORITHMS
        )
        for name, tagger in zip(ALGORITHMS, taggers, strict=False):
            shares = [novel(tagger, texts=texts) for texts in (own, cooking)]
            yield ["text", name, *shares, "", "", highest(tagger, texts=["", None, *gibberish]), ""]
        for name, tagger in zip(ALGORITHMS, taggers[len(ALGORITHMS) :], strict=True):
            shares = [novel(tagger, features=X) for X in (own_vectors, *strangers.values())]
            whole, halved = (tagger.predict(features=own_vectors * k).predictions for k in (1, 0.5))
            changed = sum(a.labels != b.labels for a, b in zip(whole, halved, strict=True))
            yield ["embeddings", name, *shares, highest(tagger, features=junk), changed]

    last = ["Highest probability for junk", "Rows changed by halving"]
    print_table(["Input", "Algorithm", "Own test rows", *strangers, *last], rows())


def _precision_run(name: str, seed: int) -> tuple[float, float, float]:
    """The precision delivered, its recall, and the recall of the best cut in hindsight."""
    whole = public_set(name)
    order = np.random.default_rng(seed).permutation(len(whole.rows))
    train, test = (whole.take(np.sort(part)) for part in np.split(order, [len(order) * 2 // 3]))
    decided = fit(train, seed=seed).decide(test.rows, ChoiceOptions(precision=WANTED))
    truth = test.labels.toarray().astype(bool)
    hits = np.cumsum(truth.ravel()[np.argsort(-decided.ranked, axis=None)])
    best = hits[hits >= WANTED * np.arange(1, len(hits) + 1)].max(initial=0)
    given = truth[decided.chosen]
    return given.mean() if len(given) else np.nan, given.sum() / truth.sum(), best / truth.sum()


def precision() -> None:
    def rows() -> Iterator[list[object]]:
        for name in PRECISION_SETS:
            runs = Parallel(n_jobs=-1)(delayed(_precision_run)(name, s) for s in range(N_SPLITS))
            delivered, recall, best = np.array(runs).T
            yield [
                name,
                f"{len(public_set(name).rows):,}",
                ", ".join("none" if np.isnan(each) else f"{each:.3f}" for each in delivered),
                np.count_nonzero(delivered < WANTED),
                f"{recall.mean():.3f}",
                f"{best.mean():.3f}",
                f"{recall.mean() / best.mean():.2f}",
            ]

    print_table(["Set", "Rows", "Delivered", "Short", "Recall", "In hindsight", "Kept"], rows())


def _without(text: str, words: list[str]) -> str:
    return re.sub(rf"(?i)(?<![\w'])({'|'.join(map(re.escape, words))})(?![\w'])", " ", text)


def words() -> None:
    taggers, test = models("banking")
    generator = np.random.default_rng(0)

    def row(name: str, tagger: Tagger) -> list[object]:
        texts, wins = test.rows.strings["text"], []
        answers = tagger.predict(texts=texts, explain=True).predictions
        for text, answer in zip(texts, answers, strict=True):
            for label, parts in answer.explanation.items():
                top = [word.text for word in parts.words if word.weight > 0][:3]
                others = sorted(set(re.findall(r"[\w']+", _without(text, top).lower())))
                if top and len(others) >= 3:
                    shorter = [
                        _without(text, top),
                        _without(text, generator.permutation(others)[:3]),
                    ]
                    first, second = tagger.predict(texts=shorter).predictions
                    wins.append(first.probabilities[label] < second.probabilities[label])
        return [name, len(wins), f"{np.mean(wins):.3f}"]

    table = map(row, ALGORITHMS, taggers)
    print_table(["Algorithm", "Labels explained", "The top words matter more"], table)


def cost() -> None:
    def rows() -> Iterator[list[object]]:
        for name in ("banking", "yeast"):
            taggers, test = models(name)
            singles = [test.rows.take(np.array([row])) for row in range(100)]
            for algorithm, tagger in zip(ALGORITHMS, taggers, strict=True):
                blind = Tagger(
                    tagger.info, msgspec.structs.replace(tagger.fitted, familiarity=None)
                )
                calls = [(blind, False), (tagger, False), (tagger, True)]
                without, plain, explained = fastest(
                    *(partial(_answer_each, singles, *call) for call in calls), rounds=7
                )
                figures = [f"{plain / without - 1:+.0%}", f"{explained / plain:.1f}"]
                yield [name, algorithm, f"{1e6 * plain / len(singles):.0f}", *figures]

    header = ["Set", "Algorithm", "µs a row", "Familiarity adds", "Explanation, in predictions"]
    print_table(header, rows())


def _answer_each(singles: list, tagger: Tagger, explain: bool) -> None:
    options = PredictOptions()
    for row in singles:
        msgspec.json.encode(tagger.answer(row, options, explain=explain))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (novelty, precision, words, cost)}
    for wanted in sys.argv[1:] or parts:
        parts[wanted]()
