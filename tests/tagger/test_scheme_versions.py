"""A trained version keeps its scheme and its corrections, and answers by them."""

import pytest

import tagwright
from tagwright.readers import read_inline, read_rows
from tagwright.schemas.prediction import ChoiceOptions, PredictOptions
from tagwright.training.reports.evaluation import evaluate

SUBJECTS = {"refund": "money back", "invoice": "send the bill", "crash": "the app stops"}
URGENCIES = {"low": "some day", "high": "right now"}
PAIRS = [(subject, urgency) for subject in SUBJECTS for urgency in URGENCIES] * 12
TEXTS = [f"{SUBJECTS[a]} {URGENCIES[b]} case{i}" for i, (a, b) in enumerate(PAIRS)]
LABELS = [list(pair) for pair in PAIRS]
SCHEME = {
    "labels": {
        "refund": {"parent": "billing"},
        "invoice": {"parent": "billing"},
        "billing": {},
        "bug": {"aliases": ["crash"]},
    },
    "groups": {"urgency": {"labels": ["low", "high"], "min": 1, "max": 1}},
}


def reloaded(tagger, folder):
    tagger.save(folder / "bundle.zip")
    return tagwright.load(folder / "bundle.zip")


@pytest.fixture(scope="module")
def tagger():
    return tagwright.train(texts=TEXTS, labels=LABELS, scheme=SCHEME, n_jobs=1)


@pytest.mark.parametrize("shortlist", [None, 1])
def test_a_saved_version_obeys_its_scheme(shortlist, tmp_path):
    trained = tagwright.train(
        texts=TEXTS, labels=LABELS, scheme=SCHEME, shortlist=shortlist, n_jobs=1
    )
    tagger = reloaded(trained, tmp_path)
    tagger.warm()
    texts = ["money back right now", "quite unrelated"]
    known, strange = tagger.predict(texts=texts, explain=True).predictions
    assert set(known.explanation) == set(known.labels)
    assert "billing" in known.labels
    if shortlist is None:
        assert set(known.labels) == {"refund", "billing", "high"}
    for prediction in (known, strange):
        assert len({"low", "high"} & set(prediction.labels)) == 1
    assert "crash" not in tagger.info.labels
    assert tagger.info.report.empty_share == 0


def test_a_corrected_row_is_answered_as_corrected_and_measured_as_the_model_has_it(
    tagger, tmp_path
):
    texts = ["money back right now caf\u00e9", "the app stops some day", "send the bill some day"]
    rows = read_rows(tagger.columns, texts=texts)
    corrected = tagger.with_corrections(
        rows.take([0, 1]), [["Crash"], ["high"]], [["refund", "billing"], None]
    )
    corrected = reloaded(corrected, tmp_path)
    asked = [" money back right now cafe\u0301", *texts[1:]]
    before, after = (each.predict(texts=asked).predictions for each in (tagger, corrected))
    assert [set(each.labels) for each in after] == [
        {"bug", "high"},
        {"high"},
        set(before[2].labels),
    ]
    assert [each.corrected for each in after] == [True, True, False]
    assert [each.probabilities for each in after] == [each.probabilities for each in before]

    own = [each.decide(rows, ChoiceOptions()).chosen.tolist() for each in (tagger, corrected)]
    assert own[0] == own[1]
    dataset = read_inline(texts=texts, labels=[["crash", "high"], ["high"], ["invoice", "low"]])
    assert evaluate(corrected, dataset, n_jobs=1) == evaluate(tagger, dataset, n_jobs=1)


@pytest.mark.parametrize("algorithm", ["bilas", "tmlc"])
def test_an_explanation_leaves_out_hidden_rows_and_still_adds_up(algorithm):
    tagger = tagwright.train(texts=TEXTS, labels=LABELS, algorithm=algorithm, n_jobs=1)
    rows, options = read_rows(tagger.columns, texts=TEXTS[:1]), PredictOptions()

    def explained(hidden):
        decided = tagger.decide_for_caller(rows, options)
        reply = tagger.describe(rows, decided, options, explain=True, hidden_rows=frozenset(hidden))
        return reply["predictions"][0]["explanation"]["refund"]

    def total(parts):
        counted = parts["rows"] if algorithm == "tmlc" else []
        return parts["remainder"] + sum(row["weight"] for row in counted)

    whole = explained([])
    hidden = whole["rows"][0]["row"]
    rest = explained([hidden])
    assert hidden not in [row["row"] for row in rest["rows"]]
    assert total(rest) == pytest.approx(total(whole))
