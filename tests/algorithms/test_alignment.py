"""The service's adjustments of BiLAS's votes."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import label_ranking_average_precision_score as average_precision

import tagwright
from tagwright.algorithms.bilas.alignment import adjusted
from tagwright.readers import read_file
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.schemas.spec import TrainSpec
from tagwright.training import fit_tagger
from tests.support import plain_bilas as plain
from tests.support.problems import learnable, tags_of

AS_FITTED = {"balance": 0.0, "pooling": 0.0, "align": False}


def fitted(X, Y, **params):
    estimator = tagwright.BiLAS(learner="ridge", **params).fit(X, Y)
    return estimator.model_, estimator.model_.margins(cdist(X, X[estimator.prototype_rows_]))


def train(n_rows, **params):
    X, Y = learnable(n_rows)
    return tagwright.train(features=X, labels=tags_of(Y), params=params, n_jobs=1)


def adjustments(tagger):
    return {name: tagger.info.params[name] for name in AS_FITTED}


@pytest.mark.parametrize(("balance", "pooling"), [(0, 0), (1, 0), (0.5, 0.75)])
@pytest.mark.parametrize("max_pairs", [None, 3])
def test_gamma_is_the_papers_count_of_the_adjusted_votes(max_pairs, balance, pooling):
    X, Y = learnable(80, q=5)
    Y[20:, 2] = 0
    model, margins = fitted(X, Y, max_pairs=max_pairs)
    cuts = np.linspace(-0.5, 0.2, 5)
    virtual, own = margins[:, :5] - cuts, iter(range(5, margins.shape[1]))
    pairs, votes, weights = [], [], []
    for u, v, P, N in plain.pair_sides(Y):
        pairs.append((u, v))
        if v is None:
            vote, weight = virtual[:, u], model.vote_weights[u]
        elif u in model.paired and v in model.paired:
            pair, lean = next(own), (len(P) - len(N)) / (len(P) + len(N))
            vote = (1 - pooling) * (margins[:, pair] - balance * lean)
            vote, weight = (
                vote + pooling * (virtual[:, u] - virtual[:, v]),
                model.vote_weights[pair],
            )
        else:
            vote, weight = virtual[:, u] - virtual[:, v], model.vote_weights[[u, v]].mean()
        votes.append(vote)
        weights.append(weight)
    gamma, threshold = plain.count_votes(pairs, np.column_stack(votes), weights, 5)
    counted = adjusted(model, balance, pooling, cuts).count(margins)
    np.testing.assert_allclose(counted.gamma, gamma, atol=1e-12)
    np.testing.assert_allclose(counted.threshold, threshold, atol=1e-12)
    assert np.array_equal(counted.values, model.count(margins).values)


def test_a_folds_margins_are_reordered_for_the_final_models_pairs():
    X, Y = learnable(80, q=5)
    Y[20:, [0, 3]] = 0
    model, margins = fitted(X, Y, max_pairs=3)
    assert model.paired.tolist() == [1, 2, 4]
    unfitted = margins[:, [0]] - margins[:, [2, 4]]
    expected = np.hstack([margins[:, :5], unfitted, margins[:, [7]]])
    assert np.array_equal(model.margins_among(np.array([0, 2, 4]), margins), expected)


def test_on_text_gamma_agrees_with_the_labels_and_no_probability_moves():
    data = read_file(Path(__file__).parents[2] / "examples" / "tickets.csv")
    known, new = data.take(np.arange(300)), data.take(np.arange(300, 400))
    taggers = [fit_tagger(known, TrainSpec(params=each), n_jobs=1) for each in (AS_FITTED, {})]
    before, after = (tagger.decide(new.rows, ChoiceOptions()) for tagger in taggers)

    def share_under(decided):
        under = decided.scores.gamma <= decided.scores.gamma_threshold[:, None]
        return under[decided.chosen].mean()

    gamma, threshold = after.scores.gamma, after.scores.gamma_threshold
    probabilities = after.scores.probabilities
    truth = new.labels.toarray()
    assert share_under(after) <= 0.1 < share_under(before)
    assert (gamma > threshold[:, None]).sum() <= 1.25 * after.chosen.sum()
    assert average_precision(truth, gamma) >= average_precision(truth, probabilities) - 0.03
    assert np.array_equal(probabilities, before.scores.probabilities)
    assert adjustments(taggers[1])["pooling"] > 0
    (reply,) = taggers[1].predict(texts=["Please add dark mode"], explain=True).predictions
    (parts,) = reply.explanation.values()
    assert parts.gamma > reply.gamma_threshold
    assert parts.gamma == pytest.approx(sum(vote.weight for vote in parts.votes if vote.won))


@pytest.mark.parametrize(
    ("n_rows", "params"), [(60, {"learner": "svm"}), (60, AS_FITTED), (12, {})]
)
def test_the_votes_stay_the_papers_when_asked_or_with_no_rows_to_spare(n_rows, params):
    tagger = train(n_rows, **params)
    assert adjustments(tagger) == AS_FITTED
    assert tagger.fitted.ensemble.members[0].vote_offsets is None


@pytest.mark.parametrize("n_rows", [12, 60])
def test_a_given_value_is_kept_and_the_reported_params_can_be_given_again(n_rows):
    tagger = train(n_rows, pooling=0.3)
    assert tagger.fitted.ensemble.members[0].pooling == tagger.info.params["pooling"] == 0.3
    assert "auto" not in adjustments(tagger).values()
    assert train(n_rows, **tagger.info.params).info.params == tagger.info.params
