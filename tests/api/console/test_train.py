"""Training and uploads, in Chromium."""

import io
import itertools
import os

import openpyxl
import pytest
from playwright.sync_api import expect

from tagwright.schemas.datasets import ReadOptions
from tests.support.console import MARKUP, drop, follow, press, region, train_on_texts
from tests.support.tickets import tickets, write_csv

pytestmark = pytest.mark.system

ARFF = (
    "@relation r\n@attribute x numeric\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"
    + "".join(f"{n / 7},{n % 2},{n // 2 % 2}\n" for n in range(20))
)
XML = '<labels><label name="a"/><label name="b"/></labels>'


@pytest.fixture
def train(page, server):
    page.goto(f"{server.url}/#/train")


@pytest.fixture
def csv(tmp_path):
    return write_csv(tmp_path / "tickets.csv", tickets()).read_text()


def uploads(server, filename):
    listed = server.http.get("/datasets").json()["datasets"]
    return [upload for upload in listed if upload["filename"] == filename]


def test_from_a_dropped_file_to_a_report(page, server, train, tmp_path):
    rows = [
        row | {"topics": row["tags"], "tags": ["old", "new"][n % 2], "day": n}
        for n, row in enumerate(tickets(rename={"billing": MARKUP}))
    ]
    drop(page, {"Help Désk.csv": write_csv(tmp_path / "a.csv", rows).read_text()})
    expect(page.get_by_text("90 rows, 4 input columns, 2 tags")).to_be_visible()

    page.get_by_label("Read topics as").select_option("Tags")
    page.get_by_label("Read tags as").select_option("Leave out")
    page.get_by_label("Time column").select_option("day")
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("Read again")
    press(page, "Read again")
    expect(page.get_by_text("90 rows, 3 input columns, 3 tags")).to_be_visible()
    expect(page.get_by_label("Model name")).to_have_value("help-desk")
    press(page, "Start training")
    expect(page.get_by_role("heading", name="Version 1 is ready")).to_be_visible()
    assert len(uploads(server, "Help Désk.csv")) == 1

    follow(page, "Read the report")
    report = server.http.get("/models/help-desk/versions/1").json()["report"]
    assert report["split"] == "time"
    expect(page.locator(".tiles")).to_contain_text(f"{report['metrics']['micro_f1']:.3f}")
    expect(region(page, "Precision and recall by tag")).to_contain_text(MARKUP)
    bins = sum(one["count"] > 0 for one in report["calibration"])
    expect(region(page, "Calibration").locator("circle")).to_have_count(bins)


def test_a_file_that_changed_on_disk_is_named_as_the_cause(page, train, tmp_path):
    path = write_csv(tmp_path / "changing.csv", tickets())
    page.get_by_label("Data file").set_input_files(path)
    expect(page.get_by_text("90 rows, 3 input columns")).to_be_visible()
    write_csv(path, tickets(40))
    os.utime(path, (1, 1))
    press(page, "Read again")
    expect(page.get_by_role("alert")).to_contain_text("changing.csv has changed")
    page.get_by_label("Data file").set_input_files(path)
    expect(page.get_by_text("40 rows, 3 input columns")).to_be_visible()


def test_an_arff_comes_with_its_xml_and_no_other_choice_of_labels_wins_silently(page, train):
    drop(page, {"set.xml": XML, "set.arff": ARFF})
    expect(page.get_by_text("20 rows, 1 input column, 2 tags")).to_be_visible()
    page.get_by_text("Reading options").click()
    page.get_by_label("Tag columns").fill("last:1")
    press(page, "Read again")
    expect(page.get_by_role("alert")).to_contain_text("set.xml")
    press(page, "Remove it")
    press(page, "Read again")
    expect(page.get_by_text("20 rows, 2 input columns, 1 tag")).to_be_visible()


def test_choices_outlast_other_options_and_only_those_that_apply_are_offered(page, train, csv):
    drop(page, {"choices.csv": csv})
    page.get_by_label("Read plan as").select_option("Leave out")
    page.get_by_label("Read seats as").select_option("Category")
    page.get_by_text("Reading options").click()
    page.get_by_label("The first row names").select_option("Yes")
    page.get_by_label("Cell delimiter").fill(",")
    press(page, "Read again")
    expect(page.get_by_text("90 rows, 2 input columns")).to_be_visible()
    expect(page.get_by_label("Read seats as")).to_have_value("categorical")
    expect(page.get_by_label("Read seats as")).to_contain_text("Number")
    offered = page.get_by_label("Read id as").locator("option")
    expect(offered).to_have_text(["Tags", "Category", "Text", "Leave out"])


def test_the_name_is_asked_for_kept_and_known_to_be_taken(page, train, csv):
    name, promotion = page.get_by_label("Model name"), page.get_by_label("Put it in production")
    drop(page, {"заявки 2.csv": csv})
    expect(name).to_be_visible()
    expect(name).to_have_value("")
    expect(promotion).to_have_value("unless_worse")
    name.fill("demo")
    expect(region(page, "Training")).to_contain_text(
        "version 1 in production unless it proves worse"
    )
    promotion.select_option("Always")
    expect(region(page, "Training")).to_contain_text("even if it is worse")
    promotion.select_option("false")
    drop(page, {"other.csv": csv.rsplit("\n", 2)[0]})
    expect(page.get_by_text("89 rows")).to_be_visible()
    expect(name).to_have_value("demo")
    expect(promotion).to_have_value("false")


