"""What the benchmarks share: the public data sets, and Markdown output."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

import tagwright


def data_folder() -> Path:
    if "TAGWRIGHT_DATA" not in os.environ:
        sys.exit("Set TAGWRIGHT_DATA to the folder that holds matrices/ and files/.")
    return Path(os.environ["TAGWRIGHT_DATA"])


def load_matrices(name: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(data_folder() / "matrices" / f"{name}.npz") as arrays:
        return arrays["X"].astype(np.float64), arrays["Y"]


def train_matrices(X: object, Y: np.ndarray, **fields: object) -> "tagwright.Tagger":
    names = [f"label {column}" for column in range(Y.shape[1])]
    return tagwright.train(features=X, labels=Y, label_names=names, **fields)


def fastest(*calls: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each call's least time in seconds. They take turns, so that a busy spell hits them all."""
    seconds = [float("inf")] * len(calls)
    for _ in range(rounds):
        for position, call in enumerate(calls):
            started = time.perf_counter()
            call()
            seconds[position] = min(seconds[position], time.perf_counter() - started)
    return seconds


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it is ready, since a table can take minutes."""
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(str(cell) for cell in row) + " |", flush=True)
    print()
