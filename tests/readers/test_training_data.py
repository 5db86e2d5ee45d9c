"""Ids, times, groups and unknown labels, and datasets joined or relabelled."""

import json
import tracemalloc
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import eye_array

from tagwright.errors import InvalidInputError
from tagwright.readers import (
    fingerprint,
    join,
    load_dataset,
    read_inline,
    read_rows,
    record_ids,
    save_dataset,
)
from tagwright.rows.dataset import Columns
from tagwright.rows.relabelling import under_scheme
from tagwright.rows.scheme import scheme_of
from tagwright.schemas.spec import TrainSpec
from tests.support.files import judgements, npz, numbers, parquet_file, tags, warned, xlsx

TEXT = Columns(0, (), text=("text",))
FULL = "ID,when,who,x,y,a,b\n007,2024-01-02,ann,1,5,1,?\n8,2024-01-01,,2,6,0,1\n"
OPTIONS = {
    "label_columns": "a,b",
    "time_column": "when",
    "group_column": "who",
    "unknown_labels": "?",
}


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def texts(rows, **fields):
    return read_inline(texts=list(rows), labels=list(rows.values()), **fields)


def test_a_file_gives_its_row_facts_and_keeps_them_in_the_store(read, tmp_path):
    dataset = read(FULL, **OPTIONS, feature_columns="x")
    save_dataset(dataset, tmp_path / "one")
    loaded = load_dataset(tmp_path / "one")
    save_dataset(loaded.take(np.arange(2)), tmp_path / "two")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()
    assert (loaded.ids, loaded.groups, loaded.columns.names) == (
        ["007", "8"],
        ["ann", None],
        ("x",),
    )
    assert loaded.times.tolist() == [seconds(2024, 1, 2), seconds(2024, 1, 1)]
    assert judgements(loaded) == [{"a": 1}, {"a": 0, "b": 1}]
    last = loaded.take(np.array([1]))
    assert (last.ids, last.judged, last.summary.label_counts) == (["8"], None, {"a": 0, "b": 1})


def test_each_fact_changes_the_fingerprint():
    facts = [{}, {"ids": [1]}, {"times": [1]}, {"groups": [1]}]
    assert len({fingerprint(texts({"hi": ["a"]}, **fact)) for fact in facts}) == 4


def test_a_column_named_as_a_feature_is_one_whatever_it_looks_like(read):
    dataset = read("id,x,tags\n1,2,a\n2,3,b\n", feature_columns="id")
    assert (dataset.columns.names, numbers(dataset.rows), dataset.ids) == (
        ("id",),
        [[1], [2]],
        None,
    )


def test_repeated_ids(read):
    text = "id,x,tags\n1,1,a\n1,2,b\n2,3,a\n"
    assert read(text).ids == [None, None, "2"]
    assert warned(read(text), "2 rows kept no id")
    assert read(text, ignore_columns="id").ids is None
    assert read(text, group_column="id").groups == ["1", "1", "2"]
    with pytest.raises(InvalidInputError, match=r"Line 2, column 'id': '1' is the id of 2 rows"):
        read(text, id_column="id")


def test_records_give_their_ids():
    records = [{"text": "hi", "id": 7}, {"text": "ho"}]
    assert record_ids(records) == [7, None]
    assert record_ids(records[1:]) is None
    assert len(read_rows(TEXT, records=records)) == 2
    assert read_inline(TEXT, records=records, labels=[[], []]).ids == ["7", None]
    assert read_inline(records=records, labels=[["a"], []]).ids == ["7", None]


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-03-01", "2024-03-13T09:30:00Z"),
        ("2024/03/01", "2024/3/13 9:30"),
        ("2024.03.01", "2024-03-13 10:30:00+01:00"),
        ("01/03/2024", "13/03/2024 09:30"),
        ("3/1/24", "3/13/24 9:30 AM"),
        ("1.3.2024", "13.03.2024 09:30:00"),
        ("01/Mar/24 12:00 AM", "13/Mar/24 9:30 AM"),
        ("March 1, 2024", "Wed, 13 Mar 2024 09:30:00 GMT"),
        ("1-MAR-2024", "2024-03-13 09:30:00 UTC"),
        ("2024年3月1日", "2024年3月13日 09:30"),
        ("1709251200", "1710322200"),
        ("1709251200000", "1710322200000"),
    ],
)
def test_spellings_of_times(read, cells):
    text = "when\tx\ttags\n" + "".join(f"{cell}\t1\ta\n" for cell in (*cells, ""))
    dataset = read(text, time_column="when")
    np.testing.assert_equal(
        dataset.times, [seconds(2024, 3, 1), seconds(2024, 3, 13, 9, 30), np.nan]
    )
    assert warned(dataset, "no time for 1 row")


