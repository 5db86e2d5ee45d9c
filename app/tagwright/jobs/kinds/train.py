"""A job that trains a new version."""

from contextlib import ExitStack

from tagwright.datasets import Dataset, load_dataset
from tagwright.jobs.resources import job_memory
from tagwright.jobs.submit import submit
from tagwright.jobs.tasks import Run
from tagwright.schemas.info import ModelInfo
from tagwright.schemas.jobs import Job
from tagwright.schemas.spec import TrainSpec
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.jobs import NewJob
from tagwright.store.leases import Lease


def submit_training(
    store: Store,
    settings: Settings,
    *,
    model: str,
    spec: TrainSpec,
    data: Dataset | str,
    promote: bool = True,
    idempotency_key: str | None = None,
    keep_as: str | None = None,
) -> Job:
    from tagwright.training import check_trainable

    def check(dataset: Dataset) -> NewJob:
        # With workers elsewhere, this machine's memory says nothing. Each checks for itself.
        known = settings.embedded_worker or settings.job_memory_bytes
        check_trainable(dataset, spec, memory_limit=job_memory(settings) if known else None)
        return NewJob("train", model, spec=spec, promote=promote)

    request = ["train", model, spec.model_dump(mode="json", exclude_defaults=True), promote]
    return submit(store, request, data, check, idempotency_key, keep_as)


class Train:
    def __init__(self, store: Store, lease: Lease, files: ExitStack) -> None:
        self.spec = TrainSpec.parse(lease.spec)
        self.dataset = files.enter_context(store.datasets.file(lease.dataset_id))
        self.bundle = files.enter_context(store.scratch()) / "bundle.zip"

    def perform(self, run: Run) -> tuple[ModelInfo, int]:
        from tagwright.training import check_trainable, fit_tagger

        dataset = load_dataset(self.dataset)
        check_trainable(dataset, self.spec, memory_limit=job_memory(run.settings))
        with run.cluster_or_cores() as n_jobs:
            tagger = fit_tagger(dataset, self.spec, n_jobs=n_jobs, progress=run.progress)
        run.progress("saving", 1)
        tagger.save(self.bundle)
        return tagger.info, self.bundle.stat().st_size

    def publish(self, store: Store, lease: Lease, result: tuple[ModelInfo, int]) -> bool:
        if self.bundle.exists():  # Otherwise an earlier try has stored it.
            store.leases.write_bundle(lease, self.bundle)
            self.bundle.unlink(missing_ok=True)
        return store.leases.publish(lease, *result)
