"""Pretrained encoders: accuracy from few texts, the rate, and the vectors themselves.

    python -m benchmarks.encoders banking
    python -m benchmarks.encoders rate vectors setfit --peers /tmp/peers/bin/python

`--peers` is the Python of another environment, with sentence-transformers, setfit and fastembed.
Banking is trained on two of its twenty folds and tested on the others.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from joblib import cpu_count
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_union
from sklearn.preprocessing import MultiLabelBinarizer

import tagwright
from benchmarks.harness import data_folder, paired_lead, print_table
from tagwright.pretrained.loading import fetch, start, start_locally
from tagwright.pretrained.table import Entry, Table

EXPORT, ORIGINAL = "Xenova/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"
OTHER_LANGUAGES = [
    "Meine Karte wurde zweimal belastet.",
    "Où est mon colis ?  Il n’est  jamais arrivé…",
    "パスワードを忘れました",
    "मेरा खाता बंद हो गया है",
    "لم أستلم المبلغ المسترد 🙂",
    "",
]


class Banking:
    def __init__(self) -> None:
        with gzip.open(data_folder() / "texts" / "banking.jsonl.gz") as lines:
            rows = [json.loads(line) for line in lines]
        self.descriptions = json.loads((data_folder() / "texts/banking-labels.json").read_text())
        self.names = sorted(self.descriptions)
        self.texts = np.array([row["text"] for row in rows], object)
        self.Y = MultiLabelBinarizer(classes=self.names).fit_transform(r["labels"] for r in rows)
        self._splits = np.array([row["fold"] // 2 for row in rows])

    def split(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        return np.flatnonzero(self._splits == number), np.flatnonzero(self._splits != number)

    def train(self, rows: np.ndarray, named: bool = True, **spec: object) -> "tagwright.Tagger":
        names = self.names if named else [f"L{number}" for number in range(len(self.names))]
        texts = list(self.texts[rows])
        return tagwright.train(texts=texts, labels=self.Y[rows], label_names=names, **spec)

    def chosen(self, tagger: "tagwright.Tagger", rows: np.ndarray) -> np.ndarray:
        answers = tagger.predict(texts=list(self.texts[rows]), max_scores=1).predictions
        marks = MultiLabelBinarizer(classes=tagger.info.labels)
        return marks.fit_transform(answer.labels for answer in answers)

    def f1(self, chosen: np.ndarray, rows: np.ndarray) -> list[float]:
        kinds = ("micro", "macro")
        return [f1_score(self.Y[rows], chosen, average=kind, zero_division=0) for kind in kinds]


def banking(options: argparse.Namespace) -> None:
    data = Banking()
    network = start_locally("english", lambda _: None)
    network.memo = {}  # Every tagger shares this copy, so each text is embedded once.
    vectors = network.embed(list(data.texts))
    specs = {
        "encoder": {"encoder": "english"},
        "no encoder": {},
        "encoder, descriptions": {"encoder": "english", "label_descriptions": data.descriptions},
        "no encoder, descriptions": {"label_descriptions": data.descriptions},
        "encoder, labels numbered": {"encoder": "english", "named": False},
        "no encoder, labels numbered": {"named": False},
    }
    peer = "logistic regression, embeddings and TF-IDF"
    scores = {name: [] for name in (*specs, peer)}
    for train, test in map(data.split, range(options.splits or 10)):
        for name, spec in specs.items():
            tagger = data.train(train, algorithm=options.algorithm, **spec)
            scores[name].append(data.f1(data.chosen(tagger, test), test))
        scores[peer].append(data.f1(_tuned_logistic(data, vectors, train, test), test))
    rows = []
    for name, own in scores.items():
        lead = paired_lead(np.subtract(scores["encoder"], own)[:, 0])
        rows.append([name, *(f"{value:.3f}" for value in np.mean(own, axis=0)), lead])
    print_table([options.algorithm, "Micro-F1", "Macro-F1", "The first row's lead"], rows)


def _tuned_logistic(
    data: Banking, vectors: np.ndarray, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """The penalty, the classes' weights and one cut are chosen by three-fold cross-validation."""
    terms = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
    ).fit(data.texts[train])
    X = hstack([terms.transform(data.texts) / 2**0.5, csr_array(vectors)], format="csr")
    # A penalised fit lies in the span of the training rows, where it is the same and far quicker.
    basis = np.linalg.svd(X[train].toarray(), full_matrices=False)[2]
    X = X @ basis.T

    def probabilities(fit: np.ndarray, rows: np.ndarray, setting: dict) -> np.ndarray:
        out = np.zeros((len(rows), data.Y.shape[1]))
        for label in np.flatnonzero(data.Y[fit].any(axis=0)):
            model = LogisticRegression(solver="liblinear", intercept_scaling=3, **setting)
            out[:, label] = model.fit(X[fit], data.Y[fit, label]).predict_proba(X[rows])[:, 1]
        return out

    trials = []
    for setting in ({"C": C, "class_weight": w} for C in (1, 10, 100) for w in (None, "balanced")):
        held = np.zeros(data.Y[train].shape)
        for fit, rows in KFold(3, shuffle=True, random_state=0).split(train):
            held[rows] = probabilities(train[fit], train[rows], setting)
        for cut in np.arange(0.05, 0.7, 0.025):
            right = (data.Y[train] * (held >= cut)).sum()
            trials.append((right / (data.Y[train].sum() + (held >= cut).sum()), cut, setting))
    _, cut, setting = max(trials, key=lambda trial: trial[0])
    return probabilities(train, test, setting) >= cut


