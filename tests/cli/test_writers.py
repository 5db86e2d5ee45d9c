import csv
import io

import pandas as pd
import pytest
from typer import BadParameter

from tagwright.cli.writers import Header, Output, inert

HEADER = Header({"id": str, "labels": list, "novel": bool}, ("a", "é"))
ROWS = [
    {"id": "x,\t1", "labels": ["a", "é"], "novel": True},
    {"id": "y", "labels": ["a"], "novel": False},
]
READERS = {
    ".csv": pd.read_csv,
    ".txt": pd.read_csv,
    ".tsv": pd.read_table,
    ".json": pd.read_json,
    ".jsonl": lambda path: pd.read_json(path, lines=True),
    ".parquet": pd.read_parquet,
}


def write(path, *batches, header=HEADER):
    with Output.named(path, flag="-o").open(header) as write_rows:
        for rows in batches:
            write_rows(rows)
    return path


@pytest.mark.parametrize(
    "name",
    [*READERS, ".CSV", ".csv.gz", ".tsv.bz2", ".jsonl.xz", ".json.gz"],
)
def test_a_file_holds_what_its_name_says(tmp_path, name):
    path = write(tmp_path / f"out{name}", ROWS[:1], [], ROWS[1:])
    read = READERS[path.suffixes[0].lower()](path).to_dict("records")
    for row in read:
        labels = row["labels"]
        row["labels"] = labels.split("|") if isinstance(labels, str) else list(labels)
    assert read == ROWS
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "a.csv.zip", "a.csv.zst", "a.xml", "a.npz.gz"])
def test_a_format_that_cannot_be_written_is_refused(tmp_path, name):
    with pytest.raises(BadParameter, match="cannot be written"):
        Output.named(tmp_path / name, flag="-o")


def test_the_json_flag_cannot_contradict_the_name(tmp_path):
    with pytest.raises(BadParameter, match=r"not \.csv"):
        Output.named(tmp_path / "out.csv", flag="-o", json_lines=True)


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1+1", "@a", " =1", "\t1", "\r1", "＝1"])
def test_a_formula_is_made_text(cell):
    assert inert(cell) == f"'{cell}"
    assert inert(f"a;{cell}") == f"a;'{cell}"


@pytest.mark.parametrize("cell", ["", "007", "-5", "-0.25", "a=b", "a; b", "c++"])
def test_other_cells_are_left_alone(cell):
    assert inert(cell) == cell


@pytest.mark.parametrize("id_", ["a\r=1", "a\n=1", 'a,"=1'])
def test_a_cell_cannot_start_another(tmp_path, id_):
    text = write(tmp_path / "out.csv", [{"id": id_, "labels": []}]).read_bytes().decode()
    assert list(csv.reader(io.StringIO(text, newline=""))) == [list(HEADER.types), [id_, "", ""]]


def test_labels_are_a_json_list_where_one_holds_the_separator(tmp_path):
    path = write(
        tmp_path / "out.csv", [{"labels": ["c"]}], header=Header({"labels": list}, ("a|b",))
    )
    assert list(pd.read_csv(path)["labels"]) == ['["c"]']
