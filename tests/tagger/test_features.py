"""Scaling and text encoding, against scikit-learn's plain versions."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array, issparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from tagwright import train
from tagwright.algorithms.matrices import as_dense
from tagwright.readers import read_file
from tagwright.rows.dataset import Columns, Rows
from tagwright.tagger.encoders import COLUMN_DATA
from tagwright.tagger.encoders.numbers import Scaler
from tagwright.tagger.encoders.text import TermCounts
from tagwright.tagger.encoders.words import token_pattern
from tests.support.problems import learnable, tags_of


def fit_text(texts):
    return TermCounts.of("text", texts).fit(np.arange(len(texts)))


def counts(zeros):
    generator = np.random.default_rng(0)
    return generator.integers(1, 9, (60, 25)) * (generator.random((60, 25)) > zeros) * 1.0


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize(
    ("method", "plain"),
    [
        ("minmax", MinMaxScaler().fit_transform),
        ("standard", lambda X: StandardScaler().fit_transform(X) / 5),
        ("tfidf", TfidfTransformer(sublinear_tf=True).fit_transform),
        ("none", np.asarray),
    ],
)
def test_scaling_matches_scikit_learn(method, plain, form):
    X = counts(zeros=0.1)
    scaled = Scaler.fit(form(X), method, False, []).encode(form(X)).features
    np.testing.assert_allclose(as_dense(scaled)[:, :25], as_dense(plain(X)), atol=1e-7)


@pytest.mark.parametrize("method", ["minmax", "standard", "tfidf", "none"])
def test_sparse_data_is_never_shifted(method):
    X = csr_array(counts(zeros=0.9))
    scaled = Scaler.fit(X, method, False, []).encode(X).features
    assert issparse(scaled)
    assert scaled.nnz <= X.nnz + X.shape[0]


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_missing_value_takes_the_training_mean(form):
    X = np.array([[1, np.nan], [np.nan, np.nan], [0, np.nan], [5, np.nan]])
    filled = Scaler.fit(form(X), "none", False, []).encode(form(X)).features
    assert as_dense(filled)[1].tolist() == [2, 0]


@pytest.mark.parametrize(
    ("X", "algorithm", "picked"),
    [
        (counts(0.1), "bilas", "standard"),
        (counts(0.1), "tmlc", "minmax"),
        (counts(0.9), "bilas", "tfidf"),
        (counts(0.9) * 1.5, "bilas", "minmax"),
    ],
)
def test_auto_scaling_suits_the_data_and_says_what_it_picked(X, algorithm, picked):
    tagger = train(features=X, labels=tags_of(learnable(60)[1]), algorithm=algorithm)
    assert tagger.info.scaling == picked


def test_text_matches_scikit_learns_vectoriser():
    texts = ["the cat sat on the mat", "a dog sat", "dogs and cats and dogs", ""]
    encoder, encoded = fit_text(texts)
    words = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), sublinear_tf=True)
    runs = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    expected = [
        vectoriser.set_params(vocabulary=own.terms).fit_transform(texts).toarray()
        for vectoriser, own in ((words, encoder.words), (runs, encoder.runs))
    ]
    empty = np.array([[not text] for text in texts])
    halves = np.hstack([expected[0], empty, expected[1], empty])
    np.testing.assert_allclose(encoded.features.toarray(), halves * 0.5**0.5)
    np.testing.assert_allclose(encoder.encode(texts).features.toarray(), encoded.features.toarray())


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("退款还没有到账", "退 款"),
        ("पैसे वापस नहीं मिले", "नहीं"),
        ("STRASSE Straße", "strasse strasse"),
        ("cafe\u0301", "café"),
        ("don’t 😡", "don't 😡"),
    ],
)
def test_text_is_split_sensibly_in_any_script(text, term):
    assert term in fit_text([text])[0].words.terms


@pytest.mark.parametrize("algorithm", ["bilas", "tmlc"])
@pytest.mark.parametrize("form", ["texts", "features"])
@pytest.mark.slow
def test_a_row_with_nothing_known_is_not_sure_of_any_label(form, algorithm):
    data = read_file(Path(__file__).parents[2] / "examples" / "tickets.csv")
    rows, unknown = data.rows.strings["text"], ["", "zzqq", "你好", "Спасибо"]
    if form == "features":
        rows = CountVectorizer().fit_transform(rows)
        unknown = np.zeros(rows.shape[1])
    labels = {"labels": data.labels, "label_names": data.label_names}
    tagger = train(**{form: rows}, **labels, algorithm=algorithm)
    for row in tagger.predict(**{form: unknown}).predictions:
        assert max(row.probabilities.values()) < 0.5


@pytest.mark.parametrize("n_fitted", [30, 250])
def test_a_fold_encodes_its_held_out_rows_as_a_fit_that_never_saw_them(n_fitted):
    data = read_file(Path(__file__).parents[2] / "examples" / "tickets.csv")
    texts = data.rows.strings["text"]
    kinds = Columns(0, (), categorical=("start",), text=("text",))
    rows = Rows(np.empty((len(texts), 0)), {"text": texts, "start": [t[:9] for t in texts]})
    fitted = np.arange(n_fitted)
    for data in COLUMN_DATA:
        (whole,), (part,) = data.gather(kinds, rows), data.gather(kinds, rows.take(fitted))
        encoder, encoded = whole.fit(fitted)
        blind = part.fit(fitted)[0].encode(rows.strings[encoder.column])
        np.testing.assert_allclose(encoded.features.toarray(), blind.features.toarray())
        np.testing.assert_allclose(encoded.known, blind.known)
        assert encoded.known[n_fitted:].min() < 1


@pytest.mark.parametrize("n_words", [4095, 4096, 8192, 9000])
def test_a_long_text_is_encoded_as_it_is_in_training(n_words):
    words = np.random.default_rng(0).choice(["refund", "my", "parcel", "is", "late"], n_words)
    texts = [" ".join(words), "my parcel"]
    encoder, encoded = fit_text(texts)
    np.testing.assert_allclose(encoder.encode(texts).features.toarray(), encoded.features.toarray())


@pytest.mark.parametrize("symbols", [True, False])
def test_the_shortcut_for_plain_words_changes_no_word(symbols):
    quick = token_pattern(symbols)
    general = re.compile(quick.pattern.partition("|")[2])
    pieces = [*"ab1_A' -é\u0301\u093e漢ก", "x" * 30, "y" * 29]
    text = "".join(np.random.default_rng(0).choice(pieces, 20_000))
    assert quick.findall(text) == general.findall(text)


def test_terms_counted_in_bulk_are_those_of_each_text_alone():
    generator = np.random.default_rng(0)
    pieces = [*"ab  é.漢\x00\ud800😀", "ab", "x" * 40]
    texts = [None, *("".join(generator.choice(pieces, n)) for n in generator.integers(0, 30, 250))]
    encoder, encoded = fit_text(texts)
    alone = encoder.encode(texts)
    np.testing.assert_allclose(encoded.features.toarray(), alone.features.toarray())
    np.testing.assert_allclose(encoded.known, alone.known)
