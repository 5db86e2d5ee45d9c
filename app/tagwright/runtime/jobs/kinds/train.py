"""A job that trains a new version, and judges it against `production` if it may take its place."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from tagwright.errors import NotFoundError
from tagwright.readers import join, load_dataset, save_dataset
from tagwright.rows.dataset import Dataset
from tagwright.rows.labels import check_label_count
from tagwright.runtime.jobs.encoding import Encoding
from tagwright.runtime.jobs.incumbent import Incumbent, not_compared
from tagwright.runtime.jobs.resources import job_memory
from tagwright.runtime.jobs.submit import Data, submit
from tagwright.runtime.jobs.tasks import Run
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.jobs import Job
from tagwright.schemas.models import AbsentLabels, VersionData
from tagwright.schemas.requests import IF_BETTER, Promote, TrainPlan
from tagwright.schemas.spec import TrainSpec
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.jobs.jobs import NewJob
from tagwright.store.jobs.leases import Lease
from tagwright.store.jobs.trained import Gate, Trained
from tagwright.store.uploads import StagedFile


def submit_training(
    store: Store,
    settings: Settings,
    *,
    model: str,
    spec: TrainSpec,
    data: Data,
    promote: Promote = True,
    absent_labels: AbsentLabels = "negative",
    keep_data: bool = True,
    idempotency_key: str | None = None,
    keep_as: str | None = None,
) -> Job:
    plan = TrainPlan(**dict(spec), absent_labels=absent_labels, keep_data=keep_data)
    request = ["train", model, plan.model_dump(mode="json", exclude_defaults=True), promote]
    plan.promote = promote

    def check(parts: list[Dataset]) -> NewJob:
        dataset = join(parts, absent_labels)
        check_in_advance(store, dataset, spec, settings)
        return new_training("train", model, plan, dataset)

    return submit(
        store, model, request, data, check, idempotency_key, keep_as if keep_data else None
    )


def check_in_advance(store: Store, dataset: Dataset, spec: TrainSpec, settings: Settings) -> None:
    from tagwright.training import check_trainable

    if spec.encoder is not None:
        store.encoders.table.find(spec.encoder)
    check_label_count(len(dataset.label_names), settings.max_labels)
    # With workers elsewhere, this machine's memory says nothing. Each checks for itself.
    known = settings.embedded_worker or settings.job_memory_bytes
    check_trainable(dataset, spec, memory_limit=job_memory(settings) if known else None)


def new_training(kind: str, model: str, plan: TrainPlan, dataset: Dataset) -> NewJob:
    # A comparison with a version that an earlier job is about to replace would be wasted.
    in_turn = plan.promote == IF_BETTER
    warnings = tuple(dataset.summary.warnings)
    spec = plan.model_dump(mode="json")
    return NewJob(kind, model, spec, bool(plan.promote), in_turn=in_turn, warnings=warnings)


class Train:
    def __init__(self, store: Store, lease: Lease, files: ExitStack) -> None:
        self.folder = files.enter_context(store.scratch())
        self.file_ids = lease.file_ids
        self.incumbent: Incumbent | None = None
        self.earlier_bundle: str | None = None
        self.first_is_kept = False
        self.prepare(store, lease, files)
        self.encoding: Encoding | None = None
        if self.plan.encoder is not None:
            self.encoding = Encoding(store, self.plan.encoder, self.earlier_bundle, files)
        self.parts = [files.enter_context(store.datasets.file(each)) for each in self.file_ids]

    def prepare(self, store: Store, lease: Lease, files: ExitStack) -> None:
        self.plan = TrainPlan.parse(lease.spec)
        self.data = VersionData(datasets=lease.uploads, absent_labels=self.plan.absent_labels)
        if lease.promote:
            with suppress(NotFoundError):
                lineage = store.models.lineage(lease.model, PRODUCTION)
                self.incumbent = Incumbent(store, lease.model, lineage, files)

    def read(self) -> Dataset:
        parts = list(map(load_dataset, self.parts))
        dataset = join(parts, self.plan.absent_labels, first_is_kept=self.first_is_kept)
        if self.plan.keep_data and len(self.parts) > 1:
            save_dataset(dataset, self.folder / "rows.zip")
        return dataset

    def perform(self, run: Run) -> Trained:
        from tagwright.training import check_trainable, fit_tagger

        dataset, spec, bundle = self.read(), self.plan.spec(), self.folder / "bundle.zip"
        check_trainable(dataset, spec, memory_limit=job_memory(run.settings))
        network = self.encoding.start(run) if self.encoding else None
        with run.cluster_or_cores() as n_jobs:
            tagger = fit_tagger(
                dataset, spec, n_jobs=n_jobs, progress=run.progress, network=network
            )
        run.progress("saving", 1)
        tagger.save(bundle)
        if self.encoding and network and self.plan.keep_data:
            self.encoding.keep_embeddings(network, dataset)
        trained = Trained(tagger.info, bundle.stat().st_size, self.plan.settings(), self.data)
        if self.incumbent is None:
            reason = f"Promoted. There was no `{PRODUCTION}` to compare it with."
            gate = Gate(not_compared(tagger.info, None, reason), passed=True)
        else:
            run.progress("comparing", 1)
            gate = self.incumbent.judge(tagger, dataset, run)
            trained.warning_if_promoted = self.incumbent.warning(tagger.info, gate.comparison)
        if self.plan.promote == IF_BETTER:
            trained.gate, trained.warning_if_promoted = gate, None
        return trained

    def publish(self, store: Store, lease: Lease, result: Trained) -> bool:
        bundle = self.folder / "bundle.zip"
        if self.encoding and (details := result.info.encoder_details):
            self.encoding.publish(store, details.checksum, lease.id)
        if bundle.exists():  # Otherwise an earlier try has stored it.
            store.leases.write_bundle(lease, bundle)
            bundle.unlink(missing_ok=True)
        with ExitStack() as staging:
            if self.plan.keep_data:
                result.rows = _stage(store, self.folder / "rows.zip", staging) or self.file_ids[0]
                result.feedback_rows = _stage(store, self.folder / "feedback.zip", staging)
            return store.leases.publish(lease, result)


def _stage(store: Store, path: Path, staging: ExitStack) -> StagedFile | None:
    if not path.exists():
        return None
    # Storing may move the file, and after an outage it is needed again.
    copy = shutil.copyfile(path, path.with_suffix(".copy"))
    return staging.enter_context(store.datasets.staged_file(copy))