def test_typed_times(read):
    day, expected = date(2024, 3, 1), [seconds(2024, 3, 1)]
    stamps = pd.to_datetime([day])
    for content in (
        xlsx(["when", "x", "tags"], [day, 1, "a"]),
        parquet_file({"when": stamps.tz_localize("UTC"), "x": [1], "tags": ["a"]}),
    ):
        assert read(content, time_column="when").times.tolist() == expected
    for times in ([day], stamps, stamps.to_numpy("datetime64[ns]"), ["2024-03-01"]):
        assert texts({"hi": ["a"]}, times=times).times.tolist() == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("01/02/2024", "03/02/2024"), "Line 2.*ambiguous.*day_first"),
        (("13/02/2024", "02/13/2024"), "Line 3.*day first"),
        (("24-03-01", "24-03-02"), "Line 2.*year"),
        (("2024-03-01", "soon"), "Line 3.*not a date"),
        (("09:30", "10:00"), "Line 2.*with a year"),
        (("2024-02-30", "2024-03-01"), "Line 2.*not a date"),
        (("7", "2024-03-01"), "Line 3.*not a number"),
        (("", ""), "no other row"),
    ],
)
def test_unclear_times_are_refused(read, cells, message):
    with pytest.raises(InvalidInputError, match=message):
        read("when,x,tags\n" + "".join(f"{cell},1,a\n" for cell in cells), time_column="when")


@pytest.mark.parametrize(("day_first", "parts"), [(True, (2, 1)), (False, (1, 2))])
def test_day_first_settles_a_date(read, day_first, parts):
    dataset = read("when,x,tags\n01/02/2024,1,a\n", time_column="when", day_first=day_first)
    assert dataset.times.tolist() == [seconds(2024, *parts)]


ARFF = "@relation 'r: -C 2'\n@attribute 0 {0,1}\n@attribute 1 numeric\n@attribute x real\n@data\n"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("x,0,1\n1,1,?\n2,0,1\n3,?,?\n", {"label_columns": "last:2", "unknown_labels": "?"}),
        ("x,0,1\n1,1,-1.0\n2,0,1\n3,-1,-1\n", {"label_columns": "last:2", "unknown_labels": -1}),
        ("x,0,1\n1,1,\n2,0,1\n3,NA,\n", {"label_columns": "last:2", "unknown_labels": "blank,na"}),
        ('x,tags\n1,"[1, -1]"\n2,"[0, 1]"\n3,"[-1, -1]"\n', {"unknown_labels": "-1"}),
        (ARFF + "1,?,1\n0,1,2\n?,?,3\n", {"unknown_labels": "?"}),
        (npz(X=np.eye(3), Y=[[1, -1], [0, 1], [-1, -1]]), {"unknown_labels": ["-1"]}),
    ],
    ids=range(6),
)
def test_unknown_labels_in_files(read, content, options):
    dataset = read(content, header=True, **options)
    assert judgements(dataset) == [{"0": 1}, {"0": 0, "1": 1}]
    assert warned(dataset, "Left out 1 unlabelled row")


