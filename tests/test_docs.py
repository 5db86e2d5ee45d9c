"""The README's examples run as they are printed, and the docs' links lead somewhere."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import environment, running_server

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    fenced = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    return [(language, code) for language, code in fenced if language in languages]


def test_the_examples_run_as_printed(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    examples = blocks("README.md", "sh", "python") + blocks("docs/methods.md", "python")
    with running_server(tmp_path, demo=True) as server:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = environment(url=server.url) | {"PATH": path, "no_proxy": "*"}
        outputs = []
        for language, code in examples:
            local = code.replace("localhost:8000", server.url.removeprefix("http://"))
            strict = local.replace("curl ", "curl --fail ")
            command = ["bash", "-ec", strict] if language == "sh" else [sys.executable, "-c", local]
            done = subprocess.run(
                command, cwd=tmp_path, env=variables, capture_output=True, text=True
            )
            assert done.returncode == 0, (code, done.stderr)
            outputs.append(done.stdout)
    (printed,) = json.loads(blocks("README.md", "json")[0][1])["predictions"]
    (answered,) = json.loads(outputs[0])["predictions"]
    assert sorted(answered["labels"]) == sorted(printed["labels"])
    assert answered["probabilities"] == pytest.approx(printed["probabilities"], abs=0.02)
    assert '"labels":["billing"]' in outputs[1]
    assert outputs[3] == "['login']\n['fast']\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
