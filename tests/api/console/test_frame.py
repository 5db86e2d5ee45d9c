"""What holds for every page, in Chromium: phones, accessibility, themes and keys."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.console import MARKUP, MARKUP_TEXT, drop, follow, press, region
from tests.support.server import running_server, songs
from tests.support.tickets import tickets, write_csv

pytestmark = pytest.mark.system

# A table scrolls within its card if it must, but none of these should need to.
WIDER_THAN_ITS_PLACE = """() => [document.documentElement, ...document.querySelectorAll(".table")]
  .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.innerText)"""
N_LINES = """(element) => {
  const range = new Range();
  range.selectNodeContents(element);
  return range.getClientRects().length;
}"""
PAGES = [
    *("overview", "review", "rows", "changes", "tags", "settings", "versions", "report?version=3"),
    *("precision", "traffic", "suspects", "compare", "evaluate", "details"),
]


def test_every_page_fits_a_phone_and_passes_axe_in_both_themes(page, server, model, tmp_path):
    def check():
        expect(page.get_by_role("alert")).to_have_count(0)
        assert page.evaluate(WIDER_THAN_ITS_PLACE) == [], page.url
        # A theme changes colours alone.
        for theme, options in [("light", {}), ("dark", {"runOnly": ["color-contrast"]})]:
            page.emulate_media(color_scheme=theme)
            expect(page.locator("html")).to_have_attribute("data-theme", theme)
            found = Axe().run(page, options=options).response["violations"]
            grave = [one for one in found if one["impact"] in ("serious", "critical")]
            assert not [(page.url, one["id"], one["nodes"][0]["html"]) for one in grave]

    def visit(address):
        page.evaluate("document.querySelector('main')?.replaceChildren()")
        page.goto(f"{server.url}/#/{address}")
        expect(page.locator("h1")).to_be_visible()

    longest = "w" * 63
    server.train(model=longest)
    server.http.put(f"/models/{longest}/aliases/{longest}", json={"version": 1}).raise_for_status()
    table = write_csv(tmp_path / "a.csv", tickets(20)).read_text()
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(reduced_motion="reduce")
    for address in [
        *(f"models/{model}/{own}" for own in PAGES),
        *("models/demo-review", "models/demo-review/review", f"models/{longest}/versions"),
        *("models", "uploads", "jobs", "keys"),
    ]:
        visit(address)
        check()
    for address in ("train", "start", f"models/{model}/add"):
        visit(address)
        drop(page, {"rows.csv": table})
        expect(page.get_by_text("20 rows, 3 input columns")).to_be_visible()
        check()
    for version in (1, 2, 3):
        visit(f"models/{model}/try?version={version}")
        drop(page, {"rows.csv": table})
        page.get_by_text("Γ, the method's own score").click()
        check()
    visit(f"models/{model}/rows")
    follow(page, "<i>T-0001</i>")
    expect(region(page, "Row")).to_contain_text(MARKUP_TEXT)
    check()
    visit(f"models/{model}/tags")
    press(page, f"Edit {MARKUP}")
    check()


def test_the_narrowest_phone_keeps_a_usual_alias_whole(page, server, model):
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(f"{server.url}/#/models/{model}/versions")
    assert page.locator("td .badge", has_text="production").evaluate(N_LINES) == 1
    assert page.evaluate(WIDER_THAN_ITS_PLACE) == []


def test_the_theme_follows_the_system_until_one_is_chosen(page, server):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.findall(r"\d+", colour)[0]) < 128

    page.emulate_media(color_scheme="dark")
    page.goto(server.url)
    assert is_dark()
    press(page, "Light theme")
    page.reload()
    assert not is_dark()


def test_keys_and_the_empty_waiting_and_error_states(page, server, tmp_path):
    def enter(key, reason):
        expect(page.get_by_role("dialog")).to_contain_text(reason)
        page.get_by_label("Key", exact=True).fill(key)
        page.keyboard.press("Enter")

    settings = {"admin_keys": "admin", "predict_keys": "reader", "embedded_worker": False}
    with running_server(tmp_path, **settings) as keyed:
        page.goto(keyed.url)
        enter("wrong", "asks for a key")
        enter("reader", "does not know that key")
        expect(page.get_by_text("No models yet")).to_be_visible()

        bundle = server.http.get("/models/demo/versions/1/bundle").content
        keyed.http.post("/models/demo/versions", content=bundle)
        page.goto(f"{keyed.url}/#/models/demo/try")
        page.get_by_label("Values").fill("3:16")
        press(page, "Predict")
        expect(region(page, "Tags")).to_contain_text("Probability")

        keyed.http.post("/train", json=songs())
        follow(page, "Jobs")
        enter("wrong", "does not allow this")
        expect(page.get_by_role("dialog")).to_contain_text("does not know that key")
        press(page, "Cancel")
        follow(page, "Models")
        expect(page.get_by_role("link", name="demo")).to_be_visible()
        follow(page, "Jobs")
        enter("admin", "does not allow this")
        expect(page.get_by_role("link", name="default")).to_be_visible()
        follow(page, "Models")
        expect(page.get_by_role("progressbar", name="Progress of default")).to_be_visible()
        follow(page, "Waiting for a worker")
        press(page, "Stop")
        press(page, "Stop the job")
        expect(page.get_by_text("This job was stopped")).to_be_visible()

        page.goto(f"{keyed.url}/#/models/absent")
        expect(page.get_by_role("alert")).to_contain_text("absent")
    follow(page, "Models")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
