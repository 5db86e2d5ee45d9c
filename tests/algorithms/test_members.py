"""One suite that every member of a stack passes."""

import msgspec
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from tagwright.algorithms.distance_table import DistanceTable
from tagwright.algorithms.distances import anchors_of
from tagwright.algorithms.matrices import FEW_ROWS
from tagwright.algorithms.member import ScaledRows, TrainingSet, TrainingSummary
from tagwright.algorithms.members import MEMBERS, StoredMember
from tagwright.algorithms.parallel import SERIAL, Work
from tagwright.tagger.bundle import read_bundle, write_bundle
from tests.support.problems import QUIRKS, learnable, quirky

every_member = pytest.mark.parametrize("name", MEMBERS)


def fit(name, X, Y, work=SERIAL, max_candidates=None, is_sparse=False):
    """The member with its first setting, and a function from rows to its signals."""
    Y = Y.astype(bool)
    learner = MEMBERS[name]({}, TrainingSummary(len(Y), Y.sum(axis=0), 1.0, "low", is_sparse))
    table = DistanceTable.measure(X, Y, max_candidates, 0, work)
    (model,) = learner.fit(TrainingSet(X, csr_array(Y), 0, table), learner.settings[:1], work)
    anchors = anchors_of(X[table.candidates])
    return model, lambda rows, model=model: model.signals(ScaledRows(rows, anchors)).values


@every_member
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_it_ranks_new_rows(name, form):
    X, Y = learnable(300)
    model, signals = fit(name, form(X[:200]), Y[:200])
    values = signals(form(X[200:]))
    assert values.shape == (100, 4, model.n_signals)
    assert roc_auc_score(Y[200:], values[..., 0]) > 0.85


@every_member
@pytest.mark.parametrize("quirk", QUIRKS)
def test_degenerate_data_gives_finite_signals(name, quirk):
    X, Y = quirky(quirk, 1)
    assert np.isfinite(fit(name, X, Y)[1](np.vstack([X, 0 * X[0], 1e6 + X[0]]))).all()


@every_member
def test_signals_depend_on_neither_cores_nor_batch_nor_form(name):
    X, Y = learnable(250, q=20)
    expected, signals = fit(name, X, Y)[1](X[:9]), fit(name, X, Y, Work(2))[1]
    assert np.array_equal(signals(X[:9]), expected)
    np.testing.assert_allclose(signals(X[3:4]), expected[3:4], atol=1e-9)
    np.testing.assert_allclose(signals(csr_array(X[:9])), expected, atol=1e-9)


@every_member
def test_it_survives_a_bundle_and_knows_its_inputs(name, tmp_path):
    X, Y = learnable(50)
    model, signals = fit(name, X, Y)
    write_bundle(tmp_path / "member.zip", b"{}", model)
    loaded = read_bundle(tmp_path / "member.zip", StoredMember, None)[1]
    assert np.array_equal(signals(X, loaded), signals(X))
    loaded.check_inputs(10, 50)
    with pytest.raises(ValueError, match="do not fit"):
        loaded.check_inputs(3, 7)


@every_member
def test_it_fits_with_no_features(name):
    X, Y = np.empty((30, 0)), learnable(30)[1]
    assert np.isfinite(fit(name, X, Y)[1](X)).all()


def test_the_forest_walk_matches_a_plain_one():
    X, Y = learnable(60)
    forest, signals = fit("trees", X[:40], Y[:40])

    def leaf(node, x):
        feature, left, right = forest.nodes[node]
        if feature < 0:
            return forest.leaves.csr[[left]].toarray()[0]
        return leaf(left if np.float32(x[feature]) <= forest.thresholds[node] else right, x)

    votes = np.array([sum(leaf(root, x) for root in forest.roots) for x in X[37:43]])
    assert np.array_equal(votes[:3], len(forest.roots) * Y[37:40])
    np.testing.assert_allclose(signals(X[37:43])[..., 0], np.log((votes + 0.5) / (100.5 - votes)))


def test_trees_find_the_few_words_that_matter():
    generator = np.random.default_rng(0)
    X = generator.random((400, 600)) < np.repeat([0.15, 0.03], [3, 597])
    Y = X[:, :3] ^ (generator.random((400, 3)) < 0.02)
    rows = csr_array(X.astype(float))
    log_odds = fit("trees", rows[:120], Y[:120], is_sparse=True)[1](rows[120:])[..., 0]
    assert np.median(log_odds[X[120:, :3]]) > 1


def test_a_tree_with_a_loop_is_refused():
    forest = fit("trees", *learnable(30))[0]
    nodes = forest.nodes.copy()
    nodes[0, 1] = 0
    with pytest.raises(ValueError, match="loop"):
        type(forest)(**msgspec.structs.asdict(forest) | {"nodes": nodes})


@pytest.mark.parametrize("max_candidates", [None, 25])
def test_the_kernel_member_minimises_its_objective(max_candidates):
    X, Y = learnable(80)
    model = fit("kernel", X, Y, max_candidates=max_candidates)[0]
    candidates = DistanceTable.measure(X, Y.astype(bool), max_candidates, 0, SERIAL).candidates
    K = np.exp(-model.decay * cdist(X, X[candidates], "sqeuclidean"))
    gradient = K.T @ (K @ model.weights + model.intercepts - Y) + K[candidates] @ model.weights
    assert np.abs(gradient).max() < 1e-6


def test_the_sparse_linear_member_is_its_weights_times_the_row_and_skips_unknown_labels():
    generator = np.random.default_rng(0)
    X = csr_array(1.0 * (generator.random((120, 80)) < 0.1))
    Y, known = X[:, :3].toarray() > 0, generator.random((120, 3)) < 0.7
    learner = MEMBERS["linear"]({}, TrainingSummary(120, Y.sum(axis=0), 1.0, "low", is_sparse=True))

    def fitted(labels):
        training = TrainingSet(X, csr_array(labels), 0, known=known)
        return learner.fit(training, learner.settings, SERIAL)[0]

    model = fitted(Y)
    margins = model.signals(ScaledRows(X)).values[..., 0]
    np.testing.assert_allclose(margins, (X @ model.weights.csr).toarray() + model.intercepts)
    assert np.array_equal(margins > 0, Y)
    assert np.array_equal(fitted(Y ^ ~known).weights.values, model.weights.values)


@every_member
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_among_a_few_rows_each_gets_its_own_signals_to_the_last_bit(name, form):
    X, Y = learnable(250 + FEW_ROWS, d=37, q=7)
    signals = fit(name, form(X[:250]), Y[:250])[1]
    alone = np.concatenate([signals(form(row[None])) for row in X[250:]])
    for size in (2, 5, 17, FEW_ROWS):
        assert np.array_equal(signals(form(X[250 : 250 + size])), alone[:size])