def rate(options: argparse.Namespace) -> None:
    sentences = list(Banking().texts[: options.texts])
    paragraphs = [" ".join(sentences[i : i + 6]) for i in range(0, len(sentences), 6)]
    rows = []
    for kind, texts in {"sentences": sentences, "paragraphs": paragraphs}.items():
        texts = list(dict.fromkeys(texts))
        theirs = _ask(options, "fastembed", model=EXPORT, texts=texts, threads=cpu_count())
        for entry in (Entry("the same export", EXPORT), Table({}).find("english")):
            network, seconds = start(entry, fetch(entry)), []
            for _ in range(2):
                started = time.perf_counter()
                network.embed(texts)
                seconds.append(time.perf_counter() - started)
            rates = [f"{len(texts) / each:.0f}" for each in (min(seconds), theirs["seconds"])]
            rows.append([kind, entry.name, *rates, f"{theirs['seconds'] / min(seconds):.2f}"])
    print_table(["Texts", "Model", "Tagwright, a second", "fastembed", "Ratio"], rows)


def vectors(options: argparse.Namespace) -> None:
    sentences = list(Banking().texts[:20])
    texts = [*sentences, *OTHER_LANGUAGES, " ".join(sentences[:6])]
    entries = [*Table({}).entries.values(), Entry("an export", EXPORT)]
    entries.append(Entry("a prefix", "intfloat/e5-small-v2"))
    # That prefix is from its model card: its files do not say so.
    prefixes = {entry.hub_id: "" for entry in entries[:2]} | {entries[3].hub_id: "query: "}
    answers = _ask(options, "vectors", prefixes=prefixes, texts=texts)

    def row(entry: Entry) -> list[object]:
        network = start(entry, fetch(entry))
        theirs = answers[ORIGINAL if entry.source == EXPORT else entry.hub_id]
        gap = np.abs(network.embed(texts) - theirs["vectors"]).max()
        windows = f"{network.details.window} / {theirs['window']}"
        return [entry.name, entry.hub_id, f"{gap:.1e}", windows]

    header = ["Entry", "Model", "Largest difference", "Window, ours / theirs"]
    print_table(header, map(row, entries))


def setfit(options: argparse.Namespace) -> None:
    data, rows = Banking(), []
    data.train(data.split(0)[0], encoder="english")  # Downloads and compiles, untimed.
    for number in range(options.splits or 3):
        train, test = data.split(number)
        theirs = _ask(
            options,
            "setfit",
            model=ORIGINAL,
            texts=list(data.texts[train]),
            labels=data.Y[train].tolist(),
            test=list(data.texts[test]),
            iterations=options.iterations,
        )
        started = time.perf_counter()
        tagger = data.train(train, algorithm=options.algorithm, encoder="english")
        seconds = time.perf_counter() - started
        ours = data.f1(data.chosen(tagger, test), test)[0]
        del tagger  # So that the next one pays for loading the encoder too.
        heads, cuts = np.array(theirs["probabilities"]), np.arange(0.05, 0.95, 0.025)
        default = data.f1(heads[0] >= 0.5, test)[0]
        best = max(data.f1(head >= cut, test)[0] for head in heads for cut in cuts)
        scores = [f"{value:.3f}" for value in (ours, default, best)]
        rows.append([number, *scores, f"{seconds:.1f}", f"{theirs['seconds']:.0f}"])
    header = ["Micro-F1", "SetFit's", "At its best, in hindsight", "Seconds", "SetFit's"]
    print_table(["Split", *header], rows)


def _ask(options: argparse.Namespace, task: str, **fields: object) -> dict:
    if options.peers is None:
        raise SystemExit("This part needs --peers.")
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder) / "exchange.json"
        exchange.write_text(json.dumps(fields))
        script = Path(__file__).resolve().with_name("run_encoder_peers.py")
        command = [options.peers, "-P", script, task, exchange]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr[-2000:])
        return json.loads(exchange.read_text())


def main() -> None:
    parts = {part.__name__: part for part in (banking, rate, vectors, setfit)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--peers", help="the Python that has the peers")
    parser.add_argument("--algorithm", default="bilas")
    parser.add_argument("--splits", type=int, help="10 for banking and 3 for setfit")
    parser.add_argument("--texts", type=int, default=600, help="for the rate")
    parser.add_argument("--iterations", type=int, default=20, help="SetFit's pairs, as its paper's")
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
