"""On a disk that is really full, models answer, health says so, and there is a way out."""

from contextlib import ExitStack

import pytest

from tagwright.errors import StorageFullError, UnavailableError
from tests.support.backends import is_listening
from tests.support.disks import fill, read_only, small_disk
from tests.support.replies import add_version, predict, refusal
from tests.support.server import Server, eventually, running_server, songs
from tests.support.stores import open_store, publish, queue, small_dataset


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as folder:
        yield folder


def test_each_way_out_works_though_another_program_takes_all_that_is_freed(disk):
    with open_store({"store": disk / "store"}) as store:
        for _ in range(3):
            publish(store)
        upload, job = store.datasets.add(small_dataset()), queue(store, "other")
        for change in (
            lambda: store.models.rollback("songs"),
            lambda: store.models.delete_version("songs", 3),
            lambda: store.models.set_alias("songs", "staging", 1),
            lambda: store.models.delete_alias("songs", "staging"),
            lambda: store.jobs.cancel(job.id),
            lambda: store.datasets.delete(upload.id),
            lambda: store.models.delete("songs", force=True),
        ):
            fill(disk)
            for refused in (store.check, lambda: queue(store)):
                with pytest.raises(StorageFullError):
                    refused()
            change()
        assert (store.models.page().total, store.datasets.page().total) == (0, 0)
        assert store.jobs.get(job.id).status == "cancelled"


def test_a_store_with_no_reserve_says_why_it_cannot_open(disk):
    place = {"store": disk / "store", "disk_reserve_bytes": 0}
    with open_store(place) as store:
        publish(store)
    filler = fill(disk)
    with pytest.raises(StorageFullError, match="too full to open"):
        open_store(place)
    filler.unlink()
    with open_store(place) as store:
        assert publish(store).version == 2


def test_a_full_disk_under_the_database_alone_is_a_fault_too(disk, tmp_path):
    with open_store({"store": disk / "store", "store_url": (tmp_path / "files").as_uri()}) as store:
        store.check()
        fill(disk)
        with pytest.raises(StorageFullError):
            store.check()


def test_a_scratch_folder_that_is_read_only_is_a_fault(local_place):
    with open_store(local_place) as store:
        store.files.scratch_root.rmdir()
        with small_disk(store.files.scratch_root) as scratch:
            with read_only(scratch), pytest.raises(UnavailableError, match="writable"):
                store.check()
            store.check()


@pytest.mark.system
def test_a_server_restarts_on_it_and_is_freed_through_the_api(disk, tmp_path, songs_bundle):
    with running_server(tmp_path, store=disk / "store", embedded_worker=False) as server:
        for _ in range(2):
            add_version(server, "songs", songs_bundle, promote=True)
    with open_store({"store": disk / "store"}) as store:
        upload = store.datasets.add(small_dataset(n_rows=100_000))
    fill(disk)
    with ExitStack() as stack:
        server = Server(tmp_path, store=disk / "store")
        stack.callback(server.stop)
        eventually(lambda: server.process.poll() is not None or "Ready." in server.log())
        server.http.base_url = next(line["url"] for line in server.log_lines() if "url" in line)
        eventually(lambda: is_listening(server.http.base_url.port), 30)
        assert server.http.get("/health/ready?store=false").is_success
        assert "disk is full" in refusal(server.http.get("/health/ready"), 503)
        refusal(server.http.post("/train", json=songs()), 507)
        assert predict(server, "songs")["version"] == 2
        assert server.http.get("/models/songs/versions/2/bundle").content == songs_bundle
        assert server.http.post("/models/songs/rollback").is_success
        assert predict(server, "songs")["version"] == 1
        assert server.http.delete(f"/datasets/{upload.id}").is_success
        assert server.http.get("/health/ready").is_success
        assert server.train(model="songs")["version"] == 3


@pytest.mark.system
def test_several_processes_outlast_a_full_temporary_folder(
    disk, tmp_path, songs_bundle, monkeypatch
):
    """They count in mapped files, and writing to one that has no room kills a process."""
    monkeypatch.setenv("TMPDIR", str(disk))
    with running_server(tmp_path, workers=2, embedded_worker=False) as server:
        add_version(server, "songs", songs_bundle)
        fill(disk)
        for path in ("/models", "/models/songs", "/jobs", "/datasets", "/metrics"):
            assert server.http.get(path).is_success
        assert predict(server, "songs")["version"] == 1
