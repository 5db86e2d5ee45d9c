"""What the service adds to the papers' methods for rare words and for long tails."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import ndtri
from scipy.stats import rankdata

from tagwright import load, train
from tagwright.errors import InvalidInputError
from tagwright.tagger.encoders.ranks import Ranks
from tests.support.problems import learnable, tags_of


def long_tailed(n_rows):
    X, Y = learnable(n_rows)
    return np.exp(2.5 * ndtri(X)) * np.logspace(-3, 6, X.shape[1]), tags_of(Y)


def test_long_tails_are_ranked_because_held_out_rows_gain(tmp_path):
    X, tags = long_tailed(300)
    X[::17, 5] = np.nan
    chosen, plain = (train(features=X, labels=tags, scaling=each) for each in ("auto", "standard"))
    assert chosen.info.scaling == "rank"
    assert chosen.info.report.metrics.micro_f1 > plain.info.report.metrics.micro_f1 + 0.03
    chosen.save(tmp_path / "model.zip")
    usual, wild = load(tmp_path / "model.zip").predict(features=[X[1], X[1] + 1e20]).predictions
    assert (usual.novel, wild.novel) == (False, True)


def test_a_tail_that_carries_the_label_is_left_as_it_is():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(400, 12))
    Y = generator.random((400, 6)) < 0.03
    X[:, :6] += 9 * Y
    assert train(features=X, labels=tags_of(Y)).info.scaling == "standard"


def test_ranks_follow_the_order_and_keep_gaps_and_ties():
    X = np.column_stack([long_tailed(2000)[0][:, 0], np.arange(2000) % 2, np.full(2000, np.nan)])
    scores = Ranks.fit(X).apply(X)
    expected = ndtri(0.01 + 0.98 * rankdata(X[:, 0]) / 2000)
    assert np.abs(scores[:, 0] - expected)[np.abs(expected) < 1.5].max() < 0.05
    assert (np.diff(scores[np.argsort(X[:, 0]), 0]) >= 0).all()
    assert len(np.unique(scores[:, 1])) == 2
    assert np.isnan(scores[:, 2]).all()
    with pytest.raises(InvalidInputError, match="`rank` is for dense features"):
        train(sparse=csr_array(np.eye(30)), labels=[["a"], ["b"]] * 15, scaling="rank")


def test_one_word_in_a_long_text_gives_a_rare_label():
    generator = np.random.default_rng(0)
    counts = generator.random((700, 1500)) < 0.06
    Y = generator.random((700, 8)) < np.geomspace(0.3, 0.015, 8)
    counts[:, :8] = Y
    rows = {"sparse": csr_array(1.0 * counts), "labels": tags_of(Y)}
    default, without = train(**rows), train(**rows, params={"linear": False})
    assert (default.info.params["linear"], without.info.params["linear"]) == (True, False)
    assert default.info.report.metrics.macro_f1 > max(
        0.9, without.info.report.metrics.macro_f1 + 0.2
    )
