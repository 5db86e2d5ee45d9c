"""Judging versions and moving production, in Chromium."""

import json
import random
import shlex

import pytest
from playwright.sync_api import expect

from tests.support.console import (
    MARKUP,
    answer,
    drop,
    follow,
    press,
    region,
    tab_to,
    train_on_texts,
)
from tests.support.server import eventually
from tests.support.tickets import tickets, write_csv

pytestmark = pytest.mark.system

FOREIGN = "Zwiebeln würfeln, goldbraun dünsten"


def production(server, model):
    return server.http.get(f"/models/{model}").json()["aliases"]["production"]


def promote(server, model, version):
    server.http.put(f"/models/{model}/aliases/production", json={"version": version})


def shuffled_tickets():
    rows = tickets()
    for row in rows:
        row["tags"] = random.Random(row["id"]).sample(["billing", "login", "shipping"], 1)
    return rows


def test_a_held_version_is_compared_promoted_and_rolled_back_by_keyboard(page, server):
    def activate(role, name):
        tab_to(page, page.get_by_role(role, name=name, exact=True))
        page.keyboard.press("Enter")

    train_on_texts(server, "moved")
    comparison = train_on_texts(server, "moved", shuffled_tickets(), seed=2)["comparison"]
    page.goto(f"{server.url}/#/models/moved")
    expect(region(page, "What needs me now?")).to_contain_text("Version 2 was held back")
    reason = comparison["reason"].removeprefix("Not promoted. ").split(". ")[0]
    expect(region(page, "What needs me now?")).to_contain_text(reason)
    activate("link", "Compare")
    expect(region(page, "Verdict")).to_contain_text(f"{comparison['candidate']:.3f} for version 2")
    expect(region(page, "Verdict")).to_contain_text(f"{comparison['n_rows']} rows that both")
    expect(region(page, "Settings that differ")).to_contain_text("seed20")
    activate("button", "Promote v2")
    activate("button", "Promote")
    expect(page.locator(".heading")).to_contain_text("Version 2 is in production")
    expect(page.locator("#against")).to_have_value("1")

    activate("link", "Versions")
    activate("button", "Roll back to v1")
    activate("button", "Roll back")
    expect(page.locator(".heading")).to_contain_text("Version 1 is in production")


def test_try_and_roll_back_know_when_someone_else_moves_production(page, server):
    for seed in range(3):
        train_on_texts(server, "shared", seed=seed, promote=seed < 2)
    page.goto(f"{server.url}/#/models/shared/versions")
    press(page, "Roll back to v1")
    promote(server, "shared", 3)
    answer(page, "Roll back")
    expect(page.get_by_role("alert")).to_be_visible()
    assert production(server, "shared") == 3

    follow(page, "v2")
    follow(page, "Try")
    expect(page.locator("#version option:checked")).to_have_text("Production (version 3)")
    page.get_by_label("text", exact=True).fill("password reset fails")
    promote(server, "shared", 1)
    press(page, "Predict")
    expect(page.locator("#version option:checked")).to_have_text("Production (version 1)")
    expect(region(page, "Tags").locator(".chips")).to_have_text("login")


def test_a_report_opens_at_the_versions_own_cut_and_rare_tags_bury_no_weak_one(page, server):
    info = server.http.get("/models/demo-tickets/versions/1").json()
    info["cuts"] = dict.fromkeys(info["cuts"], 0.87)
    labels = info["report"]["labels"]
    for figures in labels.values():
        figures["f1"] = 0.5
    labels["rare"] = figures | {"f1": 0, "support": 1}
    page.route("**/versions/1", lambda route: route.fulfill(json=info))
    page.goto(f"{server.url}/#/models/demo-tickets/report")
    expect(region(page, "The effect of the cut")).to_contain_text("This version's cut is 0.87")
    expect(page.locator("output")).to_have_text("0.87")
    expect(page.get_by_text(f"from {info['report']['n_rows']:,} rows").first).to_be_visible()
    page.get_by_role("slider", name="Cut").press("End")
    last = info["report"]["cut_curve"][-1]["threshold"]
    expect(page.locator("output")).to_have_text(f"{last:.2f}")
    page.get_by_label("Order").select_option("Weakest first")
    commonest = sorted(labels, key=lambda name: -labels[name]["support"])
    expect(region(page, "Precision and recall by tag").locator("bdi")).to_have_text(commonest)


def test_a_file_is_evaluated_on_one_version_or_two(page, server, tmp_path):
    train_on_texts(server, "judged")
    train_on_texts(server, "judged", shuffled_tickets(), promote=False)
    page.goto(f"{server.url}/#/models/judged/evaluate?version=2")
    drop(page, {"test.csv": write_csv(tmp_path / "a.csv", tickets(60, seed=5)).read_text()})
    press(page, "Evaluate")
    expect(page.get_by_text("Version 2 on 60 rows")).to_be_visible()
    expect(page.get_by_text("the figures flatter it")).not_to_contain_text("new_rows")
    expect(region(page, "Verdict")).to_have_count(0)
    page.go_back()
    page.get_by_label("Compare it with").select_option("1")
    press(page, "Evaluate")
    expect(region(page, "Verdict")).to_contain_text("Version 2 is worse than version 1")
    expect(region(page, "Tags that lost")).to_contain_text("login")
    follow(page, "Compare the two")
    expect(region(page, "Verdict")).to_contain_text("Version 2 is worse than version 1")
    expect(region(page, "Next step")).to_contain_text("version 1, is in production")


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


def test_an_older_report_does_not_count_untagged_rows_as_automatic(page, server, model):
    info = server.http.get(f"/models/{model}/versions/1").json()
    info["report"] |= {"precision_basis": None, "empty_share": 0.08}
    info["report"]["precision_levels"]["0.9"] |= {"cut": 0.7, "automatic_share": 0.21}
    page.route("**/versions/1", lambda route: route.fulfill(json=info))
    page.goto(f"{server.url}/#/models/{model}/precision")
    expect(region(page, "At 90% precision")).to_contain_text("13% of rows are tagged")


def test_traffic_is_shown_beside_what_was_expected(page, server):
    train_on_texts(server, "watched", tickets(rename={"login": MARKUP}))
    page.goto(f"{server.url}/#/models/watched/traffic")
    expect(page.get_by_text("No traffic in this period")).to_be_visible()

    def send(texts, total):
        server.http.post("/predict", json={"model": "watched", "texts": texts})
        eventually(lambda: server.http.get("/models/watched/traffic").json()["n_rows"] == total)
        return server.http.get("/models/watched/traffic").json()

    usual = list(dict.fromkeys(row["text"] for row in tickets(80, seed=1)))[:50]
    send(usual[:49], 49)
    page.reload()
    expect(page.get_by_text("Too few rows to judge drift")).to_be_visible()
    send(usual[49:], 50)
    page.reload()
    expect(page.get_by_text("No sign of drift")).to_be_visible()
    traffic = send([f"{FOREIGN} {n}" for n in range(150)], 200)
    page.get_by_label("Period").select_option("Last 7 days")
    expect(page.get_by_role("status").first).to_contain_text(traffic["reasons"][0])
    expect(page.locator(".tiles")).to_contain_text("200In 7 days")
    expect(region(page, "Volume").locator("rect")).to_have_count(1)
    expected = traffic["labels"][MARKUP]["expected"]
    expect(page.get_by_role("row", name=MARKUP)).to_contain_text(f"{expected:.0%}")
