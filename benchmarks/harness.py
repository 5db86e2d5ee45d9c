"""What the benchmarks share: the public data sets, and Markdown output."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np


def data_folder() -> Path:
    if "TAGWRIGHT_DATA" not in os.environ:
        sys.exit("Set TAGWRIGHT_DATA to the folder that holds matrices/ and files/.")
    return Path(os.environ["TAGWRIGHT_DATA"])


def load_matrices(name: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(data_folder() / "matrices" / f"{name}.npz") as arrays:
        return arrays["X"].astype(np.float64), arrays["Y"]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it is ready, since a table can take minutes."""
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(str(cell) for cell in row) + " |", flush=True)
    print()
