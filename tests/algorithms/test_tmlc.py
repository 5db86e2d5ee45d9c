from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from tagwright import TMLC
from tagwright.algorithms.member import ScaledRows
from tagwright.algorithms.parallel import SERIAL, Work
from tagwright.algorithms.tmlc import correlation, factorisation
from tagwright.algorithms.tmlc.factorisation import Factorisation, initial_factors
from tagwright.algorithms.tmlc.fit import fit_model
from tagwright.algorithms.tmlc.sample_weights import Tiles
from tagwright.readers import read_file
from tagwright.schemas.params import TmlcParams
from tagwright.tagger.encoders.text import TermCounts
from tests.support import plain_tmlc as plain
from tests.support.problems import QUIRKS, learnable, quirky


def with_gaps(Y, share):
    """The labels that are left, `known` as a fit takes it, and as the plain code does."""
    known = np.random.default_rng(0).random(Y.shape) >= share
    return (Y == 1) & known, known if share else None, known.T * 1.0


@pytest.mark.parametrize(("reinfer", "unknown"), [(True, 0), (False, 0), (True, 0.4)])
@pytest.mark.parametrize("quirk", QUIRKS)
def test_scores_are_those_of_the_paper(quirk, reinfer, unknown):
    X, Y = quirky(quirk, seed=int(reinfer))
    X, (Y, known, M) = X[:, X.any(axis=0)], with_gaps(Y, unknown)
    new = np.vstack([X[:3], np.zeros_like(X[0]), np.random.default_rng(0).random((3, X.shape[1]))])
    params = TmlcParams(
        n_topics=4, label_coupling=0.05, reinfer_topics=reinfer, fit_steps=30, topic_steps=20
    )
    model = fit_model(X, Y, params, 0, SERIAL, known)
    start = initial_factors(X, Y, 4, 0, known)
    expected = plain.scores(
        X.T,
        Y.T * 1.0,
        M,
        new.T,
        start.topic_features,
        start.topic_labels,
        params,
        correlation.STEPS,
    )
    np.testing.assert_allclose(model.signals(ScaledRows(new)).gamma, expected.T, atol=1e-5)


@pytest.mark.parametrize(("alpha", "beta"), [(0.01, 0.1), (0, 0), (0.01, 1), (1, 0.001), (0.1, 10)])
def test_skipping_idle_weights_changes_none_of_them(alpha, beta):
    X, Y = learnable(90)
    params = TmlcParams(n_topics=8, sign_consistency=alpha, sample_sparsity=beta)
    model = fit_model(X[:80], Y[:80].astype(bool), params, 0, SERIAL)
    mixed = model.mixed_topics(X[80:])
    expected = plain.sample_weights(model.samples.T, mixed.T, alpha, beta, params.sample_steps)
    np.testing.assert_allclose(model.sample_weights(mixed), expected.T, atol=1e-10)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_a_large_model_keeps_its_scores_in_float32(scale):
    X, Y = learnable(620)
    model = fit_model(X[:600] * scale, Y[:600].astype(bool), TmlcParams(n_topics=21), 0, SERIAL)
    assert Tiles.of(model.samples).topics.dtype == np.float32
    mixed = model.mixed_topics(X[600:] * scale)
    expected = plain.sample_weights(model.samples.T, mixed.T, 0.01, 0.1, 50).T @ Y[:600]
    np.testing.assert_allclose(model.sample_weights(mixed) @ Y[:600], expected, atol=1e-5)


@pytest.mark.parametrize(("coupling", "unknown"), [(0.001, 0), (0.1, 0), (2.0, 0), (0.5, 0.4)])
@pytest.mark.parametrize("quirk", QUIRKS)
def test_the_objective_never_rises(quirk, coupling, unknown):
    X, Y = quirky(quirk, 5)
    Y, known, M = with_gaps(Y, unknown)
    factors = initial_factors(X, Y, 3, 0, known)
    updates = Factorisation(X, Y, 0.1, coupling, known)
    values = []
    for _ in range(40):
        F, L, topics = factors.topic_features, factors.topic_labels, factors.row_topics
        values.append(plain.objective(X.T, Y.T * 1.0, M, F, L, topics.T, 0.1, coupling))
        updates.step(factors)
    assert all(after <= before * (1 + 1e-12) for before, after in pairwise(values))
    assert values[-1] < values[0]


