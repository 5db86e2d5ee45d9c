import subprocess
import sys

import pytest

from tagwright import Client
from tests.support.server import environment
from tests.support.tickets import tickets, write_csv


@pytest.fixture(scope="session")
def model(server, tmp_path_factory):
    """A model of tickets, which must not change. One of its labels looks like a formula."""
    path = tmp_path_factory.mktemp("data") / "tickets.csv"
    with Client(server.url) as client:
        rows = tickets(rename={"billing": "=1+1"})
        return client.train(write_csv(path, rows), model="cli-predict").model


@pytest.fixture
def run(server, tmp_path):
    """Run the real command in `tmp_path`, and check its exit status."""

    def run(*arguments, status=0, stdin="", **settings):
        done = subprocess.run(
            [sys.executable, "-m", "tagwright", *map(str, arguments)],
            env=environment(**{"url": server.url, **settings}),
            cwd=tmp_path,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
