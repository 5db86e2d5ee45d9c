import subprocess
import sys

import pytest

from tagwright.errors import InvalidInputError
from tagwright.readers import read_inline
from tagwright.runtime.jobs.kinds.train import submit_training
from tagwright.runtime.jobs.submit import submit_demo
from tagwright.schemas.spec import TrainSpec
from tagwright.settings import Settings
from tagwright.store.jobs.jobs import NewJob
from tagwright.training.demo import DIGITS
from tests.support.stores import open_store, small_dataset, stored_keys
from tests.support.workers import submit


@pytest.fixture
def store(local_place):
    with open_store(local_place) as opened:
        yield opened


def test_a_repeated_key_returns_the_first_job_even_after_its_dataset_is_gone(store):
    dataset = store.datasets.add(small_dataset())
    first = submit(store, data=dataset.id, idempotency_key="é\x00")
    store.jobs.cancel(first.id)
    store.datasets.delete(dataset.id)
    assert submit(store, data=dataset.id, idempotency_key="é\x00").id == first.id


@pytest.mark.parametrize(
    "change", [{"model": "other"}, {"n_rows": 41}, {"promote": False}, {"spec": TrainSpec(seed=1)}]
)
def test_a_repeated_key_with_any_other_request_is_refused(store, change):
    first = submit(store, idempotency_key="key")
    assert submit(store, idempotency_key="key") == first
    with pytest.raises(InvalidInputError, match="Idempotency-Key"):
        submit(store, idempotency_key="key", **change)


def test_what_cannot_train_is_refused_with_nothing_written(store):
    with pytest.raises(InvalidInputError):
        submit(store, data=read_inline(features=[[1.0]], labels=[["a"]]))
    with pytest.raises(InvalidInputError, match="TAGWRIGHT_JOB_MEMORY_BYTES"):
        submit_training(
            store,
            Settings(job_memory_bytes=1000),
            model="songs",
            spec=TrainSpec(),
            data=small_dataset(),
        )
    assert (store.jobs.page().total, stored_keys(store)) == (0, set())


def test_the_demo_is_queued_once(store):
    assert submit_demo(store, DIGITS).model == "demo"
    assert submit_demo(store, DIGITS) is None


def test_the_worker_knows_every_kind_without_the_numerical_stack():
    code = (
        "import sys, tagwright.runtime.jobs.worker; print({'numba', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_kind_with_a_name_of_its_own_is_shown_as_one_that_clients_know(store):
    job = store.jobs.add(NewJob("train.other", "songs"), store.datasets.add(small_dataset()).id)
    assert (job.kind, store.leases.claim().kind) == ("train", "train.other")
