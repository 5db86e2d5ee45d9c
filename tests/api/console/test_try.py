"""Trying a row and asking why, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.console import MARKUP, MARKUP_TEXT, drop, press, region

pytestmark = pytest.mark.system

RECORD = {"text": f"{MARKUP_TEXT} Wrong INVOICE, and charged twice on my invoice", "plan": "pro"}


def predict(page, record):
    for name, value in record.items():
        page.get_by_label(name, exact=True).fill(str(value))
    press(page, "Predict")


def explained(server, label, **body):
    reply = server.http.post("/explain", json=body | {"explain_labels": [label]})
    return reply.json()["predictions"][0]["explanation"][label]


def assert_marks(why, explanation):
    assert explanation["words"]
    for side, sign in [("for", 1), ("against", -1)]:
        words = [word["text"] for word in explanation["words"] if sign * word["weight"] > 0]
        marked = why.locator(f"mark.{side}").all_inner_texts()
        assert set(map(str.lower, marked)) == set(map(str.lower, words))


def test_a_label_is_explained_by_words_rows_and_its_cut(page, server, model):
    page.goto(f"{server.url}/#/models/{model}/try")
    predict(page, RECORD | {"seats": "12x"})
    expect(page.get_by_role("alert")).to_contain_text("seats")
    predict(page, {"seats": 12})
    expect(region(page, "Tags").locator(".chips")).to_have_text(MARKUP)

    why, body = page.locator(".why"), {"model": model, "records": [RECORD | {"seats": 12}]}
    expected = explained(server, MARKUP, **body)
    expect(why.get_by_role("heading").first).to_have_text(f"Why “{MARKUP}”?")
    expect(why).to_contain_text(f"passes the cut of {expected['cut']:.0%}")
    expect(why.locator("blockquote").first).to_have_text(RECORD["text"])
    assert {"INVOICE", "invoice"} <= set(why.locator("mark").all_inner_texts())
    assert_marks(why, expected)
    expect(why).to_contain_text(expected["rows"][0]["id"])
    expect(why).to_contain_text(expected["rows"][0]["snippet"])

    gamma = why.get_by_text(f"Γ of {expected['gamma']:.2f}")
    expect(gamma).to_be_hidden()
    why.get_by_text("Γ, the method's own score").click()
    expect(gamma).to_be_visible()

    press(page, "Why not login?")
    expect(why).to_contain_text("Why not “login”?")
    expect(why).to_contain_text("is under the cut")
    expected = explained(server, "login", **body)
    assert_marks(why, expected)
    against = min(expected["words"], key=lambda word: word["weight"])
    expect(why.locator("tbody tr").first).to_contain_text(against["text"])


def test_labels_are_marked_once_their_row_has_changed_and_a_strange_row_says_so(page, server):
    page.goto(f"{server.url}/#/models/demo-tickets/try")
    predict(page, {"text": "I forgot my password. Please help."})
    expect(region(page, "Tags").locator(".chips")).to_have_text("login")
    expect(page.locator("mark.for", has_text="password")).to_be_visible()
    expect(page.get_by_text("unfamiliar")).to_have_count(0)
    page.get_by_label("text", exact=True).fill("Zwiebeln würfeln, goldbraun dünsten")
    expect(page.get_by_text("The row has changed")).to_be_visible()
    press(page, "Predict")
    expect(page.get_by_text("This row is unfamiliar")).to_be_visible()
    expect(page.get_by_text("The row has changed")).to_have_count(0)


def test_a_wide_row_is_taken_however_it_is_pasted(page, server):
    page.goto(f"{server.url}/#/models/demo/try")
    expect(page.get_by_role("textbox", name="Values")).not_to_be_empty()
    press(page, "Predict")
    expect(page.locator(".why")).to_contain_text("What the values say")

    row = [0] * 127 + [5]
    wrapped = ",\n  ".join(",".join(map(str, row[start : start + 32])) for start in (0, 32, 64, 96))
    curl = f"""curl localhost:8000/predict -d '{{"model": "demo", "features": [\n  {wrapped}]}}'"""
    header = "\t".join(f"pixel {n}" for n in range(128))
    under_header = header + "\n" + "\t".join(map(str, row))
    dense = [" ".join(map(str, row)), json.dumps(row), f"  {wrapped}", f"{wrapped}]}}'", curl]
    sent = {pasted: {"features": [row]} for pasted in [*dense, under_header]}
    sent["127:5"] = {"sparse": [{"indices": [127], "values": [5]}]}
    preview = {"model": "demo", "version": "production", "record": False}
    for pasted, rows in sent.items():
        page.get_by_role("textbox", name="Values").fill(pasted)
        with page.expect_response("**/explain") as caught:
            page.keyboard.press("Control+Enter")
        assert caught.value.request.post_data_json == preview | rows
        expect(page.locator("form")).to_have_attribute("aria-busy", "false")
        expect(page.get_by_role("alert")).to_have_count(0)


def test_a_line_with_its_header_or_a_file_fills_the_fields_which_then_stay(page, server, model):
    page.goto(f"{server.url}/#/models/{model}/try")
    page.get_by_text("Paste a line, or use a file").click()
    page.get_by_label("A line with its header").fill(
        "Seats\ttext\tplan\n7\tlate, lost parcel\tfree"
    )
    press(page, "Fill in the fields")
    expect(page.get_by_label("seats", exact=True)).to_have_value("7")
    expect(region(page, "Tags").locator(".chips")).to_have_text("shipping")

    drop(page, {"new.csv": "text,plan,seats\npassword reset fails,pro,3\nlate,free,4\n"})
    expect(region(page, "Tags").locator(".chips")).to_have_text("login")
    expect(page.get_by_text("the first of several rows")).to_be_visible()
    page.get_by_label("Version", exact=True).select_option("2")
    expect(page.get_by_text("TMLC ·")).to_be_visible()
    expect(page.get_by_label("plan", exact=True)).to_have_value("pro")


def test_35000_labels_are_searched_and_never_all_drawn(page, server, model):
    names = [f"topic {n}" for n in range(35_000)]
    info = server.http.get(f"/models/{model}/versions/1").json()
    info["labels"] += names
    info["cuts"] |= dict.fromkeys(names, 0.5)
    info["report"]["labels"] |= dict.fromkeys(names, info["report"]["labels"]["login"])
    traffic = server.http.get(f"/models/{model}/traffic").json() | {"n_rows": 9}
    traffic["labels"] |= {name: {"share": 0.1, "expected": 0.1} for name in names}
    page.route(f"**/models/{model}/versions/1", lambda route: route.fulfill(json=info))
    page.route(f"**/models/{model}/traffic?*", lambda route: route.fulfill(json=traffic))

    page.goto(f"{server.url}/#/models/{model}/try")
    predict(page, RECORD)
    for tab in ("Try", "Report", "Traffic"):
        page.goto(f"{server.url}/#/models/{model}/{tab.lower()}")
        expect(page.get_by_role("link", name=tab, exact=True)).to_have_attribute(
            "aria-current", "page"
        )
        press(page, "Show 100 more")
        assert page.locator("main *").count() < 4000
        page.get_by_label("Find a tag").fill("TOPIC 34999")
        expect(
            page.locator(".list", has=page.get_by_label("Find a tag")).locator("tbody tr")
        ).to_have_count(1)
