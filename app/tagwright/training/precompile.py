"""Fill numba's cache ahead of the first job: `python -m tagwright.training.precompile`."""

from functools import partial

import numpy as np

from tagwright.algorithms.bilas import BiLAS
from tagwright.algorithms.tmlc import TMLC
from tagwright.readers.requests import json_bytes
from tagwright.training import train


def precompile() -> None:
    """Kernels are compiled for the types that they meet, so each kind of input is met once."""
    generator = np.random.default_rng(0)
    X = generator.random((40, 30))
    Y = (X[:, :3] > 0.5).astype(np.uint8)
    stack = partial(train, algorithm="auto", labels=Y, label_names=["a", "b", "c"], n_jobs=1)
    stack(features=X).warm()
    stack(features=X, scaling="none").warm()
    stack(features=X, scaling="rank").warm()
    stack(features=1.0 * (X > 0.95)).warm()
    stack(texts=[f"text {row}" for row in Y]).warm()
    stack(texts=[f"text {row}" for row in Y], shortlist=2).warm()
    stack(features=X, shortlist=2).warm()
    with_unknowns = np.ma.array(Y, mask=X[:, 3:6] < 0.1).tolist()
    stack(features=X, labels=with_unknowns).warm()
    for estimator in (BiLAS(), TMLC()):
        estimator.fit(X, Y).predict(X)
    # With so many rows, virtual pairs share a Gram matrix. C decides whether it is in float32.
    many = generator.random((1100, 30))
    for C in (0.01, 1e4):
        BiLAS(learner="ridge", r=1, C=C, max_pairs=0).fit(many, many[:, :2] > 0.5)
    json_bytes.warm()


if __name__ == "__main__":
    precompile()
