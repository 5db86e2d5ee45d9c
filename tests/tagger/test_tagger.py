import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit

from tagwright import train
from tagwright.errors import InvalidInputError
from tagwright.tagger.calibration import Calibrator
from tests.support.problems import learnable, mixed_records, tags_of

X, Y = learnable(120)
NAMES = ["z", "10", "2", "a"]


@pytest.fixture(scope="module", params=["bilas", "tmlc", "auto"])
def tagger(request):
    params = {"effort": "low"} if request.param == "auto" else {}
    return train(features=X, labels=Y, label_names=NAMES, algorithm=request.param, params=params)


def test_each_rule_gives_the_labels_past_its_cut_best_first(tagger):
    for row in tagger.predict(features=X).predictions:
        chosen = [name for name in NAMES if row.probabilities[name] >= tagger.info.cuts[name]]
        assert row.labels == sorted(chosen, key=row.probabilities.get, reverse=True)
    for row in tagger.predict(features=X, decision="gamma").predictions:
        chosen = [name for name in NAMES if row.gamma[name] > row.gamma_threshold]
        assert row.labels == sorted(chosen, key=row.gamma.get, reverse=True)


def test_options_shape_the_answer(tagger):
    def first(**options):
        return tagger.predict(features=X[:1], **options).predictions[0]

    ranking = first(threshold=0).labels
    assert sorted(ranking) == sorted(NAMES)
    assert first(threshold=1, min_labels=2).labels == ranking[:2]
    assert first(threshold=1, min_labels=99).labels == ranking
    assert first(threshold=0, max_labels=1).labels == ranking[:1]
    only_last = dict.fromkeys(ranking[:-1], 1) | {ranking[-1]: 0}
    assert first(threshold=only_last, max_labels=1).labels == ranking[-1:]
    assert list(first(max_scores=2).gamma) == list(first(max_scores=2).probabilities) == ranking[:2]
    assert list(first(threshold=only_last, max_scores=1).probabilities) == ranking[-1:]
    assert first(max_scores=0).gamma == {}
    assert first(ids=["row"]).id == "row"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"threshold": {"zz": 0.5}}, "Did you mean 'z'"),
        ({"ids": [1, 2]}, "has 2, and the rows are 1"),
        ({"min_labels": 3, "max_labels": 1}, "more than max_labels"),
        ({"IDS": [1]}, "Did you mean 'ids'"),
        ({"treshold": 0.5}, "Did you mean 'threshold'"),
    ],
)
def test_bad_options_name_the_cause(tagger, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        tagger.predict(features=X[:1], **options)


def test_a_row_has_one_answer_alone_sparse_or_in_a_long_batch(tagger):
    batch = tagger.predict(features=np.tile(X, (6, 1))).predictions
    for rows in (X[7:8], csr_array(X[7:8])):
        (alone,) = tagger.predict(features=rows).predictions
        for other in batch[7::120]:
            assert other.probabilities == pytest.approx(alone.probabilities)
            assert other.gamma == pytest.approx(alone.gamma)


def test_extreme_rows_get_finite_scores(tagger):
    rows = [[0.0] * 10, [3e38] * 10, [-3e38] * 10, [None] * 10]
    for row in tagger.predict(features=rows, explain=True, min_labels=1).predictions:
        assert np.isfinite([*row.gamma.values(), *row.probabilities.values()]).all()


def check_explanations(tagger, rows, tags):
    for row in tagger.predict(features=rows, explain=True, min_labels=3).predictions:
        assert list(row.explanation) == row.labels
        for label, parts in row.explanation.items():
            total = sum(vote.weight for vote in parts.votes if vote.won) + parts.remainder
            if not parts.votes:
                total += sum(topic.contribution for topic in parts.topics)
                total += sum(each.weight for each in parts.rows)
            assert total == pytest.approx(row.gamma[label]) == parts.gamma
            assert parts.votes or parts.topics[0].features
            assert all(
                label in each.labels and each.labels == tags[each.row] for each in parts.rows
            )


def test_the_parts_of_an_explanation_add_up_to_gamma(tagger):
    check_explanations(tagger, X[:10], tags_of(Y, NAMES))


def test_explanations_add_up_under_budgets_and_with_many_labels():
    features, labels = learnable(60, q=210)
    names = [f"l{i}" for i in range(210)]
    params = {"max_pairs": 50, "max_candidates": 40, "C": 1.0}
    tagger = train(features=features, labels=labels, label_names=names, params=params)
    check_explanations(tagger, features[:1], tags_of(labels, names))


@pytest.mark.parametrize("algorithm", ["bilas", "tmlc"])
def test_numbers_categories_and_text_all_count(algorithm):
    records, tags = mixed_records(200)
    tagger = train(records=records, labels=tags, algorithm=algorithm)
    new = [
        {"body": "please REFUND today", "plan": "x", "amount": 99},
        {"amount": 1, "plan": "y", "body": "login again please"},
        {"amount": None, "plan": "unseen", "body": ""},
    ]
    everything, nothing, unknown = tagger.predict(records=new, explain=True).predictions
    assert all(
        everything.probabilities[tag] > 0.5 > nothing.probabilities[tag]
        for tag in tagger.info.labels
    )
    assert np.isfinite(list(unknown.gamma.values())).all()


def test_calibration_matches_its_formula():
    generator = np.random.default_rng(0)
    signals, weights = generator.normal(size=(5, 4, 2)), generator.normal(size=(2, 3))
    priors, slopes, offsets = generator.normal(size=(3, 4))
    gaps = signals - signals.max(axis=1, keepdims=True)
    odds = signals @ weights[:, 0] + gaps @ weights[:, 1] + priors * (signals @ weights[:, 2])
    probabilities = Calibrator(weights, priors, slopes, offsets).probabilities(signals)
    np.testing.assert_allclose(probabilities, expit(slopes * odds + offsets))


def test_a_records_id_is_echoed_unless_ids_are_given():
    records, tags = mixed_records(30)
    tagger, asked = train(records=records, labels=tags), [records[0] | {"id": "T-1"}, records[1]]
    assert [row.id for row in tagger.predict(records=asked).predictions] == ["T-1", None]
    assert [row.id for row in tagger.predict(records=asked, ids=[7, 8]).predictions] == [7, 8]
