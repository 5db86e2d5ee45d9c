"""The commands that judge a model and keep it learning."""

import json

import pytest

from tests.support.tickets import read_csv, tickets, write_csv

pytestmark = pytest.mark.system

FORMULA = {"billing": "=1+1"}


def shuffled(rows):
    """Each row with the tags of the one before it."""
    return [row | {"tags": rows[position - 1]["tags"]} for position, row in enumerate(rows)]


def test_requirements_set_the_exit_status(run, model, tmp_path):
    write_csv(tmp_path / "bad.csv", shuffled(tickets(seed=5, rename=FORMULA)))
    command = ("evaluate", "bad.csv", "-m", model, "--json", "--require")
    run(*command, "micro_f1=0.1,hamming_loss=0.9", "--require", "micro_f1<=0.9")
    failed = run(*command, "micro_f1=0.9,macro_f1=0.1,hamming_loss=0.1", status=4)
    errors = [line.split()[1] for line in failed.stderr.splitlines() if line.startswith("error")]
    assert errors == ["micro_f1", "hamming_loss"]
    assert json.loads(failed.stdout)["status"] == "succeeded"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate", "a.csv", "--require", "micro_f=0.7"], "micro_f1"),
        (["evaluate", "a.csv", "--require", "micro_f1=70"], "bound"),
        (["evaluate", "a.csv", "--against", "1", "--no-wait"], "--no-wait"),
        (["evaluate", "a.csv", "--feedback"], "exactly"),
        (["train", "a.csv", "--label-map", "old"], "OLD=NEW"),
        (["feedback", "delete"], "--all"),
    ],
)
def test_a_slip_is_reported_before_any_work(run, arguments, cause):
    assert cause in run(*arguments, status=2).stderr


def test_an_explanation_shows_words_and_a_label_that_was_not_chosen(run, model, tmp_path):
    write_csv(tmp_path / "new.csv", [tickets(1)[0] | {"text": "the courier lost my parcel"}])
    shown = run("explain", "new.csv", "-m", model, "--labels", "shipping,login").stdout
    title, shipping, words, *rest = shown.splitlines()
    assert title.startswith("T-0000: shipping")
    assert shipping.startswith("  shipping: probability")
    assert "parcel" in words
    assert any(line.startswith("  login: probability 0.") for line in rest)
    assert any(line.startswith("    like T-") for line in rest)


def test_several_files_train_one_version_and_a_worse_one_fails_ci(run, tmp_path):
    rows = tickets(120)
    write_csv(tmp_path / "may.csv", rows[:70])
    write_csv(tmp_path / "june.csv", rows[60:])
    write_csv(tmp_path / "bad.csv", shuffled(rows))
    write_csv(tmp_path / "test.csv", tickets(seed=9))
    name = ("--model", "cli-several")
    flags = ("--label-map", '"login=sign in, please"', "--ignore-labels", "shipping")
    run("train", "may.csv", "june.csv", *name, *flags)
    info = json.loads(run("models", "show", "cli-several", "--version", 1, "--json").stdout)
    assert (info["n_rows"], info["labels"]) == (120, ["billing", "sign in, please"])
    assert info["data"]["datasets"][0] in run("datasets", "list", "--limit", 100).stdout

    held = run("train", "bad.csv", *name, *flags, "--check", status=4).stdout
    reason = json.loads(run("models", "show", "cli-several", "--json").stdout)["versions"]
    [reason] = [one["held"] for one in reason if one["held"]]
    assert f"Version 2 was held back.\n{reason}" in held
    worse = run("evaluate", "test.csv", *name, "--version", 2, "--against", 1, status=4)
    assert "Against version 1: worse." in worse.stdout
    run("evaluate", "test.csv", *name, "--against", 2)


def test_suspects_are_corrected_and_retraining_is_fit_for_cron(run, tmp_path):
    rows = tickets(120)
    wrong = next(row for row in rows if row["tags"] == ["login"])
    wrong["tags"] = ["login", "shipping"]
    write_csv(tmp_path / "tickets.csv", rows)
    name = ("--model", "cli-cron")
    run("train", "tickets.csv", *name, "--seed", 7, "--optimize", "macro_f1")
    run("suspects", *name, "-o", "suspects.csv")
    worst = read_csv(tmp_path / "suspects.csv")[0]
    assert (worst["id"], worst["label"], worst["given"]) == (wrong["id"], "shipping", "true")
    assert wrong["id"] in run("suspects", *name).stdout

    run("feedback", "correct", wrong["id"], *name, "--reject", "shipping")
    write_csv(tmp_path / "more.csv", [tickets(1, seed=4)[0] | {"id": "../a b", "tags": ["new"]}])
    assert "New to the model: new." in run("feedback", "send", "more.csv", *name).stdout
    run("feedback", "delete", "../a b", *name)
    [listed] = run("feedback", "list", *name).stdout.splitlines()[2:]
    assert listed.startswith(wrong["id"])

    job = json.loads(run("retrain", *name, "--json").stdout)
    info = json.loads(run("models", "show", "cli-cron", "--version", 2, "--json").stdout)
    assert (job["version"], info["seed"], info["optimize"]) == (2, 7, "macro_f1")
    assert "Nothing has changed" in run("retrain", *name).stdout
    again = run("retrain", *name, "--force", "--if-better", "--check", status=4)
    assert "version 3, not promoted" in again.stdout


def test_drift_sets_the_exit_status(run, model, server, tmp_path):
    bundle = server.http.get(f"/models/{model}/versions/1/bundle").content
    server.http.post("/models/cli-drift/versions", content=bundle).raise_for_status()
    foreign = [row | {"text": f"Zwölf Boxkämpfer {row['id']}"} for row in tickets(500)]
    write_csv(tmp_path / "foreign.csv", foreign)
    run("predict", "foreign.csv", "-m", "cli-drift")
    assert ": 0 rows" in run("traffic", "-m", "cli-drift", "--check").stdout
    run("predict", "foreign.csv", "-m", "cli-drift", "--record")
    shown = run("traffic", "-m", "cli-drift", "--check", status=4).stdout
    assert "500 rows in the last 24 hours" in shown
    assert "The traffic has drifted" in shown
