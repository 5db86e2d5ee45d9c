"""Rows that nobody has tagged yet, and tags that would mislead."""

import json
import random

import numpy as np
import pytest

from tagwright.errors import InvalidInputError
from tagwright.readers import (
    join,
    load_dataset,
    read_file,
    read_inline,
    save_dataset,
)
from tagwright.rows.dataset import Columns
from tests.support.files import judgements, npz, tags, warned

TEXT = Columns(0, (), text=("text",))
TAGGED = [["a"], ["b"], ["a", "b"], []] * 15
SPELLINGS = {
    "csv": lambda sets: (
        "x,tags\n" + "".join(f"{i / 2},{'|'.join(s)}\n" for i, s in enumerate(sets))
    ),
    "json": lambda sets: json.dumps([{"x": i / 2, "tags": s} for i, s in enumerate(sets)]),
    "ticks": lambda sets: (
        "x,a,b\n"
        + "".join(f"{i / 2},{'x' * ('a' in s)},{'x' * ('b' in s)}\n" for i, s in enumerate(sets))
    ),
}


@pytest.mark.parametrize(
    "content",
    [
        "text\nit broke\nit is late\n",
        "id,text,tags\n1,it broke,\n2,it is late,\n",
        '{"text": "it broke"}\n{"text": "it is late", "tags": null}\n',
        '{"text": "it broke", "tags": []}\n{"text": "it is late", "tags": []}\n',
        npz(X=np.eye(2)),
    ],
    ids=["no column", "empty cells", "null", "empty lists", "npz"],
)
def test_a_file_with_no_tags_is_unlabelled_rows_or_points_to_them(read, content):
    dataset = read(content, required=False)
    assert (dataset.label_names, dataset.unlabelled.tolist()) == ([], [True, True])
    with pytest.raises(InvalidInputError, match=r"POST /models/\{name\}/rows"):
        read(content)


@pytest.mark.parametrize(
    ("fields", "unlabelled", "complete"),
    [
        ({}, [True, True], [False, False]),
        ({"labels": [[], []]}, [False, False], [True, True]),
        ({"labels": [[], None]}, [False, True], [True, False]),
        ({"labels": [["a"], None]}, [False, True], [True, False]),
        ({"labels": [["a"], []], "empty_tags": "unlabelled"}, [False, True], [True, False]),
        ({"accepted": [["a"], []]}, [False, True], [False, False]),
    ],
)
def test_what_was_judged_of_inline_rows_is_kept(tmp_path, fields, unlabelled, complete):
    fields = fields | {"texts": ["x", "y"], "labels_required": False}
    save_dataset(read_inline(**fields), tmp_path / "saved")
    other = read_inline(texts=["z"], labels=[["b"]])
    loaded = load_dataset(tmp_path / "saved")
    for dataset in (loaded, read_inline(TEXT, **fields), join([loaded, other]).take([0, 1])):
        assert (dataset.unlabelled.tolist(), dataset.complete.tolist()) == (unlabelled, complete)


@pytest.mark.parametrize("spelling", [*SPELLINGS, "inline"])
def test_a_run_of_untagged_rows_is_refused_until_it_is_settled(read, spelling):
    def reading(sets, **options):
        if spelling == "inline":
            return read_inline(features=[[1]] * len(sets), labels=sets, **options)
        columns = "a,b" if spelling == "ticks" else None
        return read(SPELLINGS[spelling](sets), label_columns=columns, **options)

    unfinished = [*TAGGED, ["a"], *[[]] * 40]
    with pytest.raises(InvalidInputError, match=r"Rows 62 to 101 .*empty_tags=unlabelled"):
        reading(unfinished)
    assert len(reading(unfinished, empty_tags="none").rows) == 101
    assert len(reading(unfinished, empty_tags="unlabelled").rows) == 46
    random.Random(0).shuffle(unfinished)
    assert len(reading(unfinished).rows) == 101


def test_feedback_may_say_of_many_rows_together_that_they_have_no_label():
    labels = TAGGED + [[]] * 40
    assert read_inline(TEXT, texts=["x"] * 100, labels=labels).complete.all()


@pytest.mark.parametrize("mark", ["\u200b", "\u00ad", "\ufeff", "\u200e", "\u2060", "\u200d"])
def test_an_invisible_character_makes_no_other_tag(read, mark):
    dataset = read(f"x,tags\n1,bill{mark}ing\n2,billing\n3,billing\n4,late{mark}|{mark}\n")
    assert tags(dataset) == [["billing"]] * 3 + [["late"]]
    assert warned(dataset, "'billing'", repr(f"bill{mark}ing"))


def test_a_name_keeps_the_joiners_that_its_script_needs(read):
    assert read("x,tags\n1,می\u200cشود\n").label_names == ["می\u200cشود"]


def test_a_stray_full_stop_is_merged_and_a_habitual_one_reported():
    labels = [["billing", "Inc"]] * 3 + [["billing.", "Inc."], ["Inc.", "etc."]]
    dataset = read_inline(features=[[1]] * 5, labels=labels)
    assert dataset.summary.label_counts == {"billing": 4, "etc.": 1, "Inc": 3, "Inc.": 2}
    assert warned(dataset, "'billing.'", "'billing'")
    assert warned(dataset, "'Inc.' and 'Inc'")


def test_nested_xml_gives_parents_that_are_stored_and_joined(read, tmp_path):
    xml = '<labels><label name="a"><label name="b"><label name="c"/></label></label></labels>'
    save_dataset(read("x,a,b,c\n.5,1,1,0\n", label_file=xml), tmp_path / "saved")
    joined = join([read("x,tags\n2,A\n"), load_dataset(tmp_path / "saved")])
    assert joined.parents == {"b": "A", "c": "b"}
    assert judgements(joined)[1] == {"A": 1, "b": 1, "c": 0}


def test_copies_of_a_few_untagged_templates_are_no_run():
    words = "".join(chr(ord("a") + i % 26) for i in range(200))
    texts = [
        f"{words[i : i + 5]} x{words[i : i + 6]} y{words[i : i + 7]} {n}"
        for i in range(99)
        for n in range(4)
    ]
    labels = [["a"]] * 380 + [[]] * 16
    assert len(read_inline(texts=texts, labels=labels).rows) == 396
    with pytest.raises(InvalidInputError, match="empty_tags"):
        read_inline(texts=sorted(texts, key=lambda text: text[-1]), labels=labels)


def test_a_text_file_is_one_unlabelled_row_a_line(write):
    path = write("Hello, it broke\n\nlate; again\n", "new.txt")
    dataset = read_file(path, labels_required=False)
    assert dataset.rows.strings == {"text": ["Hello, it broke", "late; again"]}
    assert dataset.unlabelled.all()
