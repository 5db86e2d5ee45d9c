import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tagwright.schemas.jobs import JobError, Progress
from tests.support.stores import finish, open_store, publish, queue, stored_keys

HALFWAY = Progress(stage="fitting", fraction=0.5)
CRASH = JobError(code="crashed", detail="It died.")


def lapsed_lease(place, **settings):
    with open_store(place, job_lease_seconds=0.01, **settings) as hasty:
        lease = hasty.leases.claim()
    time.sleep(0.03)
    return lease


def test_racing_workers_publish_each_job_once(store):
    jobs = [queue(store) for _ in range(8)]

    def work(_):
        while lease := store.leases.claim():
            assert finish(store, lease)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    done = [store.jobs.get(job.id) for job in jobs]
    assert sorted(job.version for job in done) == list(range(1, 9))
    assert {job.attempts for job in done} == {1}
    assert store.models.version("songs", "production").job_id == jobs[-1].id
    assert len(stored_keys(store)) == 8


def test_a_job_records_its_progress_and_its_end(store):
    job = queue(store)
    lease = store.leases.claim()
    assert store.leases.renew(lease, HALFWAY)
    assert store.jobs.get(job.id).progress == HALFWAY
    assert store.leases.claim() is None
    assert finish(store, lease, warnings=["Label 'sad' is never on."])
    done = store.jobs.get(job.id)
    assert (done.status, done.version, done.promoted) == ("succeeded", 1, True)
    assert (done.progress.fraction, done.warnings[-1]) == (1, "Label 'sad' is never on.")
    assert done.created_at <= done.started_at <= done.finished_at


def test_publishing_again_after_a_lost_reply_changes_nothing(store):
    queue(store)
    lease = store.leases.claim()
    assert finish(store, lease)
    assert not finish(store, lease)
    assert store.models.get("songs").n_versions == len(stored_keys(store)) == 1


@pytest.mark.parametrize("taken_over", [False, True])
def test_a_lapsed_lease_can_change_nothing(place, store, taken_over):
    job = queue(store)
    stale = lapsed_lease(place)
    fresh = store.leases.claim() if taken_over else None
    assert not store.leases.renew(stale, HALFWAY)
    assert not store.leases.hand_back(stale)
    assert not store.leases.fail(stale, CRASH)
    assert not finish(store, stale)
    assert store.models.page().total == 0

    assert finish(store, fresh or store.leases.claim())
    assert store.jobs.get(job.id).attempts == 2
    assert len(stored_keys(store)) == 1


def test_a_job_that_loses_every_worker_fails_and_lets_the_next_one_run(place, store):
    doomed, following = queue(store), queue(store)
    assert [lapsed_lease(place).job_id for _ in range(3)] == [doomed.id] * 3
    assert store.leases.claim().job_id == following.id
    failed = store.jobs.get(doomed.id)
    assert (failed.status, failed.attempts, failed.error.code) == ("failed", 3, "worker_lost")
    assert len(stored_keys(store)) == 1


def test_retries_are_bounded_and_handing_back_is_free(store):
    job = queue(store)
    queue(store, "later")
    for _ in range(5):
        assert store.leases.hand_back(store.leases.claim())
    assert store.jobs.get(job.id) == job
    for _ in range(3):
        assert store.leases.retry(store.leases.claim(), CRASH)
    failed = store.jobs.get(job.id)
    assert (failed.status, failed.error.detail) == ("failed", "It died. Attempts made: 3.")


def test_a_cancel_just_before_publishing_leaves_nothing(store):
    job = queue(store)
    lease = store.leases.claim()
    store.jobs.cancel(job.id)
    assert not finish(store, lease)
    assert (store.models.page().total, stored_keys(store)) == (0, set())
    assert store.jobs.get(job.id).status == "cancelled"


@pytest.mark.parametrize(
    ("meanwhile", "promoted"),
    [
        (lambda store: store.models.rollback("songs"), False),
        (lambda store: store.models.set_alias("songs", "production", 1), False),
        (lambda store: store.models.delete_alias("songs", "production"), False),
        (lambda store: publish(store), False),
        (lambda store: publish(store, promote=False), True),
        (lambda store: publish(store, "other"), True),
        (lambda store: store.models.set_alias("songs", "canary", 1), True),
    ],
    ids=[
        "rollback",
        "move",
        "removal",
        "later job",
        "unpromoted job",
        "other model",
        "other alias",
    ],
)
def test_a_late_job_publishes_but_never_overrides_a_newer_decision(store, meanwhile, promoted):
    publish(store)
    publish(store)
    job = queue(store)
    lease = store.leases.claim()
    meanwhile(store)
    before = store.models.get("songs").aliases.get("production")
    assert finish(store, lease)
    late = store.jobs.get(job.id)
    assert (late.status, late.promoted) == ("succeeded", promoted)
    expected = late.version if promoted else before
    assert store.models.get("songs").aliases.get("production") == expected
    assert publish(store).promoted


def test_jobs_that_finish_in_order_are_each_promoted(store):
    jobs = [queue(store), queue(store)]
    for lease in [store.leases.claim(), store.leases.claim()]:
        finish(store, lease)
    assert [store.jobs.get(job.id).promoted for job in jobs] == [True, True]
