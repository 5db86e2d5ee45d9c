"""Training on text as it arrives, and on rows that would flatter a report."""

from dataclasses import replace

import numpy as np
import pytest

from tagwright import load, train
from tagwright.errors import InvalidInputError
from tagwright.readers import read_inline
from tagwright.training.leaks import check_leaks
from tagwright.training.near_copies import near_copy_groups

TAGS = ["billing", "log_in", "Shipping", "closed"]
CUES = ["facturé", "password", "parcel", "cancel"]
WORDS = [a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in "lmnrst"]


def requests(n_rows, seed=0):
    generator = np.random.default_rng(seed)
    kinds = [generator.permutation(4)[: 1 + i % 2] for i in range(n_rows)]
    texts = [" ".join([*generator.choice(WORDS, 8), *(CUES[k] for k in own)]) for own in kinds]
    return texts, [[TAGS[k] for k in own] for own in kinds]


TEXTS, LABELS = requests(120)


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    path = tmp_path_factory.mktemp("messy") / "model.zip"
    train(texts=[f"<p>{text}</p>" for text in TEXTS], labels=LABELS).save(path)
    return load(path)


def test_a_mail_is_tagged_and_explained_by_its_new_text(tagger):
    mail = '<p>bal FAC\xadTURE &lt;br&gt;</p><blockquote type="cite">parcel</blockquote>'
    [row] = tagger.predict(texts=[mail], explain=True).predictions
    assert row.labels == ["billing"]
    assert row.explanation["billing"].words[0].text == "FAC\xadTURE"
    assert {word.text for word in row.explanation["billing"].words} <= {"bal", "FAC\xadTURE", "br"}
    assert row.explanation["billing"].rows[0].snippet.startswith("<p>")
    assert (row.set_aside[-1].kind, row.set_aside[-1].text) == ("quote", "parcel")


def test_labels_can_depend_on_markup():
    texts = [f"<{'ib'[i % 2]}>{text}</{'ib'[i % 2]}>" for i, text in enumerate(TEXTS)]
    kept = train(texts=texts, labels=[["italic"], ["bold"]] * 60, clean_text=False)
    assert kept.info.report.metrics.micro_f1 > 0.95


@pytest.mark.parametrize("label", TAGS)
def test_the_strongest_words_for_and_against_are_explained(tagger, label):
    words = list(dict.fromkeys(" ".join(requests(8, seed=1)[0]).split()))
    shorter = [" ".join(other for other in words if other != word) for word in ["", *words]]
    rows = tagger.fitted.preparation.apply(
        tagger.columns, read_inline(texts=shorter, labels=[["a"]] * len(shorter)).rows
    )
    odds = tagger.fitted.odds_of(rows, [tagger.info.labels.index(label)])[1:, 0]
    [row] = tagger.predict(texts=shorter[:1], explain=True, explain_labels=[label]).predictions
    shown = {word.text for word in row.explanation[label].words}
    assert {words[odds.argmin()], words[odds.argmax()]} <= shown


def test_a_title_is_tagged_and_explained_without_its_body():
    records = [{"title": text.split(" ", 5)[-1], "body": text} for text in TEXTS]
    both = train(records=records, labels=LABELS)
    [row] = both.predict(
        records=[{"title": "bal dem Parcel", "body": ""}], explain=True
    ).predictions
    assert row.labels == ["Shipping"]
    word = row.explanation["Shipping"].words[0]
    assert (word.text, word.column) == ("Parcel", "title")


def groups_of(texts):
    dataset = read_inline(texts=texts, labels=[["a"]] * len(texts))
    return near_copy_groups(dataset.rows, dataset.columns)


def test_filled_in_templates_share_a_group_and_other_rows_do_not():
    copies = [f"{text} ref {i}{j} {WORDS[i + j]}" for j in range(6) for i, text in enumerate(TEXTS)]
    groups = groups_of(copies).reshape(6, -1)
    assert (groups == groups[0]).all()
    assert len(set(groups[0])) == len(TEXTS)


def test_repeats_empty_texts_and_a_template_of_most_rows_are_no_groups():
    texts = [*TEXTS, *TEXTS, "", "", *(f"please send order {i}" for i in range(100))]
    assert len(set(groups_of(texts))) == len(texts)


def test_near_copies_do_not_flatter_the_report():
    texts = [f"{text} ref {1000 * i + j}" for j in range(8) for i, text in enumerate(TEXTS[:60])]
    unrelated = requests(60, seed=2)[1]
    assert train(texts=texts, labels=unrelated * 8).info.report.metrics.micro_f1 < 0.7


NOTES = [
    lambda tags, _: "Closed. Filed under " + " and ".join(tags),
    lambda tags, _: tags[0].replace("_", " ").upper(),
    lambda tags, i: f"Done on day {i}: {', '.join(tags)}" if i % 4 else None,
    lambda tags, i: f"Closed: {'/'.join(tags)}" if i % 4 else "n/a",
]


@pytest.mark.parametrize("note", NOTES)
def test_a_column_that_names_the_labels_is_refused_until_it_is_vouched_for(note):
    records = [{"text": text, "note": note(LABELS[i], i)} for i, text in enumerate(TEXTS)]
    with pytest.raises(InvalidInputError, match=r"'note'.*ignore_columns.*feature_columns"):
        train(records=records, labels=LABELS)
    dataset = read_inline(records=records, labels=LABELS)
    check_leaks(replace(dataset, columns=replace(dataset.columns, vouched=True)))
    assert train(records=records, labels=LABELS, trusted_columns=["note"]).columns.n_features == 2


@pytest.mark.parametrize(
    "record",
    [
        lambda text, tags: {"text": f"{text} {' '.join(tags)}"},
        lambda text, tags: {"text": f"{text} {' '.join(tags)}", "size": len(text)},
        lambda text, tags: {"title": f"about {' and '.join(tags)}", "body": "please do help me"},
        lambda text, tags: {"text": text, "paid": float("billing" in tags)},
        lambda text, tags: {"text": text, "team": "billing" if "billing" in tags else "other"},
    ],
)
def test_a_word_or_a_number_may_simply_decide_a_label(record):
    records = list(map(record, TEXTS, LABELS))
    assert check_leaks(read_inline(records=records, labels=LABELS)) is None
