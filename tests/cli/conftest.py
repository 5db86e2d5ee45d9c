import subprocess
import sys

import pytest

from tests.support.server import environment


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
