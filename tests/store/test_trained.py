"""What may happen between the start of a retraining and its end."""

import pytest

from tagwright.readers import read_inline
from tagwright.schemas.comparison import Comparison
from tagwright.schemas.models import VersionData
from tagwright.service.erasing import erase_row
from tagwright.service.feedback import delete_feedback
from tagwright.store.jobs.jobs import NewJob
from tagwright.store.jobs.repeats import Repeatable
from tagwright.store.jobs.trained import Trained
from tagwright.store.pool.changes import read_state
from tagwright.store.pool.writing import Write, write_rows
from tests.support.stores import add_job, finish, model_info, publish, queue
from tests.support.workers import operator


def send(store, row_id):
    rows = read_inline(texts=[f"the text of {row_id}"], labels=[["calm"]], ids=[row_id])
    write_rows(store.database, Write("songs", "feedback", "ana", rows), lambda *_: None)


def delete(store, row_id):
    delete_feedback(operator(store), "songs", row_id)


def ask(store, request="a", *, skip_unchanged=False):
    asked = Repeatable(request, skip_unchanged=skip_unchanged)
    return add_job(store, NewJob("train", "songs", {}, True, True, in_turn=True, repeatable=asked))


def start(store, *, passed=True):
    """Claim a job as a worker does. Returns the call that publishes it."""
    lease, (against, _) = store.leases.claim(), store.models.bundle_id("songs", "production")
    comparison = Comparison(against=against, metric="micro_f1", verdict="better", reason="Ahead.")
    with store.database.read() as connection:
        pool = read_state(connection, "songs")
    data = VersionData(retrained_from=against)
    trained = Trained(model_info(), 1, data=data, pool=pool, comparison=comparison, passed=passed)
    return lambda: store.leases.publish(lease, trained) and store.jobs.get(lease.job_id)


@pytest.fixture(autouse=True)
def two_versions(store):
    publish(store)
    publish(store)
    send(store, "old")


@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [
        (lambda store: send(store, "new"), "Ahead."),
        (lambda store: send(store, "old"), "Ahead."),
        (lambda store: delete(store, "old"), "taken back"),
        (lambda store: delete(store, None), "taken back"),
        (lambda store: store.models.rollback("songs"), "moved while the job ran"),
        (lambda store: publish(store), "moved while the job ran"),
        (lambda store: store.models.set_alias("songs", "production", 2), "was moved after"),
    ],
)
def test_a_verdict_stands_only_while_its_grounds_do(store, meanwhile, reason):
    ask(store)
    end = start(store)
    meanwhile(store)
    job = end()
    assert (job.status, job.promoted) == ("succeeded", reason == "Ahead.")
    assert reason in job.comparison.reason
    assert (store.models.get("songs").aliases["production"] == job.version) == job.promoted


def test_a_job_starts_again_if_a_row_is_erased_while_it_runs(store):
    ask(store)
    end = start(store)
    erase_row(operator(store), "songs", "old")
    job = end()
    assert (job.status, job.attempts, store.models.get("songs").latest) == ("queued", 0, 2)
    assert start(store)().promoted


def test_a_gated_job_waits_for_its_models_earlier_jobs_and_holds_up_no_other(store):
    earlier, gated, other = queue(store), ask(store), queue(store, "other")
    of_other, first = store.leases.claim(), store.leases.claim()
    assert (first.job_id, of_other.job_id) == (earlier.id, other.id)
    assert store.leases.claim() is None
    finish(store, first)
    assert store.leases.claim().job_id == gated.id


def test_asking_again_queues_no_work_that_is_under_way(store):
    first = ask(store)
    start(store)
    assert ask(store).id == first.id
    send(store, "new")
    second = ask(store)
    send(store, "newer")
    assert ask(store).id == second.id != first.id
    assert ask(store, "other settings").id != second.id
    store.models.rollback("songs")  # From here on, `second` may not promote.
    assert ask(store).id != second.id


@pytest.mark.parametrize("passed", [True, False])
def test_an_unchanged_retraining_is_skipped_on_request(store, passed):
    first = ask(store)
    start(store, passed=passed)()
    assert ask(store, skip_unchanged=True).id == first.id
    again = ask(store)
    assert store.jobs.cancel(again.id).id != first.id
    delete(store, "old")
    assert ask(store, skip_unchanged=True).status == "queued"
