"""What may happen between the start of a retraining and its end."""

import pytest

from tagwright.schemas.comparison import Comparison
from tagwright.schemas.models import VersionData
from tagwright.store.feedback import Correction
from tagwright.store.jobs.jobs import NewJob
from tagwright.store.jobs.repeats import Routine
from tagwright.store.jobs.trained import Gate, Trained
from tests.support.stores import finish, model_info, publish, queue


def send(store, row_id):
    version, _ = store.models.bundle_id("songs", "production")
    store.feedback.add("songs", version, [Correction(row_id, "texts", "text", ["calm"], None)])


def ask(store, request="a", *, skip_unchanged=False):
    routine = Routine(request, skip_unchanged)
    return store.jobs.add(NewJob("train", "songs", promote=True, in_turn=True, routine=routine))


def start(store, folder, *, passed=True):
    """Claim a job as a worker does. Returns the call that publishes it."""
    lease, (against, _) = store.leases.claim(), store.models.bundle_id("songs", "production")
    comparison = Comparison(against=against, metric="micro_f1", verdict="better", reason="Ahead.")
    trained = Trained(
        model_info(),
        1,
        data=VersionData(retrained_from=against),
        feedback=store.feedback.snapshot("songs", folder),
        gate=Gate(comparison, passed),
    )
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
        (lambda store: store.feedback.delete("songs", "old"), "Feedback was deleted"),
        (lambda store: store.feedback.delete_all("songs"), "Feedback was deleted"),
        (lambda store: store.models.rollback("songs"), "moved while the job ran"),
        (lambda store: publish(store), "moved while the job ran"),
        (lambda store: store.models.set_alias("songs", "production", 2), "was moved after"),
    ],
)
def test_a_ruling_stands_only_while_its_grounds_do(store, tmp_path, meanwhile, reason):
    ask(store)
    end = start(store, tmp_path)
    meanwhile(store)
    job = end()
    assert (job.status, job.promoted) == ("succeeded", reason == "Ahead.")
    assert reason in job.comparison.reason
    assert (store.models.get("songs").aliases["production"] == job.version) == job.promoted


def test_a_gated_job_waits_for_its_models_earlier_jobs_and_holds_up_no_other(store):
    earlier, gated, other = queue(store), ask(store), queue(store, "other")
    first = store.leases.claim()
    assert (first.job_id, store.leases.claim().job_id) == (earlier.id, other.id)
    assert store.leases.claim() is None
    finish(store, first)
    assert store.leases.claim().job_id == gated.id


def test_asking_again_queues_no_work_that_is_under_way(store, tmp_path):
    first = ask(store)
    start(store, tmp_path)
    assert ask(store).id == first.id
    send(store, "new")
    second = ask(store)
    send(store, "newer")
    assert ask(store).id == second.id != first.id
    assert ask(store, "other settings").id != second.id
    store.models.rollback("songs")  # From here on, `second` may not promote.
    assert ask(store).id != second.id


@pytest.mark.parametrize("passed", [True, False])
def test_an_unchanged_retraining_is_skipped_on_request(store, tmp_path, passed):
    first = ask(store)
    start(store, tmp_path, passed=passed)()
    assert ask(store, skip_unchanged=True).id == first.id
    again = ask(store)
    assert store.jobs.cancel(again.id).id != first.id
    store.feedback.delete("songs", "old")
    assert ask(store, skip_unchanged=True).status == "queued"
