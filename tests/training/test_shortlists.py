import mmap
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_array

from tagwright import load, train
from tagwright.errors import InvalidInputError
from tagwright.readers import read_inline
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.encoders.hashed import count_terms
from tagwright.training import check_trainable, compare, evaluate
from tests.support.problems import QUIRKS, catalogue, embeddings, mixed_records, quirky, tags_of

TEXTS, TAGS = catalogue(600, 150)
NEW_TEXTS, NEW_TAGS = catalogue(300, 150, seed=1)
NEW = read_inline(texts=NEW_TEXTS, labels=NEW_TAGS)


@pytest.fixture(scope="module")
def tagger():
    described = {"tides": "ebb and flood of the ocean"}
    return train(texts=TEXTS, labels=TAGS, shortlist=20, label_descriptions=described)


def test_new_rows_get_their_labels_from_maps_of_the_shortlist_alone(tagger):
    assert (tagger.info.shortlist, tagger.info.budgets) == (20, {"shortlist": 20})
    for each in tagger.predict(texts=NEW_TEXTS[:30]).predictions:
        assert list(each.gamma) == list(each.probabilities)
        assert list(each.probabilities.values()) == sorted(each.probabilities.values())[::-1]
        assert len(each.gamma) == 20
        if each.familiarity > 0.07:
            assert each.labels == [u for u in each.gamma if each.gamma[u] > each.gamma_threshold]
    metrics = evaluate(tagger, NEW).metrics
    assert metrics.micro_f1 > 0.9
    assert metrics.calibration_error < 0.1


def test_the_options_choose_among_the_shortlist(tagger):
    (plain,) = tagger.predict(texts=NEW_TEXTS[:1]).predictions
    best, *_, last = plain.probabilities
    (cut,) = tagger.predict(texts=NEW_TEXTS[:1], threshold={best: 1.0, last: 0.0}).predictions
    assert set(cut.labels) == set(plain.labels) - {best} | {last}
    (sized,) = tagger.predict(texts=NEW_TEXTS[:1], min_labels=4, max_scores=3).predictions
    assert (sized.labels, list(sized.gamma)) == ([*plain.gamma][:4], [*plain.gamma][:3])
    report = evaluate(tagger, NEW, ChoiceOptions(precision=0.95))
    assert report.precision >= 0.95
    assert report.recall > 0.5


def test_a_name_or_a_description_is_enough(tagger):
    single = train(texts=[*TEXTS, "a lone row"], labels=[*TAGS, ["saxophone"]], shortlist=20)
    (named,) = single.predict(texts=["tenor saxophones"], min_labels=1).predictions
    assert named.labels == ["saxophone"]
    options = {"texts": ["the ocean's ebb and flood"], "min_labels": 1}
    assert tagger.predict(**options).predictions[0].labels == ["tides"]
    doubted = tagger.predict(**options, precision=0.5, min_familiarity=0).predictions[0]
    assert (doubted.labels, doubted.review) == ([], ["tides"])


def test_a_strange_text_is_novel_and_gets_nothing_sure(tagger):
    for each in tagger.predict(texts=["", "Quarterly revenue was up", "🙂"]).predictions:
        assert each.novel
        assert max(each.probabilities.values()) < 0.5


def test_an_explanation_has_words_rows_and_votes_that_add_up(tagger):
    label = NEW_TAGS[0][0]
    (answer,) = tagger.predict(
        texts=NEW_TEXTS[:1], explain=True, explain_labels=[label, "tides"]
    ).predictions
    why, why_not = answer.explanation[label], answer.explanation["tides"]
    assert (why.shortlisted, why.probability) == (True, answer.probabilities[label])
    assert sum(vote.weight for vote in why.votes if vote.won) == why.gamma == answer.gamma[label]
    assert why.rows
    assert all(label in TAGS[row.row] and row.snippet == TEXTS[row.row] for row in why.rows)
    strongest = max(why.words, key=lambda word: word.weight).text
    assert any(strongest in TEXTS[row.row] for row in why.rows)
    assert (why_not.shortlisted, why_not.probability, why_not.votes) == (False, 0, [])


def test_answers_depend_on_neither_batch_nor_cores_nor_bundle(tagger, tmp_path):
    expected = tagger.predict(texts=NEW_TEXTS[:40]).predictions
    assert [tagger.predict(texts=[text]).predictions[0] for text in NEW_TEXTS[:40]] == expected
    again = train(
        texts=TEXTS,
        labels=TAGS,
        shortlist=20,
        n_jobs=1,
        label_descriptions=tagger.info.label_descriptions,
    )
    again.save(tmp_path / "model.zip")
    assert load(tmp_path / "model.zip").predict(texts=NEW_TEXTS[:40]).predictions == expected


@pytest.mark.parametrize("kind", ["dense", "sparse", "records"])
def test_every_kind_of_input_is_learnt(kind):
    X, Y = embeddings(400, 48, 20)
    rows, tags = {"features": X}, tags_of(Y)
    if kind == "sparse":
        rows = {
            "sparse": csr_array(
                np.hstack([Y.repeat(3, axis=1), X]) * (np.hstack([X, X, X[:, :12]]) > 0)
            )
        }
    elif kind == "records":
        records, tags = mixed_records(400)
        rows = {"records": records}
    fitted = train(**rows, labels=tags, shortlist=3, algorithm="auto")
    assert fitted.info.report.metrics.micro_f1 > 0.8
    one = {name: values[:1] for name, values in rows.items()}
    (answer,) = fitted.predict(**one, min_labels=1, explain=True).predictions
    assert all(why.features for why in answer.explanation.values())