def test_sheets_and_label_columns_are_offered(page, train, csv):
    book = openpyxl.Workbook()
    book.active.title = "March"
    for row in [("text", "plan", "tags"), *((r["text"], r["plan"], "a,b") for r in tickets(30))]:
        book.active.append(row)
    other = book.create_sheet("<img src=x onerror=alert(1)>")
    for row in [("x", "y", "z"), *((n / 7, n / 3, f"k{n % 3}") for n in range(24))]:
        other.append(row)
    book.save(content := io.BytesIO())
    file = {"name": "book.xlsx", "mimeType": "application/zip", "buffer": content.getvalue()}
    page.get_by_label("Data file").set_input_files(file)
    expect(page.get_by_text("read as xlsx from the sheet March")).to_be_visible()
    page.get_by_label("Read plan as").select_option("Leave out")

    page.get_by_label("Sheet").select_option(other.title)
    expect(page.get_by_text("Which columns hold the tags?")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("label_columns")
    page.get_by_role("checkbox", name="z").check()
    press(page, "Use these as tags")
    expect(page.get_by_text("24 rows, 2 input columns, 3 tags")).to_be_visible()

    # The sheets go with their workbook, even where the next file has its name.
    drop(page, {"book.xlsx": csv})
    expect(page.get_by_text("90 rows, 3 input columns")).to_be_visible()
    expect(page.get_by_label("Sheet")).to_have_count(0)


def test_a_refusal_names_a_control_of_the_page_that_settles_it(page, train):
    rows = [
        f"word{n % 7} and more words,{n % 2},{'?' if n == 5 else n // 2 % 2}" for n in range(30)
    ]
    days = [f"{row},0{1 + n % 9}/0{1 + n % 4}/2024" for n, row in enumerate(rows)]
    drop(page, {"marks.csv": "\n".join(["text,a,b,day", *days])})
    page.get_by_text("Reading options").wait_for()
    expect(page.get_by_text("Reading the file")).to_be_hidden()
    page.locator("details").evaluate("element => element.open = true")
    page.get_by_label("Tag columns").fill("a,b")
    page.get_by_label("Tag columns").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("“Marks for unjudged tags” to “?”")
    page.get_by_label("Marks for unjudged tags").fill("?")
    press(page, "Read again")
    expect(page.get_by_text("Left out as dates or times")).to_be_visible()
    page.get_by_label("Time column").select_option("day")
    press(page, "Read again")
    expect(page.get_by_role("alert")).to_contain_text("“Dates start with the day” to Yes or No")
    page.get_by_label("Dates start with the day").select_option("Yes")
    press(page, "Read again")
    expect(page.get_by_text("30 rows, 1 input column, 2 tags")).to_be_visible()


def test_every_reading_option_has_a_control(page, server, train):
    options = page.evaluate(
        """async () => {
          const own = await import("/console/data/options.js");
          return Object.keys({ ...own.READING_OPTIONS, ...own.COLUMN_ROLES, ...own.TITLES });
        }"""
    )
    by_column = {"text_columns", "categorical_columns", "ignore_columns"}
    assert set(ReadOptions.model_fields) <= {*options, *by_column}


def test_a_leak_is_settled_and_train_again_keeps_all(page, other_page, server, train, tmp_path):
    rows = [row | {"team": "+".join(sorted(row["tags"]))} for row in tickets(200)]
    for row, letters in zip(rows, itertools.product("abcdef", repeat=3), strict=False):
        row["text"] += f" {''.join(letters)}"  # Made-up rows of few words are no leak.
    drop(page, {"leak.csv": write_csv(tmp_path / "a.csv", rows).read_text()})
    page.get_by_label("Algorithm").select_option("tmlc")
    page.get_by_label("Note").fill("mine")
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("team")
    expect(page.get_by_role("alert")).not_to_contain_text("_columns")
    page.get_by_label("Read team as").select_option("Leave out")
    press(page, "Read again")
    press(page, "Start training")
    expect(page.get_by_text("Version 1 is ready")).to_be_visible()

    [job] = server.http.get("/jobs?model=leak").json()["jobs"]
    failed = job | {"status": "failed", "error": {"code": "x", "detail": "Set day_first."}}
    for own in (other_page, page):
        own.route(f"**/jobs/{job['id']}", lambda route: route.fulfill(json=failed))
        own.goto(f"{server.url}/#/models")
        own.goto(f"{server.url}/#/jobs/{job['id']}")
        follow(own, "Train again")
        expect(own.get_by_text("Set “Dates start with the day”.")).to_be_visible()
        expect(own.get_by_text("200 rows, 3 input columns")).to_be_visible()
        expect(own.get_by_label("Algorithm")).to_have_value("tmlc")
        expect(own.get_by_label("Note")).to_have_value("mine")
    press(other_page, "Start training")
    expect(other_page.get_by_text("Version 2 is ready")).to_be_visible()


def test_a_draft_leaves_no_upload_and_outlasts_back_and_a_reload(page, server, train, csv):
    drop(page, {"left.csv": csv})
    page.get_by_label("Note").fill("mine")
    assert not uploads(server, "left.csv")
    follow(page, "Jobs")
    expect(page.get_by_role("heading", name="Jobs", exact=True)).to_be_visible()
    page.go_back()
    expect(page.get_by_text("90 rows, 3 input columns")).to_be_visible()
    expect(page.get_by_label("Note")).to_have_value("mine")
    page.reload()
    expect(page.get_by_label("Note")).to_have_value("mine")


def test_a_request_on_its_way_keeps_its_upload_and_a_retry_makes_one_job(page, server, train, csv):
    held = []
    page.route("**/train", lambda route: held.append(route), times=1)
    drop(page, {"once.csv": csv})
    with page.expect_request("**/train"):
        press(page, "Start training")
    follow(page, "Models")
    expect(page.get_by_role("heading", name="Models")).to_be_visible()
    # The service gets the request late, and its answer is lost.
    assert held[0].fetch().status == 202
    held[0].abort()
    page.go_back()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    press(page, "Start training")
    expect(page.get_by_role("heading", name="Version 1 is ready")).to_be_visible()
    assert server.http.get("/jobs?model=once").json()["total"] == 1
    page.go_back()
    expect(page.get_by_label("Model name")).to_have_value("once")


def test_a_stop_that_comes_too_late_says_so(page, server):
    job = train_on_texts(server, "late-stop")
    running = job | {"status": "running"}
    page.route(f"**/jobs/{job['id']}", lambda route: route.fulfill(json=running))
    page.goto(f"{server.url}/#/jobs/{job['id']}")
    press(page, "Stop")
    page.unroute_all(behavior="wait")
    expect(page.get_by_text("Version 1 is ready")).to_be_visible()
    press(page, "Stop the job")
    expect(page.get_by_role("status").first).to_contain_text("nothing was stopped")
    expect(page.get_by_role("status").first).to_contain_text("Version 1 is in production")


def test_an_upload_is_listed_reused_and_deleted(page, server, csv):
    name = "<b>kept.csv"
    server.http.post("/datasets", files={"file": (name, csv)}).raise_for_status()
    page.goto(f"{server.url}/#/uploads")
    follow(page, f"Train on {name}")
    drop(page, {"another.csv": csv.rsplit("\n", 2)[0]})
    expect(page.get_by_text("89 rows, 3 input")).to_be_visible()
    follow(page, "Uploads")
    follow(page, f"Train on {name}")
    expect(page.get_by_text("90 rows, 3 input")).to_be_visible()
    page.get_by_label("Model name").fill("reused")
    press(page, "Start training")
    expect(page.get_by_text("Version 1 is ready")).to_be_visible()
    [upload] = uploads(server, name)
    assert server.http.get("/jobs?model=reused").json()["jobs"][0]["dataset"] == upload["id"]
    follow(page, "Uploads")
    press(page, f"Delete {name}")
    press(page, "Delete")
    expect(page.get_by_text(f"{name} was deleted")).to_be_visible()
    assert not uploads(server, name)
    page.go_back()
    expect(page.get_by_text("Version 1 is ready")).to_be_visible()
    page.go_back()
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("That upload has been deleted")


def test_the_encoder_is_offered_only_if_the_service_has_one(page, server, csv):
    listed = {"encoders": [], "available": True}
    page.route("**/encoders", lambda route: route.fulfill(json=listed))
    page.goto(f"{server.url}/#/train")
    drop(page, {"encoded.csv": csv})
    expect(page.get_by_label("Algorithm")).to_be_visible()
    expect(page.get_by_label("Text encoder")).to_have_count(0)

    # A name that the service lacks, so that nothing is downloaded.
    listed["encoders"].append({"name": "absent"})
    page.reload()
    drop(page, {"encoded.csv": csv})
    page.get_by_label("Text encoder").select_option("absent")
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("'absent'")


def test_fine_tuning_is_offered_with_an_encoder_and_sent_only_with_one(page, server, csv):
    listed = {"encoders": [{"name": "absent"}], "available": True, "can_tune": False}
    page.route("**/encoders", lambda route: route.fulfill(json=listed))
    page.goto(f"{server.url}/#/train")
    drop(page, {"tuned.csv": csv})
    encoder, tuning = page.get_by_label("Text encoder"), page.get_by_label("Fine-tune the encoder")
    expect(encoder).to_be_visible()
    expect(tuning).to_be_hidden()
    encoder.select_option("absent")
    expect(tuning).to_be_disabled()
    expect(page.get_by_text("lacks the extra")).to_be_visible()

    listed["can_tune"] = True
    page.reload()
    drop(page, {"tuned.csv": csv})
    encoder.select_option("absent")
    tuning.select_option("true")
    for name, wanted in (("absent", True), ("", False)):
        encoder.select_option(name)
        with page.expect_request("**/train") as sent:
            press(page, "Start training")
        assert sent.value.post_data_json["fine_tune"] is wanted
