"""The commands on a model's rows, scheme and queue."""

import csv
import io
import json

import pytest

from tagwright import Client
from tests.support.tickets import tickets, write_csv


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


def train(client, tmp_path, model, seed):
    """Each test has its own seed, since erasing finds the row in any upload."""
    rows = tickets(seed=seed)
    rows[0]["text"] += f" says Customer{seed}"
    return client.train(write_csv(tmp_path / "a.csv", rows, ["id", "text", "tags"]), model=model)


def test_erasing_says_what_is_left_and_a_second_run_finishes(run, client, tmp_path):
    job = train(client, tmp_path, "cli-erase", seed=31)
    client.promote(job.model, 1, alias="canary")
    command = ("rows", "erase", "T-0000", "-m", job.model)
    assert f"version 1, upload {job.dataset}" in run(*command, "--pool-only").stdout

    first = run(*command, status=1)
    assert "Could not delete version 1" in first.stderr
    assert "'canary'" in first.stderr
    assert "still in: version 1." in first.stdout

    client.delete_alias(job.model, "canary")
    left = json.loads(run(*command, "--json").stdout)
    assert (left["versions"], left["datasets"]) == ([], [])
    model = client.model(job.model)
    assert (model.aliases, model.n_versions, model.latest) == ({"production": 2}, 1, 2)


@pytest.mark.system
def test_erasing_keeps_production_while_its_successor_is_held(run, client, tmp_path):
    model = train(client, tmp_path, "cli-erase-held", seed=32).model
    client.retrain(model, promote=True)
    client.rollback(model)
    command = ("rows", "erase", "T-0000", "-m", model)
    for _ in range(2):
        assert "Version 3 was held back." in run(*command, status=1).stderr
    assert client.model(model).aliases == {"production": 1}
    client.promote(model, 3)
    run(*command)
    assert [one.version for one in client.model(model).versions] == [3]


@pytest.mark.system
def test_erasing_spares_the_upload_that_a_retraining_needs(run, client, tmp_path):
    rows = tickets(seed=33)
    upload = client.upload(write_csv(tmp_path / "a.csv", rows, ["id", "text", "tags"]))
    model = client.train(model="cli-erase-unkept", dataset=upload.id, keep_data=False).model
    client.send_feedback(model, texts=rows[0]["text"], ids=["x"], labels=[["login"]])
    assert "no kept rows" in run("rows", "erase", "x", "-m", model, status=1).stderr
    assert client.dataset(upload.id) == upload


@pytest.mark.system
def test_a_model_begins_with_rows_and_a_scheme(run, tmp_path):
    name = ("-m", "cli-pool")
    write_csv(tmp_path / "a.csv", tickets(), ["id", "text", "tags"])
    assert "90 rows added" in run("rows", "add", "a.csv", *name, "--id-prefix", "x").stdout
    assert "no version yet" in run("models", "show", "cli-pool").stdout
    assert "2 of 90 rows" in run("rows", *name, "--limit", 2).stdout
    assert "in_force" in run("rows", "show", "xT-0001", *name).stdout
    exported = run("rows", "export", *name, "--search", "xT-0001", "--json").stdout
    assert [json.loads(line)["id"] for line in exported.splitlines()] == ["xT-0001"]

    table = "label,parent\naccount,\nlogin,account\n"
    assert "account" in run("scheme", "set", "-", *name, "--dry-run", stdin=table).stdout
    run("scheme", "set", "-", *name, stdin=table)
    (tmp_path / "scheme.json").write_text(run("scheme", "show", *name, "--json").stdout)
    change = json.loads(run("changes", "list", *name, "--json").stdout)["changes"][0]["id"]
    run("changes", "undo", change, *name)
    assert "taken_back" in run("changes", *name).stdout
    assert "lists no labels" in run("scheme", *name).stdout
    trained = run("retrain", *name, "--scheme", "scheme.json").stdout
    assert "version 1, now in production" in trained
    assert "account" in trained


@pytest.mark.system
def test_a_policy_reaches_a_back_fill_and_its_queue_is_worked(run, client, tmp_path):
    name = ("-m", train(client, tmp_path, "cli-review", seed=34).model)
    run("policy", *name, "--precision", 0.8, "--review", "--spot-check", 1, "--keep-days", 2)
    policy = json.loads(run("policy", *name, "--reset", "keep-days", "--json").stdout)
    assert (policy["precision"], policy["keep_days"]) == (0.8, 30)

    (tmp_path / "new.txt").write_text("courier lost my parcel\n\nwrong invoice\n")
    done = run("predict", "new.txt", *name, "--exclude-labels", "billing,login")
    written = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [row["row"] for row in written] == ["1", "2", "3"]
    assert (written[0]["labels"], written[2]["labels"]) == ("shipping", "")
    assert {row["automatic"] for row in written} <= {"true", "false"}
    assert client.quality("cli-review").n_rows == 0

    client.predict(model="cli-review", texts=["delivery is late", "wrong invoice"], ids=["a", "b"])
    assert "text: delivery is late" in run("queue", "next", *name).stdout
    run("feedback", "correct", "a", *name, "--labels", "shipping")
    assert "Skipped 1 row" in run("queue", "skip", "b", *name).stdout
    assert "1 spot check" in run("quality", *name, "--check").stdout
