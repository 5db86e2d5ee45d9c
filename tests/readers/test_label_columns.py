"""Finding the labels of a table, and reading them however they are spelled."""

import pytest

from tagwright.errors import InvalidInputError
from tests.support.files import tags, warned


def tag_file(*cells):
    quoted = [cell.replace('"', '""') for cell in cells]
    return "x,tags\n" + "".join(f'{i},"{cell}"\n' for i, cell in enumerate(quoted))


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ("1", "0"),
        ("1.0", "0.0"),
        ("TRUE", "false"),
        ("yes", "No"),
        ("+1", "-1"),
        ("x", ""),
        ("1", ""),
    ],
)
@pytest.mark.parametrize("option", ["last:2", "a,b", ["b", "a"], "2,3", '["A", "B"]'])
def test_indicator_spellings(read, yes, no, option):
    text = f"x,a,b\n0.5,{yes},{no}\n1.5,{no},{no}\n2.5,{yes},{yes}\n"
    dataset = read(text, label_columns=option)
    assert dataset.label_names == ["a", "b"]
    assert dataset.labels.toarray().tolist() == [[1, 0], [0, 0], [1, 1]]


@pytest.mark.parametrize("cell", ["?", "", "2", "0.5", "maybe", "-1", "NaN"])
def test_an_unknown_label_is_never_read_as_zero(read, cell):
    with pytest.raises(InvalidInputError, match="Line 4, column 'b'"):
        read(f"x,a,b\n1,1,0\n2,0,1\n3,1,{cell}\n", label_columns="a,b")


@pytest.mark.parametrize(
    "cell",
    [
        "a,b c",
        "a; b c",
        "a|b c",
        '["a","b c"]',
        "['a', 'b c']",
        "['a' 'b c']",
        '{a,"b c"}',
        "a,b c,a,",
        "a\nb c",
    ],
)
def test_tag_spellings(read, cell):
    assert tags(read(tag_file(cell, "", "b c", "[]"))) == [["a", "b c"], [], ["b c"], []]


def test_uris_are_tags_whatever_the_column_is_called(read):
    dataset = read("text\tabout\nhello\t<http://x.org/1> <http://x.org/a,b>\n")
    assert tags(dataset) == [["http://x.org/1", "http://x.org/a,b"]]


def test_tags_are_kept_as_typed(read):
    typed = ["007", "NA", "null", "1e3", "2", "10"]
    assert tags(read(tag_file(*typed))) == [[tag] for tag in typed]
    assert read(tag_file("10", "2", "007")).label_names == ["2", "007", "10"]


def test_case_and_unicode_form_make_one_tag(read):
    dataset = read(tag_file("Café", "Café", "cafe\u0301,CAFÉ"))
    assert dataset.summary.label_counts == {"Café": 3}
    assert warned(dataset, "merged", "Café")


@pytest.mark.parametrize("cells", [("[0, 1, 1]", "[1, 0, 0]"), ("[0. 1. 1.]", "[1. 0. 0.]")])
def test_lists_of_zeros_and_ones_are_indicators(read, cells):
    dataset = read(tag_file(*cells))
    assert tags(dataset) == [["1", "2"], ["0"]]
    assert warned(dataset, "indicators")


def test_two_separators(read):
    assert tags(read(tag_file("food, drink|travel", "travel"))) == [
        ["food, drink", "travel"],
        ["travel"],
    ]
    assert tags(read(tag_file("a,b", "a; c"))) == [["a", "b"], ["a", "c"]]
    with pytest.raises(InvalidInputError, match=r"Line 2.*label_separator"):
        read(tag_file("food, drink", "a|b"))


def test_spaces_separate_only_on_request(read):
    text = tag_file("haze road", "haze", "road")
    assert warned(read(text), "label_separator=space")
    assert tags(read(text, label_separator="space"))[0] == ["haze", "road"]


def test_several_columns_of_tags(read):
    dataset = read("x,t1,t2\n1,a,b\n2,b,\n", label_columns="t1,t2", label_separator=",")
    assert tags(dataset) == [["a", "b"], ["b"]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,calm,sad\n0.5,1,0\n2,0,1\n", {}, "Likely: 'calm', 'sad'.*label_columns=last:2"),
        ("body,topics\nlong words go here,a|b\n", {}, "label_columns=topics"),
        ("x,tags,labels\n1,a,b\n", {}, "Likely: 'tags', 'labels'"),
        ("x,calm\n1,1\n", {"label_columns": "clam"}, "Did you mean 'calm'"),
        ("x,calm\n1,1\n", {"label_columns": "last:3"}, "2 columns"),
        ("x,calm\n1,1\n", {"label_columns": "last:2"}, "No column is left"),
        ("x,a\n1,1\n", {"label_columns": "a", "text_columns": "a"}, "in both"),
        ("x,tags\n1,\n", {}, "No row has a label"),
        (tag_file('["a", "b'), {}, "Line 2.*not a whole list"),
        (tag_file("a,b,c"), {"max_labels": 2}, "TAGWRIGHT_MAX_LABELS"),
    ],
)
def test_refusals(read, text, options, message):
    with pytest.raises(InvalidInputError, match=message):
        read(text, **options)
