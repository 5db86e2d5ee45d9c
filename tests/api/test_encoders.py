"""Pretrained encoders on real servers: with a tiny model in a folder, and with a hub's."""

import json
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

from tagwright.settings import Settings
from tagwright.store import Store
from tests.support.server import environment, running_server
from tests.support.tickets import tickets, write_csv
from tests.support.tiny_bert import write_model

pytestmark = pytest.mark.system

ROWS = {"texts": [row["text"] for row in tickets()], "labels": [row["tags"] for row in tickets()]}
LATE = "my delivery is late"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("encoders")
    write_model(home / "tiny", seed=2)
    write_model(home / "other", seed=3)
    return home


@pytest.fixture(scope="module")
def closed_port():
    """Ours, and refusing every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="module")
def offline(home, closed_port):
    table = f"tiny={home / 'tiny'},other={home / 'other'},gone={home / 'gone'}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed_port}")
        with running_server(home / "server", encoders=table) as server:
            patch.undo()
            server.train(model="base", encoder="tiny", **ROWS)
            yield server


def answer(server, model, text=LATE, route="/predict"):
    reply = server.http.post(route, json={"model": model, "texts": [text]})
    assert reply.status_code == 200, reply.text
    return reply.json()["predictions"][0]


def listed(server):
    return {each["name"]: each for each in server.http.get("/encoders").json()["encoders"]}


def import_bundle(server, model, bundle):
    headers = {"Content-Type": "application/zip"}
    return server.http.post(f"/models/{model}/versions", content=bundle, headers=headers)


def test_versions_name_their_encoder_and_the_store_keeps_it_once(offline, home):
    offline.train(model="second", encoder="tiny", algorithm="tmlc", **ROWS)
    version, encoders = offline.http.get("/models/second/versions/1").json(), listed(offline)
    checksum = version["encoder_details"]["checksum"]
    assert version["encoder"] == "tiny"
    assert (encoders["tiny"]["checksum"], encoders["tiny"]["stored"]) == (checksum, True)
    assert [encoders[name]["stored"] for name in ("english", "multilingual")] == [False, False]
    assert str(home) not in json.dumps([version, encoders])
    assert answer(offline, "second")["labels"] == ["shipping"]
    with Store.open(Settings(store=offline.store, orphan_grace_seconds=1e-6)) as store:
        store.collect()
    assert [path.stem for path in (offline.store / "encoders").glob("*.zip")] == [checksum]
    assert len(list((offline.store / "embeddings").iterdir())) == 2


@pytest.mark.slow  # The hub's client tries for half a minute before it gives up.
def test_what_cannot_be_had_is_a_clear_error_before_training(offline, home):
    for name in ("nothing", str(home / "tiny")[-60:], "Xenova/all-MiniLM-L6-v2"):
        reply = offline.http.post("/train", json={"encoder": name, **ROWS})
        assert (reply.status_code, reply.json()["code"]) == (422, "unknown_encoder")
    for name, code in (("gone", "encoder_unusable"), ("english", "download_failed")):
        job = offline.finish(offline.http.post("/train", json={"encoder": name, **ROWS}))
        assert (job["status"], job["error"]["code"]) == ("failed", code)
        assert "TAGWRIGHT_ENCODERS" in job["error"]["detail"]


@pytest.mark.parametrize("n_files", [0, 1])
def test_the_command_line_removes_an_encoder_when_it_retrains(offline, tmp_path, n_files):
    model, more = f"plain-{n_files}", [{"text": LATE, "tags": ["shipping"]}]
    offline.train(model=model, encoder="tiny", **ROWS)
    files = [write_csv(tmp_path / "more.csv", more)] * n_files
    command = [sys.executable, "-m", "tagwright", "retrain", *files, "--model", model]
    subprocess.run([*command, "--encoder", ""], env=environment(url=offline.url), check=True)
    assert offline.http.get(f"/models/{model}/versions/2").json().get("encoder") is None


def test_retraining_reuses_embeddings_and_they_go_with_their_version(offline):
    before = set((offline.store / "embeddings").iterdir())
    offline.train(model="again", encoder="tiny", **ROWS)
    (first,) = set((offline.store / "embeddings").iterdir()) - before
    # Vectors that the model would never give show whether they are computed again.
    with np.load(first) as saved:
        marked = dict(saved, vectors=-saved["vectors"])
    np.savez(first, **marked)
    feedback = {"texts": ["where is the courier"], "labels": [["shipping"]]}
    assert offline.http.post("/models/again/feedback", json=feedback).status_code == 201
    job = offline.finish(offline.http.post("/models/again/retrain", json={}))
    assert (job["status"], job["comparison"]["against"]) == ("succeeded", 1)
    assert offline.http.get("/models/again/versions/2").json()["encoder"] == "tiny"
    (second,) = set((offline.store / "embeddings").iterdir()) - before - {first}
    with np.load(second) as saved:
        assert np.array_equal(saved["vectors"][:-1], marked["vectors"])
    body = {"model": "again", "version": 2, "against": 1, **ROWS}
    assert offline.finish(offline.http.post("/evaluate", json=body))["status"] == "succeeded"
    assert offline.http.delete("/models/again?force=true").status_code == 204
    assert set((offline.store / "embeddings").iterdir()) == before


def test_a_bundle_moves_to_a_store_whose_table_has_its_encoder_and_needs_no_source_then(
    offline, home, tmp_path
):
    offline.train(model="foreign", encoder="other", **ROWS)
    bundles = [offline.http.get(f"/models/{m}/versions/1/bundle") for m in ("base", "foreign")]
    copy = shutil.copytree(home / "tiny", tmp_path / "copy")
    with running_server(tmp_path / "second", encoders=f"renamed={copy}") as second:
        assert import_bundle(second, "moved", bundles[0].content).status_code == 201
        refused = import_bundle(second, "refused", bundles[1].content)
        assert (refused.status_code, refused.json()["code"]) == (422, "unknown_encoder")
    shutil.rmtree(copy)
    with running_server(tmp_path / "second") as restarted:
        assert answer(restarted, "moved") == answer(offline, "base")
    (archive,) = (restarted.store / "encoders").glob("*.zip")
    archive.write_bytes(archive.read_bytes()[:-100])
    damaged = pytest.raises(ValueError, match=r"copy of the encoder .* is damaged")
    with Store.open(Settings(store=restarted.store)) as store, damaged:
        store.bundles.load(store.models.bundle_id("moved", 1)[1])


def test_a_hubs_model_is_downloaded_once_and_knows_words_that_training_lacked(
    tmp_path, closed_port, monkeypatch
):
    table, unseen = "mini=Xenova/all-MiniLM-L6-v2", "Hello, where has the package got to?"
    with running_server(tmp_path, encoders=table) as server:
        described = {"weather": "rain, snow and sunshine"}
        server.train(model="first", encoder="mini", label_descriptions=described, **ROWS)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed_port}")
    with running_server(tmp_path, encoders=table) as server:
        explained = answer(server, "first", unseen, "/explain")
        assert explained["labels"] == ["shipping"]
        assert explained["explanation"]["shipping"]["words"][0]["text"] == "package"
        assert "weather" in answer(server, "first", "A storm is coming, with hail")["labels"]
        assert answer(server, "first", "How long do I boil an egg?")["novel"]
        server.train(model="second", encoder="mini", **ROWS)
