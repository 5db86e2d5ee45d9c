"""Rows that a model is asked about."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array

from tagwright.errors import InvalidInputError
from tagwright.readers import align, read_inline, read_rows
from tagwright.rows.dataset import Columns
from tests.support.files import numbers

PLAIN = Columns(2)
MIXED = Columns(2, ("tempo", "live"), ("key",), ("title",), ("id", "tags"), ("live",))
TEXT = Columns(0, (), text=("body",))
SONG = {"tempo": 120, "live": False, "key": "C", "title": "Blue"}
BAD_NUMBERS = [float("nan"), "NaN", float("inf"), 1e39, -1e39, 10**400, True, [1], {}, "12x"]


@pytest.mark.parametrize(
    "form",
    [
        {"features": [[None, 2]]},
        {"features": [None, 2]},
        {"features": ((None, 2.0),)},
        {"features": np.array([np.nan, 2], np.float32)},
        {"features": [np.array([np.nan, 2])]},
        {"features": np.ma.masked_equal([[-9, 2]], -9)},
        {"features": np.ma.masked_invalid([np.inf, 2])},
        {"features": np.ma.array([["?", 2]], object, mask=[[True, False]])},
        {"features": pd.DataFrame([[None, 2]])},
        {"features": coo_array([[np.nan, 2]])},
        {"sparse": [{"indices": [1, 0], "values": [2, None]}]},
        {"sparse": coo_array([[np.nan, 2]])},
    ],
)
def test_every_form_gives_the_same_row(form):
    rows = read_rows(PLAIN, **form)
    assert numbers(rows) == [[None, 2]]
    assert rows.numbers.dtype == np.float64


@pytest.mark.parametrize("value", BAD_NUMBERS, ids=lambda value: str(value)[:8])
def test_a_bad_number_is_refused_with_its_row_and_column(value):
    with pytest.raises(InvalidInputError, match="row 1, column 1"):
        read_rows(PLAIN, features=[[None, 2], [3, value]])
    with pytest.raises(InvalidInputError, match="row 0, column 1"):
        read_rows(PLAIN, sparse=[{"indices": [1], "values": [value]}])
    with pytest.raises(InvalidInputError, match="row 1, column 'tempo'"):
        read_rows(MIXED, records=[SONG, SONG | {"tempo": value}])


@pytest.mark.parametrize(
    ("columns", "form", "message"),
    [
        (PLAIN, {}, "exactly one"),
        (PLAIN, {"features": [1, 2], "texts": ["a"]}, "exactly one"),
        (PLAIN, {"features": []}, "at least one row"),
        (PLAIN, {"features": "12"}, "list of rows"),
        (PLAIN, {"features": [[1, 2], [3]]}, "row 1.*1 column, but the model takes 2"),
        (PLAIN, {"features": [[1, 2], 3]}, "row 1"),
        (PLAIN, {"features": np.ones((1, 3))}, "model takes 2"),
        (PLAIN, {"features": np.array([[1, np.inf]])}, "row 0, column 1"),
        (PLAIN, {"sparse": [{"indices": [2], "values": [1]}]}, "row 0: index 2"),
        (PLAIN, {"sparse": [{"indices": [-1], "values": [1]}]}, "index -1"),
        (PLAIN, {"sparse": [{"indices": [True], "values": [1]}]}, "index true"),
        (PLAIN, {"sparse": [{"indices": [2**70], "values": [1]}]}, "out of range"),
        (PLAIN, {"sparse": [{"indices": [1, 1], "values": [1, 0]}]}, "index 1 is repeated"),
        (PLAIN, {"sparse": [{"indices": [1], "values": []}]}, "one value an index"),
        (PLAIN, {"sparse": [{"indices": [1]}]}, "indices and values"),
        (PLAIN, {"records": [{"a": 1}]}, "Send features or sparse"),
        (MIXED, {"features": [1, 2]}, "Send records"),
        (MIXED, {"texts": ["a"]}, "Send records"),
        (MIXED, {"records": [SONG | {"tmepo": 1}]}, "'tmepo'. Did you mean 'tempo'"),
        (MIXED, {"records": [SONG, {"tempo": 1, "live": 0, "key": "C"}]}, "row 1.*'title'"),
        (MIXED, {"records": [SONG | {"key": [1]}]}, "column 'key'"),
        (TEXT, {"texts": "hello"}, "list"),
        (TEXT, {"texts": ["a", 5]}, "row 1"),
    ],
)
def test_refusals(columns, form, message):
    with pytest.raises(InvalidInputError, match=message):
        read_rows(columns, **form)


def test_records_take_any_order_and_the_columns_that_training_left_out():
    other = dict(reversed(SONG.items())) | {"id": 7, "tags": ["a"]}
    rows = read_rows(MIXED, records=[SONG, other])
    assert numbers(rows) == [[120, 0]] * 2
    assert rows.strings == {"key": ["C"] * 2, "title": ["Blue"] * 2}


@pytest.mark.parametrize(
    "record",
    [
        {"n": 1.5, "vip": True, "floor": 5, "answer": True},
        {"n": "1.5", "vip": "YES", "floor": "5", "answer": "Yes"},
        {" n": 1.5, "vip": 1, "floor": 5.0, "answer": "true"},
    ],
)
def test_a_record_meets_what_the_training_file_had(read, record):
    text = "n,vip,floor,answer,tags\n1.5,yes,5,TRUE,a\n2,no,ground,unsure,b\n"
    dataset = read(text, categorical_columns="floor")
    rows, first = read_rows(dataset.columns, records=[record]), dataset.rows.take([0])
    assert (numbers(rows), rows.strings) == (numbers(first), first.strings)


def test_a_data_frame_is_matched_by_name():
    frame = pd.DataFrame([SONG, SONG | {"tempo": np.nan, "key": None}]).iloc[:, ::-1]
    rows = read_rows(MIXED, features=frame.convert_dtypes())
    assert (numbers(rows), rows.strings["key"]) == ([[120, 0], [None, 0]], ["C", None])


def test_align_reorders_and_converts(read):
    dataset = read("title,key,extra,live,tempo,tags\nBlue,5,1,yes,90,a\n")
    rows = align(dataset, MIXED)
    assert (numbers(rows), rows.strings) == ([[90, 1]], {"key": ["5"], "title": ["Blue"]})
    with pytest.raises(InvalidInputError, match=r"lacks.*'tempo'.*'tempi'"):
        align(read("title,key,live,tempi,tags\nBlue,C,yes,90,a\n"), MIXED)


def test_align_matches_a_lone_text_and_unnamed_numbers(read):
    assert align(read_inline(texts=["hi"], labels=[["a"]]), TEXT).strings == {"body": ["hi"]}
    assert numbers(align(read("a 1:5\n"), PLAIN)) == [[5, 0]]
    with pytest.raises(InvalidInputError, match="3 features, but the model takes 2"):
        align(read("a 3:5\n"), PLAIN)
