"""Every store that a release has written opens whole, on both databases."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine, func, select, text

from tagwright import store as store_package
from tagwright.schemas.rows import RowFilter
from tagwright.service.rows import list_rows
from tagwright.store.database import tables
from tagwright.store.database.connection import Database
from tests.support.releases import QUESTIONS, RELEASES, assert_holds, everything
from tests.support.server import environment, running_server, songs
from tests.support.stores import open_store, stored_keys
from tests.support.workers import operator

DATABASES = ["sqlite", pytest.param("postgres", marks=pytest.mark.system)]


def copy_records(sqlite_file, url):
    """Into the tables that the release made in PostgreSQL."""
    source, old = create_engine(f"sqlite:///{sqlite_file}"), MetaData()
    target, config = Database(url), Config()
    scripts = Path(store_package.__file__).with_name("migrations")
    config.set_main_option("script_location", str(scripts))
    with source.connect() as reading, target.write() as writing:
        config.attributes["connection"] = writing
        command.upgrade(config, reading.scalar(text("SELECT version_num FROM alembic_version")))
        old.reflect(writing)
        for table in old.sorted_tables:
            writing.execute(table.delete())
            for row in reading.execute(select(table)):
                writing.execute(table.insert().values(row._asdict()))
        for table, column in (("jobs", "number"), ("datasets", "number"), ("history", "position")):
            last = select(func.max(old.tables[table].c[column])).scalar_subquery()
            writing.execute(select(func.setval(f"{table}_{column}_seq", last)))
    source.dispose()
    target.close()


@pytest.fixture(params=DATABASES)
def stored_by(request, tmp_path):
    """Gives the settings of a copy of a release's store, and what that release answered."""

    def copy(release):
        place = {"store": shutil.copytree(RELEASES / release / "store", tmp_path / "store")}
        if request.param == "postgres":
            place["database_url"] = request.getfixturevalue("postgres").create_database()
            copy_records(place["store"] / "tagwright.db", place["database_url"])
        return place, json.loads((RELEASES / release / "expected.json").read_text(encoding="utf-8"))

    return copy


def pool_of(store, model):
    return {row.id: row for row in list_rows(operator(store), model, RowFilter(), 1000, 0).rows}


def test_the_first_release(stored_by):
    place, expected = stored_by("0.1.0")
    with open_store(place) as store:
        with store.database.read() as connection:
            assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
        catalog = store.models.catalog().models
        assert catalog.keys() == expected["models"].keys()
        for name, before in expected["models"].items():
            assert_holds(store.models.get(name).model_dump(mode="json"), before["model"], name)
            assert list(catalog[name].fallbacks) == before["fallbacks"]
            for number, version in before["versions"].items():
                info = store.models.version(name, number)
                assert_holds(info.model_dump(mode="json"), version["info"], name)
                assert (info.settings["algorithm"], info.data.kept) == (info.algorithm, False)
                tagger = store.bundles.load(catalog[name].bundles[int(number)])
                answer = tagger.predict(**QUESTIONS[name]).model_dump(mode="json")
                assert_holds(answer, version["answer"], name)
        assert_holds(store.jobs.page().model_dump(mode="json"), expected["jobs"])
        assert_holds(store.datasets.page().model_dump(mode="json"), expected["datasets"])
        for upload in store.datasets.page().datasets:
            assert store.datasets.load(upload.id).summary.n_rows == upload.n_rows
        assert store.leases.claim().change is not None


def test_the_second_release(stored_by, tmp_path):
    place, expected = stored_by("a9526f7")
    # The pool shows labels through the scheme, in its own order, and has taken in the queued rows.
    feedback = {path: expected.pop(path) for path in list(expected) if path.endswith("/feedback")}
    for job in expected["/jobs"]["jobs"]:
        del job["queue_position"]
    with running_server(tmp_path, **place, embedded_worker=False) as server:
        today = everything(server)
    assert_holds(today, expected)
    for path, before in feedback.items():
        assert_holds(by_id(today[path]), by_id(before), path)

    with open_store(place) as store:
        tickets = pool_of(store, "tickets")
        assert tickets.keys() == {"N-1", "N-2", "N-3", "Q-1", *(f"T-{i}" for i in range(60))}
        assert (tickets["T-1"].labels, tickets["T-1"].source) == (
            ["billing", "shipping"],
            "feedback",
        )
        assert (tickets["N-1"].rejected, tickets["N-1"].complete) == (["billing"], False)
        used = {label for row in tickets.values() for label in row.labels}
        assert used == {"account", "billing", "shipping", "urgent"}
        # Version 1 has `production` again, and one of its rows was corrected by its position.
        rows = [row.inputs["features"] for row in pool_of(store, "songs").values()]
        assert rows == songs(40)["features"]
        assert sum(row.time is not None for row in pool_of(store, "mixed").values()) == 30
        sizes = {name: len(pool_of(store, name)) for name in ("topics", "sparse", "linear")}
        assert sizes == {"topics": 0, "sparse": 60, "linear": 1}
        assert sum(key.startswith("datasets/") for key in stored_keys(store)) == 1  # The upload.
        store.models.set_alias("songs", "production", 2)
        assert len(pool_of(store, "songs")) == 51


def by_id(listing):
    return {
        each["id"]: {
            name: sorted(value) if isinstance(value, list) else value
            for name, value in each.items()
        }
        for each in listing["feedback"]
    }


@pytest.mark.system
def test_jobs_that_were_queued_before_the_upgrade_run_after_it(stored_by, tmp_path):
    place, _ = stored_by("a9526f7")
    with running_server(tmp_path, **place) as server:
        again = {"model": "songs", **songs(60, seed=2)}
        repeat = server.http.post("/train", json=again, headers={"Idempotency-Key": "left queued"})
        retraining, training = server.http.get("/jobs?limit=2&wait=240").json()["jobs"]
        assert repeat.json()["id"] == training["id"]
        assert (training["status"], retraining["status"]) == ("succeeded", "succeeded")
        assert server.http.get("/models/songs/rows").json()["total"] == 61
        version = server.http.get(f"/models/tickets/versions/{retraining['version']}").json()
        assert (version["n_rows"], version["data"]["n_feedback"]) == (64, 4)
        assert sorted(version["labels"]) == ["account", "billing", "shipping", "urgent"]


_DIES = """
import os, signal, sys
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.pool import writing

writing._ROWS_A_STEP, store = 25, writing._Writer.store
def die_in_time(*arguments, left=[int(sys.argv[1])]):
    store(*arguments)
    left[0] -= 1
    if not left[0]:
        os.kill(os.getpid(), signal.SIGKILL)
writing._Writer.store = die_in_time
Store.open(Settings()).close()
"""


@pytest.mark.slow
def test_an_upgrade_that_is_killed_again_and_again_finishes(stored_by, tmp_path):
    place, _ = stored_by("a9526f7")
    statuses = []
    while 0 not in statuses:
        assert len(statuses) < 20
        command = [sys.executable, "-c", _DIES, str(4 + len(statuses) % 3)]
        statuses.append(subprocess.run(command, env=environment(**place)).returncode)
    assert set(statuses) == {-9, 0}
    whole = shutil.copytree(RELEASES / "a9526f7/store", tmp_path / "whole")
    with open_store(place) as killed, open_store({"store": whole}) as calm:
        for model in calm.models.catalog().models:
            ours, theirs = (
                {
                    key: row.model_dump(exclude={"updated_at"})
                    for key, row in pool_of(store, model).items()
                }
                for store in (killed, calm)
            )
            assert ours == theirs
