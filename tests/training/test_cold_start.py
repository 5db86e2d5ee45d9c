"""Versions with few labelled rows or none, and the rows that they ask about."""

import numpy as np
import pytest

import tagwright
from tagwright.errors import InvalidInputError
from tagwright.readers import read_inline
from tagwright.rows.identity import row_keys
from tagwright.training import rows_to_ask
from tests.support.problems import learnable
from tests.support.tickets import tickets
from tests.support.tiny_bert import write_model

TEXTS, LABELS = [row["text"] for row in tickets()], [row["tags"] for row in tickets()]
DESCRIBED = {
    "billing": "an invoice or a charge",
    "login": "a password or a locked account",
    "shipping": "a parcel or its delivery",
}
QUESTIONS = ["my invoice is wrong", "I forgot my password", "where is the parcel", "nice weather"]
ANSWERS = [["billing"], ["login"], ["shipping"], []]


def train(n_labelled, **spec):
    labels = [*LABELS[:n_labelled], *[None] * (len(TEXTS) - n_labelled)]
    spec = {"label_descriptions": DESCRIBED} | spec
    return tagwright.train(texts=TEXTS, labels=labels, n_jobs=1, **spec)


def given(tagger, texts=QUESTIONS, **options):
    return [row.labels for row in tagger.predict(texts=texts, **options).predictions]


@pytest.mark.parametrize(
    ("n_labelled", "spec"),
    [(0, {}), (1, {}), (19, {}), (0, {"algorithm": "tmlc"}), (3, {"algorithm": "auto"})],
)
def test_descriptions_give_a_version_that_promises_nothing(n_labelled, spec, tmp_path):
    train(n_labelled, **spec).save(tmp_path / "bundle.zip")
    tagger = tagwright.load(tmp_path / "bundle.zip")
    assert (tagger.info.n_rows, tagger.info.report) == (n_labelled, None)
    assert given(tagger) == ANSWERS
    reply = tagger.predict(texts=QUESTIONS, precision=0.5, explain=True)
    assert reply.precision_cut is None
    assert [row.review for row in reply.predictions] == ANSWERS
    assert not any(row.labels or row.automatic for row in reply.predictions)
    assert reply.predictions[0].explanation["billing"].words[0].text == "invoice"


def test_names_in_a_scheme_are_enough_also_for_a_shortlist_and_beside_other_columns():
    scheme = {"labels": {"invoice": {"parent": "money"}, "money": {}, "password": {}, "parcel": {}}}
    records = [{key: row[key] for key in ("text", "plan", "seats")} for row in tickets()]
    for shortlist in (None, 2):
        tagger = tagwright.train(records=records, scheme=scheme, shortlist=shortlist, n_jobs=1)
        (row,) = tagger.predict(records=[records[0] | {"text": "wrong invoice"}]).predictions
        assert sorted(row.labels) == ["invoice", "money"]


def test_an_encoder_needs_no_labelled_row(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGWRIGHT_ENCODERS", f"tiny={write_model(tmp_path / 'tiny', seed=4)}")
    assert given(train(0, encoder="tiny"), QUESTIONS[:3], min_labels=1) == ANSWERS[:3]


def test_a_few_rows_teach_what_no_description_says():
    texts, labels = ["the app crashes at once", "you took my money"], [["bug"], ["billing"]]
    tagger = tagwright.train(texts=texts, labels=labels, label_descriptions=DESCRIBED, n_jobs=1)
    assert given(tagger, texts) == labels


def test_unlabelled_rows_leave_no_trace_in_a_fit():
    X, Y = learnable(100)
    labels = np.where(np.arange(100)[:, None] < 60, Y, None).tolist()
    mixed = tagwright.train(features=X, labels=labels, label_names=list("abcd"), n_jobs=1)
    alone = tagwright.train(features=X[:60], labels=Y[:60], label_names=list("abcd"), n_jobs=1)
    assert mixed.predict(features=X) == alone.predict(features=X)
    keys = row_keys(read_inline(features=X, labels=Y).rows)
    assert mixed.fitted.history.trained_on(keys).tolist() == [True] * 60 + [False] * 40


def test_with_nothing_to_go_by_the_refusal_says_what_to_do():
    with pytest.raises(InvalidInputError, match="name the labels in a scheme"):
        tagwright.train(texts=TEXTS)
    with pytest.raises(InvalidInputError, match=r"Label some rows\."):
        tagwright.train(features=[[0.0], [1.0]], scheme={"labels": {"a": {}}})


def test_the_rows_to_ask_about_are_unsure_different_and_spread_over_the_labels():
    X, Y = learnable(600)
    tagger = tagwright.train(features=X[:100], labels=Y[:100], n_jobs=1)
    rows = read_inline(features=np.vstack([X[100:], X[100:]]), labels_required=False).rows
    positions, suggested = rows_to_ask(tagger, rows, 20, n_jobs=1)
    assert len(set(positions % 500)) == 20
    assert [set(each) for each in suggested] == [
        set(row.labels) for row in tagger.predict(features=rows.numbers[positions]).predictions
    ]
    gaps = np.abs(tagger.score(rows.take(positions)).probabilities - min(tagger.info.cuts.values()))
    assert gaps.min(axis=1).max() < 0.1
    assert np.bincount(gaps.argmin(axis=1)).tolist() == [5] * 4
