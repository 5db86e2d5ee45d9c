"""A back-fill that was killed ends as one that never was, whatever has changed since."""

import gzip
import subprocess
import sys
from itertools import count

import pytest

from tagwright import Client
from tests.support.proxy import running_proxy
from tests.support.server import environment
from tests.support.tickets import tickets, write_csv

pytestmark = pytest.mark.system

INPUTS = ["id", "text", "plan", "seats"]
N_ROWS = 3500
_numbers = count()


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def copy(client, model, tmp_path):
    """A model with two versions of its own, the first in production."""
    name, bundle = f"cli-resume-{next(_numbers)}", client.export_version(model, tmp_path / "m.zip")
    client.import_version(name, bundle)
    client.import_version(name, bundle)
    write_csv(tmp_path / "new.csv", tickets(N_ROWS, seed=3), INPUTS)
    return name


@pytest.fixture
def interrupt(server, copy, tmp_path):
    """Start a run, and call `action` with its process once two of its four batches are written."""

    def interrupt(action=subprocess.Popen.kill):
        with running_proxy(server.url) as proxy:
            proxy.faults = [None, None, None, lambda: action(process)]
            process = subprocess.Popen(
                [sys.executable, "-m", "tagwright", *command(copy)],
                env=environment(url=proxy.url),
                cwd=tmp_path,
            )
            return process.wait(240)

    return interrupt


def command(model, output="out.csv.gz"):
    return "predict", "new.csv", "--model", model, "--scores", "--output", output


def written(folder):
    assert {path.name for path in folder.iterdir()} == {"m.zip", "new.csv", "out.csv.gz"}
    return gzip.decompress((folder / "out.csv.gz").read_bytes()).decode()


def test_after_a_kill_only_the_rest_is_asked_for(run, server, copy, interrupt, tmp_path):
    assert interrupt() == -9
    assert not (tmp_path / "out.csv.gz").exists()
    with running_proxy(server.url) as proxy:
        run(*command(copy), "--resume", url=proxy.url)
    assert proxy.requests.count(("POST", "/predict")) == 2
    assert written(tmp_path) == run(*command(copy, "-")).stdout


def test_rows_that_changed_meanwhile_are_answered_anew(run, copy, interrupt, tmp_path):
    interrupt()
    rows = tickets(N_ROWS + 10, seed=3)
    rows[5]["text"] = "a text that was not there before"
    write_csv(tmp_path / "new.csv", rows, INPUTS)
    assert "earlier run: 1,000" in run(*command(copy), "--resume").stderr
    assert written(tmp_path) == run(*command(copy, "-")).stdout


def test_other_options_are_answered_anew(run, copy, interrupt, tmp_path):
    interrupt()
    assert "earlier run" not in run(*command(copy), "--resume", "--max-labels", 1).stderr
    assert written(tmp_path) == run(*command(copy, "-"), "--max-labels", 1).stdout


@pytest.mark.parametrize(
    ("flags", "is_deleted", "version"),
    [(["--resume"], False, 1), ([], False, 2), (["--resume"], True, 2)],
)
def test_one_version_labels_the_whole_file_though_production_moves(
    run, client, copy, interrupt, tmp_path, flags, is_deleted, version
):
    interrupt()
    client.promote(copy, 2)
    if is_deleted:
        client.delete_version(copy, 1)
    run(*command(copy), *flags)
    versions = [line.rpartition(",")[2] for line in written(tmp_path).splitlines()[1:]]
    assert versions == [str(version)] * N_ROWS


def test_a_second_run_is_refused_while_the_first_is_writing(run, copy, interrupt, tmp_path):
    refusals = []
    assert interrupt(lambda _: refusals.append(run(*command(copy), status=1).stderr)) == 0
    assert "Another run is writing out.csv.gz" in refusals[0]
    assert len(written(tmp_path).splitlines()) == N_ROWS + 1


def test_a_damaged_journal_is_named_and_left(run, copy, tmp_path):
    (tmp_path / "out.csv.gz.progress").write_text("not a database, " * 100)
    assert "delete it" in run(*command(copy), status=1).stderr
    assert (tmp_path / "out.csv.gz.progress").exists()
