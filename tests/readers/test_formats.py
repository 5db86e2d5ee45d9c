"""Workbooks, Parquet, JSON, svmlight and matrix files."""

import io
import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from tagwright.errors import InvalidInputError
from tagwright.readers import fingerprint, read_rows
from tests.support.files import mat, npz, numbers, parquet_file, tags, warned, xlsx

CSV = "text,n,vip,tags\nhello there,1.5,true,007|b\ngood bye,,false,\n"
RECORDS = [
    {"text": "hello there", "n": 1.5, "vip": True, "tags": ["007", "b"]},
    {"text": "good bye", "n": None, "vip": False, "tags": []},
]
SHEET = [
    ["text", "n", "vip", "tags"],
    ["hello there", 1.5, True, "007, b"],
    ["good bye", None, False],
]
FRAME = pd.DataFrame(RECORDS)
TABLES = {
    "xlsx": xlsx(*SHEET),
    "xlsx, offset under a title": xlsx(["Report"], [], *([None, *row] for row in SHEET)),
    "xlsx, after notes": xlsx(Notes=[["Read me"], ["by", "Ann"]], Data=SHEET),
    "parquet": parquet_file(FRAME),
    "parquet with an index": parquet_file(FRAME.set_axis([7, 3])),
    "json": json.dumps(RECORDS, indent=2),
    "json in a wrapper": json.dumps({"count": 2, "items": RECORDS}),
    "json by column": FRAME.to_json(),
    "json by row": FRAME.to_json(orient="index"),
    "json, split": FRAME.to_json(orient="split"),
    "json of lists": json.dumps(FRAME.to_dict("list")),
    "jsonl": FRAME.to_json(orient="records", lines=True),
    "jsonl, loosely typed": '{"text": "hello there", "n": "1.5", "vip": "yes", "tags": "007,b"}\n'
    '\n{"tags": [], "vip": false, "text": "good bye"}',
    "jsonl of objects": '{"text": "hello there", "n": 1.5, "vip": true, "tags": [{"name": "007"}, '
    '{"name": "b"}]}\n{"text": "good bye", "n": NaN, "vip": false, "tags": {"b": 0}}',
}

