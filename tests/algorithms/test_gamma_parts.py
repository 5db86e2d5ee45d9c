"""What the two members that give Γ can say of one row."""

import re

import numpy as np
import pytest
from scipy.sparse import csr_array

from tagwright import train
from tagwright.algorithms.distance_table import DistanceTable
from tagwright.algorithms.distances import anchors_of
from tagwright.algorithms.member import ScaledRows, TrainingSet, TrainingSummary
from tagwright.algorithms.members import MEMBERS
from tagwright.algorithms.parallel import SERIAL


def bags_of_words(rarity):
    """Words 0 to 3 each give a label, and words 4 to 9 are in nearly every row."""
    chances = np.repeat([0.25, 0.9, rarity], [4, 6, 190])
    X = 1.0 * (np.random.default_rng(0).random((170, 200)) < chances)
    return X, X[:, :4] > 0


def fit(name, X, Y, known=None, **params):
    learner = MEMBERS[name](params, TrainingSummary(len(Y), Y.sum(axis=0), 1.0, "low"))
    table = DistanceTable.measure(X, Y, None, 0, SERIAL)
    training = TrainingSet(X, csr_array(Y), 0, table, known)
    return learner.fit(training, learner.settings[:1], SERIAL)[0]


@pytest.mark.parametrize("name", ["bilas", "tmlc"])
@pytest.mark.parametrize("with_gaps", [False, True])
def test_the_parts_add_up_to_gamma(name, with_gaps):
    X, Y = bags_of_words(0.02)
    known = np.ones((150, 4), bool)
    known[:75, 0] = known[75:, 1] = not with_gaps
    model, rows = fit(name, X[:150], Y[:150], known), ScaledRows(X[150:], anchors_of(X[:150]))
    totals = [
        [
            parts.remainder
            + sum(vote.weight * vote.won for vote in parts.votes)
            + sum(topic.contribution for topic in parts.topics)
            + sum(row.weight for row in parts.rows)
            for parts in each
        ]
        for each in model.explain_gamma(rows, [[0, 1, 2, 3]] * 20)
    ]
    np.testing.assert_allclose(totals, model.signals(rows).gamma, atol=1e-9)


def test_an_anchor_pulls_by_its_weights_in_the_labels_pairs():
    X, Y = bags_of_words(0.02)
    model, rows = fit("bilas", X[:150], Y[:150]), ScaledRows(X[150:151], anchors_of(X[:150]))
    pairs, signs = [1, 4, 7, 8], np.array([1, -1, 1, 1])
    toward = (signs * model.vote_weights[pairs]) @ model.weights.csr.toarray()[pairs]
    expected = toward * np.minimum(rows.distances[0] - rows.distances.mean(), 0)
    pulls = model.explain_gamma(rows, [[1]])[0][0].anchor_pulls
    np.testing.assert_allclose(pulls, expected.clip(0), atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("rarity", [0.02, 0.3])
def test_bilas_slopes_are_the_gradient_of_its_virtual_margins(rarity, form):
    X, Y = bags_of_words(rarity)
    model, anchors = fit("bilas", X[:150], Y[:150]), anchors_of(X[:150])
    rows = ScaledRows(form(X[149:152]), anchors)
    steps = 1e-5 * np.eye(200)[rows.stored(1)[0]]
    above, below = (model.signals(ScaledRows(X[150] + s, anchors)).values for s in (steps, -steps))
    expected = (above - below)[:, [3, 0], 0].T / 2e-5
    np.testing.assert_allclose(model.slopes(rows, 1, [3, 0]), expected, atol=1e-6)
    assert np.isfinite(model.slopes(rows, 0, [3, 0])).all()  # a training row, at distance 0


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_tmlcs_steepest_slope_is_the_word_that_gives_the_label(form):
    X, Y = bags_of_words(0.01)
    model, rows = fit("tmlc", X[:150], Y[:150], n_topics=8), ScaledRows(form(X[150:]))
    for row, label in np.argwhere(Y[150:]):
        assert rows.stored(row)[0][model.slopes(rows, row, [label]).argmax()] == label


def test_a_topics_words_are_not_those_of_every_row():
    X, Y = bags_of_words(0.01)
    model = fit("tmlc", X[:150], Y[:150], n_topics=5)
    for row, label in np.argwhere(Y[150:]):
        parts = model.explain_gamma(ScaledRows(X[150 + row][None]), [[label]])[0][0]
        assert parts.topics[0].features[0] == label
        assert len(set(parts.topics[0].features[:5]) & set(range(4, 10))) <= 2


def test_a_topic_is_described_by_whole_words_that_go_with_its_label():
    fillers = ["hello , please help .", "thanks for your help !", "hello , thanks !"]
    subjects = {"billing": "invoice overcharged", "login": "password expired"}
    tags = [*subjects] * 30
    texts = [f"{fillers[row % 3]} {subjects[tag]}" for row, tag in enumerate(tags)]
    labels, params = [[tag] for tag in tags], {"n_topics": 4}
    tagger = train(texts=texts, labels=labels, algorithm="tmlc", params=params, n_jobs=1)
    for tag, subject in subjects.items():
        (reply,) = tagger.predict(texts=[subject], explain=True).predictions
        features = reply.explanation[tag].topics[0].features
        assert set(subject.split()) <= set(" ".join(features).split())
        assert all(re.search(r": .*\w", name) and "…" not in name for name in features)
