"""A dataset that needs no download."""

import numpy as np
from sklearn.datasets import load_digits

from tagwright.datasets import read_inline
from tagwright.datasets.dataset import Dataset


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
