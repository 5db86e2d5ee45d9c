"""A released store's records, carried forward on both databases."""

import json
import shutil
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine, func, select

from tagwright import store as store_package
from tagwright.store.database import tables
from tagwright.store.database.connection import Database
from tagwright.store.feedback import Correction
from tests.fixtures.make_release_store import RELEASES
from tests.support.stores import open_store, queue, stored_keys

RELEASE = RELEASES / "0.1.0"


def copy_records(sqlite_file, url):
    """Into the tables that the release made in PostgreSQL."""
    source, old = create_engine(f"sqlite:///{sqlite_file}"), MetaData()
    target, config = Database(url), Config()
    config.set_main_option(
        "script_location", str(Path(store_package.__file__).with_name("migrations"))
    )
    with source.connect() as reading, target.write() as writing:
        config.attributes["connection"] = writing
        command.upgrade(config, "0001")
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


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.system)])
def upgraded(request, tmp_path):
    place = {"store": shutil.copytree(RELEASE / "store", tmp_path / "store")}
    if request.param == "postgres":
        place["database_url"] = request.getfixturevalue("postgres").create_database()
        copy_records(place["store"] / "tagwright.db", place["database_url"])
    with open_store(place) as store:
        yield store


def test_a_released_store_keeps_its_records_and_gains_the_new_ones(upgraded):
    store, files = upgraded, stored_keys(upgraded)
    expected = json.loads((RELEASE / "expected.json").read_text(encoding="utf-8"))
    with store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
    jobs = store.jobs.page().jobs
    before = expected["jobs"]["jobs"]
    assert [(job.id, job.dataset) for job in jobs] == [(j["id"], j["dataset"]) for j in before]
    for upload in store.datasets.page().datasets:
        assert store.datasets.load(upload.id).summary.n_rows == upload.n_rows
    for job in jobs:
        if (job.kind, job.status) == ("train", "succeeded"):
            version = store.models.version(job.model, job.version)
            assert version.settings["algorithm"] == version.algorithm
            assert (version.data.datasets, version.data.kept) == (job.datasets, False)

    [file_id] = store.leases.claim().file_ids
    assert store.datasets.load_file(file_id).summary.n_rows > 0
    assert queue(store).id == store.jobs.page().jobs[0].id
    assert store.feedback.add("songs", 1, [Correction("a", "texts", "", [], None)]) == 1
    assert files <= stored_keys(store)
