import queue
import time

import pytest
from distributed import Client
from joblib import Parallel, delayed
from joblib.parallel import ThreadingBackend

from tagwright.algorithms.parallel import Work
from tagwright.errors import InvalidInputError, UnavailableError
from tagwright.runtime.jobs.cluster import call_in, on_cluster
from tests.support import cluster_tasks as tasks
from tests.support.backends import DaskCluster, Process
from tests.support.compose import ROOT
from tests.support.server import eventually

pytestmark = pytest.mark.system

EVERYWHERE = Work(n_jobs=-1)


@pytest.fixture(scope="module")
def _running_cluster(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask")) as running:
        yield running


@pytest.fixture
def cluster(_running_cluster):
    """With two workers, whatever earlier tests did to theirs."""
    _running_cluster.add_workers(2 - len(_running_cluster.workers))
    return _running_cluster


def joined(cluster, patience=60, on_lost=print):
    return on_cluster(cluster.address, patience, on_lost=on_lost)


def test_joblib_still_keeps_a_batchs_call_where_we_look():
    calls = []

    class Recording(ThreadingBackend):
        def submit(self, batch, callback):
            calls.append(call_in(batch))
            return super().submit(batch, callback)

    Parallel(2, backend=Recording())([delayed(int)("11", base=2)])
    assert calls == [(int, ("11",), {"base": 2})]


def test_dask_still_tells_a_running_task_that_it_is_cancelled(cluster, tmp_path):
    with Client(cluster.address, set_as_default=False) as client:
        future = client.submit(tasks.wait_for_cancel, tmp_path)
        eventually((tmp_path / "wanted").exists, 60)
        assert not (tmp_path / "cancelled").exists()
        future.cancel()
        eventually((tmp_path / "cancelled").exists, 20)


def test_tasks_use_every_worker_and_the_shared_argument_reaches_each_once(cluster, tmp_path):
    with joined(cluster):
        results = list(EVERYWHERE.map(tasks.square_slowly, tasks.Counted(tmp_path), range(40)))
    pids = sorted(worker.popen.pid for worker in cluster.workers)
    assert [square for square, _ in results] == [number**2 for number in range(40)]
    assert sorted({pid for _, pid in results}) == pids
    assert sorted(map(int, (tmp_path / "arrivals").read_text().split())) == pids


def test_losing_every_holder_of_the_shared_argument_loses_nothing(cluster, tmp_path):
    with joined(cluster):
        results = EVERYWHERE.map(tasks.square_slowly, tasks.Counted(tmp_path), range(30))
        first = next(results)
        while cluster.workers:
            cluster.workers.pop().kill()
        [successor] = cluster.add_workers(1)
        squares, pids = zip(first, *results, strict=True)
    assert list(squares) == [number**2 for number in range(30)]
    assert pids[-1] == successor.popen.pid


def test_an_error_in_a_task_keeps_its_type_and_code(cluster):
    with joined(cluster), pytest.raises(InvalidInputError, match="Not three") as refusal:
        list(EVERYWHERE.map(tasks.refuse_three, None, range(20)))
    assert refusal.value.code == "three"


def test_killing_the_jobs_process_stops_even_the_tasks_that_have_begun(cluster, tmp_path):
    def is_quiet():
        before = [path.stat().st_size for path in tmp_path.glob("ticks-*")]
        time.sleep(1)
        return before == [path.stat().st_size for path in tmp_path.glob("ticks-*")]

    command = ["python", "-m", tasks.__name__, cluster.address, tmp_path]
    with Process(command, tmp_path / "log", cwd=ROOT) as job:
        job.wait_until(lambda: len(list(tmp_path.glob("ticks-*"))) == 2)
        assert not is_quiet()
    eventually(is_quiet, 20)


def test_the_loss_of_all_workers_is_reported(cluster):
    reports = queue.Queue()
    with joined(cluster, patience=2, on_lost=reports.put):
        while cluster.workers:
            cluster.workers.pop().kill()
        assert "lost all its workers" in reports.get(timeout=30).detail
    with pytest.raises(UnavailableError, match="has no workers"), joined(cluster, patience=2):
        pass
