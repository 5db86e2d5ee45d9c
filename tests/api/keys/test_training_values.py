"""Marked strings in every kind of training value reach no low key, log, metric or event."""

import csv
import io

import pytest

from tests.support.server import eventually, running_server

pytestmark = pytest.mark.system

MARK, NUMBER = "zqxmark", "73197319"
RECORD = {"body": "please refund the invoice", "sender": "someone", "amount": 3}


def marked_file():
    """Some ids repeat, which brings a warning that quotes one."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["id", "body", "sender", "amount", "thread", "note", "tags"])
    for row in range(60):
        words, tag = [("refund the invoice", "billing"), ("the app crashes", "bug")][row % 2]
        writer.writerow(
            [
                f"{MARK}-id-{row % 58}",
                f"{MARK}word{row} please {words} for {MARK}name today",
                f"{MARK}{row % 3}@example.com",
                f"{NUMBER}.{row * 37 % 11}",
                f"{MARK}-thread-{row // 3}",
                f"{MARK} ignored",
                tag if row % 20 else "bug",
            ]
        )
    return text.getvalue()


def is_marked(text):
    return MARK in text.lower() or NUMBER in text


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    with running_server(folder, admin_keys="root-key") as server:
        form = {"model": "mail", "group_column": "thread", "ignore_columns": "note"}
        form |= {"categorical_columns": "sender", "text_columns": "body", "audit": True}
        files = {"file": ("mail.csv", marked_file())}
        job = server.finish(server.http.post("/train", data=form, files=files))
        assert job["status"] == "succeeded", job
        record = {"body": f"{MARK} corrected", "sender": f"{MARK}@example.org", "amount": 1}
        body = {"ids": [f"{MARK}-fed"], "records": [record], "labels": [["bug"]]}
        server.http.post("/models/mail/feedback", json=body).raise_for_status()
        job = server.finish(server.http.post("/models/mail/retrain", json={"promote": True}))
        assert job["status"] == "succeeded", job
        policy = {"precision": 0.9, "review": True, "spot_check": 1}
        server.http.patch("/models/mail/policy", json=policy).raise_for_status()
        yield server


def requests(server):
    """Every route with no body and with an empty one, and then sound and unsound uses."""
    for template, operations in server.http.get("/openapi.json").json()["paths"].items():
        for method in operations:
            for version in (1, 2):
                path = template.format(name="mail", version=version, alias="staging", id="1")
                yield method, path, {} if method == "get" else {"json": {}}
    rows = [RECORD, {**RECORD, "sender": "zqx1@example.com"}, {**RECORD, "amount": "x"}, {"y": 1}]
    for record in rows:
        body = {"records": [record]}
        for options in ({}, {"precision": 0.9}, {"explain_labels": ["bug"]}, {"max_scores": 5}):
            for path in ("/predict", "/explain"):
                yield "post", path, {"json": {"model": "mail", **body, **options}}
        yield "post", "/models/mail/feedback", {"json": {**body, "labels": [["bug"]]}}
    upload = server.http.get("/datasets").json()["datasets"][0]["id"]
    for body in (
        {"dataset": upload},
        {"training_rows": [0, 1], "labels": [["bug"], ["bug"]]},
        {"ids": ["zqx-id-3"], "labels": [["bug"]]},
    ):
        yield "post", "/models/mail/feedback", {"json": body}
    for content in ("body,sender,amount\nhello,nobody,1\n", "other\n1\n"):
        yield "post", "/models/mail/versions/1/rows", {"files": {"file": ("a.csv", content)}}


def test_an_admin_does_see_the_marks(planted):
    version = planted.http.get("/models/mail/versions/1").json()
    assert is_marked(str(version["columns"]))
    assert is_marked(str(version["warnings"]))
    assert is_marked(planted.http.get("/models/mail/rows").text)


@pytest.mark.parametrize("role", ["predict", "feedback"])
def test_no_reply_to_a_low_key_has_a_mark(planted, with_key, role):
    client, answered = with_key(planted, role, "mail"), set()
    for method, path, arguments in requests(planted):
        reply = client.request(method, path, **arguments)
        assert not is_marked(reply.text + str(reply.headers)), (method, path, reply.text)
        if reply.is_success:
            answered.add(path)
    assert {"/predict", "/models/mail/versions/1", "/v2/models/mail"} <= answered
    assert ("/models/mail/feedback" in answered) == (role == "feedback")


def test_no_log_metric_or_event_has_a_mark(planted):
    row = f"/models/mail/rows/{MARK}-id-5"
    for method, path in [("GET", row), ("DELETE", f"/models/mail/feedback/{MARK}-fed")]:
        planted.http.request(method, path).raise_for_status()
    planted.http.get("/models/mail/rows", params={"q": MARK}).raise_for_status()
    planted.http.delete(row, headers={"X-Request-ID": "the-last"}).raise_for_status()
    eventually(lambda: "the-last" in planted.log())
    assert not is_marked(planted.log())
    for path in ("/metrics", "/events"):
        assert not is_marked(planted.http.get(path).raise_for_status().text)


def test_a_version_with_an_erased_row_keeps_its_values_from_an_admin_too(planted):
    reply = planted.http.delete(f"/models/mail/rows/{MARK}-id-6")
    assert 1 in reply.json()["versions"]
    assert not is_marked(planted.http.get("/models/mail/versions/1").text)
    assert planted.http.get("/models/mail/versions/1/bundle").status_code == 409
