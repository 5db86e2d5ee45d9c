"""Algorithm 1 of the paper, up to the point where it needs a new row."""

import numpy as np

from tagwright.algorithms.distance_table import EXACT_ROWS
from tagwright.algorithms.matrices import (
    Matrix,
    as_csr,
    as_dense,
    density,
    take_columns,
    used_columns,
)
from tagwright.algorithms.parallel import Work
from tagwright.algorithms.stored import Sparse
from tagwright.algorithms.tmlc.correlation import topic_correlation
from tagwright.algorithms.tmlc.factorisation import Factorisation, initial_factors
from tagwright.algorithms.tmlc.model import TopicModel, infer_topics
from tagwright.schemas.params import TmlcParams

_SPARSE_BELOW = 0.1
_FADED = 0.01
# Most guesses are next to 0, and would only make the model large.
_LEAST_GUESS = 0.01


def count_topics(params: TmlcParams, n_rows: int) -> int:
    if params.n_topics != "auto":
        return params.n_topics
    if n_rows >= 15_000:
        return 100
    # With two topics the default Ψ averages them, and every row would look the same.
    return min(max(n_rows // 4, 4), 50)


def count_samples(params: TmlcParams, n_rows: int) -> int:
    if params.max_samples == "auto":
        return min(EXACT_ROWS, n_rows)
    return min(params.max_samples or n_rows, n_rows)


def sample_budget(params: TmlcParams, n_rows: int) -> dict[str, int]:
    """The budget on kept rows, if it changes the fit."""
    kept = count_samples(params, n_rows)
    return {"max_samples": kept} if kept < n_rows else {}


def fit_model(
    X: Matrix,
    Y: np.ndarray,
    params: TmlcParams,
    seed: int,
    work: Work,
    known: np.ndarray | None = None,
) -> TopicModel:
    """Everything but the cut, which needs rows that the model has not seen."""
    features = used_columns(X)
    X = take_columns(X, features)
    X = as_csr(X) if density(X) < _SPARSE_BELOW else as_dense(X)
    n_topics = count_topics(params, len(Y))
    factors = initial_factors(X, Y, n_topics, seed, known)
    factorisation = Factorisation(
        X, Y, params.topic_sparsity, params.label_coupling, known, work.n_jobs
    )
    for step in range(params.fit_steps):
        work.report(step / params.fit_steps)
        factorisation.step(factors)
    factors.row_topics = factors.row_topics.astype(np.float64, copy=False)
    correlation = topic_correlation(factors, Y, factorisation.similarity, known)
    mixing = params.self_weight * np.eye(n_topics) + (1 - params.self_weight) * correlation  # Eq. 7
    # A uniform sample: Θ weighs rows as evidence, so favouring some labels would bias Yˢ.
    kept = np.sort(np.random.default_rng(seed).permutation(len(Y))[: count_samples(params, len(Y))])
    F, topics = factors.topic_features, factors.row_topics[kept]
    guesses = None
    if known is not None:
        guesses = Sparse.of(_guess_labels(topics, factors.topic_labels) * ~known[kept])
    # λ makes some topics fade out. Eq. 17 gives a topic a weight in inverse proportion to its
    # features' length, so one that has almost gone would swamp all the others.
    lengths = np.linalg.norm(F, axis=0)
    F[:, lengths < _FADED * lengths.max()] = 0
    if params.reinfer_topics:
        # A new row's topics come from its features alone, so Eq. 10 should compare it with topics
        # that were found the same way. The paper uses those of the factorisation.
        topics = infer_topics(X[kept], F, F.T @ F, params.topic_steps)
    return TopicModel(
        features=features,
        topic_features=F,
        topic_labels=factors.topic_labels,
        mixing=mixing,
        samples=topics @ mixing,
        sample_labels=Sparse.of(Y[kept]),
        sample_rows=kept.astype(np.int32),
        sign_consistency=params.sign_consistency,
        sample_sparsity=params.sample_sparsity,
        topic_steps=params.topic_steps,
        sample_steps=params.sample_steps,
        sample_guesses=guesses,
        tells_topics_apart=True,
    )


def _guess_labels(topics: np.ndarray, topic_labels: np.ndarray) -> np.ndarray:
    """LΥᵗ, which stands in for an unknown label in YᵗΘ, where a 0 would count it as absent."""
    guesses = np.minimum(topics @ topic_labels.T, 1)
    return guesses * (guesses >= _LEAST_GUESS)
