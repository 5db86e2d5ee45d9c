"""Labelled rows from a request, and datasets on disk."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from tagwright.errors import InvalidInputError
from tagwright.readers import fingerprint, load_dataset, read_inline, save_dataset
from tagwright.rows.dataset import Columns
from tests.support.files import numbers, tags, warned

X = [[1.0], [2.0]]
FORMS = {
    "dense": {"features": [[1, None], [3, 4]], "feature_names": ["p", "q"]},
    "sparse": {"sparse": [{"indices": [7], "values": [2]}] * 2, "n_features": 10**6},
    "texts": {"texts": ["half an emoji \ud83d", ""]},
    "records": {"records": [{"id": 1, "n": 2, "ok": True, "c": "x"}, {"id": 2, "ok": False}]},
}


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([["z", "10"], [" z ", "z"]], None),
        ([["z", 10], ["z"]], None),
        ([{"Z", "10"}, ("z",)], ["z", "10"]),
        ([[1, 1], [1, 0]], ["z", "10"]),
        ([[True, True], [True, False]], ["z", 10]),
        (np.array([[1, 1], [1, -1]]), np.array(["z", "10"])),
        (csr_array([[1, 1], [1, 0]]), ["z", "10"]),
        (pd.DataFrame({"z": [1, 1], "10": [True, False]}), None),
        (pd.Series([["z", "10"], ["z"]]), None),
    ],
)
def test_forms_of_labels(labels, names):
    assert tags(read_inline(features=X, labels=labels, label_names=names)) == [["10", "z"], ["z"]]


def test_integers_are_names_unless_they_could_be_indicators():
    assert tags(read_inline(features=X, labels=[[0, 1], [1]])) == [["0", "1"], ["1"]]
    assert tags(read_inline(features=X, labels=[[0, 2], [1, 2]])) == [["0", "2"], ["1", "2"]]
    assert read_inline(features=X, labels=np.eye(2)).label_names == ["0", "1"]


def test_label_names_keep_their_order_and_unused_labels():
    dataset = read_inline(features=X, labels=[["a"], []], label_names=["z", "a"])
    assert list(dataset.summary.label_counts.items()) == [("z", 0), ("a", 1)]


def test_names_follow_the_rules_of_files():
    dataset = read_inline(features=X, labels=[["Calm"], ["calm", "Calm"]])
    assert dataset.summary.label_counts == {"Calm": 2}
    assert warned(dataset, "merged")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"labels": None}, "one list of names for each row"),
        ({"labels": [[0, 1], [1, 0]]}, "ambiguous.*label_names"),
        ({"labels": [["a"]]}, "2 rows but labels for 1"),
        ({"labels": ["a", "b"]}, "row 0: 'a' is not a list"),
        ({"labels": [["a"], [None]]}, "row 1: null"),
        ({"labels": [["a"], [1.5]]}, "row 1: 1.5"),
        ({"labels": [["a"], [["b"]]]}, "row 1"),
        ({"labels": [["a\0"], []]}, "cannot be used"),
        ({"labels": [[], []]}, "No row has a label"),
        ({"labels": [[1, 0], [1]], "label_names": ["a", "b"]}, "row 1.*1 value"),
        ({"labels": [[1, 0], [1, 2]], "label_names": ["a", "b"]}, "row 1, column 1"),
        ({"labels": [[1, 0], [1, 1]], "label_names": ["a", "a"]}, "repeated"),
        ({"labels": [["calm"], ["clam"]], "label_names": ["calm"]}, "row 1: 'clam'"),
        ({"labels": [["a"], ["b"]], "max_labels": 1}, "limit is 1"),
        ({"features": [[1], [2, 3]]}, "row 1"),
        ({"features": [[], []]}, "no features"),
        ({"feature_names": ["p", "q"]}, "feature_names gives 2"),
        ({"n_features": 10**12}, "limit"),
        ({"features": None, "sparse": [{"indices": [10**9], "values": [1]}] * 2}, "out of range"),
        ({"features": None, "records": [{"n": 1}, {"n": float("nan")}]}, "row 1, column 'n'"),
        ({"features": None, "records": [{"n": 1}, {"n": "12x"}]}, "row 1, column 'n'"),
    ],
)
def test_refusals(fields, message):
    with pytest.raises(InvalidInputError, match=message):
        read_inline(**{"features": X, "labels": [["a"], []]} | fields)


@pytest.mark.parametrize("field", ["records", "features"])
def test_a_data_frame_is_typed_like_a_file(field):
    frame = pd.DataFrame({"id": [1, 2], "n": [0.5, np.nan], "key": ["C", None]})
    dataset = read_inline(**{field: frame}, labels=[["a"], []])
    assert dataset.columns == Columns(1, ("n",), ("key",), ignored=("id",))
    assert (numbers(dataset.rows), dataset.rows.strings) == ([[0.5], [None]], {"key": ["C", None]})


def test_rows_to_evaluate_are_checked_against_the_model():
    assert read_inline(Columns(1), features=X, labels=[[], []]).labels.shape == (2, 0)
    with pytest.raises(InvalidInputError, match="model takes 2"):
        read_inline(Columns(2), features=X, labels=[["a"], []])


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_dataset_loads_as_it_was(tmp_path, form):
    dataset = read_inline(**FORMS[form], labels=[["a", "b"], []])
    save_dataset(dataset, tmp_path / "saved")
    loaded = load_dataset(tmp_path / "saved")
    assert (loaded.columns, loaded.summary) == (dataset.columns, dataset.summary)
    assert fingerprint(loaded) == fingerprint(dataset)
    assert (tmp_path / "saved").stat().st_size < 5000


def test_a_damaged_or_newer_file_is_refused(tmp_path):
    path = tmp_path / "saved"
    path.write_bytes(b"PK")
    with pytest.raises(InvalidInputError, match="damaged"):
        load_dataset(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": 99}))
    with pytest.raises(InvalidInputError, match="Upgrade"):
        load_dataset(path)


def test_the_fingerprint_follows_the_content_alone():
    def of(features, labels=(["a"], [])):
        return fingerprint(read_inline(features=features, labels=labels))

    same = of([[0, None], [1, 2]])
    assert of(np.asfortranarray([[-0.0, -np.nan], [1, 2]])) == same
    assert of([[0, None], [1, 3]]) != same
    assert of([[0, None], [1, 2]], ([], ["a"])) != same
    assert of([[0, None], [1, 2]], (["b"], [])) != same
