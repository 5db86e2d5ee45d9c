"""The registry on a real store, with a second store object standing for another replica."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from tagwright.errors import NotFoundError, UnavailableError
from tagwright.runtime.serving.registry import Registry
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.database import tables
from tagwright.store.files.names import bundle_key


@pytest.fixture
def store(tmp_path):
    with Store.open(Settings(store=tmp_path / "store")) as store:
        yield store


@pytest.fixture
def publish(store, songs_bundle, tmp_path):
    """Add a version behind the registry's back, and return the path of its file."""

    def publish(model="songs", promote=True):
        (tmp_path / "bundle.zip").write_bytes(songs_bundle)
        version = store.bundles.import_file(model, tmp_path / "bundle.zip", promote=promote).version
        return tmp_path / "store" / bundle_key(store.models.bundle_id(model, version)[1])

    return publish


@pytest.fixture
def run(store):
    """Run a scenario with a registry that has just started and is following the store."""

    async def started(scenario, max_bytes):
        with closing(Registry(store, max_bytes)) as registry:
            await registry.load_aliases()
            following = asyncio.create_task(registry.follow())
            await scenario(registry)
            assert not following.done()
            following.cancel()

    return lambda scenario, max_bytes=10**9: asyncio.run(started(scenario, max_bytes))


async def serves(registry, version):
    async with asyncio.timeout(10):
        while (await registry.get("songs")).version != version:
            await asyncio.sleep(0.02)


def test_changes_elsewhere_are_followed_and_named_versions_found_at_once(run, publish):
    async def scenario(registry):
        publish()
        assert (await registry.get("songs")).version == 1
        publish()
        assert (await registry.get("songs", 2)).version == 2
        await serves(registry, 2)

    run(scenario)


def test_concurrent_misses_share_one_load(run, publish):
    async def scenario(registry):
        publish()
        loaded = await asyncio.gather(*(registry.get("songs", 1) for _ in range(10)))
        assert len({id(one.tagger) for one in loaded}) == 1

    run(scenario)


def test_a_damaged_version_never_goes_live_even_after_a_restart(run, publish):
    publish()
    publish("other")

    async def after_restart(registry):
        assert (await registry.get("songs")).version == 1
        assert (await registry.get("other")).version == 1
        assert list(registry.load_errors("songs")) == [2]
        with pytest.raises(UnavailableError, match="Version 2 of 'songs' cannot be loaded"):
            await registry.get("songs", 2)

    async def while_running(registry):
        publish().write_bytes(b"PK")
        await registry.settle()
        await after_restart(registry)

    run(while_running)
    run(after_restart)


def test_a_version_that_an_outage_held_back_goes_live_when_it_ends(run, publish, tmp_path):
    publish()

    async def scenario(registry):
        publish()
        (tmp_path / "store").rename(tmp_path / "away")
        await asyncio.gather(registry.settle(), return_exceptions=True)
        assert (await registry.get("songs")).version == 1
        assert "Loaded models still" in await registry.not_ready()
        assert await registry.not_ready(check_store=False) is None
        (tmp_path / "away").rename(tmp_path / "store")
        await serves(registry, 2)
        assert registry.load_errors("songs") == {}
        assert await registry.not_ready() is None

    run(scenario)


def test_loaded_versions_answer_while_the_database_is_broken(run, publish, tmp_path):
    publish()

    def rename_table(old, new):
        with closing(sqlite3.connect(tmp_path / "store" / "tagwright.db")) as database:
            database.execute(f"ALTER TABLE {old} RENAME TO {new}")

    async def scenario(registry):
        rename_table(tables.store.name, "hidden")
        await asyncio.sleep(0.7)
        assert (await registry.get("songs")) is (await registry.get("songs", 1))
        rename_table("hidden", tables.store.name)
        publish()
        await serves(registry, 2)

    run(scenario)


def test_the_size_limit_spares_only_what_an_alias_names(run, publish):
    for promote in (True, False, False):
        publish(promote=promote)

    async def scenario(registry):
        first, second, _ = [await registry.get("songs", version) for version in (1, 2, 3)]
        assert await registry.get("songs", 1) is first
        assert await registry.get("songs", 2) is not second

    run(scenario, max_bytes=1)


def test_a_model_deleted_elsewhere_stops_answering(run, publish, store):
    publish()

    async def scenario(registry):
        store.models.delete("songs", force=True)
        with pytest.raises(NotFoundError):
            await serves(registry, None)

    run(scenario)
