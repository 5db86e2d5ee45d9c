import csv
import io
import json

import pytest

from tagwright import Client
from tagwright.cli.writers import csv_writer, inert
from tagwright.schemas.prediction import Prediction
from tests.support.tickets import tickets, write_csv

INPUTS = ["id", "text", "plan", "seats"]


@pytest.fixture(scope="module")
def model(server, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "tickets.csv"
    with Client(server.url) as client:
        rows = tickets(rename={"billing": "=1+1"})
        return client.train(write_csv(path, rows), model="cli-predict").model


def test_a_long_file_keeps_its_ids_and_order_and_holds_no_formula(run, model, tmp_path):
    rows = tickets(2300, seed=1, rename={"billing": "=1+1"})
    rows[0]["id"], rows[1]["id"] = "007", "@SUM(A1)"
    write_csv(tmp_path / "new.csv", rows, INPUTS)
    done = run("predict", "new.csv", "--model", model, "--scores", "-o", "out.csv")
    assert "2,300 rows" in done.stderr
    written = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert [row["id"] for row in written] == ["007", "'@SUM(A1)", *(row["id"] for row in rows[2:])]
    assert not [cell for row in written for cell in row.values() if cell.startswith(("=", "@"))]
    right = [
        set(out["labels"].lstrip("'").split("|")) == set(row["tags"])
        for out, row in zip(written, rows, strict=True)
    ]
    assert sum(right) > 0.9 * len(rows)
    assert 0 <= float(written[0]["probability:=1+1"]) <= 1


def test_json_lines_match_the_api_and_rows_with_no_id_are_numbered(run, model, server, tmp_path):
    records = [{name: row[name] for name in INPUTS[1:]} for row in tickets(3, seed=2)]
    piped = write_csv(tmp_path / "new.csv", records).read_text()
    done = run("predict", "-", "-m", model, "--json", "--max-labels", 1, stdin=piped)
    body = {"model": model, "records": records, "max_labels": 1}
    expected = server.http.post("/predict", json=body).json()["predictions"]
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["row"] for line in lines] == [1, 2, 3]
    for line, prediction in zip(lines, expected, strict=True):
        assert (line["labels"], line["gamma"]) == (prediction["labels"], prediction["gamma"])


def test_a_late_bad_row_leaves_the_old_output(run, model, tmp_path):
    rows = tickets(1500)
    rows[1400]["seats"] = "12x"
    write_csv(tmp_path / "new.csv", rows, INPUTS)
    (tmp_path / "out.csv").write_text("old")
    assert "1402" in run("predict", "new.csv", "-m", model, "-o", "out.csv", status=1).stderr
    run("predict", "new.csv", "-m", model, "-o", "new.csv", status=2)
    assert (tmp_path / "out.csv").read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"new.csv", "out.csv"}


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1+1", "@a", " =1", "\t1", "\r1", "＝1"])
def test_a_formula_is_made_text(cell):
    assert inert(cell) == f"'{cell}"
    assert inert(f"a;{cell}") == f"a;'{cell}"


@pytest.mark.parametrize("cell", ["", "007", "-5", "-0.25", "a=b", "a; b", "c++"])
def test_other_cells_are_left_alone(cell):
    assert inert(cell) == cell


@pytest.mark.parametrize("id_", ["a\r=1", "a\n=1", 'a,"=1'])
def test_a_cell_cannot_start_another(server, model, id_):
    with Client(server.url) as client:
        info = client.version(model)
    stream = io.StringIO(newline="")
    write = csv_writer(stream, info, id_column="id", scores=False)
    write(Prediction(id=id_, labels=[], gamma={}, gamma_threshold=0, probabilities=None))
    stream.seek(0)
    assert list(csv.reader(stream)) == [["id", "labels"], [id_, ""]]
