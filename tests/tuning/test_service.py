"""`fine_tune` on real servers: one with PyTorch, and one that cannot import it."""

import os

import pytest

from tests.support.server import eventually, running_server
from tests.support.tickets import tickets
from tests.support.tiny_bert import write_model

pytestmark = pytest.mark.tuning

ROWS = {"texts": [row["text"] for row in tickets()], "labels": [row["tags"] for row in tickets()]}
TUNED = {"encoder": "tiny", "fine_tune": True, **ROWS}
WITHOUT_PYTORCH = """
from importlib.machinery import PathFinder

find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *others: (
    None if name in ("torch", "transformers") else find(name, *others)
)
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("tuning")
    write_model(home / "tiny")
    return home


@pytest.fixture(scope="module")
def tuning(home):
    with running_server(home / "tuning", encoders=f"tiny={home / 'tiny'}") as server:
        server.train(model="tuned", **TUNED)
        yield server


@pytest.fixture(scope="module")
def serving(home):
    (home / "sitecustomize.py").write_text(WITHOUT_PYTORCH)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(home), prepend=os.pathsep)
        with running_server(home / "serving", encoders=f"tiny={home / 'tiny'}") as server:
            patch.undo()
            yield server


def explained(server, model):
    body = {"model": model, "texts": ["the parcel never arrived"], "precision": 0.6}
    reply = server.http.post("/explain", json=body)
    assert reply.status_code == 200, reply.text
    return reply.json()["predictions"][0]


def test_the_weights_move_with_their_version_and_serve_without_pytorch(tuning, serving):
    bundle = tuning.http.get("/models/tuned/versions/1/bundle").content
    headers = {"Content-Type": "application/zip"}
    reply = serving.http.post("/models/moved/versions", content=bundle, headers=headers)
    assert (reply.status_code, reply.json()["fine_tune"]) == (201, True)
    assert explained(serving, "moved") == explained(tuning, "tuned")
    assert explained(serving, "moved")["labels"] == ["shipping"]

    assert serving.http.delete("/models/moved?force=true").status_code == 204
    kept = {path.parent.name for path in serving.store.rglob("*.*z*")}
    assert kept == {"encoders"}
    assert len(list(serving.store.glob("encoders/*.zip"))) == 1


def test_a_server_whose_worker_lacks_the_extra_says_so_at_once(tuning, serving):
    reply = serving.http.post("/train", json=TUNED)
    assert (reply.status_code, reply.json()["code"]) == (422, "missing_extra")
    assert "tagwright[tuning]" in reply.json()["detail"]
    offers = [each.http.get("/encoders").json()["can_tune"] for each in (tuning, serving)]
    assert offers == [True, False]


def test_a_retraining_tunes_again_and_the_gate_judges_it(tuning):
    tuning.train(model="again", **TUNED)
    feedback = {"texts": ["where is the courier"], "labels": [["shipping"]]}
    assert tuning.http.post("/models/again/feedback", json=feedback).status_code == 201
    for changes, is_tuned in (({}, True), ({"encoder": None}, False)):
        job = tuning.finish(tuning.http.post("/models/again/retrain", json=changes))
        assert job["status"] == "succeeded", job
        assert job["comparison"]["verdict"] != "unknown"
        live = tuning.http.get("/models/again/versions/production").json()
        assert (live["version"], live["fine_tune"]) == (job["version"], is_tuned)
    assert all(line.startswith("{") for line in tuning.log().splitlines())


def test_a_tuning_shows_its_progress_and_can_be_cancelled(tuning):
    texts = [f"{text} {row}" * 20 for row, text in enumerate(ROWS["texts"] * 20)]
    body = TUNED | {"model": "long", "texts": texts, "labels": ROWS["labels"] * 20}
    address = tuning.http.post("/train", json=body).headers["Location"]
    eventually(lambda: tuning.http.get(address).json()["progress"]["stage"] == "tuning")
    assert tuning.http.post(f"{address}/cancel").is_success
    assert tuning.http.get(address, params={"wait": 60}).json()["status"] == "cancelled"
