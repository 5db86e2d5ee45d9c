import json
import signal
import socket
import subprocess
import sys

import pytest
from typer.main import get_command

from tagwright.cli import build_app
from tagwright.schemas.datasets import ReadOptions
from tagwright.schemas.prediction import ChoiceOptions, PredictOptions
from tagwright.schemas.requests import IdOptions, RowsOptions, TrainOptions
from tagwright.schemas.review import Policy
from tests.support.server import environment, running_server
from tests.support.tickets import tickets, write_csv

pytestmark = pytest.mark.system


def test_train_shows_the_reading_and_the_report_with_labels_as_text(run, tmp_path):
    rename = {"billing": "[bold]x[/bold] :smile:", "login": "a\x1b[31mb"}
    write_csv(tmp_path / "tickets.csv", tickets(rename=rename))
    done = run("train", "tickets.csv", "--model", "cli-train", "--param", "r=0.4")
    assert "Read 90 rows" in done.stderr
    assert "Trained cli-train version 1, now in production." in done.stdout
    assert "micro_f1" in done.stdout
    assert "[bold]x[/bold] :smile:" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr

    info = json.loads(run("models", "show", "cli-train", "--version", 1, "--json").stdout)
    assert info["params"]["r"] == 0.4
    job = json.loads(run("evaluate", "tickets.csv", "-m", "cli-train", "--json").stdout)
    assert (job["status"], job["result"]["n_rows"]) == ("succeeded", 90)
    assert job["id"] in run("jobs").stdout
    assert "already succeeded" in run("jobs", "cancel", job["id"], status=1).stderr


def test_labels_are_described_by_flag_or_file_and_encoders_are_listed(run, tmp_path):
    write_csv(tmp_path / "tickets.csv", tickets())
    (tmp_path / "labels.json").write_text('{"login": "signing in"}')
    described = ["--label-descriptions", "labels.json", "--label-descriptions", "new=a, b=c"]
    run("train", "tickets.csv", "-m", "cli-described", *described)
    info = json.loads(run("models", "show", "cli-described", "--version", 1, "--json").stdout)
    assert info["label_descriptions"] == {"login": "signing in", "new": "a, b=c"}
    assert "multilingual" in run("encoders").stdout
    assert "no encoder 'x'" in run("train", "tickets.csv", "--encoder", "x", status=1).stderr


def test_models_are_exported_imported_promoted_rolled_back_and_deleted(run):
    run("models", "export", "demo")
    assert "version 1, now in production" in run("models", "import", "cli-m", "demo-1.zip").stdout
    assert "version 2, not promoted" in run("models", "import", "cli-m", "demo-1.zip").stdout
    assert "production is now version 2" in run("models", "promote", "cli-m", 2).stdout
    assert "production=2" in run("models").stdout
    assert json.loads(run("models", "rollback", "cli-m", "--json").stdout)["aliases"] == {
        "production": 1
    }
    run("models", "delete", "cli-m", "--version", 2)
    _, _, version, remark = run("models", "show", "cli-m").stdout.splitlines()
    assert version.split()[:2] == ["1", "production"]
    assert "rolled back" in remark
    run("models", "delete", "cli-m", status=1)
    run("models", "--json", "delete", "cli-m", "--force", status=2)
    run("models", "delete", "cli-m", "--force")
    assert "cli-m" not in run("models", "list", "--json").stdout


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["train", "absent.csv"], {}, "absent.csv: No such file"),
        (["train", "absent.csv", "--param", "lerner=svm"], {}, "Did you mean 'learner'?"),
        (["predict", "-", "--model", "nowhere"], {}, "nowhere"),
        (["serve", "--port", 99999], {}, "--port"),
        (["worker"], {"max_labels": "many"}, "TAGWRIGHT_MAX_LABELS"),
    ],
)
def test_a_failure_is_one_line(run, arguments, settings, cause):
    done = run(*arguments, status=1, **settings)
    [line] = done.stderr.splitlines()
    assert line.startswith("error: ")
    assert cause in line
    assert not done.stdout


def test_no_server_is_one_line_and_its_own_status(run):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        done = run("models", "--url", f"127.0.0.1:{unused.getsockname()[1]}", status=3)
    [line] = done.stderr.splitlines()
    assert "tagwright serve" in line


def test_ctrl_c_leaves_the_job_and_says_how_to_follow_or_cancel_it(run, tmp_path):
    path = write_csv(tmp_path / "tickets.csv", tickets())
    with running_server(tmp_path, embedded_worker=False, admin_keys="secret") as server:
        assert "TAGWRIGHT_KEY" in run("jobs", url=server.url, status=1).stderr
        with subprocess.Popen(
            [sys.executable, "-m", "tagwright", "train", path],
            env=environment(url=server.url, key="secret"),
            stderr=subprocess.PIPE,
            text=True,
            # A shell starts a background command with Ctrl-C ignored, and children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as training:
            next(line for line in training.stderr if "queued" in line)
            training.send_signal(signal.SIGINT)
            advice = [line.partition("tagwright ")[2].split() for line in training.stderr]
        assert training.returncode == 130
        follow, cancel = filter(None, advice)
        assert "is cancelled" in run(*cancel, key="secret").stdout
        followed = run(*follow, "--json", key="secret", status=1)
        assert json.loads(followed.stdout)["status"] == "cancelled"


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "tagwright", "train", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not {"numpy", "numba", "sklearn", "fastapi", "httpx"} & loaded


@pytest.mark.parametrize(
    ("command", "schemas", "otherwise"),
    [
        ("train", (ReadOptions, TrainOptions), {"params", "feature_names"}),
        ("rows add", (ReadOptions, RowsOptions), {"feature_names"}),
        ("feedback send", (ReadOptions, IdOptions), set()),
        ("policy", (Policy,), set()),
        ("retrain", (ReadOptions, TrainOptions, IdOptions), {"params", "feature_names"}),
        ("evaluate", (ReadOptions, ChoiceOptions), set()),
        ("predict", (PredictOptions,), {"ids", "explain_labels"}),
        ("explain", (PredictOptions,), {"ids", "max_scores", "record"}),
    ],
)
def test_every_option_of_the_api_has_a_flag(command, schemas, otherwise):
    found = get_command(build_app())
    for word in command.split():
        found = found.commands[word]
    flags = {parameter.name for parameter in found.params}
    assert {name for schema in schemas for name in schema.model_fields} - flags == otherwise