def sparse_problem(n_rows, n_features=60):
    generator = np.random.default_rng(0)
    X = generator.random((n_rows, n_features)) * (generator.random((n_rows, n_features)) < 0.08)
    return X, X[:, :12].reshape(n_rows, 4, 3).any(axis=2)


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(factorisation, "_BLOCK_ROWS", 64)
    monkeypatch.setattr(factorisation, "_LEAST_TASK_ROWS", 150)
    monkeypatch.setattr(factorisation, "_LEAST_TASK_VALUES_A_FEATURE", 1)


@pytest.mark.usefixtures("small_tasks")
@pytest.mark.parametrize("unknown", [0, 0.4])
@pytest.mark.parametrize(
    ("form", "scale", "dtype"),
    [
        (csr_array, 1e-3, np.float32),
        (csr_array, 1, np.float32),
        (csr_array, 1e5, np.float32),
        (csr_array, 1e20, np.float64),
        (np.array, 1, np.float64),
    ],
)
def test_many_rows_in_several_tasks_take_the_papers_steps(form, scale, dtype, unknown):
    X, Y = sparse_problem(600)
    X, (Y, known, M) = X * scale, with_gaps(Y, unknown)
    factors = initial_factors(form(X), Y, 21, 0, known)
    assert factors.row_topics.dtype == dtype
    F, L, U = factors.topic_features.copy(), factors.topic_labels.copy(), np.ones((21, 600))
    updates = Factorisation(form(X), Y, 0.1, 0.01, known, n_jobs=2)
    for _ in range(30):
        updates.step(factors)
        F, L, U = plain.factorisation_step(X.T, Y.T * 1.0, M, F, L, U, 0.1, 0.01)
    for ours, expected in zip(vars(factors).values(), (F, L, U.T), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4 * expected.max() + 1e-12)


@pytest.mark.usefixtures("small_tasks")
def test_the_factors_do_not_depend_on_the_cores():
    X, Y = sparse_problem(600)
    one, two = (fit_model(X, Y, TmlcParams(fit_steps=5), 0, Work(n_jobs)) for n_jobs in (1, 2))
    assert np.array_equal(one.topic_features, two.topic_features)


def test_clusters_found_on_a_sample_still_hold_every_feature(monkeypatch):
    monkeypatch.setattr(factorisation, "_MOST_CLUSTERED", 10)
    X, Y = sparse_problem(300)
    assert initial_factors(csr_array(X), Y, 4, 0).topic_features.any(axis=1).all()


@pytest.mark.parametrize("size", [2, 3, 7, 30])
@pytest.mark.parametrize("scale", [0.01, 1])
def test_the_projection_meets_eq_4_and_is_the_nearest(size, scale):
    matrix = scale * np.random.default_rng(size).standard_normal((size, size))
    matrix += matrix.T
    nearest = correlation.project(matrix, np.zeros(size))
    assert np.array_equal(nearest, nearest.T)
    assert nearest.min() >= 0
    assert not nearest.diagonal().any()
    np.testing.assert_allclose(nearest.sum(axis=1), 1, atol=1e-7)
    np.testing.assert_allclose(nearest, plain.project(matrix.copy()), atol=1e-6)


def test_a_topic_that_has_almost_faded_does_not_swamp_the_others():
    data = read_file(Path(__file__).parents[2] / "examples" / "tickets.csv")
    X = TermCounts.gather(data.columns, data.rows)[0].fit(np.arange(len(data.rows)))[1].features
    model = TMLC(random_state=0).fit(X[:300], data.labels[:300])
    assert np.abs(model.gamma(X[300:])[0]).max() < 20


def test_negative_features_are_refused_in_training_and_clipped_after():
    X, Y = learnable(60)
    with pytest.raises(ValueError, match="Negative values"):
        TMLC().fit(X - 0.5, Y)
    model = TMLC(random_state=0).fit(X, Y)
    assert np.array_equal(model.gamma(X - 0.5)[0], model.gamma((X - 0.5).clip(0))[0])


def test_the_budget_bounds_the_rows_that_prediction_weighs():
    X, Y = learnable(300)
    model = TMLC(max_samples=50, random_state=0).fit(X, Y)
    assert len(model.model_.samples) == 50
    assert model.budgets_ == {"max_samples": 50}
