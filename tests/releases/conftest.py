import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.server import environment

RELEASE = "97fdbea"
ROOT = Path(__file__).parents[2]
PROGRAMS = Path(__file__).with_name("programs")


@dataclass(frozen=True)
class Package:
    """A folder that holds `tagwright`. It comes first on the path of the programs run here."""

    folder: Path

    def run(self, program, *arguments, cwd=None):
        """What a script in `programs/` prints, as JSON."""
        done = subprocess.run(
            [sys.executable, PROGRAMS / program, *map(str, arguments)],
            env=environment() | {"PYTHONPATH": str(self.folder)},
            cwd=cwd,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        printed = json.loads(done.stdout)
        assert Path(printed["package"]).is_relative_to(self.folder)
        return printed["result"]


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The release, from git. It shares today's libraries, so `[test]` keeps any that it needs."""
    folder = tmp_path_factory.mktemp("released")
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
    subprocess.run([*install, f"git+{ROOT.as_uri()}@{RELEASE}"], check=True)
    return Package(folder)


@pytest.fixture(scope="session")
def today():
    return Package(ROOT / "app")
