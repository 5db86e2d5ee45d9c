"""The loop through a real server: data, feedback, retraining, the gate, suspects and traffic."""

from urllib.parse import quote

import numpy as np
import pytest

from tests.support.feedback import retrain, send, shuffled, with_ids
from tests.support.replies import refusal
from tests.support.server import running_server, songs


def upload(server, data):
    lines = ["id,a,b,c,d,tags"]
    for row_id, row, labels in zip(data["ids"], data["features"], data["labels"], strict=True):
        lines.append(",".join([row_id, *map(str, row), ";".join(labels)]))
    options = {"label_columns": "tags", "label_separator": ";"}
    reply = server.http.post("/datasets", files={"file": "\n".join(lines).encode()}, data=options)
    return reply.raise_for_status().json()["id"]


def test_feedback_makes_a_version_that_must_earn_its_place(server):
    settings = {"seed": 3, "optimize": "macro_f1", "params": {"t": 0.2}}
    first = server.train(model="loop", promote="if_better", **settings, **with_ids(60))
    assert (first["promoted"], first["comparison"]["against"]) == (True, None)

    send(server, "loop", **shuffled(with_ids(60)))
    job, version = retrain(server, "loop")
    assert (job["promoted"], job["comparison"]["verdict"]) == (False, "worse")
    assert (version["n_rows"], version["data"]["n_feedback"]) == (60, 60)
    assert settings.items() <= version["settings"].items()

    refusal(server.http.delete("/models/loop/feedback"), 422)
    server.http.delete("/models/loop/feedback?all=true").raise_for_status()
    receipt = send(server, "loop", **with_ids(200, 1, names=("calm", "happy", "sad", "loud")))
    assert (receipt["stored"], receipt["total"], receipt["new_labels"]) == (200, 200, ["loud"])
    job, version = retrain(server, "loop")
    assert (job["promoted"], version["n_rows"], version["data"]["retrained_from"]) == (True, 260, 1)
    reply = server.http.post("/predict", json={"model": "loop", "features": [0.1, 0.1, 0.1, 0.9]})
    assert reply.json()["predictions"][0]["labels"] == ["loud"]
    assert retrain(server, "loop", skip_unchanged=True)[0]["id"] == job["id"]

    # Feedback that a version has taken in can still be taken back.
    server.http.delete("/models/loop/feedback/1-0").raise_for_status()
    job, version = retrain(server, "loop", algorithm="tmlc", promote=False)
    assert (version["n_rows"], version["algorithm"], job["comparison"]) == (259, "tmlc", None)

    body = {"model": "loop", "feedback": True, "version": 1, "against": 3, "max_labels": 1}
    job = server.finish(server.http.post("/evaluate", json=body))
    assert (job["result"]["n_rows"], job["comparison"]["against"]) == (199, 3)


def test_a_worse_version_that_is_promoted_anyway_brings_a_warning(server):
    def warned(data):
        job = server.train(model="warned", promote=True, **data)
        return job["promoted"] and any("looks worse" in each for each in job["warnings"])

    assert [warned(songs(80)), warned(songs(80)), warned(shuffled(songs(80)))] == [
        False,
        False,
        True,
    ]


def test_uploads_are_joined_and_their_rows_stay_until_the_model_goes(server):
    def files():
        return set(server.store.glob("datasets/*"))

    before = files()
    uploads = [
        upload(server, with_ids(n_rows, seed)) for n_rows, seed in ((30, 5), (40, 5), (20, 6))
    ]
    job = server.finish(
        server.http.post("/train", json={"model": "joined", "datasets": uploads[:2]})
    )
    assert (job["status"], job["datasets"]) == ("succeeded", uploads[:2])
    for each in uploads[:2]:
        server.http.delete(f"/datasets/{each}").raise_for_status()
    refusal(server.http.post("/models/joined/retrain", json={"datasets": uploads[:1]}), 404)
    send(server, "joined", records=[dict(zip("abcd", [0.9] * 4, strict=True))], labels=[["sad"]])
    _, version = retrain(server, "joined", datasets=uploads[2:])
    assert (version["n_rows"], version["data"]["datasets"]) == (61, uploads)
    server.http.delete(f"/datasets/{uploads[2]}").raise_for_status()
    server.http.delete("/models/joined?force=true").raise_for_status()
    assert files() <= before


def test_a_file_with_no_ids_that_comes_again_does_not_double_its_rows(server):
    grown = songs(90)
    first = {name: values[:60] for name, values in grown.items()}
    server.train(model="resent", **first)
    assert retrain(server, "resent", promote=False, **first)[1]["n_rows"] == 60
    assert retrain(server, "resent", promote=False, **grown)[1]["n_rows"] == 90
    later = {name: values[55:] for name, values in grown.items()}
    assert retrain(server, "resent", promote=False, **later)[1]["n_rows"] == 90


