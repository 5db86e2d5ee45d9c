"""Writes fail clearly while a part of the store is away or full, and work again afterwards."""

import resource
from contextlib import contextmanager

import pytest

from tagwright.errors import StorageFullError, UnavailableError
from tagwright.store.database.tables import datasets
from tests.support.stores import open_store, publish, queue, small_dataset, stored_keys


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_no_room_for_a_file(local_place):
    dataset = small_dataset(n_rows=5000)
    with open_store(local_place) as store:
        with pytest.raises(StorageFullError), files_limited_to(10_000):
            store.datasets.add(dataset)
        assert (store.datasets.page().total, stored_keys(store)) == (0, set())
        assert list(store.files.scratch_root.iterdir()) == []
        assert store.datasets.add(dataset).n_rows == 5000


def test_no_room_in_the_database(local_place):
    def fill():
        with store.database.write() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1")
            row = {"id": "big", "size_bytes": 0, "info": "x" * 10**6, "created_at": 0}
            connection.execute(datasets.insert().values(row))

    with open_store(local_place) as store:
        with pytest.raises(StorageFullError):
            fill()
        assert store.datasets.page().total == 0


def test_the_folder_goes_away(local_place, tmp_path):
    with open_store(local_place) as store:
        publish(store)
        _, bundle_id = store.models.bundle_id("songs", 1)
        away = local_place["store"].rename(tmp_path / "away")
        for use in (store.check, lambda: queue(store), lambda: store.bundles.stream(bundle_id)):
            with pytest.raises(UnavailableError):
                use()
        away.rename(local_place["store"])
        assert publish(store).version == 2


@pytest.mark.system
@pytest.mark.parametrize("part", ["postgres", "seaweed"])
def test_a_server_goes_away(request, shared_place, part):
    with open_store(shared_place) as store:
        publish(store)
        with request.getfixturevalue(part).stopped():
            for use in (store.check, lambda: queue(store), lambda: open_store(shared_place)):
                with pytest.raises(UnavailableError) as refusal:
                    use()
                assert "test-password" not in refusal.value.detail
        store.check()
        assert publish(store).version == 2


@pytest.mark.system
def test_wrong_credentials_are_reported(shared_place):
    with pytest.raises(UnavailableError, match="credentials"):
        open_store(shared_place | {"s3_secret_access_key": "wrong"})
