"""`fine_tune` beside the frozen encoder and a plain fine-tuning: accuracy, and what it costs.

    python -m benchmarks.tuning accuracy --sets 50 200 banking goemotions
    python -m benchmarks.tuning cost

It needs the extra `tuning`. Defaults were chosen on banking's folds 0 to 7 and on rows of
GoEmotions' `train.tsv`, so nothing is tested on those.
"""

import argparse
import time
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import f1_score, precision_recall_curve
from sklearn.preprocessing import MultiLabelBinarizer

import tagwright
from benchmarks.harness import data_folder, fastest, print_table
from benchmarks.labelled import banking_folds, text_records
from tagwright.pretrained.families import bert_name

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PLAIN_EPOCHS = {"50": 50, "200": 25, "banking": 10, "goemotions": 2}


class Texts(NamedTuple):
    texts: list[str]
    Y: np.ndarray
    names: list[str]

    def take(self, rows: np.ndarray) -> "Texts":
        return Texts([self.texts[row] for row in rows], self.Y[rows], self.names)


def banking() -> Texts:
    records, marks = text_records("banking"), MultiLabelBinarizer()
    Y = marks.fit_transform(record["labels"] for record in records)
    return Texts([record["text"] for record in records], Y, list(marks.classes_))


def goemotions(part: str) -> Texts:
    folder = data_folder() / "files" / "goemotions"
    names = (folder / "labels.txt").read_text().split()
    rows = [line.split("\t") for line in (folder / f"{part}.tsv").read_text().splitlines()]
    marks = MultiLabelBinarizer(classes=list(map(str, range(len(names)))))
    Y = marks.fit_transform(row[1].split(",") for row in rows)
    return Texts([row[0] for row in rows], Y, names)