def test_feedback_may_use_the_names_that_a_version_gave_its_labels(server):
    data = with_ids(80)
    server.train(model="merged", label_map={"sad": "quiet", "calm": "quiet"}, **data)
    row = next(row for row, labels in enumerate(data["labels"]) if len(labels) == 3)
    send(server, "merged", ids=[f"0-{row}"], rejected=[["quiet"]])
    assert server.http.get("/models/merged/feedback").json()["feedback"][0]["labels"] == ["happy"]
    assert send(server, "merged", **ROW, labels=[["quiet", "sad"]])["new_labels"] == []
    _, version = retrain(server, "merged")
    n_quiet = sum(labels not in ([], ["happy"]) for labels in data["labels"])
    assert sorted(version["labels"]) == ["happy", "quiet"]
    assert version["report"]["labels"]["quiet"]["support"] == n_quiet


def test_a_version_with_no_kept_rows_needs_them_given(server, songs_bundle):
    server.train(model="unkept", keep_data=False)
    server.http.post("/models/imported/versions", content=songs_bundle).raise_for_status()
    for model in ("unkept", "imported"):
        refused = server.http.post(f"/models/{model}/retrain")
        assert "train it again" in refusal(refused, 409, "data_not_kept")
        job, version = retrain(server, model, **songs(50, seed=1))
        assert (version["n_rows"], version["data"]["kept"]) == (50, model == "imported")
        assert any("no kept rows" in each for each in job["warnings"])


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_suspect_is_corrected_by_naming_it(server, has_ids):
    model, data = f"suspect-{has_ids:d}", with_ids(120) if has_ids else songs(120)
    row = int(np.argmax([features[0] for features in data["features"]]))
    truth, data["labels"][row] = data["labels"][row], data["labels"][row][1:]
    server.train(model=model, **data)
    worst = server.http.get(f"/models/{model}/versions/1/suspects?limit=1").json()["suspects"][0]
    assert (worst["row"], worst["label"], worst["given"]) == (row, "calm", False)
    naming = {"ids": [worst["id"]]} if has_ids else {"training_rows": [row]}
    send(server, model, **naming, accepted=[["calm", "odd"]])
    send(server, model, **naming, rejected=[["odd"]])
    [kept] = server.http.get(f"/models/{model}/feedback").json()["feedback"]
    assert sorted(kept["labels"]) == truth
    assert retrain(server, model)[1]["n_rows"] == 120
    suspects = server.http.get(f"/models/{model}/versions/2/suspects").json()["suspects"]
    assert not [each for each in suspects if each["probability"] > 0.99 and each["label"] == "calm"]


@pytest.fixture(scope="module")
def copy(server, songs_bundle):
    server.http.post("/models/corrected/versions", content=songs_bundle).raise_for_status()
    return "corrected"


ROW = {"features": [[0.1, 0.2, 0.3, 0.4]]}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({}, 422, "no rows"),
        ({"features": [], "accepted": []}, 422, "at least one row"),
        (ROW, 422, "either `labels`"),
        (ROW | {"labels": [["calm"]], "rejected": [["sad"]]}, 422, "either `labels`"),
        (ROW | {"accepted": [["calm"]], "rejected": [["calm"]]}, 422, "calm"),
        (ROW | {"labels": [["calm"], ["sad"]]}, 422, "1 row"),
        (ROW | {"labels": [["calm"]], "ids": [1, 2]}, 422, "ids"),
        ({"features": [[1, 2, 3, 4], [1]], "labels": [[], []]}, 422, "row 1"),
        ({"texts": ["a"], "labels": [[]]}, 422, "texts"),
        ({"ids": ["a"], "labels": [[]]}, 409, "no kept rows"),
        ({"dataset": "0" * 32}, 404, "no dataset"),
        ({"features": [[0] * 4] * 50_001, "labels": [[]] * 50_001}, 413, "50,000"),
    ],
)
def test_feedback_that_does_not_fit_is_refused_whole(server, copy, body, status, cause):
    assert cause in refusal(server.http.post(f"/models/{copy}/feedback", json=body), status)
    assert server.http.get(f"/models/{copy}/feedback").json() == {"feedback": [], "total": 0}


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("/models/nobody/retrain", {}, 404, "no model"),
        ("/models/base-songs/retrain", {"params": {"n_topics": 3}}, 422, "params of bilas"),
        ("/models/base-songs/retrain", {"model": "other"}, 422, "Leave out `model`"),
        (
            "/models/base-songs/retrain",
            {"texts": ["a"], "labels": [["b"]]},
            422,
            "cannot take texts",
        ),
        ("/train", {"dataset": "a", "datasets": ["b"]}, 422, "not both"),
        ("/train", songs() | {"promote": "if_worse"}, 422, "if_better"),
        ("/evaluate", {"model": "base-songs", "feedback": True}, 409, "no feedback"),
        ("/evaluate", songs() | {"model": "base-songs", "against": 9}, 404, "no version 9"),
        ("/evaluate", songs() | {"model": "base-songs", "threshold": {"clam": 1}}, 422, "clam"),
    ],
)
def test_a_job_that_cannot_work_is_not_queued(server, songs_bundle, route, body, status, cause):
    n_jobs = server.http.get("/jobs").json()["total"]
    assert cause in refusal(server.http.post(route, json=body), status)
    assert server.http.get("/jobs").json()["total"] == n_jobs


