"""The pool, the scheme and promotion, as callers meet them."""

import pytest

from tests.support.feedback import retrain, send, shuffled, with_ids
from tests.support.replies import refusal
from tests.support.server import songs
from tests.support.tickets import tickets


def pool(server, model, **query):
    page = server.http.get(f"/models/{model}/rows", params={"limit": 1000, **query}).json()
    assert page["total"] == len(page["rows"])
    return {row["id"]: row for row in page["rows"]}


def changes(server, model):
    return server.http.get(f"/models/{model}/changes").json()["changes"]


def predict(server, model, **rows):
    return server.http.post("/predict", json={"model": model, **rows}).json()["predictions"]


def test_a_training_displaces_the_file_rows_only_while_it_has_production(server):
    first, second = with_ids(80), with_ids(90, 1)
    server.train(model="homes", **first)
    send(server, "homes", ids=["0-1"], accepted=[["loud"]])
    held = server.train(model="homes", **shuffled(second))
    assert (held["promoted"], len(pool(server, "homes")), len(changes(server, "homes"))) == (
        False,
        80,
        2,
    )
    assert any("held back" in each for each in held["warnings"])
    assert (
        server.http.get("/models/homes").json()["versions"][1]["held"]
        == held["comparison"]["reason"]
    )

    taken = server.train(model="homes", **second)["change"]
    added = server.http.post("/models/homes/rows", json=with_ids(3, 2)).json()
    assert pool(server, "homes").keys() == {"0-1", *second["ids"], *added["ids"]}
    assert [each["state"] for each in changes(server, "homes")] == ["in_force"] * 3 + ["displaced"]
    refusal(server.http.post("/models/homes/rollback?to=2"), 409)
    server.http.post("/models/homes/rollback?to=1").raise_for_status()
    restored = {*first["ids"], *added["ids"]}
    assert pool(server, "homes").keys() == restored
    server.http.put("/models/homes/aliases/production", json={"version": 3}).raise_for_status()
    assert len(pool(server, "homes")) == 94
    assert server.http.delete(f"/models/homes/changes/{taken}").json()["state"] == "taken_back"
    assert pool(server, "homes").keys() == restored


def test_corrections_go_live_and_a_rollback_holds_until_a_person_acts(server):
    data = with_ids(120)
    server.train(model="live", **data)
    wanted = [sorted({"calm"} ^ set(labels)) for labels in data["labels"][:3]]
    change = send(server, "live", ids=data["ids"][:3], labels=wanted)["change"]
    job, _ = retrain(server, "live")
    assert (job["promoted"], job["comparison"]["on_incumbent_rows"]["n_rows"] > 100) == (True, True)
    answers = predict(server, "live", features=data["features"][:4])
    assert [sorted(each["labels"]) for each in answers[:3]] == wanted
    assert [bool(each.get("corrected")) for each in answers] == [True, True, True, False]
    suspects = server.http.get("/models/live/versions/2/suspects").json()["suspects"]
    assert not {each["id"] for each in suspects} & set(data["ids"][:3])

    server.http.post("/models/live/rollback").raise_for_status()
    job, _ = retrain(server, "live", **with_ids(10, 3))
    assert (job["promoted"], job["added"], len(pool(server, "live"))) == (False, 10, 130)
    assert "rolled back" in job["comparison"]["reason"]
    server.http.delete(f"/models/live/changes/{change}").raise_for_status()
    assert retrain(server, "live")[0]["promoted"]