def splits(name: str, n_splits: int) -> list[tuple[Texts, Texts]]:
    if name == "goemotions":
        return [(goemotions("train"), goemotions("test"))]
    data, folds = banking(), banking_folds()
    if name == "banking":
        return [(data.take(np.flatnonzero(folds < 16)), data.take(np.flatnonzero(folds >= 16)))]
    test, chance = data.take(np.flatnonzero(folds >= 8)), np.random.default_rng(0)
    pairs = (np.flatnonzero(folds // 2 == pair) for pair in range(n_splits))
    return [(data.take(chance.permutation(rows)[: int(name)]), test) for rows in pairs]


def train(data: Texts, **spec: object) -> "tagwright.Tagger":
    rows = {"texts": data.texts, "labels": data.Y, "label_names": data.names}
    return tagwright.train(**rows, encoder="english", **spec)


def ours(name: str, data: Texts, test: Texts, tuned: bool) -> tuple[np.ndarray, float]:
    optimize = "macro_f1" if name == "goemotions" else "micro_f1"
    tagger = train(data, fine_tune=tuned, optimize=optimize, n_jobs=1)
    answers = tagger.predict(texts=test.texts, max_scores=1).predictions
    chosen = MultiLabelBinarizer(classes=test.names).fit_transform(x.labels for x in answers)
    return chosen, tagger.info.report.metrics.micro_f1


def plain(name: str, data: Texts, test: Texts) -> tuple[np.ndarray, float]:
    """Every layer, under a linear head on the mean, which learns far faster than the stock head.

    GoEmotions' cuts come from `dev.tsv`, and banking's one cut from the test rows themselves.
    """
    import torch
    from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

    torch.set_num_threads(1)
    torch.manual_seed(0)
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    model.embeddings.word_embeddings.requires_grad_(False)
    head, truth = torch.nn.Linear(384, len(data.names)), torch.tensor(data.Y).float()
    head.bias.data = truth.mean(dim=0).logit(1e-3)

    def odds(texts: list[str]) -> "torch.Tensor":
        batch = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        mask = batch["attention_mask"][..., None]
        return head((model(**batch).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1))

    def by_length(texts: list[str], jitter: float) -> list[np.ndarray]:
        lengths = [len(ids) for ids in tokenizer(texts)["input_ids"]]
        order = np.argsort(lengths * chance.uniform(1 - jitter, 1 + jitter, len(texts)))
        return np.array_split(order, -(-len(texts) // 16))

    def scored(texts: list[str]) -> np.ndarray:
        found = np.empty((len(texts), len(data.names)))
        with torch.no_grad():
            for rows in by_length(texts, 0):
                found[rows] = odds([texts[row] for row in rows])
        return found

    chance = np.random.default_rng(0)
    batches = [rows for _ in range(PLAIN_EPOCHS[name]) for rows in by_length(data.texts, 0.15)]
    groups = [{"params": model.parameters()}, {"params": head.parameters(), "lr": 3e-3}]
    optimiser = torch.optim.AdamW(groups, lr=1e-4, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, len(batches) // 10, len(batches))
    model.train()
    for rows in (batches[place] for place in chance.permutation(len(batches))):
        found = odds([data.texts[row] for row in rows])
        torch.nn.functional.binary_cross_entropy_with_logits(found, truth[rows]).backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    model.eval()
    scores = scored(test.texts)
    if name != "goemotions":
        return scores >= _best_cut(test.Y.ravel(), scores.ravel()), np.nan
    dev = goemotions("dev")
    return scores >= list(map(_best_cut, dev.Y.T, scored(dev.texts).T)), np.nan


def _best_cut(truth: np.ndarray, scores: np.ndarray) -> float:
    precision, recall, cuts = precision_recall_curve(truth, scores)
    return cuts[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])]


def _trial(name: str, tool: str, data: Texts, test: Texts) -> list[float]:
    started = time.process_time()
    if tool == "plain":
        chosen, report = plain(name, data, test)
    else:
        chosen, report = ours(name, data, test, tool == "fine_tune")
    f1 = [f1_score(test.Y, chosen, average=kind, zero_division=0) for kind in ("micro", "macro")]
    return [*f1, report, report - f1[0], time.process_time() - started]


def accuracy(options: argparse.Namespace) -> None:
    """Each trial has one core, and the cores take trials in turn."""
    cases = list(product(options.sets, options.tools))
    own = {name: splits(name, options.splits) for name in options.sets}
    trials = (delayed(_trial)(name, tool, *split) for name, tool in cases for split in own[name])
    results = Parallel(-1, return_as="generator", batch_size=1)(trials)

    def rows() -> Iterator[list[str]]:
        for name, tool in cases:
            found = np.array([next(results) for _ in own[name]])
            figures = [*found[:, :3].mean(axis=0), found[:, 3].max()]
            cells = ["" if np.isnan(each) else f"{each:.3f}" for each in figures]
            yield [name, tool, *cells, f"{found[:, 4].mean():.0f} s"]

    header = ["Micro-F1", "Macro-F1", "Its report", "Most that a report was above", "CPU time"]
    print_table(["Set", "Tool", *header], rows())


def cost(_: argparse.Namespace) -> None:
    data = banking()
    texts = data.texts[2000:]
    frozen, tuned = (train(data.take(np.arange(2000)), fine_tune=each) for each in (False, True))
    calls = {
        "One text at a time": lambda tagger: [tagger.predict(texts=[text]) for text in texts],
        "A batch": lambda tagger: tagger.predict(texts=data.texts[:500]),
    }
    seconds = [each.info.training_seconds for each in (frozen, tuned)]
    rows = [["Training on 2,000 texts", *(f"{each:.0f} s" for each in seconds), ""]]
    for name, call in calls.items():
        seconds = fastest(*(lambda x=x, call=call: call(x) for x in (frozen, tuned)), rounds=9)
        rows.append([name, *(f"{each:.2f} s" for each in seconds), f"{np.divide(*seconds):.2f}"])
    print_table(["", "Frozen", "Tuned", "Tuned rate, of the frozen"], rows)
    print(f"Vectors differ from PyTorch's by at most {_gap_to_pytorch(tuned, texts):.1e}.")


def _gap_to_pytorch(tagger: "tagwright.Tagger", texts: list[str]) -> float:
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    layers = tagger.fitted.tuned.layers
    for name, weight in model.requires_grad_(False).named_parameters():
        weight.copy_(torch.tensor(layers.get(bert_name(name), weight.numpy())))
    states = (model(**tokenizer(text, return_tensors="pt")).last_hidden_state for text in texts)
    theirs = torch.nn.functional.normalize(torch.cat([each.mean(dim=1) for each in states]))
    return float(np.abs(tagger.network.embed(texts) - theirs.numpy()).max())


def main() -> None:
    parts, tools = {"accuracy": accuracy, "cost": cost}, ["fine_tune", "plain", "frozen"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--sets", nargs="+", choices=PLAIN_EPOCHS, default=list(PLAIN_EPOCHS))
    parser.add_argument("--tools", nargs="+", choices=tools, default=tools)
    parser.add_argument("--splits", type=int, choices=range(1, 5), default=3, help="for 50 and 200")
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
