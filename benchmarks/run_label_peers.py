"""Runs one peer of `benchmarks.many_labels` in its own environment, on one thread.

Its arguments are the peer, the training and the test file, and a folder. The folder gets the model
and `result.json`. A model that is there already is only timed on single rows again.
"""

import gzip
import json
import pickle
import resource
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer

TOP, TIMED_ROWS = 5, 500
Ranker = Callable[[str], list[int]]


def fit_terms(texts: list[str], folder: Path) -> csr_matrix:
    vectoriser = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, dtype=np.float32)
    X = vectoriser.fit_transform(texts)
    (folder / "terms").write_bytes(pickle.dumps(vectoriser))
    return X.sorted_indices()


def load_terms(folder: Path) -> Callable[[str], list[tuple[int, float]]]:
    """`transform` spends most of a single row's time on checks, which would be unfair."""
    vectoriser = pickle.loads((folder / "terms").read_bytes())
    analyse, positions, idf = vectoriser.build_analyzer(), vectoriser.vocabulary_, vectoriser.idf_

    def encode(text: str) -> list[tuple[int, float]]:
        counts = Counter(map(positions.get, analyse(text)))
        counts.pop(None, None)
        columns = sorted(counts)
        values = idf[columns] * (1 + np.log([counts[column] for column in columns]))
        return list(zip(columns, (values / (np.linalg.norm(values) or 1)).tolist(), strict=True))

    return encode


def fit_omikuji(peer: str, texts: list[str], Y: csr_matrix, folder: Path) -> None:
    import omikuji

    X, data = fit_terms(texts, folder), folder / "train.txt"
    with data.open("wb") as file:
        file.write(b"%d %d %d\n" % (*X.shape, Y.shape[1]))
        dump_svmlight_file(X, Y, file, multilabel=True)
    data.write_bytes(data.read_bytes().replace(b" \n", b"\n"))
    settings = omikuji.Model.default_hyper_param()
    if peer == "bonsai":
        settings.cluster_balanced, settings.cluster_k, settings.max_depth = False, 100, 3
    omikuji.Model.train_on_data(str(data), settings, n_threads=1).save(str(folder / "model"))
    data.unlink()


def load_omikuji(folder: Path) -> Ranker:
    import omikuji

    model, encode = omikuji.Model.load(str(folder / "model")), load_terms(folder)
    model.densify_weights(0.05, n_threads=1)  # what its guide advises for quick predictions
    model.init_prediction_thread_pool(1)
    return lambda text: [label for label, _ in model.predict(encode(text), top_k=TOP)]


def fit_napkin(peer: str, texts: list[str], Y: csr_matrix, folder: Path) -> None:
    from napkinxc.models import PLT

    PLT(str(folder / "model"), threads=1, seed=1).fit(
        fit_terms(texts, folder), Y.tolil().rows.tolist()
    )


def load_napkin(folder: Path) -> Ranker:
    from napkinxc.models import PLT

    model, encode = PLT(str(folder / "model"), threads=1), load_terms(folder)
    model.load()
    return lambda text: model.predict([encode(text) or [(0, 0.0)]], top_k=TOP)[0]


_words = TfidfVectorizer().build_analyzer()


def fit_fasttext(peer: str, texts: list[str], Y: csr_matrix, folder: Path) -> None:
    import fasttext

    lines = (
        " ".join([*(f"__label__{label}" for label in labels), *_words(text)]) + "\n"
        for text, labels in zip(texts, Y.tolil().rows, strict=True)
    )
    (folder / "train.txt").write_text("".join(lines))
    # Its tutorial's tuned settings. A softmax over many thousands of labels would take days.
    settings = {"loss": "softmax", "epoch": 25, "wordNgrams": 2}
    if Y.shape[1] > 5000:
        settings = {"loss": "hs", "epoch": 50, "minCount": 2}
    model = fasttext.train_supervised(str(folder / "train.txt"), lr=1.0, thread=1, **settings)
    model.save_model(str(folder / "model"))


def load_fasttext(folder: Path) -> Ranker:
    import fasttext

    model = fasttext.load_model(str(folder / "model"))

    def rank(text: str) -> list[int]:
        # Its form for one text fails under NumPy 2.
        (names,), _ = model.predict([" ".join(_words(text))], TOP)
        return [int(name.removeprefix("__label__")) for name in names]

    return rank


PEERS = {
    "parabel": (fit_omikuji, load_omikuji),
    "bonsai": (fit_omikuji, load_omikuji),
    "napkinxc": (fit_napkin, load_napkin),
    "fasttext": (fit_fasttext, load_fasttext),
}


def read(path: str) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def main(peer: str, train: str, test: str, place: str) -> None:
    (fit, load), folder = PEERS[peer], Path(place)
    texts, saved = [record["text"] for record in read(test)], folder / "result.json"
    if saved.exists():
        result, rank = json.loads(saved.read_text()), load(folder)
    else:
        folder.mkdir(parents=True, exist_ok=True)
        records, labels = read(train), MultiLabelBinarizer(sparse_output=True)
        Y = labels.fit_transform([record["labels"] for record in records])
        started = time.perf_counter()
        fit(peer, [record["text"] for record in records], Y, folder)
        result = {"training_seconds": time.perf_counter() - started}
        result["peak_bytes"] = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        rank = load(folder)
        result["best"] = [labels.classes_[rank(text)].tolist() for text in texts]
    seconds = []
    for text in texts[:: max(len(texts) // TIMED_ROWS, 1)]:
        started = time.perf_counter()
        rank(text)
        seconds.append(time.perf_counter() - started)
    saved.write_text(json.dumps(result | {"row_seconds": float(np.median(seconds))}))


if __name__ == "__main__":
    main(*sys.argv[1:])
