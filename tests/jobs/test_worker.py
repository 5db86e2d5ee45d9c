"""Jobs from start to end, with the worker inside the test's process."""

import os
import signal
import sys

import numpy as np
import pytest
from distributed import Client

from tagwright.errors import BundleError, InvalidInputError
from tagwright.readers import read_inline
from tagwright.runtime.jobs.worker import embedded_worker
from tagwright.schemas.spec import TrainSpec
from tagwright.settings import Settings
from tagwright.store.files.names import dataset_key
from tagwright.training import fit_tagger
from tests.support.backends import DaskCluster, free_ports
from tests.support.server import eventually
from tests.support.stores import open_store, publish, put, queue, small_dataset, stored_keys
from tests.support.workers import (
    PROMPT,
    ended,
    is_alive,
    launchers,
    submit,
    submit_endless,
    submit_evaluation,
    training_process,
)

pytestmark = pytest.mark.system


def working(place, **settings):
    return embedded_worker(Settings(**place | PROMPT | settings))


def scores(store, model, version="production"):
    tagger = store.bundles.load(store.models.bundle_id(model, version)[1])
    return tagger.score(small_dataset(seed=1).rows).probabilities


def test_training_evaluation_export_and_import(place, store, tmp_path):
    with working(place):
        trained = ended(store, submit(store, n_rows=100))
        assert (trained.status, trained.version, trained.promoted) == ("succeeded", 1, True)
        assert trained.result == store.models.version("songs", 1).report
        direct = fit_tagger(small_dataset(n_rows=100), TrainSpec(), n_jobs=1, progress=None)
        np.testing.assert_allclose(
            scores(store, "songs"), direct.score(small_dataset(seed=1).rows).probabilities
        )

        evaluated = ended(store, submit_evaluation(store, small_dataset(n_rows=30, seed=2)))
        assert (evaluated.version, evaluated.result.method, evaluated.result.n_rows) == (
            1,
            "evaluation",
            30,
        )
    with pytest.raises(InvalidInputError):
        submit_evaluation(store, read_inline(features=[[1]], labels=[["calm"]]))

    bundle = tmp_path / "bundle.zip"
    bundle.write_bytes(b"".join(store.bundles.stream(store.models.bundle_id("songs", 1)[1])[1]))
    imported = [
        store.bundles.import_file("copy", bundle, promote=flag) for flag in (False, False, True)
    ]
    assert [one.aliases for one in imported] == [["production"], [], ["production"]]
    np.testing.assert_array_equal(scores(store, "copy"), scores(store, "songs"))

    bundle.write_bytes(bundle.read_bytes()[:-100])
    with pytest.raises(BundleError):
        store.bundles.import_file("copy", bundle)
    assert len(stored_keys(store)) == 4


def test_a_cancel_ends_the_process_and_the_next_job_runs(place, store):
    with working(place):
        endless, following = submit_endless(store), submit(store)
        process = training_process()
        eventually(lambda: store.jobs.get(endless.id).progress.stage not in ("starting", "queued"))
        assert store.jobs.cancel(endless.id).status == "cancelled"
        eventually(lambda: not is_alive(process), 10)
        assert ended(store, following).status == "succeeded"
    assert list(store.models.catalog().models) == ["songs"]
    assert len(stored_keys(store)) == 1  # Its bundle. Its rows are in the pool.


def test_a_job_whose_data_is_damaged_or_gone_fails_at_once(local_place):
    with open_store(local_place) as store:
        uploads = [store.datasets.add(small_dataset(seed=seed)).id for seed in range(2)]
        jobs = [queue(store, data=upload) for upload in uploads]
        put(store, dataset_key(uploads[0]), b"not a dataset")
        store.files.delete(dataset_key(uploads[1]))
        with working(local_place):
            damaged, gone = (ended(store, job) for job in jobs)
    assert (damaged.status, damaged.attempts, gone.attempts) == ("failed", 1, 1)
    assert damaged.error.code != "internal_error"
    assert uploads[1] in gone.error.detail


def test_a_damaged_production_stops_no_successor_but_closes_the_gate(local_place):
    with open_store(local_place) as store:
        publish(store, content=b"not a bundle")
        jobs = [submit(store, promote=each) for each in ("if_better", True)]
        with working(local_place):
            gated, plain = (ended(store, job) for job in jobs)
    assert (gated.status, gated.promoted, plain.promoted) == ("succeeded", False, True)
    assert "cannot be loaded" in gated.comparison.reason


def test_a_job_past_its_time_limit_fails(local_place):
    with open_store(local_place) as store, working(local_place, job_timeout_seconds=1):
        job = ended(store, submit_endless(store))
    assert (job.status, job.attempts, job.error.code) == ("failed", 1, "timeout")
    assert "TAGWRIGHT_JOB_TIMEOUT_SECONDS" in job.error.detail


