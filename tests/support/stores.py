"""Fixtures that run a test on both kinds of store, and short ways to fill one."""

import tempfile
import time
from dataclasses import replace
from unittest.mock import patch

import pytest

from tagwright.readers import read_inline
from tagwright.schemas.info import ModelInfo
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.jobs.jobs import NewJob
from tagwright.store.jobs.trained import Trained
from tagwright.store.pool.changes import add_model
from tests.support.backends import Postgres, Seaweed
from tests.support.server import songs


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    with Seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@pytest.fixture
def local_place(tmp_path):
    return {"store": tmp_path / "store"}


@pytest.fixture
def shared_place(postgres, seaweed):
    return {"database_url": postgres.create_database(), **seaweed.new_place()}


@pytest.fixture(params=["local", pytest.param("shared", marks=pytest.mark.system)])
def place(request):
    """The settings of an empty store: SQLite with a folder, or PostgreSQL with S3."""
    return request.getfixturevalue(f"{request.param}_place")


@pytest.fixture
def store(place):
    with open_store(place) as opened:
        yield opened


def open_store(place, **settings):
    return Store.open(Settings(**place, **settings))


def collect_at_once(place, **settings):
    """Collect with next to no grace period, and return how many files and folders that took.

    A bucket's scratch is in the machine's temporary folder, where other tests keep theirs.
    """
    time.sleep(0.05)
    with (
        tempfile.TemporaryDirectory() as private,
        patch("tempfile.tempdir", private),
        open_store(place, orphan_grace_seconds=0.01, **settings) as store,
    ):
        return store.collect()


def small_dataset(**options):
    return read_inline(**songs(**options))


def stored_keys(store):
    return {*store.files.modified("bundles"), *store.files.modified("datasets")}


def put(store, key, content=b"content"):
    with store.scratch() as folder:
        (folder / "file").write_bytes(content)
        store.files.put(key, folder / "file")


def add_job(store, new):
    with store.database.write() as connection:
        add_model(connection, new.model, present=False)
        return store.jobs.add(connection, new)


def queue(store, model="songs", *, promote=True, data=None, **fields):
    new = NewJob("train", model, spec={}, promote=promote, **fields)
    if data is not None:
        return add_job(store, replace(new, data=[data]))
    with store.datasets.staged(small_dataset()) as staged:
        return add_job(store, replace(new, data=[staged]))


def finish(store, lease, content=b"bundle", **fields):
    """Publish as a worker does. The store never looks inside a job's bundle."""
    with store.scratch() as folder:
        (folder / "bundle").write_bytes(content)
        store.leases.write_bundle(lease, folder / "bundle")
    return store.leases.publish(lease, Trained(model_info(**fields), len(content)))


def publish(store, model="songs", *, promote=True, **fields):
    job = queue(store, model, promote=promote)
    assert finish(store, store.leases.claim(), **fields)
    return store.jobs.get(job.id)


def model_info(labels=("calm", "sad"), description=None, warnings=()):
    return ModelInfo(
        algorithm="bilas",
        params={},
        scaling="none",
        budgets={},
        optimize="micro_f1",
        seed=0,
        description=description,
        labels=labels,
        cuts=None,
        n_rows=40,
        n_features=4,
        columns=None,
        ignored_columns=[],
        report=None,
        warnings=warnings,
        data_fingerprint="0",
        training_seconds=0,
    )
