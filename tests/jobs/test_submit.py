import subprocess
import sys

import pytest

from tagwright.errors import InvalidInputError
from tagwright.readers import read_inline
from tagwright.schemas.requests import TrainOptions
from tagwright.schemas.spec import TrainSpec
from tagwright.service.demo import start_demos
from tagwright.service.intake import Received
from tagwright.service.training import train
from tests.support.stores import open_store, small_dataset, stored_keys
from tests.support.workers import operator, submit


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
    "change", [{"n_rows": 41}, {"promote": False}, {"spec": TrainSpec(seed=1)}]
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
        train(operator(store, job_memory_bytes=1000), Received(TrainOptions(), small_dataset()))
    assert (store.jobs.page().total, stored_keys(store)) == (0, set())


def test_each_model_has_its_own_idempotency_keys(store):
    first = submit(store, idempotency_key="key")
    assert submit(store, idempotency_key="key", model="other").id != first.id


def test_the_demos_are_queued_once(store):
    awaited = start_demos(operator(store))
    n_jobs = store.jobs.page().total
    assert start_demos(operator(store)) == awaited == ["demo-tickets", "demo", "demo-review"]
    assert store.jobs.page().total == n_jobs


def test_the_worker_knows_every_kind_without_the_numerical_stack():
    code = (
        "import sys, tagwright.runtime.jobs.worker; print({'numba', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