def test_the_change_that_did_the_harm_is_named(server):
    server.train(model="harmed", **with_ids(150))
    send(server, "harmed", **with_ids(10, 1))
    bad = send(server, "harmed", **shuffled(with_ids(120, 2)))["change"]
    send(server, "harmed", **with_ids(10, 3))
    job, _ = retrain(server, "harmed")
    assert (job["promoted"], job["comparison"]["harmful_changes"]) == (False, [bad])
    assert f"/models/harmed/changes/{bad}" in job["comparison"]["reason"]


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_an_export_trains_as_it_is_and_makes_the_same_pool(server, format):
    rows, source, copy = tickets(40), f"out-{format}", f"in-{format}"
    records = [{name: row[name] for name in ("text", "plan", "seats")} for row in rows]
    records[0]["text"] = '=SUM(A1), "quoted"\nand more'
    body = {"records": records, "labels": [row["tags"] for row in rows], "times": list(range(40))}
    assert server.http.post(f"/models/{source}/rows", json=body).status_code == 201
    send(server, source, records=[records[1] | {"seats": 99}], ids=["new"], rejected=[["login"]])
    server.http.post(f"/models/{source}/rows", json={"records": [records[2] | {"seats": 98}]})
    file = {"file": server.http.get(f"/models/{source}/rows", params={"format": format}).content}
    assert server.http.post(f"/models/{copy}/rows", files=file).json()["added"] == 42
    kept = ("inputs", "labels", "rejected", "complete", "time")
    ours, theirs = (
        {key: [row[name] for name in kept] for key, row in pool(server, model).items()}
        for model in (source, copy)
    )
    assert ours == theirs
    if format == "csv":
        job = server.finish(server.http.post("/train", data={"model": copy}, files=file))
        assert (job["status"], job["promoted"]) == ("succeeded", True)


def test_an_old_name_never_returns(server):
    data = with_ids(100)
    server.train(model="renamed", **data)
    scheme = {"labels": {"quiet": {"aliases": ["calm"]}, "sad": {"retired": True}}}
    preview = server.http.put("/models/renamed/scheme?dry_run=true", json=scheme).json()
    assert preview["touched"]["calm"] == sum("calm" in labels for labels in data["labels"])
    assert server.http.get("/models/renamed/scheme").json()["labels"] == {}
    server.http.put("/models/renamed/scheme", json=scheme).raise_for_status()
    assert send(server, "renamed", **with_ids(5, 1))["new_labels"] == []
    job, version = retrain(server, "renamed", **with_ids(20, 2))
    assert (job["promoted"], sorted(version["labels"])) == (True, ["happy", "quiet"])
    assert sorted(server.train(model="renamed", **data)["result"]["labels"]) == ["happy", "quiet"]


def test_what_a_request_says_of_labels_waits_for_its_promotion(server):
    def aliases():
        labels = server.http.get("/models/mapped/scheme").json()["labels"]
        return {name: entry["aliases"] for name, entry in labels.items()}

    server.train(model="mapped", **songs())
    retrain(server, "mapped", label_map={"calm": "quiet"}, promote=False)
    assert aliases() == {}
    server.http.put("/models/mapped/aliases/production", json={"version": 2}).raise_for_status()
    assert aliases() == {"quiet": ["calm"]}
    assert sorted(retrain(server, "mapped", label_map={}, promote=False)[1]["labels"]) == [
        "calm",
        "happy",
        "sad",
    ]
    server.http.post("/models/mapped/rollback").raise_for_status()
    assert aliases() == {}


def test_a_model_starts_from_a_table_of_tags_and_an_unlabelled_file(server):
    table = (
        "label,description\nbilling,an invoice or a refund\nlogin,a password\nshipping,a parcel\n"
    )
    server.http.put("/models/cold/scheme", files={"file": ("tags.csv", table)}).raise_for_status()
    assert server.http.get("/models/cold").json()["latest"] is None
    assert "no rows" in refusal(server.http.post("/models/cold/retrain"), 409, "data_not_kept")
    lines = "\n".join(["text", *(f'"{row["text"]}"' for row in tickets(60))])
    assert (
        server.http.post("/models/cold/rows", files={"file": ("new.csv", lines)}).json()["added"]
        == 60
    )
    assert "no version" in refusal(
        server.http.post("/predict", json={"model": "cold", "texts": ["a"]}), 404
    )
    assert retrain(server, "cold")[0]["promoted"]
    assert predict(server, "cold", texts=["my password"])[0]["labels"] == ["login"]


def test_the_demo_has_a_queue_and_a_measured_quality(server):
    quality = server.http.get("/models/demo-review/quality").json()
    assert (quality["n_checked"], quality["promised"], quality["verdict"]) == (150, 0.8, "holds")
    assert len(quality["series"]) > 9
    assert (
        server.http.post("/models/demo-review/queue/next", json={"limit": 1}).json()["waiting"]
        >= 29
    )
    assert "simulated" in server.http.get("/models/demo-review/versions/1").json()["description"]
