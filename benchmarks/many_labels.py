"""Shortlists beside Omikuji, napkinXC and fastText, and how their cost grows.

Every tool has one thread. The peers need an environment of their own:

    python -m venv /tmp/xmc && /tmp/xmc/bin/pip install omikuji napkinxc fasttext-wheel scikit-learn
    python -m benchmarks.many_labels tib cooking growth --peers /tmp/xmc/bin/python
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import tagwright
from benchmarks.harness import data_folder, print_table
from benchmarks.labelled import text_records
from tagwright.readers import read_inline, read_rows
from tagwright.schemas.prediction import ChoiceOptions, PredictOptions
from tagwright.training import evaluate

SETS = {"tib": ("tib-train", "tib-dev"), "cooking": ("cooking-train", "cooking-test")}
PEERS = {
    "parabel": "Omikuji, Parabel settings",
    "bonsai": "Omikuji, Bonsai settings",
    "napkinxc": "napkinXC",
    "fasttext": "fastText",
}
TOP, TIMED_ROWS = 5, 500


def row_seconds(tagger: "tagwright.Tagger", texts: list[str]) -> float:
    """The median, from a text to its five best labels."""
    options, seconds = PredictOptions(max_scores=TOP), []
    tagger.warm()
    for text in texts[:: max(len(texts) // TIMED_ROWS, 1)]:
        started = time.perf_counter()
        tagger.answer(read_rows(tagger.columns, texts=[text]), options)
        seconds.append(time.perf_counter() - started)
    return float(np.median(seconds))


def ours(train: str, test: str) -> dict:
    """In a process of its own, so that the peak of its memory is this training's."""
    resource.setrlimit(resource.RLIMIT_AS, (16 * 2**30, 16 * 2**30))
    texts, labels = ([each[key] for each in text_records(train)] for key in ("text", "labels"))
    started = time.perf_counter()
    tagger = tagwright.train(texts=texts, labels=labels, shortlist=100, n_jobs=1)
    result: dict = {"training_seconds": time.perf_counter() - started}
    result["peak_bytes"] = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    texts, labels = ([each[key] for each in text_records(test)] for key in ("text", "labels"))
    replies = tagger.predict(texts=texts, max_scores=TOP).predictions
    result["best"] = [list(each.probabilities) for each in replies]
    report = evaluate(tagger, read_inline(texts=texts, labels=labels), ChoiceOptions(precision=0.8))
    result["trust"] = [report.metrics.calibration_error, report.precision, report.recall]
    return result | {"row_seconds": row_seconds(tagger, texts)}


def peer(python: Path, name: str, files: tuple[str, str], folder: Path) -> dict:
    paths = [data_folder() / "texts" / f"{file}.jsonl.gz" for file in files]
    program = Path(__file__).with_name("run_label_peers.py")
    subprocess.run([python, program, name, *paths, folder], check=True, capture_output=True)
    return json.loads((folder / "result.json").read_text())


def ranking(best: list[list[str]], truth: list[list[str]]) -> tuple[float, float]:
    """P@1 and nDCG@5. A label that training never saw counts as missed, for every tool."""
    hits = np.zeros((len(best), TOP))
    for own, given, true in zip(hits, best, truth, strict=True):
        own[: len(given)] = [label in true for label in given]
    discounts = 1 / np.log2(np.arange(TOP) + 2)
    ideal = discounts.cumsum()[np.clip([len(true) for true in truth], 1, TOP) - 1]
    return hits[:, 0].mean(), (hits @ discounts / ideal).mean()


def beside_peers(name: str, python: Path | None, keep: Path) -> None:
    files, truth = SETS[name], [record["labels"] for record in text_records(SETS[name][1])]
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        results = {"Tagwright": process.submit(ours, *files).result()}
    for key, title in PEERS.items() if python else ():
        results[title] = peer(python, key, files, keep / f"{name}-{key}")
    own, rows = results["Tagwright"], []
    for tool, result in results.items():
        training, row = result["training_seconds"], result["row_seconds"]
        cells = [tool, *(f"{figure:.3f}" for figure in ranking(result["best"], truth))]
        cells.append(f"{training:,.0f} s, {training / own['training_seconds']:.1f}×")
        cells.append(f"{result['peak_bytes'] / 1e9:.1f} GB")
        rows.append([*cells, f"{row * 1e3:.2f} ms, {row / own['row_seconds']:.1f}×"])
    print_table([name, "P@1", "nDCG@5", "Training", "Peak memory", "One row"], rows)
    figures = [f"{figure:.3f}" for figure in own["trust"]]
    print_table([name, "Calibration error", "Precision at 0.8", "Recall left"], [["", *figures]])


def made_up(n_rows: int, n_labels: int) -> tuple[list[str], list[list[str]]]:
    """Every label occurs. A row has three labels, some words of each, and words of no meaning."""
    generator = np.random.default_rng(0)
    words = ["".join(each) for each in generator.choice(list("abcdefghijklmnop"), (300_000, 7))]
    own = generator.integers(len(words), size=(n_labels, 8))
    labels = (n_labels ** generator.random((n_rows, 3))).astype(int) - 1
    labels[:, 0] = generator.permutation(n_rows) % n_labels
    telling = own[labels[..., None], generator.integers(8, size=(n_rows, 3, 4))].reshape(n_rows, -1)
    noise = (len(words) ** generator.random((n_rows, 30))).astype(int) - 1
    mixed = generator.permuted(np.hstack([telling, noise]), axis=1)
    texts = [" ".join(words[word] for word in row) for row in mixed.tolist()]
    return texts, [[f"L{label}" for label in row] for row in labels.tolist()]


def growth() -> None:
    def costs(texts: list[str], labels: list[list[str]]) -> np.ndarray:
        started = time.perf_counter()
        tagger = tagwright.train(texts=texts, labels=labels, shortlist=100, n_jobs=1)
        return np.array([time.perf_counter() - started, 1e3 * row_seconds(tagger, texts)])

    texts, labels = (
        [each[key] for each in text_records("tib-train")] for key in ("text", "labels")
    )
    costs(texts[:200], labels[:200])  # loads the kernels
    steps = {
        "10,000 → 100,000 labels, on 100,000 made-up rows": (
            made_up(100_000, q) for q in (10_000, 100_000)
        ),
        "9,046 → 90,452 rows of TIB": ((texts[::step], labels[::step]) for step in (10, 1)),
    }

    def row(step: str) -> list[str]:
        pairs = zip(*(costs(*each) for each in steps[step]), ("s", "ms"), strict=True)
        return [step, *(f"{a:.3g} → {b:.3g} {unit}, {b / a:.1f}×" for a, b, unit in pairs)]

    print_table(["Growth", "Training", "One row"], map(row, steps))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="+", choices=[*SETS, "growth"])
    parser.add_argument("--peers", type=Path, help="their Python; else they are left out")
    parser.add_argument("--keep", type=Path, help="a folder that keeps their models between runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for table in arguments.tables:
            if table == "growth":
                growth()
            else:
                beside_peers(table, arguments.peers, arguments.keep or Path(folder))


if __name__ == "__main__":
    main()
