"""Embeddings, and the labels' names and descriptions, with no server."""

import gc

import numpy as np
import pytest

import tagwright
from tagwright.algorithms.matrices import FEW_ROWS
from tagwright.algorithms.stored import Sparse
from tagwright.errors import BundleError, InvalidInputError
from tagwright.pretrained.network import Network
from tagwright.tagger.descriptions import N_SIGNALS, Matcher
from tests.support.tickets import tickets
from tests.support.tiny_bert import write_model

TEXTS, LABELS = [row["text"] for row in tickets()], [row["tags"] for row in tickets()]
PROBES = ["the parcel never arrived", "password reset fails", "a topic of its own", "", "L 1"]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGWRIGHT_ENCODERS", f"tiny={write_model(tmp_path / 'tiny', seed=4)}")


def train(texts=TEXTS, labels=LABELS, **spec):
    return tagwright.train(texts=texts, labels=labels, n_jobs=1, **spec)


def answers(tagger, texts, **options):
    return tagger.predict(texts=texts, **options).predictions


def probabilities(tagger, texts):
    labels = tagger.info.labels
    return np.array([[row.probabilities[u] for u in labels] for row in answers(tagger, texts)])


@pytest.mark.parametrize("algorithm", ["bilas", "tmlc", "auto"])
def test_every_algorithm_takes_embeddings_and_answers_a_row_by_itself(algorithm, tmp_path):
    params = {"effort": "low"} if algorithm == "auto" else {}
    tagger = train(encoder="tiny", algorithm=algorithm, params=params)
    assert [row.labels for row in answers(tagger, PROBES[:2])] == [["shipping"], ["login"]]
    tagger.save(tmp_path / "bundle.zip")
    loaded = tagwright.load(tmp_path / "bundle.zip")
    assert loaded.network is tagger.network
    alone = np.vstack([probabilities(loaded, [text]) for text in PROBES])
    np.testing.assert_allclose(alone, probabilities(tagger, PROBES), atol=1e-9)
    (explained,) = answers(loaded, ["Hello, wrong invoice"], explain=True)
    assert explained.explanation["billing"].words[0].text in ("wrong", "invoice")


def test_a_few_texts_match_the_labels_to_the_last_bit_as_each_does_alone():
    random = np.random.default_rng(0)
    meanings, embeddings = random.normal(size=(384, 9)), random.normal(size=(FEW_ROWS, 384))
    matcher = Matcher(["a"], Sparse.of(np.ones((1, 18))), meanings, np.zeros((9, N_SIGNALS)))
    alone = np.concatenate([matcher.signals(["a"], row[None]) for row in embeddings])
    assert np.array_equal(matcher.signals(["a"] * FEW_ROWS, embeddings), alone)


def test_each_text_is_embedded_once_for_all_folds_beside_other_columns(monkeypatch):
    seen, embed = [], Network._read_each
    monkeypatch.setattr(Network, "_read_each", lambda *call: seen.extend(call[1]) or embed(*call))
    records = [{key: row[key] for key in ("text", "plan", "seats")} for row in tickets()]
    tagger = tagwright.train(records=records, labels=LABELS, encoder="tiny", audit=True)
    prepared = set(map(tagger.fitted.preparation.prepare, TEXTS))
    assert sorted(text for text in seen if text in prepared) == sorted(prepared)
    assert set(tagger.predict(records=records[:1]).predictions[0].labels) == set(LABELS[0])


def test_a_bundle_is_refused_where_its_encoders_name_stands_for_other_files(tmp_path, monkeypatch):
    folder = write_model(tmp_path / "own", seed=5)
    monkeypatch.setenv("TAGWRIGHT_ENCODERS", f"tiny={folder}")
    train(encoder="tiny").save(tmp_path / "bundle.zip")
    assert tagwright.load(tmp_path / "bundle.zip").info.encoder == "tiny"
    (folder / "modules.json").write_text("[]")
    gc.collect()
    with pytest.raises(BundleError, match="needs the encoder 'tiny'"):
        tagwright.load(tmp_path / "bundle.zip")


@pytest.mark.parametrize("spec", [{"encoder": "tiny"}, {"label_descriptions": {"a": "first"}}])
def test_both_need_a_text(spec):
    with pytest.raises(InvalidInputError, match="no column was read as text"):
        tagwright.train(features=[[0.0], [1.0]], labels=[["a"], ["b"]], **spec)


