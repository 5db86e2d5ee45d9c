"""Loaded models answer through an outage, and writes work again after it."""

import resource
from contextlib import contextmanager

import pytest

from tests.support.backends import Postgres, Seaweed
from tests.support.replies import add_version, metric, predict, refusal
from tests.support.server import eventually, running_server, songs

pytestmark = pytest.mark.system


@contextmanager
def files_limited_to(size, server):
    before = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)


def test_the_database_goes_away(tmp_path, songs_bundle):
    with Postgres() as postgres:
        settings = {"database_url": postgres.create_database(), "embedded_worker": False}
        with running_server(tmp_path, workers=2, **settings) as server:
            add_version(server, "songs", songs_bundle)
            before = predict(server, "songs")
            with postgres.stopped():
                assert "Loaded models" in refusal(server.http.get("/health/ready"), 503)
                refusal(server.http.post("/train", json=songs()), 503)
                refusal(server.http.post("/models/songs/versions", content=songs_bundle), 503)
                assert predict(server, "songs") == predict(server, "songs", version=1) == before
                assert server.http.get("/health/ready?store=false").status_code == 200
                assert metric(server.http, "tagwright_predicted_rows_total") == 3
                assert metric(server.http, "tagwright_database_up") == 0
            eventually(lambda: server.http.get("/health/ready").is_success)
            assert add_version(server, "songs", songs_bundle, promote=True) == 2
            assert predict(server, "songs")["version"] == 2
            assert metric(server.http, "tagwright_database_up") == 1


@pytest.mark.slow
def test_the_bucket_goes_away(tmp_path, songs_bundle):
    (tmp_path / "seaweed").mkdir()
    with (
        Seaweed(tmp_path / "seaweed") as seaweed,
        running_server(tmp_path, embedded_worker=False, **seaweed.new_place()) as server,
    ):
        add_version(server, "songs", songs_bundle)
        before = predict(server, "songs")
        with seaweed.stopped():
            refusal(server.http.get("/health/ready"), 503)
            # Rows go to the pool, in the database, unless they are not to be kept.
            assert server.http.post("/train", json=songs()).status_code == 202
            refusal(server.http.post("/train", json=songs() | {"keep_data": False}), 503)
            refusal(server.http.post("/models/songs/versions", content=songs_bundle), 503)
            refusal(server.http.get("/models/songs/versions/1/bundle"), 503)
            assert predict(server, "songs") == before
        eventually(lambda: server.http.get("/health/ready").is_success)
        assert server.http.get("/jobs").json()["total"] == 1
        assert add_version(server, "songs", songs_bundle, promote=True) == 2
        assert predict(server, "songs")["version"] == 2


def test_the_disk_fills(tmp_path, songs_bundle):
    with running_server(tmp_path, embedded_worker=False) as server:
        add_version(server, "songs", songs_bundle)
        with files_limited_to(100, server):
            refusal(server.http.post("/train", json=songs()), 507)
            refusal(server.http.post("/datasets", files={"file": b"1,2\n" * 10**6}), 507)
            refusal(server.http.post("/models/songs/versions", content=songs_bundle), 507)
            assert {predict(server, "songs")["version"] for _ in range(100)} == {1}
        assert server.http.post("/train", json=songs()).status_code == 202


def test_a_damaged_version_is_reported_and_cannot_be_promoted(tmp_path, songs_bundle, odd_bundle):
    with running_server(tmp_path, embedded_worker=False) as server:
        add_version(server, "songs", songs_bundle)
        sound = set(server.store.rglob("*.zip"))
        add_version(server, "songs", odd_bundle)
        (damaged,) = set(server.store.rglob("*.zip")) - sound
        damaged.write_bytes(odd_bundle[:-100])
        reply = server.http.put("/models/songs/aliases/production", json={"version": 2})
        detail = refusal(reply, 503, "version_unavailable")
        (model,) = server.http.get("/models").json()["models"]
        assert model["aliases"] == {"production": 1}
        assert model["load_errors"]["2"] in detail
        assert predict(server, "songs")["version"] == 1
