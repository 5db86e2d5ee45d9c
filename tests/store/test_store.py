"""Opening a store, and keeping it tidy."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tagwright.errors import SettingsError
from tagwright.store.database.tables import metadata
from tagwright.store.files.names import bundle_key, dataset_key, new_id
from tests.support.server import environment
from tests.support.stores import (
    collect_at_once,
    open_store,
    publish,
    put,
    queue,
    small_dataset,
    stored_keys,
)

OPEN_ON_CUE = """
from tagwright.settings import Settings
from tagwright.store import Store
print(flush=True)
input()
Store.open(Settings()).check()
"""


def test_the_migrations_build_the_tables_that_the_code_uses(store):
    with store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_processes_can_create_one_store_at_the_same_moment(place):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", OPEN_ON_CUE]
    processes = [subprocess.Popen(command, env=environment(**place), **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()
    assert [(one.communicate()[1], one.returncode) for one in processes] == [(b"", 0)] * 3


def test_a_database_from_a_newer_release_is_refused(place, store):
    with store.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SettingsError, match="newer Tagwright"):
        open_store(place)


@pytest.mark.parametrize("file", ["__init__.py", "model.pkl", "staging/orders.sql"])
def test_a_folder_of_other_files_is_refused_and_left_alone_until_it_is_marked(tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).touch()
    before = set(tmp_path.rglob("*"))
    with pytest.raises(SettingsError, match=f"holds {Path(file).parts[0]} .*--store"):
        open_store({"store": tmp_path})
    assert set(tmp_path.rglob("*")) == before
    (tmp_path / "tagwright-store.json").touch()
    with open_store({"store": tmp_path}) as store:
        assert publish(store).version == 1


def test_a_new_volume_can_hold_the_database_and_a_folder_for_the_files(tmp_path):
    (tmp_path / "lost+found").mkdir()
    (tmp_path / ".gitkeep").touch()
    for version in (1, 2):
        with open_store({"store": tmp_path, "store_url": (tmp_path / "files").as_uri()}) as store:
            assert publish(store).version == version


def test_the_repositorys_own_folder_is_accepted_and_a_marked_one_stays_so(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "models/README.md", tmp_path)
    with open_store({"store": tmp_path}) as store:
        publish(store)
    (tmp_path / "notes.py").touch()
    with open_store({"store": tmp_path}) as store:
        assert store.models.page().total == 1


def test_a_store_can_be_moved_to_a_folder_of_any_name(tmp_path):
    with open_store({"store": tmp_path / "a"}) as store:
        publish(store)
    moved = (tmp_path / "a").rename(tmp_path / "50% of é? #1")
    with open_store({"store": moved}) as store:
        assert store.models.get("songs").latest == 1


def test_files_are_refused_to_a_database_that_is_not_theirs(place, store, tmp_path):
    publish(store)
    with pytest.raises(SettingsError, match="belong to another database"):
        open_store(place | {"database_url": f"sqlite:///{tmp_path}/other.db"})
    with pytest.raises(SettingsError, match="records files that are not in"):
        open_store(place | {"store_url": (tmp_path / "elsewhere").as_uri()})
    store.files.delete("tagwright-store.json")
    with open_store(place) as reopened:
        reopened.check()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"database_url": "mysql://user:hunter2@localhost/x"}, "TAGWRIGHT_DATABASE_URL"),
        ({"database_url": "hunter2"}, "TAGWRIGHT_DATABASE_URL"),
        ({"database_url": "sqlite://"}, "TAGWRIGHT_DATABASE_URL"),
        ({"store_url": "ftp://user:hunter2@localhost"}, "TAGWRIGHT_STORE_URL"),
        ({"store_url": "s3://"}, "TAGWRIGHT_STORE_URL"),
        ({"store_url": "s3://b", "s3_endpoint": "localhost:1"}, "TAGWRIGHT_S3_ENDPOINT"),
        (
            {"store_url": "s3://b", "s3_endpoint": "http://localhost:1", "s3_access_key_id": "k"},
            "TAGWRIGHT_S3_SECRET_ACCESS_KEY",
        ),
        ({"store": __file__}, "--store"),
    ],
)
def test_bad_settings_are_named_without_their_secrets(local_place, settings, cause):
    with pytest.raises(SettingsError, match=cause) as refusal:
        open_store(local_place | settings)
    assert "hunter2" not in refusal.value.detail


def test_only_old_files_with_no_record_and_no_lease_are_collected(place, store):
    publish(store)
    store.datasets.add(small_dataset())
    queue(store)
    put(store, bundle_key(store.leases.claim().id))
    put(store, "datasets/someone-elses.zip")
    kept = stored_keys(store)
    put(store, bundle_key(new_id()))
    put(store, dataset_key(new_id()))
    store.collect()
    assert len(stored_keys(store)) == len(kept) + 2

    assert collect_at_once(place) == 2
    assert stored_keys(store) == kept


def test_scratch_is_collected_only_once_nobody_holds_it(local_place):
    with open_store(local_place, orphan_grace_seconds=0.01) as store, store.scratch() as in_use:
        abandoned = shutil.copytree(in_use, f"{in_use}-of-a-dead-process")
        time.sleep(0.05)
        assert store.collect() == 1
        assert (in_use.exists(), Path(abandoned).exists()) == (True, False)
    assert not in_use.exists()


@pytest.mark.system
def test_a_bucket_that_its_server_creates_on_the_first_write(shared_place):
    with open_store(shared_place | {"store_url": "s3://not-there-yet"}) as store:
        store.check()
