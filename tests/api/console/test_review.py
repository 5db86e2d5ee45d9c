"""Working the queue, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.console import (
    MARKUP,
    MARKUP_TEXT,
    answer,
    drop,
    fill_queue,
    follow,
    judged,
    press,
    region,
    train_on_texts,
)
from tests.support.server import running_server
from tests.support.tickets import tickets, write_csv

pytestmark = pytest.mark.system

LONG = f"{MARKUP_TEXT} Hello" + ", password reset fails" * 15


def texts(n_rows):
    return {f"<b>N/{n}": f"{LONG} {n}" for n in range(n_rows)}


def shown(page):
    """The id of the row in review."""
    return region(page, "Row to review").locator("small bdi").first.inner_text()


def is_on(page, tag):
    expect(page.get_by_role("button", name=tag, exact=True, pressed=True)).to_be_visible()


def save(page, n_saved):
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"{n_saved} saved")).to_be_visible()


def test_rows_are_judged_by_keyboard_and_nothing_typed_is_lost(page, server):
    train_on_texts(server, "reviewed")
    fill_queue(server, "reviewed", queued := texts(3))
    page.goto(f"{server.url}/#/models/reviewed/review")
    first = shown(page)
    expect(page.get_by_role("group", name="The row")).to_have_text(queued[first])
    expect(page.locator("main")).not_to_contain_text("spot")
    is_on(page, "login")
    page.keyboard.press("w")
    expect(region(page, "Why login").locator("mark.for").first).to_be_visible()

    page.keyboard.press("1")
    page.keyboard.press("a")
    page.keyboard.type(MARKUP)
    train_on_texts(server, "reviewed", seed=1, promote=True)
    page.reload()
    assert shown(page) == first
    is_on(page, "billing")
    press(page, "Save")
    expect(page.get_by_text("1 saved")).to_be_visible()
    assert judged(server, "reviewed") == {first: sorted([MARKUP, "billing", "login"])}
    expect(page.get_by_role("button", name=MARKUP, pressed=False)).to_be_visible()

    page.keyboard.press("u")
    expect(page.get_by_text("0 saved")).to_be_visible()
    assert (shown(page), judged(server, "reviewed")) == (first, {})
    press(page, "billing")
    save(page, 1)
    assert judged(server, "reviewed") == {first: sorted([MARKUP, "login"])}

    # Part of a name is neither dropped nor made a tag.
    second = shown(page)
    page.get_by_label("Add a tag").fill("ship")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Which tag is “ship”?")
    page.keyboard.press("Enter")
    is_on(page, "shipping")
    page.keyboard.press("s")
    expect(page.get_by_role("button", name="Undo skip")).to_be_visible()
    assert second not in judged(server, "reviewed")
    press(page, "Undo skip")
    is_on(page, "shipping")
    save(page, 2)
    assert judged(server, "reviewed")[second] == ["login", "shipping"]
    follow(page, "Overview")
    expect(region(page, "What needs me now?")).to_contain_text("1 row to review")


def test_a_row_of_numbers_is_shown_whole_and_explained(page, server):
    server.train(model="reviewed-songs")
    row = [0.9123, 0.1234, 0.2345, 0.3456]
    fill_queue(server, "reviewed-songs", {"S-1": row}, "features")
    page.goto(f"{server.url}/#/models/reviewed-songs/review")
    expect(page.get_by_role("group", name="The row")).to_contain_text(", ".join(map(str, row)))
    press(page, "Why?")
    expect(region(page, "Why calm")).to_contain_text("What the values say")
    press(page, "Save")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()


def test_two_reviewers_share_no_row_and_outlast_the_server(page, other_page, tmp_path):
    with running_server(tmp_path, admin_keys="admin") as first:
        train_on_texts(first, "team")
        fill_queue(first, "team", texts(10))
        for name, own in [("ana", page), ("ben", other_page)]:
            body = {"name": name, "role": "review", "models": ["team"]}
            key = first.http.post("/keys", json=body).json()["key"]
            own.goto(f"{first.url}/#/jobs")
            own.get_by_label("Key", exact=True).fill(key)
            own.keyboard.press("Enter")
            expect(region(own, "Row to review")).to_be_visible()
            expect(own.get_by_role("navigation")).to_have_count(0)
        page.keyboard.press("w")
        expect(region(page, "Why login")).to_be_visible()
        save(page, 1)
        page.keyboard.press("u")
        expect(page.get_by_text("0 saved")).to_be_visible()
        seen = []
        for n_saved in range(1, 5):
            for own in (page, other_page):
                seen.append(shown(own))
                save(own, n_saved)
        assert len(set(seen)) == 8

    last = shown(page)
    press(page, "shipping")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Your work is kept")).to_be_visible()
    with running_server(tmp_path, admin_keys="admin", port=first.url.split(":")[-1]) as second:
        expect(page.get_by_text("5 saved")).to_be_visible()
        tags = judged(second, "team")
        assert (set(tags), tags[last]) == ({*seen, last}, ["login", "shipping"])
        changes = second.http.get("/models/team/changes").json()["changes"]
        assert {"ana", "ben"} <= {change["who"] for change in changes}


def test_35000_tags_are_searched_and_never_all_drawn(page, server):
    train_on_texts(server, "many-tags")
    fill_queue(server, "many-tags", texts(1))
    scheme = {
        "labels": {f"topic {n}": {"parent": "topic 0"} if n else {} for n in range(35_000)},
        "groups": {"area": {"labels": ["topic 0", "login"], "max": 1}},
    }
    scheme["labels"]["login"] = {}
    server.http.put("/models/many-tags/scheme", json=scheme).raise_for_status()
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{server.url}/#/models/many-tags/review")
    row = shown(page)
    page.get_by_label("Add a tag").fill("topic 3499")
    assert page.locator("main *").count() < 200
    page.get_by_role("option", name="topic 34991").click()
    # Its parent comes on with it, and the parent's rival goes off.
    expect(page.locator(".chip[aria-pressed=true] bdi")).to_have_text(["topic 34991", "topic 0"])
    save(page, 1)
    assert judged(server, "many-tags")[row] == ["topic 0", "topic 34991"]

    follow(page, "Tags")
    page.get_by_label("Find a tag").fill("TOPIC 34991")
    assert page.locator("main *").count() < 200
    press(page, "Retire topic 34991")
    answer(page, "Save")
    expect(region(page, "Tags")).to_contain_text("35,002 tags in use")


def test_a_model_starts_from_tag_names_and_untagged_rows(page, server, tmp_path):
    page.goto(f"{server.url}/#/start")
    drop(page, {"new.csv": write_csv(tmp_path / "a.csv", tickets(), ["id", "text"]).read_text()})
    expect(page.get_by_text("90 rows, 1 input column")).to_be_visible()
    page.get_by_role("textbox", name="Tags").fill(
        "billing: invoice, refund or payment\nlogin: password or account\n\nshipping\n"
    )
    page.get_by_label("Model name").fill("demo")
    press(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text("The model demo exists")
    page.get_by_label("Model name").fill("started")
    press(page, "Start")
    follow(page, "Review rows")
    row = shown(page)
    expect(page.locator(".chip bdi")).to_have_text(["billing", "login", "shipping"])
    save(page, 1)
    assert list(judged(server, "started")) == [row]
    scheme = server.http.get("/models/started/scheme").json()
    assert scheme["labels"]["login"]["description"] == "password or account"
