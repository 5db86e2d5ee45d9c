"""Backup and restore of a store in use, by the steps of docs/store.md."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.support.backends import program
from tests.support.stores import finish, open_store, publish, queue, small_dataset

PAGE = Path(__file__).parents[2] / "docs/store.md"


def fill(store):
    publish(store, content=b"first")
    publish(store, content=b"second")
    store.datasets.add(small_dataset())
    queue(store)
    return store.models.catalog(), store.datasets.page(), store.jobs.page()


def check_restored(place, backed_up):
    with open_store(place) as store:
        assert (store.models.catalog(), store.datasets.page(), store.jobs.page()) == backed_up
        assert store.models.rollback("songs").aliases == {"production": 1}
        assert b"".join(store.bundles.stream(store.models.bundle_id("songs", 1)[1])[1]) == b"first"
        lease = store.leases.claim()
        with store.datasets.file(lease.dataset_id) as path:
            assert path.stat().st_size > 0
        assert finish(store, lease)
        assert publish(store).version == 4


def test_a_folder(tmp_path):
    script = re.search(r"```sh\n(mkdir -p backup.*?)```", PAGE.read_text(), re.DOTALL)[1]
    with open_store({"store": tmp_path / "models"}) as store:
        backed_up = fill(store)
        subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True)
        store.models.delete("songs", force=True)
    check_restored({"store": tmp_path / "backup"}, backed_up)


@pytest.mark.system
def test_postgres_and_a_bucket(shared_place, postgres, seaweed, tmp_path):
    restored = {"database_url": postgres.create_database(), **seaweed.new_place()}
    source, target = (seaweed.client(place["store_url"]) for place in (shared_place, restored))
    dump = tmp_path / "tagwright.dump"
    with open_store(shared_place) as store:
        backed_up = fill(store)
        subprocess.run(
            [program("pg_dump"), "-Fc", "-f", dump, shared_place["database_url"]], check=True
        )
        for file in source.list().collect():
            target.put(file["path"], source.get(file["path"]).bytes())
        store.models.delete("songs", force=True)
    subprocess.run(
        [program("pg_restore"), "--no-owner", "-d", restored["database_url"], dump], check=True
    )
    check_restored(restored, backed_up)