@pytest.mark.parametrize("encoder", [None, "tiny"])
def test_a_label_with_no_row_is_given_by_its_description(encoder, tmp_path):
    described = {"privacy": "asks to erase personal data"}
    train(encoder=encoder, label_descriptions=described).save(tmp_path / "bundle.zip")
    tagger = tagwright.load(tmp_path / "bundle.zip")
    texts = ["Please erase my personal data", "delivery is late, and what of my privacy?"]
    assert all("privacy" in row.labels for row in answers(tagger, texts))
    assert not any("privacy" in row.labels for row in answers(tagger, TEXTS))
    assert any("descriptions alone" in warning for warning in tagger.info.warnings)
    (checked,) = answers(tagger, texts[1:], precision=0.5, min_familiarity=0)
    assert "privacy" in checked.review


def test_a_label_with_two_rows_is_given_by_its_name():
    texts = [*TEXTS, "Is the warranty still valid?", "I lost the warranty card"]
    question = ["Hello, wrong invoice for my extended warranty since 3 days ago"]
    for name, expected in (("warranty", True), ("L4", False)):
        tagger = train(texts, [*LABELS, [name], [name]])
        assert (name in answers(tagger, question)[0].labels) == expected


def test_a_guess_is_explained_by_the_words_that_match():
    tagger = train(label_descriptions={"privacy": "erase personal data"})
    text = " ".join([*TEXTS[:3], "so erase it", *TEXTS[3:6]])
    (row,) = answers(tagger, [text], explain=True, explain_labels=["privacy"])
    assert row.explanation["privacy"].words[0].text == "erase"


def test_names_that_tell_join_the_calibration_and_help():
    chance = np.random.default_rng(0)
    names = ["".join(chance.choice(list("abcdefghijklmnop"), 7)) for _ in range(40)]
    labels = [list(chance.choice(names, 3, replace=False)) for _ in range(80)]
    texts = [f"some words about {' and '.join(row)}" for row in labels]
    numbered = [[f"L{names.index(name)}" for name in row] for row in labels]
    named, plain = train(texts, labels, audit=True), train(texts, numbered)
    assert named.fitted.descriptions.stacked
    assert named.info.report.metrics.micro_f1 > plain.info.report.metrics.micro_f1


@pytest.mark.parametrize("encoder", [None, "tiny"])
@pytest.mark.parametrize("start", ["", "L", "topic_"])
def test_names_that_say_nothing_leave_the_model_without_them(start, encoder):
    names = [f"{start}{number}" for number in range(5)]
    renamed = dict(zip(("billing", "login", "shipping"), names, strict=False))
    labels = [[renamed[label] for label in row] for row in LABELS]
    labels[0].append(names[3])
    assert train(labels=labels, label_names=names, encoder=encoder).fitted.descriptions is None


def test_descriptions_follow_the_changes_to_labels():
    tagger = train(
        labels=[[*LABELS[0], "rare"], *LABELS[1:]],
        min_label_count=2,
        ignore_labels=["login"],
        label_map={"shipping": "post"},
        label_descriptions=dict.fromkeys(["rare", "login", "shipping", "BILLING", "new"], "words"),
    )
    assert tagger.info.labels == ["billing", "post", "new"]
    with pytest.raises(InvalidInputError, match="empty name"):
        train(label_descriptions={" ": "words"})


def test_a_rare_label_that_is_named_by_a_common_word_is_not_guessed():
    topics, rare = ["refund", "login", "parcel"], ["invoice", "voucher", "courier", "password"]
    texts = [f"{'how' if n % 15 == 0 else 'now'} about my {topics[n % 3]} {n}" for n in range(90)]
    tags = [[topics[n % 3]] + ["how"] * (n == 0) for n in range(90)]
    for n in range(1, 13):
        texts[n] += f" {rare[n % 4]}"
        tags[n].append(rare[n % 4])
    tagger = train(texts=texts, labels=tags)
    guessed = [tagger.info.labels[label] for label in tagger.fitted.descriptions.guessed]
    assert sorted(guessed) == sorted(rare)
    assert tagger.info.report.labels["invoice"].n_given is None


def test_a_shortlist_takes_embeddings_too(tmp_path):
    train(encoder="tiny", shortlist=2).save(tmp_path / "bundle.zip")
    tagger = tagwright.load(tmp_path / "bundle.zip")
    assert len(tagger.fitted.ensemble.members[0].retriever.neighbours.cells.columns)
    assert tagger.info.report.metrics.micro_f1 > 0.8
    together = answers(tagger, TEXTS[:5], explain=True, min_labels=1)
    assert all(why.words for each in together for why in each.explanation.values())
    assert answers(tagger, TEXTS[3:4])[0].probabilities == pytest.approx(together[3].probabilities)


@pytest.mark.parametrize("encoder", [None, "tiny"])
def test_a_blank_text_is_novel_and_gets_no_label(encoder):
    tagger = train(TEXTS[:50], LABELS[:50], encoder=encoder)
    for row in answers(tagger, ["", " \n", "<p></p>"]):
        assert (row.novel, row.labels) == (True, [])
