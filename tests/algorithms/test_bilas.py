import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from tagwright import BiLAS
from tagwright.algorithms.bilas.budgets import Budgets
from tagwright.algorithms.bilas.interior_point import interior_point
from tagwright.algorithms.bilas.svm import solve_svm
from tagwright.algorithms.distances import anchors_of
from tagwright.schemas.params import BilasParams
from tests.support import plain_bilas as plain
from tests.support.problems import QUIRKS, learnable, quirky


def prototypes_of(model, pair):
    return model.prototype_rows_[model.model_.weights.row_indices(pair)]


def margins_of(model, X):
    return model.model_.margins(model.anchors_.distances(X))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("quirk", QUIRKS)
def test_prototypes_are_those_of_eq_3(quirk, seed):
    X, Y = quirky(quirk, seed)
    t, r = [(0.1, 0.5), (0.9, 0.1), (0.0, 1.0), (1.0, 0.3)][seed]
    model = BiLAS(t=t, r=r, learner="ridge").fit(X, Y)
    for pair, (_, _, P, N) in enumerate(plain.pair_sides(Y)):
        picked, keep = prototypes_of(model, pair), plain.prototypes_a_side(P, N, r)
        assert len(set(picked)) == len(picked) == 2 * keep
        for side, own in ((P, picked[:keep]), (N, picked[keep:])) if keep else ():
            scores = {row: plain.ranking_score(X, row, P, N, t) for row in side}
            expected = sorted(scores.values())[:keep]
            assert sorted(scores[row] for row in own) == pytest.approx(expected, abs=1e-8)


def test_prototypes_are_those_of_eq_3_where_a_row_has_many_labels():
    generator = np.random.default_rng(0)
    X, Y = generator.random((24, 3)), generator.random((24, 11)) < 0.6
    model = BiLAS(learner="ridge", t=0.9).fit(X, Y)
    for pair, (_, _, P, N) in enumerate(plain.pair_sides(Y)):
        keep = plain.prototypes_a_side(P, N, 0.5)
        scores = {row: plain.ranking_score(X, row, P, N, 0.9) for row in P}
        found = sorted(scores[row] for row in prototypes_of(model, pair)[:keep])
        assert found == pytest.approx(sorted(scores.values())[:keep], abs=1e-8)


def test_ties_go_to_the_earlier_row():
    X, Y = np.repeat([[0.0], [1.0]], 4, axis=0), np.repeat([[1], [0]], 4, axis=0)
    assert list(prototypes_of(BiLAS().fit(X, Y), 0)) == [0, 1, 4, 5]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("quirk", QUIRKS)
@pytest.mark.parametrize(("learner", "tolerance"), [("svm", 1e-3), ("ridge", 1e-8)])
def test_scores_are_those_of_the_paper(learner, tolerance, quirk, seed):
    X, Y = quirky(quirk, seed)
    C = [1.0, 10.0, 0.2][seed]
    new = np.vstack([X[:5], np.random.default_rng(seed).random((5, X.shape[1]))])
    model = BiLAS(learner=learner, C=C).fit(X, Y)
    margins, weights = margins_of(model, new), model.model_.vote_weights
    pairs = list(plain.pair_sides(Y))
    for pair, (_, _, P, N) in enumerate(pairs):
        if not (len(P) and len(N)):
            assert (margins[:, pair] == np.sign(len(P) - len(N))).all()
            assert weights[pair] == bool(len(P) + len(N))
            continue
        g, trained, y = plain.fit_classifier(X, P, N, prototypes_of(model, pair), learner, C)
        np.testing.assert_allclose(margins[:, pair], g(new), atol=10 * tolerance)
        assert (
            np.mean(y * trained > tolerance) <= weights[pair] <= np.mean(y * trained > -tolerance)
        )
    gamma, threshold = plain.count_votes([p[:2] for p in pairs], margins, weights, Y.shape[1])
    np.testing.assert_allclose(model.gamma(new)[0], gamma, atol=1e-12)
    np.testing.assert_allclose(model.gamma(new)[1], threshold, atol=1e-12)
    assert np.array_equal(model.predict(new), gamma - threshold[:, None] > 1e-12)


@pytest.mark.parametrize(
    ("d", "scale", "C"), [(10, 1, 1), (1, 1, 1e4), (3, 1e-25, 1e6), (3, 1e3, 1)]
)
def test_large_ridge_pairs_are_exact_however_they_are_conditioned(d, scale, C):
    X, Y = learnable(900, d, q=2)
    X *= scale
    model = BiLAS(learner="ridge", C=C, r=0.2).fit(X, Y)
    for pair, (_, _, P, N) in enumerate(plain.pair_sides(Y)):
        g = plain.fit_classifier(X, P, N, prototypes_of(model, pair), "ridge", C)[0]
        np.testing.assert_allclose(margins_of(model, X[:50])[:, pair], g(X[:50]), atol=2e-5)


@pytest.mark.parametrize("scale", [0.05, 1, 30])
@pytest.mark.parametrize(("n", "k"), [(30, 10), (150, 60), (400, 8), (300, 24)])
def test_both_svm_solvers_reach_libsvms_objective(n, k, scale):
    X, Y = learnable(n, 6, 1, seed=n)
    Z, y = scale * cdist(X[:k], X), np.where(Y[:, 0], 1.0, -1.0)
    Z -= Z.mean(axis=1, keepdims=True)

    def objective(w):
        losses = [np.maximum(0, 1 - y * (w @ Z + b)).sum() for b in y - w @ Z]
        return w @ w / 2 + min(losses)

    best = objective(SVC(kernel="linear", tol=1e-5).fit(Z.T, y).coef_[0])
    assert objective(solve_svm(Z, y, 1.0)[0]) <= best * 1.0003
    assert objective(interior_point(Z, y, 1.0, 1e-4)) <= best * 1.0002


