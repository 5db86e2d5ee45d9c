"""The docs' examples run as they are printed, and their links lead somewhere."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tagwright.training import demo
from tests.support.server import environment, running_server

ROOT = Path(__file__).parents[1]
GUIDES = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/guides/*.md"))
PAGES = [
    *(ROOT / name for name in ("README.md", "CHANGELOG.md", "CONTRIBUTING.md")),
    *(ROOT / folder / "README.md" for folder in ("examples", "models")),
    *sorted(ROOT.glob("docs/**/*.md")),
]
RUNNABLE = [
    "README.md",
    *GUIDES,
    "docs/reference/api.md",
    "docs/reference/data.md",
    "docs/reference/inference-protocol.md",
    "docs/reference/methods.md",
    "docs/reference/python.md",
]
# Another machine may round differently, and so hold a slightly different model.
TOLERANCE = 0.02
FIGURE = r"[-+]?\d+\.\d+"


@pytest.fixture(scope="module")
def fresh_server(tmp_path_factory):
    """As `make run` starts it, so that the pages' model names and version numbers hold."""
    with running_server(tmp_path_factory.mktemp("docs"), demo=True) as server:
        yield server


@pytest.fixture
def page_server(page, request, tmp_path):
    """A key closes a service for good, so a page that makes one has a service of its own."""
    if "\ntagwright keys create" not in (ROOT / page).read_text():
        yield request.getfixturevalue("fresh_server")
        return
    with running_server(tmp_path / "service") as server:
        yield server


def run_example(language, code, server, folder):
    """All that it prints, in the order that a terminal shows it."""
    code = code.replace("localhost:8000", server.url.removeprefix("http://"))
    if language == "sh":
        code = code.replace("curl ", "curl --silent --fail-with-body ")
        # As in one terminal, what an example exports holds for the next.
        command = ["bash", "-ec", f"touch .exported; . ./.exported\n{code}export -p > .exported"]
    else:
        command = [sys.executable, "-c", code]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = environment(url=server.url, store=server.store) | {"PATH": path, "no_proxy": "*"}
    done = subprocess.run(
        command, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert done.returncode == 0, (code, done.stdout.decode())
    return done.stdout.decode()


def assert_has_fields(actual, shown):
    """A page may leave fields of a reply out, and round its figures."""
    if isinstance(shown, dict):
        for name, value in shown.items():
            assert_has_fields(actual[name], value)
    elif isinstance(shown, list) and all(isinstance(each, str) for each in shown):
        assert sorted(actual) == sorted(shown)  # Labels that are all but certain may swap places.
    elif isinstance(shown, list):
        for pair in zip(actual, shown, strict=True):
            assert_has_fields(*pair)
    else:
        assert actual == pytest.approx(shown, abs=TOLERANCE)


def assert_has_lines(actual, shown):
    """A page may leave lines out, and cut them short."""
    remaining = iter(actual.splitlines())
    for line in shown.splitlines():
        assert any(starts_like(each, line) for each in remaining), (line, actual)


def starts_like(actual, shown):
    words, shown_words = (" ".join(re.sub(FIGURE, "#", line).split()) for line in (actual, shown))
    figures = zip(re.findall(FIGURE, actual), re.findall(FIGURE, shown), strict=False)
    are_near = all(abs(float(one) - float(other)) <= TOLERANCE for one, other in figures)
    return words.startswith(shown_words) and are_near


@pytest.mark.system
@pytest.mark.parametrize("page", RUNNABLE)
def test_the_examples_run_and_print_what_the_page_shows(page, page_server, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    fenced = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    printed = None
    for language, content in fenced:
        if language in ("sh", "python"):
            printed = run_example(language, content, page_server, tmp_path)
        elif language == "json":
            assert_has_fields(json.loads(printed), json.loads(content))
        elif language == "text":
            assert_has_lines(printed, content)
    assert printed is not None


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]*\.md)", (ROOT / "README.md").read_text()))
    assert linked == {path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md")}


def test_the_demo_is_trained_on_the_example_tickets():
    packaged = Path(demo.__file__).with_name("demo-tickets.csv")
    assert packaged.read_bytes() == (ROOT / "examples/tickets.csv").read_bytes()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
