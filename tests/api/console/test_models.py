"""A model's versions and reports, and the frame around every page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.console import drop, follow, press, region, tab_to, train_on_texts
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


def test_compare_promote_and_roll_back_by_keyboard(page, server):
    def activate(role, name):
        tab_to(page, page.get_by_role(role, name=name, exact=True))
        page.keyboard.press("Enter")

    for seed in range(3):
        train_on_texts(server, "moved", seed=seed, promote=not seed)
    page.goto(f"{server.url}/#/models/moved")
    activate("link", "Compare")
    expect(region(page, "Settings that differ")).to_contain_text("seed02")
    activate("button", "Promote v3")
    activate("button", "Promote")
    expect(page.locator("#version")).to_contain_text("Version 3 · production")
    expect(page.get_by_text("Version 1 against")).to_be_visible()
    expect(page.locator("#against")).to_have_value("3")

    activate("link", "Versions")
    activate("button", "Roll back to v1")
    expect(page.get_by_role("dialog")).to_contain_text("version 1 at once, in place of version 3")
    activate("button", "Roll back")
    expect(page.locator("#version")).to_contain_text("Version 1 · production")
    assert server.http.get("/models/moved").json()["aliases"] == {"production": 1}


def test_a_report_opens_at_the_versions_own_cut_and_breaks_ties_by_support(page, server):
    info = server.http.get("/models/demo-tickets/versions/1").json()
    info["cuts"] = dict.fromkeys(info["cuts"], 0.87)
    labels = info["report"]["labels"]
    for figures in labels.values():
        figures["f1"] = 0.5
    page.route("**/versions/1", lambda route: route.fulfill(json=info))
    page.goto(f"{server.url}/#/models/demo-tickets/report")
    expect(region(page, "The effect of the cut")).to_contain_text("This version's cut is 0.87")
    expect(page.locator("output")).to_have_text("0.87")
    page.get_by_role("slider", name="Cut").press("End")
    last = info["report"]["cut_curve"][-1]["threshold"]
    expect(page.locator("output")).to_have_text(f"{last:.2f}")
    page.get_by_label("Order").select_option("Weakest first")
    commonest = sorted(labels, key=lambda name: -labels[name]["support"])
    expect(region(page, "Precision and recall by label").locator("bdi")).to_have_text(commonest)


def test_every_view_fits_a_phone(page, server, model, tmp_path):
    def visit(name):
        assert page.evaluate(WIDER_THAN_ITS_PLACE) == []
        follow(page, name)
        link = page.get_by_role("link", name=name, exact=True)
        expect(link).to_have_attribute("aria-current", "page")
        expect(page.get_by_role("alert")).to_have_count(0)

    page.set_viewport_size({"width": 360, "height": 740})
    table = write_csv(tmp_path / "a.csv", tickets(20)).read_text()
    for version, algorithm in [(3, "Auto"), (2, "TMLC"), (1, "BiLAS")]:
        page.goto(f"{server.url}/#/models/{model}?version={version}")
        expect(page.get_by_text(f"{algorithm} ·")).to_be_visible()
        drop(page, {"rows.csv": table})
        page.get_by_text("Γ, the method's own score").click()
        expect(region(page, "Why")).to_contain_text("Similar rows")
        visit("Report")
        visit("Details")
    visit("Review")
    drop(page, {"rows.csv": table})
    expect(page.locator(".item")).to_have_count(20)
    for name in ("Suspect training rows", "Retrain", "Precision", "Traffic", "Compare", "Versions"):
        visit(name)
    visit("Evaluate")
    drop(page, {"rows.csv": table})
    expect(page.get_by_text("20 rows, 3 input columns")).to_be_visible()
    longest = "w" * 63
    server.train(model=longest)
    server.http.put(f"/models/{longest}/aliases/{longest}", json={"version": 1}).raise_for_status()
    for name in ("Models", "Train", "Uploads", "Jobs"):
        visit(name)
        expect(page).to_have_title(re.compile(f"^{name}"))
    assert page.evaluate(WIDER_THAN_ITS_PLACE) == []
    page.goto(f"{server.url}/#/models/{longest}/versions")
    expect(page.locator("td .badge", has_text=longest)).to_be_visible()
    assert page.evaluate(WIDER_THAN_ITS_PLACE) == []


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
        page.goto(f"{keyed.url}/#/models/demo")
        page.get_by_label("Values").fill("3:16")
        press(page, "Predict")
        expect(region(page, "Labels")).to_contain_text("Probability")

        keyed.http.post("/train", json=songs())
        follow(page, "Jobs")
        enter("wrong", "does not allow this")
        expect(page.get_by_role("dialog")).to_contain_text("does not know that key")
        press(page, "Cancel")
        follow(page, "Models")
        expect(page.get_by_role("link", name="demo")).to_be_visible()
        follow(page, "Jobs")
        enter("admin", "does not allow this")
        follow(page, "default")
        expect(page.get_by_role("progressbar")).to_be_visible()
        press(page, "Stop")
        press(page, "Stop the job")
        expect(page.get_by_text("This job was stopped")).to_be_visible()

        page.goto(f"{keyed.url}/#/models/absent")
        expect(page.get_by_role("alert")).to_contain_text("absent")
    follow(page, "Models")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
