"""Familiarity, `precision` and explanations of the decision."""

import re
import zipfile
from pathlib import Path

import msgspec
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import logit
from sklearn.preprocessing import normalize

from tagwright import load, train
from tagwright.errors import InvalidInputError
from tagwright.readers import read_file, read_rows
from tagwright.schemas.prediction import PredictOptions
from tagwright.tagger.familiarity import UNSURE, Familiarity, contrasts
from tests.support.problems import embeddings, learnable, mixed_records, tags_of

TICKETS = read_file(Path(__file__).parents[2] / "examples" / "tickets.csv")
TEXTS = TICKETS.rows.strings["text"]
FOREIGN = [
    "How long should I roast a chicken with garlic and thyme?",
    "Der Zug nach Hamburg fährt um sieben Uhr ab",
    "Glaciers carve valleys over thousands of winters",
]
VECTORS, TOPICS = embeddings(700)
ALGORITHMS = {"bilas": {}, "tmlc": {}, "auto": {"members": ["linear", "trees"], "effort": "low"}}


@pytest.fixture(scope="module", params=ALGORITHMS)
def on_texts(request):
    return train(
        texts=TEXTS[:300],
        labels=TICKETS.labels[:300],
        label_names=TICKETS.label_names,
        ids=[f"T-{row}" for row in range(300)],
        algorithm=request.param,
        params=ALGORITHMS[request.param],
    )


@pytest.fixture(scope="module", params=ALGORITHMS)
def on_vectors(request):
    rows = {"features": VECTORS[:300], "labels": tags_of(TOPICS[:300])}
    return train(**rows, algorithm=request.param, params=ALGORITHMS[request.param])


def test_contrast_and_its_rank_match_their_plain_forms():
    generator = np.random.default_rng(0)
    distances, known = generator.random((30, 80)), generator.random(30)
    squares = np.sort(distances**2, axis=1)
    contrast = 1 - squares[:, :5].mean(axis=1) / squares.mean(axis=1)
    plain = np.column_stack([contrast * known, contrast * known**4])
    np.testing.assert_allclose(contrasts(distances, known), plain, atol=1e-6)

    held, rates = generator.uniform([0.4, 0], 1, (500, 2)), np.array([0.1, 0.8])
    probabilities = generator.random((30, 2))
    ranks, ceilings, tempered = Familiarity.of(held, 1000, rates).temper(plain, probabilities)
    np.testing.assert_allclose(ranks, (held[:, 1] <= plain[:, [1]]).mean(axis=1))
    by_rank = np.interp(ranks, [0.05, 0.07], [UNSURE, 1])
    by_contrast = np.interp(plain[:, 0], [0.125, 0.25], [0, UNSURE], right=1)
    np.testing.assert_allclose(ceilings, np.minimum(by_rank, by_contrast))
    most = np.maximum(ceilings[:, None], rates) * (0.9 + 0.1 * probabilities)
    np.testing.assert_allclose(tempered, np.minimum(probabilities, most))


def test_rows_like_the_training_data_are_spread_evenly(on_vectors):
    rows = on_vectors.predict(features=VECTORS[300:]).predictions
    familiarity = np.array([row.familiarity for row in rows])
    assert [row.novel for row in rows] == list(familiarity < 0.05)
    assert 0 < (familiarity < 0.05).mean() < 0.09
    assert 0.35 < (familiarity < 0.5).mean() < 0.6
    strict = on_vectors.predict(features=VECTORS[300:], min_familiarity=0.5).predictions
    assert [row.novel for row in strict] == list(familiarity < 0.5)


@pytest.mark.parametrize("options", [{}, {"decision": "gamma"}, {"precision": 0.8}])
def test_a_vector_from_nowhere_is_novel_and_gets_no_label(on_vectors, options):
    generator, width = np.random.default_rng(1), VECTORS.shape[1]
    strangers = [
        np.zeros(width),
        np.full(width, np.nan),
        generator.normal(size=width),
        generator.permutation(VECTORS[0]),
    ]
    for row in on_vectors.predict(features=np.array(strangers), **options).predictions:
        assert (row.novel, row.labels) == (True, [])
        assert max(row.probabilities.values()) < 0.5


def test_the_length_of_an_embedding_does_not_matter(on_vectors):
    assert "unit" in str(on_vectors.info.scaling)
    whole = on_vectors.predict(features=VECTORS[300:340]).predictions
    for rows in (VECTORS[300:340] / 2, csr_array(VECTORS[300:340] * 7)):
        for own, other in zip(whole, on_vectors.predict(features=rows).predictions, strict=True):
            assert other.probabilities == pytest.approx(own.probabilities, abs=1e-4)


