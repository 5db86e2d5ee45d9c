import pytest

from tagwright.errors import BundleError, ConflictError, InvalidInputError, NotFoundError
from tagwright.store.files.names import bundle_key
from tagwright.store.jobs.jobs import NewJob
from tests.support.stores import add_job, open_store, publish, queue, stored_keys


def production(store):
    return store.models.get("songs").aliases.get("production")


def test_version_ten_is_later_than_version_nine(store):
    for _ in range(10):
        publish(store)
    model = store.models.get("songs")
    assert [version.version for version in model.versions] == list(range(1, 11))
    assert model.latest == store.models.version("songs", "latest").version == 10
    assert model.versions[-1].aliases == ["production"]


def test_a_version_is_unchanged_by_later_ones_and_by_reopening(place, store):
    labels = ["z", "10", "2", "a\x00", "<b>é"]
    publish(store, labels=labels, description="nul \x00", content=b"first")
    publish(store, labels=["other"], content=b"second")
    with open_store(place) as reopened:
        first = reopened.models.version("songs", "1")
        size, chunks = reopened.bundles.stream(reopened.models.bundle_id("songs", 1)[1])
        assert (size, b"".join(chunks)) == (5, b"first")
    assert (first.labels, first.description, first.size_bytes) == (labels, "nul \x00", 5)


def test_rollback_walks_back_through_history_past_deleted_versions(store):
    for _ in range(4):
        publish(store)
    store.models.set_alias("songs", "production", 2)
    store.models.delete_version("songs", 3)
    assert store.models.catalog().models["songs"].fallbacks == (4, 1)
    assert store.models.rollback_target("songs") == 4
    assert [store.models.rollback("songs").aliases["production"] for _ in range(3)] == [4, 2, 1]
    with pytest.raises(ConflictError, match="no earlier version"):
        store.models.rollback("songs")


def test_rollback_restores_a_deleted_alias_and_ignores_moves_to_the_same_version(store):
    publish(store)
    publish(store)
    store.models.set_alias("songs", "production", 2)
    store.models.delete_alias("songs", "production")
    assert production(store) is None
    assert [store.models.rollback("songs").aliases["production"] for _ in range(2)] == [2, 1]


def test_what_an_alias_names_cannot_be_deleted(store):
    publish(store, promote=False)
    store.models.set_alias("songs", "canary", 1)
    with pytest.raises(ConflictError, match="canary"):
        store.models.delete_version("songs", 1)
    with pytest.raises(ConflictError, match="force"):
        store.models.delete("songs")
    store.models.delete_alias("songs", "canary")
    store.models.delete_version("songs", 1)
    assert store.models.page().total == 0
    assert stored_keys(store) == set()


def test_a_version_under_evaluation_cannot_be_deleted(store):
    publish(store, promote=False)
    job = add_job(store, NewJob("evaluate", "songs", version=1))
    for delete in (
        lambda: store.models.delete_version("songs", 1),
        lambda: store.models.delete("songs"),
    ):
        with pytest.raises(ConflictError, match=job.id):
            delete()
    store.jobs.cancel(job.id)
    store.models.delete("songs")


def test_a_deleted_name_starts_afresh_with_new_numbers(store):
    publish(store)
    publish(store)
    publish(store, "other")
    old = store.models.catalog().models["songs"].bundles
    waiting = queue(store)
    store.models.delete("songs", force=True)
    assert store.jobs.get(waiting.id).status == "cancelled"
    assert stored_keys(store) == {bundle_key(store.models.bundle_id("other", 1)[1])}
    with pytest.raises(NotFoundError, match="deleted"):
        store.bundles.stream(old[1])

    assert publish(store).version == 3
    entry = store.models.catalog().models["songs"]
    assert (list(entry.bundles), entry.aliases, entry.fallbacks) == ([3], {"production": 3}, ())


def test_a_model_can_be_called_off_before_its_first_version(store):
    job = queue(store)
    store.models.delete("songs", force=True)
    assert store.jobs.get(job.id).status == "cancelled"
    with pytest.raises(NotFoundError):
        store.models.delete("songs", force=True)


def test_the_revision_follows_the_catalog_and_nothing_else(store):
    models = store.models
    seen = [models.revision()]
    for change in (
        lambda: publish(store),
        lambda: publish(store, promote=False),
        lambda: models.set_alias("songs", "production", 2),
        lambda: models.set_alias("songs", "canary", 2),
        lambda: models.delete_alias("songs", "canary"),
        lambda: models.rollback("songs"),
        lambda: models.delete_version("songs", 2),
        lambda: models.delete("songs", force=True),
    ):
        change()
        assert models.revision() not in seen
        seen.append(models.revision())
    store.jobs.cancel(queue(store).id)
    assert models.catalog().revision == seen[-1]


def test_models_are_paged_by_name(store):
    for name in ("c", "a", "b"):
        publish(store, name)
    page = store.models.page(1, 1)
    assert ([model.name for model in page.models], page.total) == (["b"], 3)
    assert store.models.page(10**30, 10**30).models == []


def test_odd_names_and_numbers_get_clear_errors(store):
    publish(store)
    for name in ("../x", "Songs", "a" * 300, "songs\n", "a\x00", "\ud800", ""):
        with pytest.raises(InvalidInputError, match="cannot name a model"):
            store.models.get(name)
        with pytest.raises(InvalidInputError, match="cannot name a model"):
            queue(store, name)
    for ref in (0, -1, 10**30, "9" * 5000, "²", "\x00", "prod"):
        with pytest.raises(NotFoundError):
            store.models.version("songs", ref)
    for alias in ("latest", "1st", "Big", "a\x00"):
        with pytest.raises(InvalidInputError):
            store.models.set_alias("songs", alias, 1)
    with pytest.raises(NotFoundError, match="no model 'song'"):
        store.models.get("song")
    assert len(stored_keys(store)) == 1


def test_a_lost_file_is_named(store):
    publish(store)
    _, bundle_id = store.models.bundle_id("songs", "production")
    store.files.delete(bundle_key(bundle_id))
    for read in (store.bundles.stream, store.bundles.load):
        with pytest.raises(BundleError, match=f"{bundle_id}.* is missing"):
            read(bundle_id)
