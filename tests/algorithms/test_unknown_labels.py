"""A label that was not judged on a row counts in no member's fit."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from tagwright.algorithms.distance_table import DistanceTable
from tagwright.algorithms.distances import anchors_of
from tagwright.algorithms.known import label_groups, running_sums
from tagwright.algorithms.member import ScaledRows, TrainingSet, TrainingSummary, ValidationRows
from tagwright.algorithms.members import MEMBERS, StoredMember
from tagwright.algorithms.parallel import SERIAL
from tagwright.tagger.bundle import read_bundle, write_bundle
from tests.support import plain_bilas as plain
from tests.support.problems import QUIRKS, learnable, quirky

GAPS = ["scattered", "late label", "feedback", "never together", "never judged"]
every_member = pytest.mark.parametrize("name", MEMBERS)
every_gap = pytest.mark.parametrize("gaps", GAPS)


def judged(gaps, shape):
    generator, known, n = np.random.default_rng(0), np.ones(shape, bool), shape[0]
    if gaps == "scattered":
        known = generator.random(shape) > 0.3
    elif gaps == "late label":
        known[: 2 * n // 3, 0] = False
    elif gaps == "feedback":
        known[-n // 8 :] = generator.random(known[-n // 8 :].shape) > 0.6
    elif gaps == "never together":
        known[: n // 2, 0] = known[n // 2 :, 1] = False
    else:
        known[:, 1] = False
    return known


def fit(name, X, Y, known, max_candidates=None, **params):
    """The member with its first setting, its table, and a function from rows to its signals."""
    positives = (Y == 1) & (True if known is None else known)
    learner = MEMBERS[name](params, TrainingSummary(len(Y), positives.sum(axis=0), 1.0, "low"))
    table = DistanceTable.measure(X, positives, max_candidates, 0, SERIAL)
    training = TrainingSet(X, csr_array(Y), 0, table, known)
    (model,) = learner.fit(training, learner.settings[:1], SERIAL)
    anchors = anchors_of(X[table.candidates])
    return model, table, lambda rows, model=model: model.signals(ScaledRows(rows, anchors))


@every_member
@every_gap
def test_flipping_unknown_entries_changes_nothing(name, gaps, tmp_path):
    X, Y = learnable(60)
    known = judged(gaps, Y.shape)
    model, _, signals = fit(name, X, Y, known)
    flipped = fit(name, X, np.where(known, Y, 1 - Y), known)[2]
    assert np.array_equal(signals(X).values, flipped(X).values)
    write_bundle(tmp_path / "member.zip", b"{}", model)
    loaded = read_bundle(tmp_path / "member.zip", StoredMember, None)[1]
    assert np.array_equal(signals(X, loaded).values, signals(X).values)


@every_member
def test_a_late_label_is_not_taken_for_absent_before(name):
    X, Y = learnable(600)
    known = judged("late label", (300, 4))
    masked, as_absent, whole = (
        fit(name, X[:300], labels, mask)[2](X[300:]).values[:, 0, 0]
        for labels, mask in [(Y[:300], known), (Y[:300] * known, None), (Y[:300], None)]
    )
    has = Y[300:, 0] == 1
    assert roc_auc_score(has, masked) > 0.85
    assert abs(masked - whole)[has].mean() < 0.6 * abs(as_absent - whole)[has].mean()


@every_member
@pytest.mark.parametrize("quirk", QUIRKS)
def test_degenerate_data_gives_finite_signals(name, quirk):
    X, Y = quirky(quirk, 1)
    for known in (judged("scattered", Y.shape), np.zeros(Y.shape, bool)):
        assert np.isfinite(fit(name, X, Y, known)[2](X).values).all()


@every_gap
@pytest.mark.parametrize("quirk", ["plain", "duplicates", "nested labels", "binary"])
def test_prototypes_are_ranked_on_the_rows_judged_on_both_labels(quirk, gaps):
    X, Y = quirky(quirk, 2)
    known = judged(gaps, Y.shape)
    model = fit("bilas", X, Y, known, t=0.5)[0]
    for pair, (_, _, P, N) in enumerate(plain.pair_sides(Y, known)):
        picked, keep = model.weights.row_indices(pair), plain.prototypes_a_side(P, N, 0.5)
        assert len(picked) == 2 * keep
        for side, own in ((P, picked[:keep]), (N, picked[keep:])) if keep else ():
            scores = {row: plain.ranking_score(X, row, P, N, 0.5) for row in side}
            expected = sorted(scores.values())[:keep]
            assert sorted(scores[row] for row in own) == pytest.approx(expected, abs=1e-8)


@every_gap
@pytest.mark.parametrize(
    ("learner", "max_candidates", "tolerance"),
    [("ridge", None, 1e-8), ("ridge", 20, 1e-8), ("svm", None, 0.1)],
)
def test_pairs_are_fitted_on_the_rows_judged_on_both_labels(
    learner, max_candidates, tolerance, gaps
):
    X, Y = learnable(120, q=5)
    known = judged(gaps, Y.shape)
    model, table, _ = fit("bilas", X, Y, known, max_candidates, learner=learner, C=1.0)
    margins = model.margins(cdist(X, X[table.candidates]))
    for pair, (_, _, P, N) in enumerate(plain.pair_sides(Y, known)):
        if len(prototypes := table.candidates[model.weights.row_indices(pair)]):
            g, trained, y = plain.fit_classifier(X, P, N, prototypes, learner, 1.0)
            np.testing.assert_allclose(margins[:, pair], g(X), atol=tolerance)
            surely, maybe = (np.mean(y * trained > bar) for bar in (tolerance, -tolerance))
            assert surely <= model.vote_weights[pair] <= maybe


def test_labels_never_judged_together_go_by_their_virtual_margins():
    X, Y = learnable(80, q=3)
    model = fit("bilas", X, Y, judged("never together", Y.shape))[0]
    margins = model.margins(cdist(X, X))
    assert model.undecided.tolist() == [3]
    assert np.array_equal(margins[:, 3], margins[:, 0] - margins[:, 1])
    assert model.vote_weights[3] == model.vote_weights[:2].mean()


@every_gap
@pytest.mark.parametrize("max_candidates", [None, 25])
def test_the_kernel_member_minimises_its_objective_over_known_rows(max_candidates, gaps):
    X, Y = learnable(80, q=12)
    known = judged(gaps, Y.shape)
    model, table, _ = fit("kernel", X, Y, known, max_candidates)
    K = np.exp(-model.decay * cdist(X, X[table.candidates], "sqeuclidean"))
    errors = (K @ model.weights + model.intercepts - Y) * known
    assert np.abs(K.T @ errors + K[table.candidates] @ model.weights).max() < 1e-6
    np.testing.assert_allclose(model.intercepts * known.sum(axis=0), (Y * known).sum(axis=0))


def test_the_linear_member_is_that_of_the_known_rows():
    X, Y = learnable(90)
    masked, alone = (
        fit("linear", X, Y, judged("late label", Y.shape)),
        fit("linear", X[60:], Y[60:], None),
    )
    assert np.array_equal(masked[0].weights[:, 0], alone[0].weights[:, 0])


@every_gap
def test_a_leaf_holds_the_share_of_its_nearest_known_rows(gaps):
    X, Y = learnable(40)
    known = judged(gaps, Y.shape)
    forest = fit("trees", X, Y, known)[0]
    leaves = forest.leaves.csr.toarray()

    def check(node, rows, inherited):
        counts, positives = known[rows].sum(axis=0), (Y * known)[rows].sum(axis=0)
        shares = np.where(counts, positives / counts.clip(1), inherited)
        feature, left, right = forest.nodes[node]
        if feature < 0:
            np.testing.assert_allclose(leaves[left], shares)
            return
        goes_left = X[rows, feature].astype(np.float32) <= forest.thresholds[node]
        check(left, rows[goes_left], shares)
        check(right, rows[~goes_left], shares)

    for root in forest.roots[:3]:
        check(root, np.arange(40), 0)


def test_the_cut_on_tmlcs_score_ignores_unknown_entries():
    model = fit("tmlc", *learnable(30), None)[0]
    signals, truth = np.array([[[0.9], [0.8], [0.7], [0.6], [0.2]]]), np.array([[1, 0, 0, 1, 0]])
    known = np.array([[True, False, False, True, True]])
    learner = MEMBERS["tmlc"]({}, TrainingSummary(30, np.ones(4), 1.0, "low"))
    for mask, cut in ((None, 0.85), (known, 0.4)):
        tuned = learner.tune_gamma(model, {}, ValidationRows(signals, truth, known=mask))[0]
        assert tuned.cut == pytest.approx(cut)


@every_gap
def test_running_sums_are_each_groups_own(gaps):
    known, values = judged(gaps, (50, 6)), np.random.default_rng(0).random((50, 2))
    groups, sums = label_groups(known, 50, 6), np.zeros((6, 2))
    totals = running_sums(groups, lambda rows: values[rows].sum(axis=0))
    for group, total in zip(groups, totals, strict=True):
        sums[group.labels] = total
    np.testing.assert_allclose(sums, known.T @ values)
