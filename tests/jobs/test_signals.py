"""`tagwright worker` and `tagwright serve` under real signals."""

import signal
from contextlib import ExitStack

import pytest

from tests.support.server import eventually, running_server, songs
from tests.support.stores import stored_keys
from tests.support.workers import (
    ended,
    is_alive,
    start_worker,
    submit,
    submit_endless,
    training_process,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def start(place, tmp_path):
    with ExitStack() as workers:
        yield lambda **settings: workers.enter_context(
            start_worker(place, tmp_path / "log", **settings)
        )


def held_mid_job(worker):
    process = training_process(worker.popen.pid)
    process.suspend()
    return process


def test_sigterm_to_every_process_hands_the_job_back_at_no_cost(store, start):
    job, worker = submit_endless(store), start()
    process = training_process(worker.popen.pid)
    launcher = process.parent()
    process.terminate()
    launcher.terminate()
    assert worker.end(signal.SIGTERM) == 0
    assert store.jobs.get(job.id) == job
    eventually(lambda: not is_alive(process) and not is_alive(launcher), 10)


@pytest.mark.parametrize("place", ["local"], indirect=True)
def test_sigkill_leaves_no_process_behind(store, start):
    submit_endless(store)
    worker = start()
    process = training_process(worker.popen.pid)
    launcher = process.parent()
    worker.end(signal.SIGKILL)
    eventually(lambda: not is_alive(process) and not is_alive(launcher), 10)


def test_a_killed_workers_job_publishes_once_and_no_other_worker_takes_it_early(store, start):
    job, holder = submit(store, n_rows=2000), start(job_lease_seconds=3)
    held_mid_job(holder)
    start()
    assert ended(store, submit(store, model="other")).status == "succeeded"
    untouched = store.jobs.get(job.id)
    assert (untouched.status, untouched.attempts) == ("running", 1)

    holder.end(signal.SIGKILL)
    done = ended(store, job)
    assert (done.status, done.attempts, done.version) == ("succeeded", 2, 1)
    assert store.models.get("songs").n_versions == 1


def test_a_worker_paused_past_its_lease_cannot_publish(store, start):
    job, paused = submit(store, n_rows=2000), start(job_lease_seconds=3)
    process = held_mid_job(paused)
    with store.database.write():  # So that it is not frozen with SQLite's lock in its hand.
        paused.popen.send_signal(signal.SIGSTOP)
    process.resume()
    start()
    done = ended(store, job)
    eventually(lambda: not is_alive(process))

    paused.popen.send_signal(signal.SIGCONT)
    paused.wait_until(lambda: "taken over" in paused.output())
    assert store.jobs.get(job.id) == done
    assert (done.attempts, store.models.get("songs").n_versions, len(stored_keys(store))) == (
        2,
        1,
        1,  # Its bundle. Its rows are in the pool.
    )


def test_a_killed_servers_job_publishes_once_after_a_restart(tmp_path):
    with running_server(tmp_path, job_lease_seconds=3) as server:
        queued = server.http.post("/train", json=songs(2000))
        process = training_process(server.process.pid)
        server.process.kill()
    with running_server(tmp_path) as server:
        job = server.finish(queued)
    assert (job["status"], job["attempts"], job["version"]) == ("succeeded", 2, 1)
    assert not is_alive(process)