def test_feedback_is_listed_as_it_was_understood_and_deleted_by_any_id(server, copy):
    row_id, route = "a/b ?é", f"/models/{copy}/feedback"
    send(server, copy, **ROW, ids=[row_id], accepted=[["calm"]], rejected=[["sad"]])
    [listed] = server.http.get(route).json()["feedback"]
    assert (listed["row"], listed["accepted"], listed["rejected"]) == (ROW, ["calm"], ["sad"])
    assert server.http.delete(f"{route}/{quote(row_id, safe='')}").status_code == 204
    form = {"files": {"file": b"a,b,c,d,tags\n1,2,3,4,calm\n5,6,7,8,sad\n"}}
    assert server.http.post(route, **form).json()["total"] == 2
    server.http.delete(f"{route}?all=true").raise_for_status()


def test_traffic_counts_the_default_rule_and_says_why_it_drifted(server):
    def predict(features, **options):
        body = {"model": "watched", "features": features, **options}
        return server.http.post("/predict", json=body).json()["predictions"]

    server.train(model="watched", **songs(200))
    idle = server.http.get("/models/watched/traffic").json()
    assert (idle["n_rows"], idle["novel_share"], idle["drift"]) == (0, None, False)
    features = songs(200, seed=1)["features"]
    usual = predict(features)
    predict(features, threshold=1.0, min_familiarity=0.9)
    traffic = server.http.get("/models/watched/traffic?version=1&hours=2").json()
    assert (traffic["n_rows"], traffic["drift"], traffic["reasons"]) == (400, False, [])
    assert traffic["novel_share"] == np.mean([each["novel"] for each in usual])
    assert traffic["empty_share"] == np.mean([not each["labels"] for each in usual])
    calm = traffic["labels"]["calm"]
    assert calm["share"] == np.mean(["calm" in each["labels"] for each in usual])
    assert calm["expected"] == pytest.approx(0.5, abs=0.1)
    assert (len(traffic["series"]), sum(each["n_rows"] for each in traffic["series"])) == (3, 400)

    predict((np.array(features) * 9 + 5).tolist())
    assert "unlike the training" in server.http.get("/models/watched/traffic").json()["reasons"][0]
    series = 'tagwright_traffic_drift{alias="production",model="watched",version="1"} 1.0'
    assert series in server.http.get("/metrics").text


@pytest.mark.system
def test_feedback_keys_and_what_outlasts_a_kill(tmp_path, songs_bundle):
    keys = {"admin_keys": "admin", "feedback_keys": "feedback", "predict_keys": "predict"}
    settings = keys | {"embedded_worker": False}
    with running_server(tmp_path, **settings) as server:

        def status(key, method, route, body=None):
            headers = {"Authorization": f"Bearer {key}"}
            return server.http.request(method, route, json=body, headers=headers).status_code

        server.http.post("/models/default/versions", content=songs_bundle).raise_for_status()
        body = ROW | {"labels": [["calm"]]}
        assert status("predict", "POST", "/models/default/feedback", body) == 403
        assert status("feedback", "POST", "/predict", ROW) == 200
        assert status("predict", "GET", "/models/default/traffic") == 200
        for method, route in [
            ("GET", "feedback"),
            ("DELETE", "feedback/a"),
            ("DELETE", "feedback?all=true"),
            ("POST", "retrain"),
            ("GET", "versions/1/suspects"),
        ]:
            assert status("feedback", method, f"/models/default/{route}") == 403
        assert status("feedback", "POST", "/models/default/feedback", body) == 201
        server.process.kill()
    with running_server(tmp_path, **settings) as server:
        assert server.http.get("/models/default/feedback").json()["total"] == 1
        assert server.http.get("/models/default/traffic").json()["n_rows"] == 1


def test_a_second_merge_keeps_the_first(server):
    server.train(model="merges", label_map={"calm": "quiet"}, **with_ids(40))
    _, version = retrain(server, "merges", label_map={"quiet": "low", "sad": "low"})
    assert sorted(version["labels"]) == ["happy", "low"]
