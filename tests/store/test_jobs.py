from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tagwright.errors import BusyError, ConflictError, InvalidInputError, NotFoundError
from tagwright.readers import fingerprint
from tagwright.store.jobs.repeats import Repeatable
from tests.support.stores import finish, open_store, publish, put, queue, small_dataset, stored_keys


def at_once(count, action):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda _: action(), range(count)))


def test_an_upload_comes_back_as_it_went_in(store):
    dataset = small_dataset()
    first = store.datasets.add(dataset, filename="songs\x00.csv")
    second = store.datasets.add(small_dataset(n_rows=7))
    assert (first.filename, first.n_rows, first.labels) == (
        "songs\x00.csv",
        40,
        dataset.label_names,
    )
    assert fingerprint(store.datasets.load(first.id)) == fingerprint(dataset)
    assert store.datasets.page().datasets == [second, first]


def test_equal_uploads_share_a_file_that_goes_with_the_last_of_them(store):
    first, second = (store.datasets.add(small_dataset(), filename=name) for name in "ab")
    assert (first.id != second.id, second.filename, len(stored_keys(store))) == (True, "b", 1)
    store.datasets.delete(first.id)
    assert fingerprint(store.datasets.load(second.id)) == fingerprint(small_dataset())
    store.datasets.delete(second.id)
    assert stored_keys(store) == set()


@pytest.mark.parametrize("harm", [put, lambda store, key: store.files.delete(key)])
def test_an_upload_never_shares_a_file_that_is_damaged_or_lost(store, harm):
    store.datasets.add(small_dataset())
    harm(store, *stored_keys(store))
    assert store.datasets.load(store.datasets.add(small_dataset()).id).summary.n_rows == 40


def test_rows_survive_the_deletion_of_their_twin_while_they_are_being_stored(store):
    twin = store.datasets.add(small_dataset())
    with store.datasets.staged(small_dataset()) as staged:
        store.datasets.delete(twin.id)
        job = queue(store, data=staged, keep_as="songs.csv")
    assert store.datasets.load(job.dataset).summary.n_rows == 40


def test_an_upload_stays_while_a_job_needs_it(store):
    dataset = store.datasets.add(small_dataset())
    job = queue(store, data=dataset.id)
    assert job.dataset == dataset.id
    with pytest.raises(ConflictError, match=job.id):
        store.datasets.delete(dataset.id)
    store.jobs.cancel(job.id)
    assert store.datasets.load(dataset.id).summary.n_rows == 40
    store.datasets.delete(dataset.id)
    assert stored_keys(store) == set()
    with pytest.raises(NotFoundError):
        queue(store, data=dataset.id)


def test_inline_rows_go_with_their_job_unless_kept(store):
    inline = queue(store)
    with store.datasets.staged(small_dataset(seed=1)) as staged:
        kept = queue(store, data=staged, keep_as="songs.csv")
    assert (inline.dataset, len(stored_keys(store))) == (None, 2)
    store.jobs.cancel(inline.id)
    store.jobs.cancel(kept.id)
    assert [(one.id, one.filename) for one in store.datasets.page().datasets] == [
        (kept.dataset, "songs.csv")
    ]
    assert len(stored_keys(store)) == 1


def test_one_idempotency_key_makes_one_job_however_it_races(store):
    jobs = at_once(6, lambda: queue(store, repeatable=Repeatable("request", "key")))
    assert len({job.id for job in jobs}) == store.jobs.page().total == len(stored_keys(store)) == 1
    with pytest.raises(InvalidInputError, match=jobs[0].id) as refusal:
        queue(store, repeatable=Repeatable("another request", "key"))
    assert refusal.value.code == "idempotency_mismatch"


def test_the_queue_limit_holds_under_a_race_and_counts_only_waiting_jobs(place):
    def try_to_queue():
        with suppress(BusyError):
            queue(store)

    with open_store(place, max_queued_jobs=3) as store:
        first = queue(store, repeatable=Repeatable("request", "key"))
        at_once(6, try_to_queue)
        assert (store.jobs.page().total, len(stored_keys(store))) == (3, 1)
        with pytest.raises(BusyError, match="TAGWRIGHT_MAX_QUEUED_JOBS"):
            store.jobs.check_room()
        assert queue(store, repeatable=Repeatable("request", "key")).id == first.id
        store.leases.claim()
        assert queue(store).status == "queued"


def test_models_take_turns_so_that_a_long_queue_starves_nobody(store):
    many = [queue(store, "busy") for _ in range(4)]
    finish(store, store.leases.claim())
    others = [queue(store, "quiet"), queue(store, "quiet"), queue(store, "new")]
    expected = [others[0], others[2], many[1], others[1], many[2], many[3]]
    assert [store.jobs.get(job.id).queue_position for job in expected] == [1, 2, 3, 4, 5, 6]
    for job in expected:
        lease = store.leases.claim()
        assert lease.job_id == job.id
        finish(store, lease)


def test_cancel_is_repeatable_and_agrees_with_the_record(store):
    finished = publish(store)
    running = queue(store)
    store.leases.claim()
    queued = queue(store)
    for job, status in ((queued, "cancelled"), (running, "cancelled"), (finished, "succeeded")):
        answer = store.jobs.cancel(job.id)
        assert answer.status == status
        assert answer.finished_at >= answer.created_at
        assert answer == store.jobs.cancel(job.id) == store.jobs.get(job.id)
    assert store.leases.claim() is None


def test_jobs_are_listed_newest_first_and_counted(store):
    done = publish(store, "a")
    first, second, other = queue(store, "a"), queue(store, "a"), queue(store, "b")
    assert [job.id for job in store.jobs.page().jobs] == [other.id, second.id, first.id, done.id]
    page = store.jobs.page(1, 1, model="a", status="queued")
    # Model "a" has had a turn, so the job of "b" goes before it.
    assert (page.jobs, page.total) == ([first.model_copy(update={"queue_position": 2})], 2)
    assert store.jobs.counts() == {("a", "succeeded"): 1, ("a", "queued"): 2, ("b", "queued"): 1}


def test_unknown_ids_are_not_found(store):
    for read in (store.jobs.get, store.jobs.cancel, store.datasets.load, store.datasets.delete):
        for unknown in ("0" * 32, "../tagwright.db", "\x00", "\ud800"):
            with pytest.raises(NotFoundError):
                read(unknown)