@pytest.mark.parametrize(
    "labels",
    [
        [[1, None], [0, 1]],
        np.array([[1, np.nan], [0, 1]]),
        np.ma.array(np.eye(2), mask=[[0, 1], [0, 0]]),
        pd.DataFrame({"a": [1, 0], "b": [None, 1]}),
    ],
)
def test_unknown_labels_inline(labels):
    dataset = read_inline(texts=["x", "y"], labels=labels, label_names=["a", "b"])
    assert judgements(dataset) == [{"a": 1}, {"a": 0, "b": 1}]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"accepted": [["a"]], "rejected": [["A"]]}, "both accepts and rejects"),
        ({"accepted": [[]]}, "nothing"),
        ({"accepted": [["a"], ["b"]]}, "each of the 1 row"),
        ({"accepted": ["a"]}, "accepted, row 0"),
        ({"accepted": [["a"]], "labels": [["a"]]}, "not both"),
        ({"labels": [[]], "ids": [1, 2]}, "ids must be a list"),
        ({"labels": [[]], "ids": [{}]}, "ids, row 0"),
        ({"labels": [[]], "ids": ["x" * 300]}, "at most 255"),
    ],
)
def test_refusals_of_feedback(fields, message):
    with pytest.raises(InvalidInputError, match=message):
        read_inline(TEXT, texts=["hi"], **fields)


@pytest.mark.parametrize("absent", ["negative", "unknown"])
def test_a_label_that_an_upload_never_uses(absent):
    joined = join([texts({"one": ["a"]}), texts({"two": ["b"], "three": ["A"]})], absent)
    first = {"a": 1, "b": 0} if absent == "negative" else {"a": 1}
    assert judgements(joined) == [first, {"a": 0, "b": 1}, {"a": 1, "b": 0}]


def test_later_files_conform_to_the_first_and_replace_rows_by_id(read):
    first = read("id,n,c,t,tags\n1,1.5,x,5,typo\n2,2,y,6,a\n", time_column="t")
    joined = join([first, read(json.dumps([{"C": "z", "N": "$3", "id": 1, "tags": ["b"]}]))])
    assert (joined.ids, joined.times.tolist(), joined.label_names) == (
        ["2", "1"],
        [6, 5],
        ["a", "b"],
    )
    assert (numbers(joined.rows), joined.rows.strings) == ([[2], [3]], {"c": ["y", "z"]})
    assert warned(joined, "replaced 1 row", "ignore_columns=id")
    with pytest.raises(InvalidInputError, match=r"Dataset 2.*lacks.*'c'"):
        join([first, read("n,tags\n1,a\n")])
    assert numbers(join([read("a 1:5\n"), read("b 2:7\n")]).rows) == [[5, 0], [0, 7]]


def test_rows_with_no_id_all_stay_and_partial_ones_stay_partial():
    partial = read_inline(TEXT, texts=["x"], rejected=[["b"]])
    joined = join([texts({"x": ["a"]}), texts({"x": ["b"]}), partial])
    assert judgements(joined) == [{"a": 1, "b": 0}, {"a": 0, "b": 1}, {"b": 0}]


def test_a_renamed_label_is_known_wherever_either_name_was():
    joined = join([texts({"1": ["bug"], "2": []}), texts({"3": ["defect"], "4": []})], "unknown")
    merged = under_scheme(joined, scheme_of(TrainSpec(label_map={"bug": "defect"})))
    assert (merged.judged, tags(merged)) == (None, [["defect"], [], ["defect"], []])


def test_joining_makes_nothing_of_the_size_rows_by_labels():
    size = 5000
    parts = [
        read_inline(
            features=np.ones((size, 1)),
            labels=eye_array(size),
            label_names=[f"{p}{i}" for i in range(size)],
        )
        for p in "ab"
    ]
    tracemalloc.start()
    try:
        joined = under_scheme(join(parts, "unknown"), scheme_of(TrainSpec(ignore_labels=["a0"])))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert joined.judged.counts().tolist() == [size] * (2 * size - 1)
    assert peak < size * size
