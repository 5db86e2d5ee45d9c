"""What holds for both estimators."""

import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csc_matrix, csr_array, random_array
from sklearn.base import clone
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tagwright import TMLC, BiLAS
from tests.support.problems import learnable

ESTIMATORS = [BiLAS(), BiLAS(learner="ridge"), TMLC(fit_steps=30, random_state=0)]


@pytest.fixture(params=ESTIMATORS, ids=repr)
def estimator(request):
    return clone(request.param)


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_learns_inside_a_pipeline_and_a_grid_search(estimator):
    X, Y = learnable(300)
    grid = (
        {"bilas__r": np.array([0.2, 0.5])}
        if hasattr(estimator, "r")
        else {"tmlc__n_topics": [8, 12]}
    )
    search = GridSearchCV(make_pipeline(MinMaxScaler(), estimator), grid, scoring="f1_micro", cv=2)
    search.fit(100 * X[:200] - 50, Y[:200])
    assert f1_score(Y[200:], search.predict(100 * X[200:] - 50), average="micro") > 0.72


@pytest.mark.parametrize("zeros", [0.3, 0.93])
def test_sparse_and_dense_input_give_the_same_scores(estimator, zeros):
    X, Y = learnable(80, d=40)
    X[zeros > X] = 0
    expected = clone(estimator).fit(X, Y).decision_function(X)
    estimator.fit(csc_matrix(X), csr_array(Y))
    np.testing.assert_allclose(estimator.decision_function(csr_array(X)), expected, atol=1e-8)
    np.testing.assert_allclose(estimator.decision_function(X), expected, atol=1e-8)


def test_an_answer_depends_on_neither_cores_nor_batch(estimator):
    X, Y = learnable(900)
    expected = clone(estimator).fit(X, Y).decision_function(X)
    estimator.set_params(n_jobs=2).fit(X, Y)
    assert np.array_equal(estimator.decision_function(X), expected)
    alone = np.vstack([estimator.decision_function(row[None]) for row in X[:20]])
    np.testing.assert_allclose(alone, expected[:20], atol=1e-9)


def test_one_label_keeps_its_column(estimator):
    X, Y = learnable(40, q=1)
    assert estimator.fit(X, Y).predict(X).shape == (40, 1)


def test_memory_follows_the_non_zeros(estimator):
    X = random_array((200, 10**8), density=5e-8, rng=0, format="csr")
    Y = learnable(200)[1]
    clone(estimator).fit(X[:30], Y[:30]).predict(X[:30])  # compile outside the measurement
    tracemalloc.start()
    estimator.fit(X, Y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_progress_rises_to_the_end(estimator):
    fractions = []
    estimator.fit(*learnable(), progress=lambda _, fraction: fractions.append(fraction))
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [(BiLAS(r=0), "r:"), (BiLAS(learner="tree"), "learner"), (TMLC(n_topics=1), "n_topics")],
)
def test_a_bad_parameter_is_named(bad, cause):
    with pytest.raises(ValueError, match=cause):
        bad.fit(*learnable(20))
