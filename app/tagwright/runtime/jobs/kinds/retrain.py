"""A job that trains as `production` was trained, on its rows, the feedback and any new uploads.

All of these are looked up when the job starts, and the job waits for the model's earlier ones. So
runs that overlap build on each other.
"""

from contextlib import ExitStack
from dataclasses import replace

from tagwright.errors import ConflictError
from tagwright.readers import join, save_dataset
from tagwright.rows.dataset import Dataset
from tagwright.rows.labels import label_key
from tagwright.runtime.jobs.incumbent import Incumbent
from tagwright.runtime.jobs.kinds.train import Train, check_in_advance, new_training
from tagwright.runtime.jobs.submit import Data, submit
from tagwright.runtime.jobs.tasks import Run
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.jobs import Job
from tagwright.schemas.models import VersionData, VersionInfo
from tagwright.schemas.requests import IF_BETTER, TrainPlan
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.corrections import as_dataset
from tagwright.store.jobs.jobs import NewJob
from tagwright.store.jobs.leases import Lease
from tagwright.store.jobs.trained import Trained
from tagwright.store.models.lineage import Lineage

KIND = "train.again"


def submit_retraining(
    store: Store,
    settings: Settings,
    *,
    model: str,
    changes: dict[str, object],
    data: Data = (),
    skip_unchanged: bool = False,
    idempotency_key: str | None = None,
    keep_as: str | None = None,
) -> Job:
    """`changes` has the fields of `TrainPlan` that the caller gave."""

    def check(parts: list[Dataset]) -> NewJob:
        lineage, info = _production(store, model)
        plan = _plan(info, changes)
        kept = [store.datasets.load_file(each) for each in _kept(lineage, info, bool(parts))]
        dataset = join([*kept, *parts], plan.absent_labels, first_is_kept=bool(kept))
        with store.scratch() as folder:
            feedback = store.feedback.snapshot(model, folder)
            if feedback.n_rows:
                corrections = as_dataset(feedback, dataset.columns, info.labels)
                dataset = join([dataset], plan.absent_labels, [corrections])
        check_in_advance(store, dataset, plan.spec(), settings)
        return replace(new_training(KIND, model, plan, dataset), spec=changes, in_turn=True)

    if keep_as and not _plan(store.models.version(model, PRODUCTION), changes).keep_data:
        keep_as = None
    request = [KIND, model, changes]
    return submit(store, model, request, data, check, idempotency_key, keep_as, skip_unchanged)


class Retrain(Train):
    def prepare(self, store: Store, lease: Lease, files: ExitStack) -> None:
        lineage, info = _production(store, lease.model)
        kept = _kept(lineage, info, bool(lease.file_ids))
        self.file_ids, self.first_is_kept = [*kept, *lease.file_ids], bool(kept)
        self.plan = _plan(info, lease.spec or {})
        self.labels = info.labels
        self.feedback = store.feedback.snapshot(lease.model, self.folder)
        earlier_uploads = info.data.datasets if kept and info.data else []
        self.data = VersionData(
            datasets=list(dict.fromkeys([*earlier_uploads, *lease.uploads])),
            absent_labels=self.plan.absent_labels,
            n_feedback=self.feedback.n_rows,
            retrained_from=info.version,
        )
        self.warnings = _warnings(info)
        self.earlier_bundle = lineage.bundle_id
        if lease.promote:
            self.incumbent = Incumbent(store, lease.model, lineage, files)

    def read(self) -> Dataset:
        dataset = super().read()
        if not self.feedback.n_rows:
            return dataset
        corrections = as_dataset(self.feedback, dataset.columns, self.labels)
        if self.plan.keep_data:
            save_dataset(corrections, self.folder / "feedback.zip")
        return join([dataset], self.plan.absent_labels, [corrections])

    def perform(self, run: Run) -> Trained:
        return replace(super().perform(run), feedback=self.feedback, warnings=self.warnings)


def _production(store: Store, model: str) -> tuple[Lineage, VersionInfo]:
    lineage = store.models.lineage(model, PRODUCTION)
    return lineage, store.models.version(model, lineage.version)


def _plan(production: VersionInfo, changes: dict[str, object]) -> TrainPlan:
    settings = production.settings
    if settings is None:
        # A bundle has its parameters as they were picked, not as they were asked for.
        recorded = TrainPlan.model_fields.keys() - {"params", "scaling"}
        settings = production.model_dump(include=recorded, exclude_none=True)
    if changes.get("algorithm", production.algorithm) != production.algorithm:
        settings = settings | {"params": {}}
        if changes["algorithm"] == "tmlc":
            settings["shortlist"] = None
    plan = TrainPlan.parse(settings | {"promote": IF_BETTER, "absent_labels": "unknown"} | changes)
    if changes.get("label_map"):
        # The kept rows have the names that they came with, so earlier merges must be made again.
        further = {label_key(old): new for old, new in plan.label_map.items()}
        earlier = {
            old: further.get(label_key(new), new)
            for old, new in production.label_map.items()
            if label_key(old) not in further
        }
        plan.label_map = earlier | plan.label_map
    return plan


def _kept(lineage: Lineage, info: VersionInfo, has_other_rows: bool) -> list[str]:
    """The id of the file of `production`'s rows, if it has one."""
    if lineage.rows_file_id is not None:
        return [lineage.rows_file_id]
    if has_other_rows:
        return []
    uploads = ""
    if info.data and info.data.datasets:
        uploads = f" It was trained on the uploads {', '.join(info.data.datasets[:10])}."
    raise ConflictError(
        f"Version {info.version} of {info.model!r} has no kept rows: it was imported, made by an "
        "earlier release, or trained with `keep_data: false`. Give its data as `datasets`, or "
        f"train it again.{uploads}",
        code="data_not_kept",
    )


def _warnings(production: VersionInfo) -> tuple[str, ...]:
    warnings = []
    if not (production.data and production.data.kept):
        warnings.append(
            f"Version {production.version} has no kept rows, so this one was trained only on the "
            "data given and the feedback."
        )
    if production.settings is None:
        warnings.append(
            f"Version {production.version} was imported, so `params` and `scaling` have their "
            "defaults unless they were given."
        )
    return tuple(warnings)