@pytest.mark.parametrize("quirk", QUIRKS)
def test_degenerate_data_trains(quirk):
    X, Y = quirky(quirk, 1)
    X, Y = np.vstack([X, X[:1]]), np.vstack([Y, np.ones_like(Y[:1])])
    fitted = train(features=X, labels=tags_of(Y), shortlist=2)
    answers = fitted.predict(features=[0 * X[0], 1e30 + X[0]], explain=True, min_labels=1)
    assert all(np.isfinite([*each.gamma.values()]).all() for each in answers.predictions)


@pytest.mark.parametrize("n_kept", [3, 2])
def test_a_copy_or_a_near_copy_of_a_training_row_gets_its_labels(n_kept):
    """No held-out row of these has a neighbour as near as a copy is."""
    columns = [[row % 50, 50 + row % 7, 100 + row] for row in range(300)]
    tags = [[f"a{row % 50}", f"b{row % 7}"] for row in range(300)]

    def rows(n):
        return [{"indices": own[:n], "values": [1, 2, 1][:n]} for own in columns]

    fitted = train(sparse=rows(3), labels=tags, shortlist=10)
    assert [sorted(each.labels) for each in fitted.predict(sparse=rows(n_kept)).predictions] == tags


def test_an_unknown_label_is_not_learnt_as_absent():
    X, Y = embeddings(600, 48, 8)
    hidden = np.ma.array(Y, mask=(np.arange(600) < 450)[:, None] & (np.arange(8) == 0))
    fitted = train(features=X[:540], labels=hidden[:540], label_names=[*"abcdefgh"], shortlist=4)
    assert fitted.info.report.labels["a"].support == Y[450:540, 0].sum()
    new = read_inline(features=X[540:], labels=tags_of(Y[540:]))
    assert evaluate(fitted, new).labels["a"].recall > 0.7


def test_a_planted_mistake_is_a_suspect_and_shuffled_labels_compare_as_worse(tagger):
    [(common, _)] = Counter(tag for own in TAGS for tag in own).most_common(1)
    rows = [row for row, own in enumerate(TAGS) if common in own and len(own) > 1][:5]
    spoilt = [[*set(own) - {common}] if row in rows else own for row, own in enumerate(TAGS)]
    suspects = train(texts=TEXTS, labels=spoilt, shortlist=20).suspects(10).suspects
    found = {each.row for each in suspects if (each.label, each.given) == (common, False)}
    assert len(found & set(rows)) >= 4  # a row that happens to be novel is never doubted
    shuffled = train(texts=TEXTS, labels=TAGS[::-1], shortlist=20)
    assert compare(shuffled, tagger, NEW, against=1).verdict == "worse"


@pytest.mark.system
def test_a_long_list_of_labels_keeps_its_full_maps_and_says_how():
    texts, tags = catalogue(2400, 1200)
    fitted = train(texts=texts, labels=tags)
    assert (fitted.info.shortlist, fitted.info.budgets) == (None, {"shortlist": 100})
    assert "shortlist of 100" in fitted.info.warnings[0]
    (answer,) = fitted.predict(texts=texts[:1], explain=True).predictions
    assert list(answer.gamma) == list(answer.probabilities) == fitted.info.labels
    assert sorted(answer.labels) == sorted(answer.explanation) == tags[0]


@pytest.mark.slow
def test_nothing_has_the_size_of_rows_by_labels_and_large_arrays_are_mapped(tmp_path):
    texts, tags = catalogue(30_000, 30_000)
    train(texts=TEXTS, labels=TAGS, shortlist=5).warm()
    fractions = []
    tracemalloc.start()
    try:
        fitted = train(
            texts=texts, labels=tags, n_jobs=1, progress=lambda _, at: fractions.append(at)
        )
        evaluate(fitted, read_inline(texts=texts, labels=tags), n_jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30_000 * 30_000  # what a single array of booleans would take
    assert fitted.info.shortlist == 100
    assert 0 <= np.diff(fractions).min() + 1e-9 < np.diff(fractions).max() < 0.15
    fitted.save(tmp_path / "model.zip")
    source = load(tmp_path / "model.zip").fitted.ensemble.members[0].weights.values
    while isinstance(source, np.ndarray):
        source = source.base
    assert isinstance(source.obj, mmap.mmap)


def test_what_cannot_work_is_refused_in_advance():
    texts, tags = catalogue(5001, 5001)
    dataset = read_inline(texts=texts, labels=tags)
    with pytest.raises(InvalidInputError, match=r"cannot use a shortlist\. With 5,001 labels"):
        check_trainable(dataset, TrainSpec(algorithm="tmlc"))
    with pytest.raises(InvalidInputError, match="needs about"):
        check_trainable(dataset, TrainSpec(), memory_limit=400 * 2**20)
    check_trainable(dataset, TrainSpec(), memory_limit=2**30)
    for wrong in (True, 0, -1, 2.5, "many", 1001):
        with pytest.raises(InvalidInputError, match="Give a whole number from 1 to 1,000"):
            TrainSpec.parse({"shortlist": wrong})


def test_the_hashes_are_those_of_the_format():
    def plain(term):
        value = 0xCBF29CE484222325
        for character in term:
            value = (value ^ ord(character)) * 0x100000001B3 % 2**64
        return value * 0x9E3779B97F4A7C15 % 2**64 >> 35

    first, second = (1 + 3 * np.exp(-place / 12) for place in (0, 1))
    expected = {plain("öle"): first, plain("茶"): second, plain("öle 茶"): second}
    runs = {" öle": first, "öle ": first, " 茶 ": second}
    expected |= {2**29 + plain(run): weight for run, weight in runs.items()}
    starts, hashes, weights = count_terms([None, "Öle, 茶!"])
    assert starts.tolist() == [0, 0, 6]
    assert dict(zip(hashes.tolist(), weights.tolist(), strict=True)) == pytest.approx(expected)