@pytest.mark.parametrize("zeros", [0.0, 0.95])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_distances_survive_offsets_and_duplicates_are_at_zero(offset, zeros):
    generator = np.random.default_rng(0)
    X = generator.random((30, 50)) * (generator.random((30, 50)) >= zeros)
    X[:, 0] += offset
    X[1] = X[0]
    for rows in (X, X[:1], X[:7], np.vstack([X, X]), csr_array(X)):
        distances = anchors_of(X).distances(rows)
        np.testing.assert_allclose(
            distances, cdist(csr_array(rows).toarray(), X), rtol=1e-9, atol=0
        )


def test_random_selection_follows_the_seed_and_keeps_to_the_sides():
    X, Y = learnable(60)
    first, again, other = (BiLAS(selection="random", random_state=s).fit(X, Y) for s in (1, 1, 2))
    assert np.array_equal(prototypes_of(first, 5), prototypes_of(again, 5))
    assert not np.array_equal(prototypes_of(first, 5), prototypes_of(other, 5))
    for pair, (_, _, P, N) in enumerate(plain.pair_sides(Y)):
        positive, negative = np.split(prototypes_of(first, pair), 2)
        assert set(positive) <= set(P)
        assert set(negative) <= set(N)


def test_uniform_votes_count_one_each():
    X, Y = learnable(60)
    gamma, threshold = BiLAS(voting="uniform").fit(X, Y).gamma(X)
    assert (gamma == gamma.round()).all()
    assert (gamma.sum(axis=1) + threshold == 4 * 5 / 2).all()


@pytest.mark.parametrize("learner", ["svm", "ridge"])
@pytest.mark.parametrize(
    "budget", [{"max_candidates": 30}, {"max_prototypes": 20}, {"max_pairs": 3}, {"max_pairs": 0}]
)
def test_a_budget_is_kept_and_reported_and_the_model_still_learns(budget, learner):
    X, Y = learnable(400, q=5)
    model = BiLAS(learner=learner, random_state=0, **budget).fit(X[:300], Y[:300])
    weights = model.model_.weights
    used = {
        "max_candidates": weights.width,
        "max_prototypes": np.diff(weights.starts).max(),
        "max_pairs": weights.height - 5,
    }
    ((name, limit),) = budget.items()
    assert used[name] <= limit == model.budgets_[name]
    assert (model.predict(X[300:]) == Y[300:]).mean() > 0.75


def test_under_a_candidate_budget_pairs_still_train_on_all_their_rows():
    X, Y = learnable(300, q=5)
    model = BiLAS(learner="ridge", max_candidates=40, random_state=0).fit(X, Y)
    for pair, (_, _, P, N) in enumerate(plain.pair_sides(Y)):
        g, trained, y = plain.fit_classifier(X, P, N, prototypes_of(model, pair), "ridge", 1.0)
        np.testing.assert_allclose(margins_of(model, X[:9])[:, pair], g(X[:9]), atol=1e-8)
        assert model.model_.vote_weights[pair] == np.mean(y * trained > 0)


@pytest.mark.parametrize("d", [1, 10])
def test_virtual_pairs_summed_in_float32_stay_close_to_the_exact_ones(d):
    X, Y = learnable(7000, d, q=2)
    model = BiLAS(learner="ridge", C=100, max_candidates=400, random_state=0).fit(X, Y)
    _, _, P, N = next(plain.pair_sides(Y))
    g = plain.fit_classifier(X, P, N, prototypes_of(model, 0), "ridge", 100)[0]
    assert np.abs(margins_of(model, X[:200])[:, 0] - g(X[:200])).mean() < 0.01


@pytest.mark.parametrize(("d", "C"), [(200, 1), (200, 100), (2, 1), (2, 1e4)])
def test_with_no_budget_virtual_pairs_stay_exact_however_they_are_conditioned(d, C):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(1100, d)) / d**0.5
    Y = X[:, :2] + 0.3 * generator.normal(size=(1100, 2)) / d**0.5 > 0
    model = BiLAS(learner="ridge", C=C, r=1, max_pairs=0).fit(X, Y)
    _, _, P, N = next(plain.pair_sides(Y))
    g = plain.fit_classifier(X, P, N, prototypes_of(model, 0), "ridge", C)[0]
    np.testing.assert_allclose(margins_of(model, X[:50])[:, 0], g(X[:50]), atol=5e-4)


def test_a_pair_left_out_goes_to_the_larger_virtual_margin():
    X, Y = learnable(80)
    model = BiLAS(learner="ridge", voting="uniform", max_pairs=0).fit(X, Y)
    margins = margins_of(model, X)
    assert np.array_equal(model.gamma(X)[0], margins.argsort().argsort() + (margins > 0))


@pytest.mark.parametrize(
    ("n_rows", "n_labels", "exact"), [(8000, 400, True), (8001, 5, False), (500, 401, False)]
)
def test_budgets_start_only_past_the_exact_range(n_rows, n_labels, exact):
    budgets = Budgets.resolve(BilasParams(), np.full(n_labels, 100), n_rows)
    assert (budgets == Budgets()) == exact