X = np.array([[1, 0, 200], [0, 0, 0], [3, 4, 5], [0, 9, 0]])
Y = np.array([[1, 0], [0, 0], [1, 1], [0, 1]])
MATRICES = {
    "npz": npz(X=X, Y=Y),
    "npz of booleans": npz(x=X.astype("f4"), y=Y > 0),
    "mat": mat(data=X * 1.0, target=Y.T),
    "mat, signed": mat(data=X * 1.0, target=2 * Y.T - 1),
    "mat, uint8 and by row": mat(X=X.astype("u1"), Y=Y.astype("u1")),
    "mat, sparse": mat(data=sparse.csc_array(X * 1.0), target=sparse.csc_array(Y.T * 1.0)),
    "mat, in parts": mat(
        test_data=X[3:], test_target=Y[3:].T, train_data=X[:3], train_target=Y[:3].T
    ),
    "svmlight from 1": "0 1:1 3:200\n \n0,1 1:3 2:4 3:5 # note\n1 2:9\n",
    "svmlight from 0": "# made by hand\n0 0:1 2:200\n 0:0\n0, 1 qid:3 2:5 0:3 1:4\n1 1:9",
    "svmlight with a header": "4 3 2\n0 0:1 2:200\n \n0,1 0:3 1:4 2:5\n1 1:9\n\n",
    "json body": json.dumps(
        {"features": X.tolist(), "labels": Y.tolist(), "label_names": ["0", "1"]}
    ),
    "parquet of vectors": parquet_file({"embedding": X.tolist(), "labels": Y.tolist()}),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_is_the_same_in_every_format(read, kind):
    dataset = read(TABLES[kind])
    assert kind.startswith(dataset.summary.format)
    assert fingerprint(dataset) == fingerprint(read(CSV))


@pytest.mark.parametrize("kind", MATRICES)
def test_matrices_are_the_same_in_every_format(read, kind):
    dataset = read(MATRICES[kind])
    assert kind.startswith(dataset.summary.format)
    assert numbers(dataset.rows) == X.tolist()
    assert dataset.labels.toarray().tolist() == Y.tolist()


def test_the_report_says_how_matrices_were_read(read):
    assert warned(read(MATRICES["svmlight from 1"]), "starting from 1")
    assert warned(read(MATRICES["svmlight from 0"]), "starting from 0")
    assert warned(read(MATRICES["mat, in parts"]), "joined")
    assert numbers(read("a 1:5\n", index_base=0).rows) == [[0, 5]]


def test_svmlight_as_scikit_learn_writes_it(read):
    x = sparse.random_array((200, 30), density=0.05, rng=0).toarray().round(3)
    y = np.random.default_rng(0).random((200, 12)) < 0.1
    file = io.BytesIO()
    dump_svmlight_file(x, y.astype(int), file, multilabel=True)
    dataset = read(file.getvalue())
    np.testing.assert_allclose(dataset.rows.numbers.toarray(), x)
    assert (dataset.labels.toarray() == y).all()


@pytest.mark.parametrize("save", [npz, mat])
def test_names_beside_matrices(read, save):
    dataset = read(save(X=X, Y=Y, feature_names=["p", "qq", "r"], label_names=["z", "10"]))
    assert (dataset.columns.numeric, dataset.label_names) == (("p", "qq", "r"), ["z", "10"])


def test_a_formula_without_its_result_is_reported(read):
    assert warned(read(xlsx(["x", "tags"], [1, "a"], [2, "=B2"])), "formulas")
    assert not warned(read(TABLES["xlsx"]), "formulas")


def test_choosing_a_sheet(read):
    content = xlsx(One=[["x", "tags"], [1, "a"]], Two=[["x", "when", "tags"], [2, date.today(), 7]])
    assert warned(read(content), "'One' was read")
    for sheet in ("two", "2"):
        dataset = read(content, sheet=sheet)
        assert (numbers(dataset.rows), tags(dataset)) == ([[2]], [["7"]])
    with pytest.raises(InvalidInputError, match="The sheets are 'One', 'Two'"):
        read(content, sheet="Three")


def test_nested_records_can_be_sent_as_the_file_had_them(read):
    record = {
        "vector": [1, 2.5],
        "user": {"age": 30, "plan": "pro"},
        "words": ["a", "b"],
        "tags": ["t"],
    }
    for content in (json.dumps([record]), parquet_file(pd.DataFrame([record]))):
        dataset = read(content)
        assert dataset.columns.numeric == ("vector[0]", "vector[1]", "user.age")
        rows = read_rows(dataset.columns, records=[record])
        assert numbers(rows) == numbers(dataset.rows) == [[1, 2.5, 30]]
        assert rows.strings == dataset.rows.strings == {"user.plan": ["pro"], "words": ["a, b"]}


REFUSALS = {
    "Row 4, column 'x': '12x'": xlsx(["x", "tags"], [1, "a"], [2, "a"], ["12x", "b"]),
    "Row 2, column 'x'.*too large": parquet_file({"x": [1, np.inf], "tags": ["a", "b"]}),
    "Line 3, character 8": '{"x": 1, "tags": "a"}\n{"x": 1, "tags": "a"}\n{"x": 2,',
    "repeats the key 'x'": '[{"x": 1, "x": 2, "tags": "a"}]',
    "Record 1, column 'tags'.*no tag": '[{"x": 1, "tags": [[0, 3, "NAME"]]}]',
    "Record 2 is 7": '[{"x": 1, "tags": "a"}, 7]',
    "nested too deeply": "[" * 100_000,
    "Record 3, column 'v'.*1 number": json.dumps(
        [{"v": v, "tags": "a"} for v in ([1, 2], [3, 4], [5])]
    ),
    "Line 2: '3:x'": "1 1:1\n2 3:x\n",
    "Line 2: index 3 is repeated": "1 1:1\n2 3:1 3:2\n",
    "Line 2: index 9 is outside": "1 3 2\n1 0:1 9:1\n",
    "promises 3 rows": "3 3 2\n1 0:1\n",
    "needs the matrices X and Y": npz(A=X),
    "pickle": npz(X=X.astype(object), Y=Y),
    "same number of rows": mat(X=X, Y=np.ones((7, 5))),
    "Label '1' is -1 in row 0": mat(X=X, Y=[[1, -1], [0, 0], [1, 1], [0, 1]]),
    "Label '0' is NaN": npz(X=X, Y=Y * np.nan),
    "sparse matrix overlap": mat(False, X=sparse.csc_array(np.eye(3)), Y=np.eye(3)).replace(
        np.int32([0, 1, 2, 3]).tobytes(), np.int32([0, 9, 2, 0]).tobytes()
    ),
    "'X' is damaged": mat(False, X=np.eye(3), Y=np.eye(3)).replace(b"\t\0\0\0H", b"\x08\0\0\0H", 1),
    "'-v7'": b"MATLAB 7.3 MAT-file" + bytes(200),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(read, message):
    with pytest.raises(InvalidInputError, match=message):
        read(REFUSALS[message])