def test_a_job_past_its_memory_limit_fails(local_place):
    # The interpreter and its libraries alone take more, whatever the estimate for the data.
    with open_store(local_place) as store, working(local_place, job_memory_bytes="30MiB"):
        job = ended(store, submit_endless(store))
    assert (job.status, job.attempts, job.error.code) == ("failed", 1, "out_of_memory")
    assert "TAGWRIGHT_JOB_MEMORY_BYTES" in job.error.detail


def test_a_job_whose_process_dies_every_time_fails_with_the_reason(local_place):
    with open_store(local_place) as store, working(local_place, job_max_attempts=2):
        job = submit_endless(store)
        for attempt in (1, 2):
            eventually(lambda attempt=attempt: store.jobs.get(job.id).attempts == attempt)
            training_process().send_signal(signal.SIGUSR1)
        failed = ended(store, job)
    assert (failed.status, failed.attempts, failed.error.code) == ("failed", 2, "crashed")
    assert "SIGUSR1" in failed.error.detail


@pytest.mark.skipif(sys.platform != "linux", reason="The policies are Linux's")
@pytest.mark.parametrize(("niceness", "policy"), [(4, "SCHED_BATCH"), (19, "SCHED_IDLE")])
def test_training_gives_way_to_the_server(local_place, niceness, policy):
    with working(local_place, job_low_priority=True, job_niceness=niceness):
        [launcher] = eventually(launchers)
        eventually(lambda: os.sched_getscheduler(launcher.pid) == getattr(os, policy), 30)
        assert launcher.nice() == min(19, os.nice(0) + niceness)
    assert os.sched_getscheduler(0) == os.SCHED_OTHER


def test_a_short_job_passes_a_long_one_and_the_rest_know_their_place(local_place):
    with open_store(local_place) as store:
        with working(local_place, concurrent_jobs=2, job_cores=1):
            first = submit_endless(store)
            assert ended(store, submit(store)).status == "succeeded"
            jobs = [first, submit_endless(store, "other"), submit(store), submit(store)]
            eventually(lambda: store.jobs.get(jobs[1].id).status == "running")
            assert [store.jobs.get(job.id).queue_position for job in jobs] == [None, None, 1, 2]
        listed = store.jobs.page(status="queued").jobs
    assert [(job.queue_position, job.attempts) for job in listed] == [
        (4, 0),
        (3, 0),
        (2, 0),
        (1, 0),
    ]


def test_a_job_waits_out_a_database_outage(shared_place, postgres):
    with open_store(shared_place) as store, working(shared_place, job_lease_seconds=60):
        job = submit(store, n_rows=2000, spec=TrainSpec(algorithm="auto"))
        process = training_process()
        before_fitting = ("queued", "starting", "loading the data")
        eventually(lambda: store.jobs.get(job.id).progress.stage not in before_fitting)
        process.suspend()
        with postgres.stopped():
            process.resume()
            eventually(lambda: not is_alive(process))
        done = ended(store, job)
    assert (done.status, done.attempts) == ("succeeded", 1)


@pytest.mark.slow
def test_a_cluster_gives_the_same_models_as_local_cores(local_place, tmp_path):
    algorithms = ("bilas", "tmlc", "auto")

    def train_all(**settings):
        with working(local_place, **settings):
            for name in algorithms:
                job = ended(
                    store, submit(store, model=name, n_rows=150, spec=TrainSpec(algorithm=name))
                )
                assert job.status == "succeeded", job.error

    with open_store(local_place) as store, DaskCluster(tmp_path) as cluster:
        cluster.add_workers(2)
        train_all()
        train_all(dask_address=cluster.address)
        with Client(cluster.address, set_as_default=False) as client:
            executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert min(executed.values()) > 0
        for name in algorithms:
            np.testing.assert_allclose(scores(store, name, 2), scores(store, name, 1), atol=1e-9)


@pytest.mark.parametrize("cause", ["cannot be reached", "stopped answering"])
def test_a_job_fails_clearly_without_its_scheduler(local_place, tmp_path, cause):
    with open_store(local_place) as store, DaskCluster(tmp_path) as cluster:
        cluster.add_workers(1)
        address = (
            cluster.address if cause == "stopped answering" else f"127.0.0.1:{free_ports(1)[0]}"
        )
        with working(local_place, dask_address=address, job_lease_seconds=3, job_max_attempts=1):
            job = submit_endless(store)
            if cause == "stopped answering":
                early = ("queued", "starting", "loading the data", "joining the cluster")
                eventually(lambda: store.jobs.get(job.id).progress.stage not in early)
                cluster.scheduler.kill()
            error = ended(store, job).error
    assert error.code == "cluster_unavailable"
    assert f"{address} {cause}" in error.detail