def test_unit_scaling_can_be_asked_for():
    X, Y = learnable(60)
    asked = train(features=X, labels=tags_of(Y), scaling="unit", groups=np.arange(60))
    picked = train(features=normalize(X), labels=tags_of(Y), groups=np.arange(60))
    assert picked.info.scaling == "unit"
    one, other = (each.predict(features=X[0]).predictions[0] for each in (asked, picked))
    assert one.probabilities == pytest.approx(other.probabilities, abs=1e-4)


def test_a_foreign_text_is_novel_even_with_a_known_word(on_texts):
    texts = [*FOREIGN, *(f"{text} refund" for text in FOREIGN), "", None]
    for row in on_texts.predict(texts=texts).predictions:
        assert row.novel
        assert max(row.probabilities.values()) <= UNSURE
    own = on_texts.predict(texts=TEXTS[300:]).predictions
    assert np.mean([row.novel for row in own]) < 0.12


def test_each_kind_of_column_counts_toward_familiarity():
    records, tags = mixed_records(200)
    tagger = train(records=records, labels=tags)
    changes = [{}, {"amount": 1e4}, {"plan": "unseen"}, {"body": FOREIGN[0]}]
    rows = tagger.predict(records=[records[0] | change for change in changes]).predictions
    assert [row.novel for row in rows] == [False, True, True, True]


@pytest.fixture(scope="module")
def noisy():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(5000, 5))
    Y = X + 0.7 * generator.normal(size=X.shape) > 0.5
    return (
        train(features=X[:2000], labels=tags_of(Y[:2000]), params={"max_candidates": 200}),
        X[2000:],
        tags_of(Y[2000:]),
    )


@pytest.mark.parametrize("precision", [0.8, 0.9, 0.95])
def test_a_precision_is_delivered_and_the_rest_goes_to_review(noisy, precision):
    tagger, X, tags = noisy
    usual = tagger.predict(features=X).predictions
    answer = tagger.predict(features=X, precision=precision)
    assert answer.precision_cut == tagger.info.report.precision_levels[str(precision)].cut
    right = []
    for row, before, truth in zip(answer.predictions, usual, tags, strict=True):
        assert row.labels + row.review == before.labels
        passed = [name for name in before.labels if row.probabilities[name] >= answer.precision_cut]
        assert row.labels == ([] if row.novel else passed)
        right += [label in truth for label in row.labels]
    assert precision <= np.mean(right) < precision + 0.07
    assert any(row.novel and row.review for row in answer.predictions)


def test_a_precision_that_no_cut_can_promise_sends_everything_to_review(noisy):
    tagger, X, _ = noisy
    answer = tagger.predict(features=X[:50], precision=0.999)
    assert answer.precision_cut is None
    assert not any(row.labels for row in answer.predictions)
    usual = tagger.predict(features=X[:50]).predictions
    assert [row.review for row in answer.predictions] == [row.labels for row in usual]


