import csv
import io
import json

import pytest
from pyarrow import parquet

from tests.support.tickets import read_csv, tickets, write_csv

INPUTS = ["id", "text", "plan", "seats"]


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


def test_a_late_bad_row_leaves_the_old_output_and_can_then_be_set_aside(run, model, tmp_path):
    rows = tickets(1500)
    rows[1400]["seats"] = "12x"
    write_csv(tmp_path / "new.csv", rows, INPUTS)
    (tmp_path / "out.csv").write_text("old")
    command = ("predict", "new.csv", "-m", model, "-o", "out.csv")
    assert "1402" in run(*command, status=1).stderr
    assert (tmp_path / "out.csv").read_text() == "old"

    done = run(*command, "--resume", "--bad-rows", "bad.csv")
    assert "earlier run: 1,000" in done.stderr
    assert "Set 1 row aside in bad.csv" in done.stderr
    good = [row["id"] for row in rows if row["seats"] != "12x"]
    assert [row["id"] for row in read_csv(tmp_path / "out.csv")] == good
    [bad] = read_csv(tmp_path / "bad.csv")
    assert (bad["row"], bad["id"], bad["seats"]) == ("1401", "T-1400", "12x")
    assert "seats" in bad["reason"]
    assert {path.name for path in tmp_path.iterdir()} == {"new.csv", "out.csv", "bad.csv"}


def test_unseen_categories_are_counted_and_a_row_of_totals_is_skipped(run, model, tmp_path):
    rows = tickets(12)
    for row in rows[:3]:
        row["plan"] = "gold"
    totals = {"id": "Total", "seats": sum(row["seats"] for row in rows)}
    write_csv(tmp_path / "new.csv", [*rows, totals], INPUTS)
    done = run("predict", "new.csv", "-m", model, "--precision", 0.8)
    assert "'plan' has a category unseen in training in 3 rows" in done.stderr
    assert "totals" in done.stderr
    written = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [row["id"] for row in written] == [row["id"] for row in rows]
    assert list(written[0]) == [
        "id",
        "labels",
        "review",
        "automatic",
        "corrected",
        "novel",
        "version",
    ]


def test_parquet_holds_the_apis_answers_with_their_types(run, model, server, tmp_path):
    records = [{name: row[name] for name in INPUTS[1:]} for row in tickets(3, seed=2)]
    records[2]["text"] = "Zwei Boxkämpfer jagen Eva quer durch Sylt"
    write_csv(tmp_path / "new.csv", records)
    run("predict", "new.csv", "-m", model, "--precision", 0.8, "--scores", "-o", "out.parquet")
    body = {"model": model, "records": records, "precision": 0.8}
    expected = server.http.post("/predict", json=body).json()["predictions"]
    written = parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert [(row["row"], row["version"]) for row in written] == [(1, 1), (2, 1), (3, 1)]
    assert written[2]["novel"] is True
    for row, prediction in zip(written, expected, strict=True):
        for name in ("labels", "review", "automatic", "corrected", "novel", "familiarity"):
            assert row[name] == prediction[name]
        assert row["probability:login"] == prediction["probabilities"]["login"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-o", "new.csv"], "--output"),
        (["-o", "out.csv", "--bad-rows", "./out.csv"], "--bad-rows"),
        (["--bad-rows", "new.csv"], "--bad-rows"),
        (["--resume"], "--resume"),
    ],
)
def test_outputs_that_would_lose_something_are_refused(run, model, tmp_path, flags, cause):
    before = write_csv(tmp_path / "new.csv", tickets(3), INPUTS).read_bytes()
    assert cause in run("predict", "new.csv", "-m", model, *flags, status=2).stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.system
def test_a_row_that_only_the_service_refuses_is_set_aside_too(run, model, tmp_path):
    rows = tickets(5)
    rows[1]["text"] = "long " * 300_000
    path = tmp_path / "new.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows) + "{broken\n")
    run("predict", path, "-m", model, "-o", "out.csv", "--bad-rows", "bad.csv")
    assert [row["id"] for row in read_csv(tmp_path / "out.csv")] == [f"T-000{n}" for n in "0234"]
    reasons = {row["row"]: row["reason"] for row in read_csv(tmp_path / "bad.csv")}
    assert reasons.keys() == {"2", "6"}
    assert "characters" in reasons["2"]
