"""A model's first page, and its Rows, Tags and Settings, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.console import (
    MARKUP,
    MARKUP_TEXT,
    answer,
    drop,
    follow,
    judged,
    press,
    region,
    train_on_texts,
)
from tests.support.server import eventually, running_server
from tests.support.tickets import read_csv, tickets, write_csv

pytestmark = pytest.mark.system


def test_the_first_page_shows_the_promise_the_automatic_share_and_the_queue(page, server):
    def measured():
        quality = server.http.get("/models/demo-review/quality").json()
        return quality.get("n_checked") and quality.get("waiting") and quality

    quality = eventually(measured)
    page.goto(f"{server.url}/#/models/demo-review")
    expect(page.locator(".heading")).to_contain_text("simulated", ignore_case=True)
    promise = region(page, "Is it keeping its promise?")
    expect(promise).to_contain_text(f"{quality['promised']:.0%} of the tags")
    expect(promise).to_contain_text(f"{quality['n_checked']:,} spot checks")
    share = f"{quality['automatic_share']:.0%}"
    expect(region(page, "How much is automatic?")).to_contain_text(share)
    days = [day for day in quality["series"] if day["precision"]["estimate"] is not None]
    expect(region(page, "Live precision").locator(".whisker")).to_have_count(len(days))
    follow(page, "Review now")
    expect(region(page, "Row to review")).to_be_visible()


def test_a_harmful_change_is_taken_back_from_the_version_that_it_held(page, server):
    rows = tickets(300)
    train_on_texts(server, "harmed", rows)
    wrong = tickets(300, seed=1)[:200]
    body = {"ids": [row["id"] for row in rows[:200]], "labels": [row["tags"] for row in wrong]}
    change = server.http.post("/models/harmed/feedback", json=body).json()["change"]
    page.goto(f"{server.url}/#/models/harmed")
    press(page, "Retrain")
    expect(page.get_by_text("Version 2 was held back")).to_be_visible()
    expect(region(page, "Verdict")).to_contain_text("The figures below did not decide this")
    follow(page, "Compare")
    follow(page, "Settle the held version")
    expect(region(page, "What needs me now?")).to_be_visible()
    press(page, f"Take back change {change}")
    answer(page, "Take back")
    expect(page.get_by_text("A change has since been taken back")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("/models/")
    press(page, "Retrain")
    expect(page.get_by_text("It was put in production")).to_be_visible()
    follow(page, "Overview")
    expect(region(page, "What needs me now?")).not_to_contain_text("held back")


def test_a_row_is_found_corrected_exported_and_erased(page, server):
    rows = tickets()
    text = f"{MARKUP_TEXT} Jo Zylberstein here, {'and so on ' * 30}delivery is late"
    rows[0] |= {"id": "a/b?c", "text": text, "tags": ["login"]}
    train_on_texts(server, "pooled", rows)
    page.goto(f"{server.url}/#/models/pooled/suspects")
    expect(region(page, "Suspects")).to_contain_text(text)
    follow(page, "Rows")
    page.get_by_label("Words or id").fill("zylberstein")
    press(page, "Search")
    expect(region(page, "Rows").get_by_role("status")).to_have_text("1 row")
    with page.expect_download() as caught:
        press(page, "Export as CSV")
    assert [row["text"] for row in read_csv(caught.value.path())] == [text]

    follow(page, "a/b?c")
    press(page, "login")
    press(page, "shipping")
    press(page, "Save")
    expect(region(page, "History").locator(".tag")).to_have_text(["shipping", "login"])
    assert judged(server, "pooled") == {"a/b?c": ["shipping"]}
    follow(page, "Changes")
    region(page, "Changes").get_by_role("button").first.click()
    answer(page, "Take back")
    expect(region(page, "Changes")).to_contain_text("taken back")
    assert judged(server, "pooled") == {}

    page.go_back()
    press(page, "Erase this row")
    answer(page, "Erase")
    expect(page.get_by_text("Copies of erased rows remain")).to_be_visible()
    expect(page.get_by_label("Words or id")).to_have_value("zylberstein")
    follow(page, "Go to Retrain")
    press(page, "Retrain")
    expect(page.get_by_text("It was put in production")).to_be_visible()
    follow(page, "Overview")
    press(page, "Delete v1")
    answer(page, "Delete")
    expect(page.get_by_text("Copies of erased rows remain")).to_have_count(0)
    assert server.http.get("/models/pooled/rows?q=zylberstein").json()["total"] == 0


def test_a_file_with_the_ids_of_other_rows_is_settled_on_the_page(page, server, tmp_path):
    train_on_texts(server, "added")
    rows = [row | {"text": f"Zwiebeln {n} dünsten"} for n, row in enumerate(tickets(20))]
    page.goto(f"{server.url}/#/models/added/add")
    drop(page, {"more.csv": write_csv(tmp_path / "a.csv", rows, ["id", "text"]).read_text()})
    press(page, "Add the rows")
    expect(page.get_by_role("alert")).to_contain_text("“Prefix for the ids”")
    page.get_by_label("Prefix for the ids").fill("may-")
    press(page, "Add the rows")
    expect(page.get_by_text("20 new, 0 changed")).to_be_visible()
    assert server.http.get("/models/added/rows/may-T-0003").json()["labels"] == []


def test_tags_are_edited_once_the_rows_that_it_touches_are_shown(page, server):
    def scheme():
        return server.http.get("/models/tagged/scheme").json()

    rows = tickets()
    train_on_texts(server, "tagged", rows)
    page.goto(f"{server.url}/#/models/tagged/tags")
    press(page, "Add a tag")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("What it means").fill(MARKUP_TEXT)
    page.get_by_label("A kind of").fill(MARKUP)
    answer(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)
    page.get_by_label("A kind of").fill("")
    answer(page, "Save")
    expect(region(page, "Tags")).to_contain_text(MARKUP_TEXT)

    press(page, "Merge or rename login")
    page.get_by_label("Into").fill(MARKUP)
    answer(page, "Continue")
    n_rows = sum("login" in row["tags"] for row in rows)
    expect(page.get_by_role("dialog", name="Save this?")).to_contain_text(f"login{n_rows}")
    assert scheme()["labels"][MARKUP]["aliases"] == []
    answer(page, "Save")
    expect(region(page, "Tags")).to_contain_text("Also known as login")

    press(page, "Retire shipping")
    n_rows = sum("shipping" in row["tags"] for row in rows)
    expect(page.get_by_role("dialog")).to_contain_text(f"shipping{n_rows}")
    answer(page, "Cancel")
    assert "shipping" not in scheme()["labels"]

    press(page, "Add a group")
    page.get_by_label("Name", exact=True).fill("urgency")
    page.get_by_label("Its tags").fill("low\nhigh")
    page.get_by_label("At least").fill("1")
    answer(page, "Save")
    expect(region(page, "Groups")).to_contain_text("urgency exactly 1")
    press(page, "Allow only these tags")
    expect(region(page, "New tags")).to_contain_text("is refused")
    assert set(scheme()["labels"]) == {MARKUP, "billing", "shipping", "low", "high"}

    table = {"name": "t.csv", "mimeType": "text/csv", "buffer": b"label,description\nfax,old\n"}
    page.get_by_label("Table of tags").set_input_files(table)
    answer(page, "Save")
    expect(region(page, "Tags")).to_contain_text("faxold")


def test_the_policy_is_set_and_keys_are_made_and_deleted(page, tmp_path):
    def make_key(name):
        press(page, "Make a key")
        page.get_by_label("Whose is it?").fill(name)
        answer(page, "Make it")
        key = page.get_by_label("New key").input_value()
        answer(page, "I have copied it")
        expect(region(page, "Keys")).to_contain_text(name)
        return {"Authorization": f"Bearer {key}"}

    with running_server(tmp_path, embedded_worker=False) as server:
        server.http.put("/models/new/scheme", json={"labels": {"a": {}}}).raise_for_status()
        page.goto(f"{server.url}/#/models/new/settings")
        page.get_by_role("combobox", name="Review").select_option("true")
        press(page, "Save the policy")
        expect(page.get_by_role("alert")).to_contain_text("Review needs a promise")
        page.get_by_label("Promise, in").fill("92.5")
        page.get_by_label("Spot checks").fill("7")
        page.reload()
        press(page, "Save the policy")
        expect(page.get_by_text("The policy was saved")).to_be_visible()
        policy = server.http.get("/models/new/policy").json()
        assert (policy["precision"], policy["review"], policy["spot_check"]) == (0.925, True, 0.07)

        # The first key closes the service, and the person who made it stays in.
        make_key("lead")
        reviewer = make_key(MARKUP)
        made = server.http.get("/keys/me", headers=reviewer).json()
        assert (made["role"], made["models"]) == ("review", ["new"])
        expect(region(page, "Events")).to_contain_text("policy", ignore_case=True)
        press(page, f"Delete {MARKUP}")
        answer(page, "Delete")
        eventually(lambda: server.http.get("/keys/me", headers=reviewer).status_code == 401)