def test_a_label_that_is_forced_in_is_never_applied(noisy):
    tagger, X, _ = noisy
    plain, forced = (tagger.predict(features=X[:50], precision=0.9, min_labels=n) for n in (0, 5))
    for own, row in zip(plain.predictions, forced.predictions, strict=True):
        assert (row.labels, len(row.labels + row.review)) == (own.labels, 5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"precision": 90}, "precision: Input should be less than 1"),
        ({"precision": 0.9, "threshold": 0.5}, "threshold or precision"),
        ({"precision": 0.9, "decision": "gamma"}, "precision cuts probabilities"),
        ({"min_familiarity": -1}, "min_familiarity"),
        ({"threshold": {"a": 2}}, "^threshold: The cut for 'a' must be a number from 0 to 1.$"),
        ({"explain_labels": ["a"]}, "explain_labels is for explanations"),
        ({"explain_labels": ["aa"], "explain": True}, "explain_labels names 'aa'.*mean 'a'"),
    ],
)
def test_a_bad_option_is_named(noisy, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        noisy[0].predict(features=noisy[1][:1], **options)


def test_a_version_of_the_release_has_nulls_and_asks_to_be_trained_again():
    for path in (Path(__file__).parents[1] / "fixtures/releases/0.1.0/store/bundles").iterdir():
        tagger = load(path)
        rows = tagger.fitted.probe()
        [row, *_] = tagger.answer(rows, PredictOptions(), explain=True)["predictions"]
        assert (row["familiarity"], row["novel"]) == (None, None)
        for option in ({"precision": 0.9}, {"min_familiarity": 0.2}):
            with pytest.raises(InvalidInputError, match="train it again"):
                tagger.answer(rows, PredictOptions(**option))
        with pytest.raises(InvalidInputError, match="train it again"):
            tagger.suspects()


def test_a_words_weight_is_what_the_whole_model_loses_without_it(on_texts):
    text = TEXTS[301].upper()
    [row] = on_texts.predict(texts=[text], explain=True, min_labels=1).predictions
    for label, parts in row.explanation.items():
        assert (parts.probability, parts.cut) == (
            row.probabilities[label],
            on_texts.info.cuts[label],
        )
        strengths = [abs(word.weight) for word in parts.words]
        assert strengths == sorted(strengths, reverse=True)
        assert len(strengths) >= 3
        before = untempered(on_texts, text, label)
        for word in parts.words:
            after = untempered(on_texts, without(text, word.text), label)
            assert word.text in text
            assert word.weight == pytest.approx(before - after, abs=1e-4)


def without(text, word):
    return re.sub(rf"(?i)(?<![\w']){re.escape(word)}(?![\w'])", " ", text)


def untempered(tagger, text, label):
    with_no_ceiling = msgspec.structs.replace(tagger.fitted, familiarity=None)
    scores = with_no_ceiling.score(read_rows(tagger.columns, texts=[text]))
    return logit(scores.probabilities[0, tagger.info.labels.index(label)])


def test_the_strongest_word_of_a_long_text_is_among_the_few_that_are_measured(on_texts):
    text = " ".join(TEXTS[300:306])
    [row] = on_texts.predict(texts=[text], explain=True, explain_labels=["REFUND"]).predictions
    every = set(re.findall(r"[\w']+", text.lower()))
    strongest = min(every, key=lambda word: untempered(on_texts, without(text, word), "refund"))
    measured = [word.text.lower() for word in row.explanation["refund"].words]
    assert strongest in measured
    assert len(measured) < len(every) / 5


def test_any_label_is_explained_with_training_rows_that_a_person_can_find(on_texts):
    labels = on_texts.info.labels
    rows = on_texts.predict(texts=TEXTS[300:303], explain=True, explain_labels=labels).predictions
    [alone] = on_texts.predict(
        texts=TEXTS[302:303], explain=True, explain_labels=labels
    ).predictions
    shown = []
    for row in rows:
        assert list(row.explanation) == labels
        for label, parts in row.explanation.items():
            assert (parts.probability >= parts.cut) == (label in row.labels)
            shown += parts.rows
    assert len(shown) > 5
    for each in shown:
        assert (each.id, each.snippet.rstrip("…")) == (f"T-{each.row}", TEXTS[each.row][:160])
    best = max(labels, key=alone.probabilities.get)
    first = (each.explanation[best].words[0].text for each in (alone, rows[2]))
    assert len(set(first)) == 1


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("algorithm", ["bilas", "tmlc"])
def test_the_feature_that_decides_comes_first(algorithm, form):
    X = np.random.default_rng(0).random((200, 30))
    names = [f"x{column}" for column in range(30)]
    tags = tags_of(X[:, [7, 21]] > 0.5)
    tagger = train(features=X, labels=tags, feature_names=names, algorithm=algorithm)
    new = X[:1].copy()
    new[0, [7, 21]] = 0.98, 0.02
    [row] = tagger.predict(features=form(new), explain=True, explain_labels=["a", "b"]).predictions
    strongest = [row.explanation[label].features[0] for label in "ab"]
    assert [(each.name, each.weight > 0) for each in strongest] == [("x7", True), ("x21", False)]


def test_numbers_categories_and_words_are_explained_side_by_side():
    records, tags = mixed_records(200)
    record = {"body": "please refund today", "plan": "x", "amount": 95}
    [row] = train(records=records, labels=tags).predict(records=[record], explain=True).predictions
    assert row.explanation["large"].features[0].name == "amount"
    assert row.explanation["paid"].features[0].name == "plan"
    word = row.explanation["billing"].words[0]
    assert (word.text, word.column) == ("refund", "body")


def test_without_snippets_no_training_text_is_in_the_bundle(tmp_path):
    labels = {"labels": TICKETS.labels[:60], "label_names": TICKETS.label_names}
    for snippets in (True, False):
        train(texts=TEXTS[:60], **labels, snippets=snippets).save(tmp_path / "model.zip")
        with zipfile.ZipFile(tmp_path / "model.zip") as archive:
            manifest = archive.read("manifest.json").decode()
        assert any(text in manifest for text in TEXTS[:60]) == snippets


def test_an_explanation_has_no_cut_where_none_is_good_enough(noisy):
    options = {"precision": 0.9999, "explain": True, "explain_labels": ["a"]}
    [row] = noisy[0].predict(features=noisy[1][:1], **options).predictions
    assert row.explanation["a"].cut is None
