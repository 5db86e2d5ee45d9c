"""Programs written against the release, and what it stored, work with today's code."""

import re

import pytest

from tests.store.test_releases import assert_holds
from tests.support.server import running_server, songs
from tests.support.tickets import tickets, write_csv

pytestmark = pytest.mark.system

TEXTS = {"texts": ["wrong invoice, and my account is locked", "", "lorem ipsum"]}
NUMBERS = {"features": [[0.9, 0.1, 0.8, 0.5], [0.2, 0.7, None, 0]]}
QUESTIONS = {
    "songs": NUMBERS,
    "topics": NUMBERS,
    "stack": NUMBERS,
    "texts": TEXTS,
    "table": {"records": [{"text": "delivery is late", "plan": "unheard of", "seats": None}]},
}


def test_public_names_signatures_and_flags_are_all_still_there(released, today):
    promised = set(released.run("public_names.py", "--own"))
    assert {
        "tagwright.Client.train(label_columns=)",
        "tagwright.Tagger.predict",
        "tagwright.settings.Settings.max_labels",
        "tagwright.schemas.jobs.Job.kind is one of ['evaluate', 'train']",
        "tagwright predict --scores",
    } <= promised
    assert sorted(promised - set(today.run("public_names.py"))) == []


def test_the_released_client_works_with_todays_server(released, tmp_path):
    write_csv(tmp_path / "tickets.csv", tickets())
    with running_server(tmp_path) as server:
        run_every_kind_of_job(server)
        result = released.run("every_call.py", server.url, cwd=tmp_path)
        listed = server.http.get("/jobs", params={"limit": 100}).json()["jobs"]
    assert result["missed"] == []
    assert [job["id"] for job in result["jobs"]] == [job["id"] for job in listed]
    assert {job["kind"] for job in listed} == {"train", "evaluate"}
    assert {job["status"] for job in listed} == {"succeeded", "failed", "cancelled"}


def test_a_store_that_the_release_made_opens_whole(released, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(released.folder))
        with running_server(tmp_path) as server:
            upload = fill(server, tmp_path)
            before, routes_before = everything(server), routes(server)
    # Kernels are cached beside the code that ran, which shows whose server that was.
    assert any(released.folder.rglob("*.nbi"))

    with running_server(tmp_path) as server:
        assert routes_before <= routes(server)
        assert_holds(everything(server), before)
        assert server.http.post("/models/songs/rollback").json()["aliases"]["production"] == 1
        assert server.train(model="table", dataset=upload)["version"] == 2
        job = server.finish(
            server.http.post("/evaluate", json={"model": "table", "version": 1, "dataset": upload})
        )
        [earlier] = [each for each in before["/jobs"]["jobs"] if each["kind"] == "evaluate"]
        assert_holds(job["result"]["metrics"], earlier["result"]["metrics"])


def run_every_kind_of_job(server):
    """Leave in the list each kind of job that today's server has, however it ended."""
    server.train(model="new")
    server.finish(server.http.post("/evaluate", json={"model": "new", **songs(seed=1)}))
    server.train(model="new", promote="if_better", **songs(60))
    server.http.post("/models/new/feedback", json=songs(seed=2)).raise_for_status()
    assert server.finish(server.http.post("/models/new/retrain"))["comparison"]
    compared = {"model": "new", "feedback": True, "version": 2, "against": 1}
    assert server.finish(server.http.post("/evaluate", json=compared))["comparison"]
    server.train(model="damaged")
    bundles = sorted((server.store / "bundles").iterdir(), key=lambda path: path.stat().st_mtime)
    # The job reads the bundle only after the training that is queued ahead of it.
    ahead = server.http.post("/train", json={"model": "new", "algorithm": "auto", **songs()})
    doomed = server.http.post("/evaluate", json={"model": "damaged", **songs()})
    bundles[-1].write_bytes(b"")
    assert server.finish(ahead)["status"] == "succeeded"
    assert server.finish(doomed)["status"] == "failed"


def fill(server, folder):
    """Store a model of each algorithm and kind of input. Returns the id of an upload."""
    server.train(model="songs", params={"learner": "svm"})
    server.train(model="songs", **songs(60))
    server.train(model="topics", algorithm="tmlc")
    server.train(model="stack", algorithm="auto")
    rows = tickets()
    texts, labels = [row["text"] for row in rows], [row["tags"] for row in rows]
    server.train(model="texts", texts=texts, labels=labels)
    table = write_csv(folder / "tickets.csv", rows).read_bytes()
    upload = server.http.post("/datasets", files={"file": ("tickets.csv", table)}).json()["id"]
    server.train(model="table", dataset=upload)
    server.finish(server.http.post("/evaluate", json={"model": "table", "dataset": upload}))
    server.http.put("/models/songs/aliases/paper", json={"version": 1}).raise_for_status()
    return upload


def everything(server):
    """All that a caller can read, by where it was read."""
    paths = ["/models", "/jobs", "/datasets", *(f"/models/{model}" for model in QUESTIONS)]
    seen = {path: server.http.get(path).raise_for_status().json() for path in paths}
    for model, rows in QUESTIONS.items():
        for summary in seen[f"/models/{model}"]["versions"]:
            path = f"/models/{model}/versions/{summary['version']}"
            seen[path] = server.http.get(path).raise_for_status().json()
            body = {"model": model, "version": summary["version"], **rows}
            for route in ("/predict", "/explain"):
                seen[path + route] = server.http.post(route, json=body).raise_for_status().json()
    return seen


def routes(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    return {(method, re.sub(r"{\w+}", "{}", path)) for path in paths for method in paths[path]}
