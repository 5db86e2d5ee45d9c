import arff
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import issparse

from tagwright.errors import InvalidInputError
from tagwright.readers import read_file
from tests.support.files import numbers, tags, warned

HEADER = (
    "@relation 'r: -C -2'\n@attribute x numeric\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"
)
XML = """<?xml version="1.0" encoding="utf-8"?>
<labels xmlns="http://mulan.sourceforge.net/labels">
<label name="Swainson's Thrush"><label name="0"/></label></labels>"""
UNTIDY = """% a comment
@RELATION 'birds: -C 1'

@ATTRIBUTE\t-\tREAL % and another
@Attribute 'Swainson\\'s Thrush' {0, 1}
@attribute 0{0,1}
@DATA
% between rows
0.5, 1, 0 % after one
?\t0\t1
"""


def test_sparse_rows(read):
    dataset = read(
        "@relation 'r: -C 1'\n@attribute a {0,1}\n@attribute x numeric\n@attribute seen {YES,NO}\n"
        "@attribute c {red,'dark, blue',green}\n@attribute note string\n@data\n"
        "{0 1,1 -2.5,2 NO,3 'dark, blue',4 \"50% {off}\"}, {3}\n{1 ?, 2 ?, 3 ?} {0.5}\n{}"
    )
    assert issparse(dataset.rows.numbers)
    assert numbers(dataset.rows) == [[-2.5, 0], [None, None], [0, 1]]
    assert dataset.columns.boolean == ("seen",)
    assert dataset.rows.strings == {
        "c": ["dark, blue", None, "red"],
        "note": ["50% {off}", None, None],
    }
    assert tags(dataset) == [["a"], [], []]
    assert warned(dataset, "weights")


def test_an_omitted_label_takes_its_first_declared_value(read):
    assert tags(read(HEADER.replace("a {0,1}", "a {1,0}") + "{0 1}\n{1 0}\n")) == [["a"], []]


def test_an_untidy_file_whose_xml_overrules_a_stale_option(read):
    dataset = read(UNTIDY, label_file=XML)
    assert dataset.columns.numeric == ("-",)
    assert numbers(dataset.rows) == [[0.5], [None]]
    assert tags(dataset) == [["Swainson's Thrush"], ["0"]]


@pytest.mark.parametrize(
    ("relation", "names"),
    [
        ("'r: -C 2'", ["a", "b"]),
        ("'r: -C -2 -split-number 3'", ["c", "d"]),
        ('"r:-C 1 -I 0"', ["a"]),
    ],
)
def test_meka_options(read, relation, names):
    attributes = "".join(f"@attribute {name} {{0,1}}\n" for name in "abcd")
    assert read(f"@relation {relation}\n{attributes}@data\n1,0,1,1\n").label_names == names


def test_a_string_attribute_of_tags(read):
    text = "@relation r\n@attribute x real\n@attribute tags string\n@data\n1,'a,b'\n2,''\n"
    assert tags(read(text)) == [["a", "b"], []]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,0,1\n1,?,1\n", "Line 7, column 'a': '\\?'"),
        (HEADER + "{1 1}\n{2 ?}\n", "Line 7, column 'b'"),
        (HEADER.replace("b {0,1}", "b {0,1,2}") + "1,0,1\n", "Label 'b' has the values"),
        (HEADER.replace("b {0,1}", "b numeric") + "1,0,3\n", "column 'b': 3"),
        (HEADER + "1,0,1\n12x,0,1\n", "Line 7, column 'x': '12x'"),
        (HEADER + "1e39,0,1\n", "Line 6, column 'x'"),
        (HEADER + "1,0,7\n", "Line 6, column 'b'.*declared"),
        (HEADER + "1,0\n", "Line 6 has 2 values"),
        (HEADER + "{0 1,3 1}\n", "Line 6: index 3"),
        (HEADER + "{0 1,0 2}\n", "Line 6: index 0 is repeated"),
        (HEADER + "{0 1,1 1\n", "Line 6 is not a whole sparse row"),
        (HEADER, "no data rows"),
        (HEADER.replace("@data\n", ""), "no @data"),
        (HEADER.replace("x numeric", "a numeric"), "'a' is repeated"),
        (HEADER.replace("numeric", "relational"), "Line 2"),
        (HEADER.replace(": -C -2", "") + "1.5,0,1\n", "last:2.*label_file"),
    ],
    ids=lambda value: value[-20:],
)
def test_refusals(read, text, message):
    with pytest.raises(InvalidInputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ("birds.xml", "not its path"),
        ('<labels><label name="wren"/></labels>', "no column 'wren'"),
        ('<!DOCTYPE l [<!ENTITY e "x">]><labels>&e;</labels>', "not usable XML"),
    ],
)
def test_unusable_xml(read, xml, message):
    with pytest.raises(InvalidInputError, match=message):
        read(UNTIDY, label_file=xml)


CATEGORIES = ["plain", "two words", "a,b", "it's", "50%", "{x y}z", "back\\slash"]
ROWS = st.lists(
    st.tuples(
        st.none() | st.just(0.0) | st.floats(-1e30, 1e30),
        st.none() | st.sampled_from(CATEGORIES),
        st.sampled_from("01"),
        st.sampled_from("01"),
    ),
    min_size=1,
    max_size=6,
)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(ROWS, st.booleans())
def test_agrees_with_liac_arff(tmp_path_factory, rows, sparse):
    omitted = (0.0, CATEGORIES[0], "0", "0")
    data = [{i: v for i, v in enumerate(row) if v != omitted[i]} if sparse else row for row in rows]
    attributes = [("x", "REAL"), ("c", CATEGORIES), ("a", ["0", "1"]), ("b", ["0", "1"])]
    text = arff.dumps({"relation": "r: -C -2", "attributes": attributes, "data": data})
    path = tmp_path_factory.mktemp("arff") / "random.arff"
    path.write_text(text)

    dataset, expected = read_file(path), arff.loads(text)["data"]
    assert numbers(dataset.rows) == [row[:1] for row in expected]
    assert dataset.rows.strings["c"] == [row[1] for row in expected]
    assert (dataset.labels.toarray() == np.array([row[2:] for row in expected], int)).all()
