"""The models of `serve --demo`, whose rows need no download."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_digits

from tagwright.readers import read_file, read_inline
from tagwright.rows.dataset import Dataset


class Demo(NamedTuple):
    model: str
    description: str
    rows: Callable[[], Dataset]


def demo_dataset() -> Dataset:
    """Pairs of scikit-learn's 8 × 8 handwritten digits, tagged with the digits that they show.

    No image is in two pairs, so the report's held-out rows are new to the model.
    """
    images, digits = load_digits(return_X_y=True)
    pairs = np.random.default_rng(0).permutation(len(digits) // 2 * 2).reshape(-1, 2)
    return read_inline(
        features=images[pairs].reshape(len(pairs), -1),
        labels=np.eye(10, dtype=np.uint8)[digits[pairs]].max(axis=1),
        label_names=[str(digit) for digit in range(10)],
    )


def _tickets() -> Dataset:
    return read_file(Path(__file__).with_name("demo-tickets.csv"))


DIGITS = Demo("demo", "Pairs of handwritten digits, tagged with the digits shown.", demo_dataset)
TICKETS = Demo("demo-tickets", "Made-up support tickets, model-labelled.", _tickets)
DEMOS = (TICKETS, DIGITS)
