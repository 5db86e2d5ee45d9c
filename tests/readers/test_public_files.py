"""Files as their publishers saved them, from the folder that TAGWRIGHT_DATA names."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from tagwright.errors import InvalidInputError
from tagwright.readers import read_file
from tagwright.schemas.datasets import ReadOptions
from tests.support.files import dense

pytestmark = pytest.mark.skipif("TAGWRIGHT_DATA" not in os.environ, reason="needs TAGWRIGHT_DATA")
DATA = Path(os.environ.get("TAGWRIGHT_DATA", ""))
LABEL_COLUMNS = {"csv/emotions.csv": "last:6", "csv/yeast.csv": "last:14"}


def read_public(name):
    path = DATA / "files" / name
    xml = path.with_name(path.stem.removesuffix("-train") + ".xml")
    label_file = xml.read_text() if xml.exists() else None
    return read_file(
        path, ReadOptions(label_file=label_file, label_columns=LABEL_COLUMNS.get(name))
    )


@pytest.mark.parametrize(
    ("name", "matrices"),
    [
        ("mulan/emotions.arff", "emotions"),
        ("mulan/enron.arff", "enron"),
        ("mulan/medical.arff", "medical"),
        ("meka/emotions_meka.arff", "emotions"),
        ("meka/Enron.arff.bz2", "enron"),
        ("matlab/emotions.mat", "emotions"),
        ("matlab/CAL500.mat", "cal500"),
        ("matlab/arts.mat", "yahoo_arts"),
        ("csv/emotions.csv", "emotions"),
        ("csv/yeast.csv", "yeast"),
    ],
)
def test_values_equal_the_reference_matrices(name, matrices):
    dataset = read_public(name)
    with np.load(DATA / "matrices" / f"{matrices}.npz") as expected:
        np.testing.assert_allclose(dense(dataset.rows.numbers), expected["X"], rtol=1e-6)
        np.testing.assert_array_equal(dataset.labels.toarray(), expected["Y"])


@pytest.mark.parametrize("name", ["yeast", "bibtex"])
def test_svmlight_rows_are_among_the_reference_matrices(name):
    def as_set(x, y):
        return {row.tobytes() for row in np.c_[dense(x), dense(y)].astype(np.float32) + 0}

    dataset = read_public(f"svmlight/{name}_test.txt")
    reference = read_file(DATA / "matrices" / f"{name}.npz")
    assert as_set(dataset.rows.numbers, dataset.labels) <= as_set(
        reference.rows.numbers, reference.labels
    )


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("mulan/flags.arff", (194, 19, 7)),
        ("mulan/genbase.arff", (662, 1185, 27)),
        ("mulan/hierarchical-train.arff", (800, 82, 364)),
        ("meka/Music.arff", (592, 71, 6)),
        ("meka/VirusGO.arff", (207, 749, 6)),
        ("meka/Imdb.arff.bz2", (120_919, 1001, 28)),
        ("svmlight/yeast_test.txt", (917, 103, 14)),
        ("svmlight/bibtex_test.txt", (2515, 1836, 159)),
        ("goemotions/train.tsv", (43_410, 1, 28)),
        ("goemotions/dev.tsv", (5426, 1, 28)),
        ("goemotions/test.tsv", (5427, 1, 28)),
        ("annif/documents.tsv", (6404, 1, 126)),
    ],
)
def test_shapes(name, shape):
    summary = read_public(name).summary
    assert (summary.n_rows, summary.n_features, len(summary.labels)) == shape


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_annifs_three_files_agree(suffix):
    one, other = read_public("annif/documents.tsv"), read_public(f"annif/documents.{suffix}")
    assert other.rows.strings["text"] == one.rows.strings["1"]
    assert other.label_names == one.label_names
    assert (other.labels != one.labels).nnz == 0


@pytest.mark.parametrize(
    ("name", "label"), [("Music_missing_classes", "amazed-suprised"), ("solar_flare", "c-class")]
)
def test_unknown_and_many_valued_labels_are_refused(name, label):
    with pytest.raises(InvalidInputError, match=label):
        read_public(f"meka/{name}.arff")


def test_the_exports_of_other_tools():
    expected = json.loads((DATA / "exports" / "expected.json").read_text())
    found = {name: read_file(DATA / "exports" / name).summary for name in expected}
    assert {name: found[name].model_dump(include=set(expected[name])) for name in found} == expected


def test_an_unfinished_job_is_refused():
    assert read_file(DATA / "messy" / "near-copies.jsonl").complete.all()
    with pytest.raises(InvalidInputError, match="empty_tags"):
        read_file(DATA / "messy" / "unread-tail.jsonl")


def test_mulans_nested_labels_have_parents():
    dataset = read_public("mulan/hierarchical-train.arff")
    has = dict(zip(dataset.label_names, dataset.labels.toarray().T, strict=True))
    assert dataset.parents
    assert all((has[child] <= has[parent]).all() for child, parent in dataset.parents.items())
