"""A database that is older than its files loses none of them."""

import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tagwright.errors import InvalidInputError, NotFoundError
from tagwright.store.files.aside import UnknownFile
from tagwright.store.files.names import bundle_key, new_id
from tagwright.store.files.recovery import list_recoverable, recover
from tests.support.releases import RELEASES
from tests.support.server import environment
from tests.support.stores import (
    collect_at_once,
    open_store,
    publish,
    put,
    small_dataset,
    stored_keys,
)

BUNDLE = min((RELEASES / "0.1.0/store/bundles").iterdir())


def copy_database(source, target):
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
        one.backup(other)


@pytest.fixture
def restored(local_place, tmp_path):
    """A store whose database is from before its version and its upload, which are set aside."""
    database = local_place["store"] / "tagwright.db"
    with open_store(local_place) as store:
        copy_database(database, tmp_path / "older.db")
        store.bundles.import_file("songs", BUNDLE)
        store.datasets.add(small_dataset())
    copy_database(database, tmp_path / "newer.db")
    copy_database(tmp_path / "older.db", database)
    assert collect_at_once(local_place) == 2
    return local_place


def test_newer_files_are_listed_and_brought_back(restored):
    with open_store(restored) as store:
        rows, bundle = sorted(list_recoverable(store), key=lambda one: "version" in one.content)
        assert rows.content == "dataset of 40 rows"
        with pytest.raises(InvalidInputError, match="--model"):
            recover(store, bundle.id, None)
        assert recover(store, bundle.id, "songs") == "version 1 of songs"
        recover(store, rows.id, None)
        with store.bundles.file(store.models.bundle_id("songs", "production")[1]) as path:
            assert path.read_bytes() == BUNDLE.read_bytes()
        assert [upload.n_rows for upload in store.datasets.page().datasets] == [40]
        assert list(list_recoverable(store)) == []
        with pytest.raises(NotFoundError):
            recover(store, bundle.id, "songs")


def test_restoring_the_newer_database_puts_them_back(restored, tmp_path):
    copy_database(tmp_path / "newer.db", restored["store"] / "tagwright.db")
    with open_store(restored) as store:
        assert store.bundles.load(store.models.bundle_id("songs", 1)[1]).info.labels
        assert (len(stored_keys(store)), store.aside.unknown_files()) == (2, [])


def test_a_file_is_kept_for_the_stated_time_from_when_it_was_set_aside(place, store, caplog):
    publish(store)
    key = bundle_key(new_id())
    put(store, key)
    put(store, "set-aside/notes.txt")
    time.sleep(1.1)  # A bucket tells the time in whole seconds.
    assert collect_at_once(place, set_aside_seconds=1) == 1
    [file] = store.aside.unknown_files()
    assert int(file.set_aside_at) > int(file.written.timestamp())
    assert re.search(f"{key}.*{file.aside_key}.*tagwright recover", caplog.text)
    assert "unreadable" in next(list_recoverable(store)).content

    written_long_ago = UnknownFile(datetime(2020, 1, 1, tzinfo=UTC), bundle_key(new_id()))
    put(store, written_long_ago.aside_key)
    collect_at_once(place, set_aside_seconds=3600)
    for kept in (file, written_long_ago):
        assert b"".join(store.files.stream(kept.aside_key)[1]) == b"content"
    collect_at_once(place, set_aside_seconds=0.01)
    assert list(store.files.modified("set-aside")) == ["set-aside/notes.txt"]
    assert len(stored_keys(store)) == 1


@pytest.mark.system
def test_the_command(restored):
    def run(*arguments):
        command = [sys.executable, "-m", "tagwright", "recover", *arguments]
        return subprocess.check_output(command, env=environment(**restored), text=True)

    [file_id] = re.findall(r"([0-9a-f]{32}).* version from", run())
    assert run(file_id, "--model", "songs") == "It is now version 1 of songs.\n"
