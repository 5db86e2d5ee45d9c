"""From review to retraining, and the pages that watch a model in use, in Chromium."""

import json
import random
import shlex

import pytest
from playwright.sync_api import expect

from tests.support.console import MARKUP, MARKUP_TEXT, drop, follow, press, region, train_on_texts
from tests.support.server import eventually
from tests.support.tickets import tickets, write_csv

pytestmark = pytest.mark.system

FOREIGN = "Zwiebeln würfeln, goldbraun dünsten"


def feedback(server, model):
    return server.http.get(f"/models/{model}/feedback").json()["feedback"]


def test_rows_are_corrected_by_keyboard_and_sent_as_feedback(page, server):
    train_on_texts(server, "reviewed")
    familiar, strange = tickets()[0], f"{MARKUP_TEXT} {FOREIGN}"
    page.goto(f"{server.url}/#/models/reviewed/review")
    page.get_by_role("textbox", name="Rows").fill(f"{familiar['text']}\n{strange}\n")
    page.keyboard.press("Control+Enter")
    expect(region(page, "Needs a look")).to_contain_text(f"Unfamiliar{strange}")
    expect(region(page, "Would be applied")).to_contain_text(familiar["text"])

    first = page.locator(".item").first
    expect(first).to_be_focused()
    for place, chip in enumerate(first.locator(".chip").all(), 1):
        if chip.get_attribute("aria-pressed") == "true":
            page.keyboard.press(str(place))
    page.keyboard.press("a")
    page.keyboard.type(MARKUP)
    for key in ("Enter", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    follow(page, "Details")
    follow(page, "Review")
    expect(page.get_by_text("2 rows to send")).to_be_visible()
    first.press("Control+Enter")
    expect(page.get_by_text(f"New to it: {MARKUP}")).to_be_visible()
    sent = {one["row"]["texts"][0]: sorted(one["labels"]) for one in feedback(server, "reviewed")}
    assert sent == {strange: [MARKUP], familiar["text"]: sorted(familiar["tags"])}

    # A second thought replaces the first.
    press(first, MARKUP)
    expect(page.get_by_text("Sent 2 rows.")).to_have_count(0)
    press(page, "Send as feedback")
    expect(page.get_by_text("Sent 1 row.")).to_be_visible()
    [changed, _] = feedback(server, "reviewed")
    assert changed["labels"] == []

    # So does one that comes after the rows were tagged again.
    page.get_by_role("combobox", name="Precision").select_option("0.8")
    press(first, "Confirm")
    press(page, "Send as feedback")
    expect(page.get_by_text("The model has 2 corrections")).to_be_visible()

    follow(page, "Go to Retrain")
    press(page, f"Delete correction {changed['id']}")
    press(page, "Delete")
    expect(region(page, "Corrections")).to_contain_text("1 correction,")


def test_a_dropped_table_is_reviewed_under_its_own_ids(page, server, model):
    page.goto(f"{server.url}/#/models/{model}/review")
    drop(page, {"new.csv": "id;text;plan;seats\nN-1;delivery is late;pro;3\nN-2;x;free;many\n"})
    expect(page.get_by_role("alert")).to_contain_text("seats")
    drop(page, {"new.csv": "id;text;plan;seats\nN-1;delivery is late;pro;3\n"})
    row = page.get_by_role("listitem", name="N-1")
    expect(row).to_contain_text("plan: pro")
    expect(row.get_by_role("button", name="shipping", pressed=True)).to_be_visible()


def test_a_suspect_is_corrected_in_the_same_way(page, server):
    rows = tickets()
    wrong = next(row for row in rows if row["tags"] == ["login"])
    wrong["tags"] = ["login", "shipping"]
    train_on_texts(server, "suspected", rows)
    page.goto(f"{server.url}/#/models/suspected/review")
    follow(page, "Suspect training rows")
    row = page.get_by_role("listitem", name=wrong["id"])
    expect(row).to_contain_text("It has “shipping”")
    row.press("1")
    row.press("Control+Enter")
    expect(page.get_by_text("Sent 1 row.")).to_be_visible()
    [sent] = feedback(server, "suspected")
    assert (sent["id"], sent["row"]) == (wrong["id"], {"texts": [wrong["text"]]})
    assert (sent["labels"] or sent["accepted"]) == ["login"]


def test_the_gate_refuses_one_retraining_and_promotes_another(page, server, tmp_path):
    rows = tickets(150, rename={"shipping": MARKUP})
    old = [row for row in rows if MARKUP not in row["tags"]]
    train_on_texts(server, "gated", old)
    page.goto(f"{server.url}/#/models/gated/retrain")
    press(page, "Retrain")
    expect(page.get_by_text("Production did not change")).to_be_visible()
    expect(region(page, "Verdict")).to_contain_text("Version 2 is about as good as version 1")

    page.go_back()
    expect(region(page, "The last verdict")).to_contain_text("Not promoted")
    drop(page, {"more.csv": write_csv(tmp_path / "a.csv", rows, ["text", "tags"]).read_text()})
    expect(page.get_by_text("150 rows")).to_be_visible()
    press(page, "Retrain")
    expect(page.get_by_text("It was put in production")).to_be_visible()
    comparison = server.http.get("/jobs?model=gated").json()["jobs"][0]["comparison"]
    low, high = comparison["interval"]
    expect(region(page, "Verdict")).to_contain_text("Version 3 is better than version 1")
    expect(region(page, "Verdict")).to_contain_text(f"between {low:+.3f} and {high:+.3f}")
    expect(region(page, "Labels that gained")).to_contain_text(MARKUP)

    # Its rows are now the version's own, and are not added again.
    page.go_back()
    press(page, "Retrain")
    expect(page.get_by_role("heading", name="Version 4 is ready")).to_be_visible()
    before, after = (server.http.get(f"/models/gated/versions/{n}").json() for n in (3, 4))
    assert after["n_rows"] == before["n_rows"]


def test_a_file_is_evaluated_on_one_version_or_two(page, server, tmp_path):
    shuffled = tickets()
    for row in shuffled:
        row["tags"] = random.Random(row["id"]).sample(["billing", "login", "shipping"], 1)
    train_on_texts(server, "judged")
    train_on_texts(server, "judged", shuffled, promote=False)
    page.goto(f"{server.url}/#/models/judged/evaluate?version=2")
    drop(page, {"test.csv": write_csv(tmp_path / "a.csv", tickets(60, seed=5)).read_text()})
    press(page, "Evaluate")
    expect(page.get_by_text("Version 2 on 60 rows")).to_be_visible()
    expect(region(page, "Verdict")).to_have_count(0)
    page.go_back()
    page.get_by_label("Compare it with").select_option("1")
    press(page, "Evaluate")
    expect(region(page, "Verdict")).to_contain_text("Version 2 is worse than version 1")
    expect(region(page, "Labels that lost")).to_contain_text("login")


def test_a_precision_shows_its_share_and_a_request_that_works(page, server):
    column = "it's $(text)"
    rows = tickets()
    records = [{column: row["text"], "plan": row["plan"]} for row in rows]
    job = server.train(model="precise", records=records, labels=[row["tags"] for row in rows])
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{server.url}/#/models/precise/precision")
    page.get_by_role("radio", checked=True).press("ArrowLeft")
    share = job["result"]["precision_levels"]["0.8"]["automatic_share"]
    expect(region(page, "At 80% precision")).to_contain_text(f"{share:.0%} of rows are tagged")
    press(page, "Copy")
    expect(page.get_by_text("The request was copied")).to_be_visible()
    command = page.evaluate("navigator.clipboard.readText()").replace("\\\n", "")
    _, address, _, body = shlex.split(command)
    assert (json.loads(body)["precision"], address) == (0.8, f"{server.url}/predict")
    assert server.http.post(address, content=body).json()["precision_cut"] is not None
    page.get_by_role("radio", name="99%").check()
    expect(region(page, "At 99% precision")).to_contain_text("cannot promise")


def test_traffic_is_shown_beside_what_was_expected(page, server):
    train_on_texts(server, "watched", tickets(rename={"login": MARKUP}))
    page.goto(f"{server.url}/#/models/watched/traffic")
    expect(page.get_by_text("No traffic in this period")).to_be_visible()

    def send(texts, total):
        server.http.post("/predict", json={"model": "watched", "texts": texts})
        eventually(lambda: server.http.get("/models/watched/traffic").json()["n_rows"] == total)
        return server.http.get("/models/watched/traffic").json()

    usual = [row["text"] for row in tickets(50, seed=1)]
    send(usual[:49], 49)
    page.reload()
    expect(page.get_by_text("Too few rows to judge drift")).to_be_visible()
    send(usual[49:], 50)
    page.reload()
    expect(page.get_by_text("No sign of drift")).to_be_visible()
    traffic = send([FOREIGN] * 150, 200)
    page.get_by_label("Period").select_option("Last 7 days")
    expect(page.get_by_role("status").first).to_contain_text(traffic["reasons"][0])
    expect(page.locator(".tiles")).to_contain_text("200In 7 days")
    expect(region(page, "Volume").locator("rect")).to_have_count(1)
    expected = traffic["labels"][MARKUP]["expected"]
    expect(page.get_by_role("row", name=MARKUP)).to_contain_text(f"{expected:.0%}")
