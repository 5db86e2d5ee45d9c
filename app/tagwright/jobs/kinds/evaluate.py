"""A job that reports on a version with labelled rows."""

from contextlib import ExitStack

from tagwright.datasets import Columns, Dataset, align, load_dataset
from tagwright.jobs.resources import job_cores
from tagwright.jobs.submit import submit
from tagwright.jobs.tasks import Run
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.jobs import Job
from tagwright.schemas.report import Report
from tagwright.store import Store
from tagwright.store.jobs import NewJob
from tagwright.store.leases import Lease


def version_columns(store: Store, model: str, version: int | str) -> Columns:
    """What a version takes as input, at no cost in memory: its arrays are not loaded."""
    from tagwright.tagger import read_columns

    with store.bundles.file(store.models.bundle_id(model, version)[1]) as path:
        return read_columns(path)


def submit_evaluation(
    store: Store,
    *,
    model: str,
    version: int | str = PRODUCTION,
    data: Dataset | str,
    idempotency_key: str | None = None,
    keep_as: str | None = None,
) -> Job:
    def check(dataset: Dataset) -> NewJob:
        number, _ = store.models.bundle_id(model, version)
        align(dataset, version_columns(store, model, number))
        return NewJob("evaluate", model, version=number)

    return submit(store, ["evaluate", model, str(version)], data, check, idempotency_key, keep_as)


class Evaluate:
    def __init__(self, store: Store, lease: Lease, files: ExitStack) -> None:
        assert lease.version is not None
        _, bundle_id = store.models.bundle_id(lease.model, lease.version)
        self.bundle = files.enter_context(store.bundles.file(bundle_id))
        self.dataset = files.enter_context(store.datasets.file(lease.dataset_id))

    def perform(self, run: Run) -> Report:
        from tagwright.tagger import load
        from tagwright.training import evaluate

        tagger, dataset = load(self.bundle), load_dataset(self.dataset)
        return evaluate(tagger, dataset, n_jobs=job_cores(run.settings), progress=run.progress)

    def publish(self, store: Store, lease: Lease, result: Report) -> bool:
        return store.leases.finish(lease, result)
