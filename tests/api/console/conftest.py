import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.console import MARKUP, MARKUP_TEXT, PATIENCE_SECONDS
from tests.support.tickets import tickets


@pytest.fixture(scope="module")
def browser():
    """While it is open, Playwright runs an event loop that would stop other tests' own."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "These tests need Chromium on PATH."
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        # Playwright turns its background networking off. Nor can it resolve any name.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[offline])


@contextmanager
def watched_page(browser):
    """Fails its test on a script error, a breach of the policy, an alert or an outside request."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        # A refusal by the API is logged too, and the console shows those to the person.
        page.on(
            "console",
            lambda m: m.type != "error" or "Failed to load" in m.text or faults.append(m.text),
        )
        yield page
        assert page.locator("main img, main script").count() == 0
    assert not faults


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page


@pytest.fixture
def other_page(browser):
    """Another person's browser."""
    with watched_page(browser) as page:
        yield page


@pytest.fixture(scope="session")
def model(server):
    """Versions 1 (BiLAS, in production), 2 (TMLC) and 3 (auto), which must not change.

    A label, every id and every text hold markup. The first row lacks one of its labels.
    """
    rows = tickets(120, rename={"billing": MARKUP})
    labels = [row.pop("tags") for row in rows]
    labels[0] = labels[0][1:]
    ids = [f"<i>{row.pop('id')}</i>" for row in rows]
    records = [row | {"text": f"{MARKUP_TEXT} {row['text']}"} for row in rows]
    for algorithm in ("bilas", "tmlc", "auto"):
        options = {"algorithm": algorithm, "promote": algorithm == "bilas"}
        server.train(model="console", records=records, labels=labels, ids=ids, **options)
    return "console"
