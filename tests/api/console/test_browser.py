"""The console in Chromium, as a person uses it."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tagwright import Client
from tests.support.server import running_server, songs
from tests.support.tickets import tickets, write_csv

pytestmark = pytest.mark.system

MARKUP = "<img src=x onerror=alert(1)>"
PATIENCE_MILLISECONDS = 60_000
DROP_A_FILE = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
# A table scrolls within its card if it must, but none of these should need to.
WIDER_THAN_ITS_PLACE = """() => [document.documentElement, ...document.querySelectorAll(".table")]
  .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.innerText)"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "These tests need Chromium on PATH."
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a breach of the policy, an alert or an outside request."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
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
    assert not faults


@pytest.fixture(scope="module")
def model(server, tmp_path_factory):
    """Versions 1 (BiLAS, in production), 2 (TMLC) and 3 (auto)."""
    path = write_csv(tmp_path_factory.mktemp("data") / "tickets.csv", tickets())
    with Client(server.url) as client:
        for algorithm in ("bilas", "tmlc", "auto"):
            client.train(path, model="console", algorithm=algorithm, promote=algorithm == "bilas")
    return "console"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def tab_to(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail("The keyboard cannot reach it.")


def test_from_a_dropped_file_to_an_explained_prediction(page, server, tmp_path):
    rows = [row | {"topics": row["tags"]} for row in tickets(rename={"billing": MARKUP})]
    rows = [row | {"tags": ["old", "new"][n % 2]} for n, row in enumerate(rows)]
    page.goto(server.url)
    follow(page, "Train a model")
    expect(page.get_by_text("Drop a file here")).to_be_visible()
    page.evaluate(DROP_A_FILE, ["Help Desk.csv", write_csv(tmp_path / "a.csv", rows).read_text()])
    expect(page.get_by_text("90 rows, 4 input columns, 2 labels")).to_be_visible()

    page.get_by_label("Read topics as").select_option("Labels")
    page.get_by_label("Read tags as").select_option("Leave out")
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("Read again")
    press(page, "Read again")
    expect(page.get_by_text("90 rows, 3 input columns, 3 labels")).to_be_visible()
    expect(page.get_by_label("Model name")).to_have_value("help-desk")
    press(page, "Start training")
    expect(page.get_by_role("heading", name="Version 1 is ready")).to_be_visible()
    uploads = server.http.get("/datasets").json()["datasets"]
    assert [one["filename"] for one in uploads].count("Help Desk.csv") == 1

    follow(page, "Read the report")
    report = server.http.get("/models/help-desk/versions/1").json()["report"]
    expect(page.locator(".tiles")).to_contain_text(f"{report['metrics']['micro_f1']:.3f}")
    expect(region(page, "Precision and recall by label")).to_contain_text(MARKUP)
    bins = sum(one["count"] > 0 for one in report["calibration"])
    expect(region(page, "Calibration").locator("circle")).to_have_count(bins)
    page.get_by_role("slider", name="Cut").press("End")
    expect(page.locator("output")).to_have_text(f"{report['cut_curve'][-1]['threshold']:.2f}")

    follow(page, "Try")
    record = {"text": "I was charged twice on my invoice", "plan": "pro", "seats": "12x"}
    for name, value in record.items():
        page.get_by_label(name, exact=True).fill(value)
    press(page, "Predict")
    expect(page.get_by_role("alert")).to_contain_text("seats")
    page.get_by_label("seats").fill("12")
    press(page, "Predict")
    body = {"model": "help-desk", "records": [record | {"seats": 12}]}
    [expected] = server.http.post("/predict", json=body).json()["predictions"]
    expect(region(page, "Labels").get_by_role("status")).to_have_text(MARKUP)
    expect(region(page, "Labels")).to_contain_text(f"against {expected['gamma_threshold']:.2f}")
    expect(region(page, "Why")).to_contain_text(f"Γ of {expected['gamma'][MARKUP]:.2f}")
    expect(page.locator("main img")).to_have_count(0)


def test_a_file_with_no_telling_labels_is_corrected_by_hand(page, server, tmp_path):
    path = tmp_path / "plain.csv"
    path.write_text("x,y,z\n" + "".join(f"{n / 7},{n / 3},k{n % 3}\n" for n in range(30)))
    page.goto(f"{server.url}/#/train")
    page.get_by_label("Data file").set_input_files(path)
    expect(page.get_by_role("alert")).to_contain_text("label")
    page.get_by_label("Label columns").fill("last:1")
    page.keyboard.press("Enter")
    expect(page.get_by_text("30 rows, 2 input columns, 3 labels")).to_be_visible()


def test_compare_promote_and_roll_back_by_keyboard(page, server, model):
    page.goto(f"{server.url}/#/models/{model}?version=2")
    tab_to(page, page.get_by_role("link", name="Compare"))
    page.keyboard.press("Enter")
    expect(region(page, "Settings that differ")).to_contain_text("TMLC")
    for button, version in [("Promote v2", 2), ("Roll back", 1)]:
        tab_to(page, page.get_by_role("button", name=button))
        page.keyboard.press("Enter")
        tab_to(page, page.get_by_role("dialog").get_by_role("button").last)
        page.keyboard.press("Enter")
        expect(page.locator("#version")).to_contain_text(f"Version {version} · production")
        assert server.http.get(f"/models/{model}").json()["aliases"] == {"production": version}
        tab_to(page, page.get_by_role("link", name="Versions"))
        page.keyboard.press("Enter")


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_view_fits_a_phone(page, server, model, version):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{server.url}/#/models/{model}?version={version}")
    page.get_by_label("text", exact=True).fill("password reset fails and delivery is late")
    press(page, "Predict")
    expect(region(page, "Why")).to_contain_text("Training row")
    for name in ("Try", "Report", "Versions", "Compare", "Details", "Models", "Train", "Jobs"):
        assert page.evaluate(WIDER_THAN_ITS_PLACE) == []
        follow(page, name)
        if name in ("Models", "Train", "Jobs"):
            expect(page).to_have_title(re.compile(f"^{name}"))
        expect(page.get_by_role("link", name=name, exact=True)).to_have_attribute(
            "aria-current", "page"
        )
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


@pytest.mark.parametrize("values", [" ".join(["0"] * 127 + ["5"]), "127:5", str([0] * 127 + [5])])
def test_a_wide_row_is_pasted(page, server, values):
    body = {"model": "demo", "features": [0] * 127 + [5]}
    [expected] = server.http.post("/predict", json=body).json()["predictions"]
    page.goto(f"{server.url}/#/models/demo")
    page.get_by_label("Values").fill(values)
    page.keyboard.press("Control+Enter")
    expect(region(page, "Labels")).to_contain_text(f"against {expected['gamma_threshold']:.2f}")


def test_the_demo_starts_with_a_row_to_try(page, server):
    page.goto(f"{server.url}/#/models/demo")
    expect(page.get_by_label("Values")).not_to_be_empty()
    press(page, "Predict")
    expect(region(page, "Why")).to_contain_text("votes")


def test_a_row_outlasts_a_change_of_version(page, server, model):
    page.goto(f"{server.url}/#/models/{model}")
    page.get_by_label("plan").fill("pro")
    page.get_by_label("Version", exact=True).select_option("2")
    expect(page.get_by_text("TMLC ·")).to_be_visible()
    expect(page.get_by_label("plan")).to_have_value("pro")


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
        enter("admin", "needs an admin key")
        follow(page, "default")
        expect(page.get_by_role("progressbar")).to_be_visible()
        press(page, "Stop")
        press(page, "Stop the job")
        expect(page.get_by_text("This job was stopped")).to_be_visible()

        page.goto(f"{keyed.url}/#/models/absent")
        expect(page.get_by_role("alert")).to_contain_text("absent")
    follow(page, "Models")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
