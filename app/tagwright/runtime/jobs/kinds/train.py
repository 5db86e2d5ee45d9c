"""A job that trains a new version, and judges it against `production` if it may take its place.

A retraining looks up `production` and the pool when it starts, and waits for the model's earlier
jobs. So runs that overlap build on each other. The job's process needs the database only before it
fits, so an outage costs no training.
"""

import hashlib
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from tagwright.errors import NotFoundError
from tagwright.readers import load_dataset
from tagwright.rows.scheme import Scheme, scheme_of
from tagwright.runtime.jobs.encoding import Encoding
from tagwright.runtime.jobs.promotion import gate_context, load_if_whole
from tagwright.runtime.jobs.tasks import Run
from tagwright.runtime.jobs.training_data import TrainingData, pooled_rows, sent_rows
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.models import VersionData, VersionInfo
from tagwright.schemas.requests import TrainPlan
from tagwright.schemas.spec import TrainSpec
from tagwright.service.intake import version_columns
from tagwright.service.plans import (
    check_retrainable,
    has_kept_rows,
    retraining_plan,
    retraining_scheme,
)
from tagwright.service.resources import job_cores, job_memory
from tagwright.store import Store
from tagwright.store.jobs.leases import Lease
from tagwright.store.jobs.trained import ReviewRows, Trained
from tagwright.store.pool.changes import read_state
from tagwright.store.pool.labels import read_scheme
from tagwright.store.pool.reading import PoolReader
from tagwright.store.pool.snapshot import check_columns, joined_rows

if TYPE_CHECKING:
    from tagwright.tagger import Tagger

_ROWS_TO_ASK, _SUSPECTS_TO_OFFER = 200, 500


class Train:
    def __init__(self, store: Store, lease: Lease, files: ExitStack) -> None:
        self.lease, self.folder = lease, files.enter_context(store.scratch())
        self.parts = [files.enter_context(store.datasets.file(each)) for each in lease.file_ids]
        self.production: VersionInfo | None = None
        earlier_bundle = None
        with suppress(NotFoundError):
            number, earlier_bundle = store.models.bundle_id(lease.model, PRODUCTION)
            self.production = store.models.version(lease.model, number)
        if lease.retrains:
            self.plan = retraining_plan(self.production, lease.spec or {})
        else:
            self.plan = TrainPlan.parse(lease.spec)
        self.encoding: Encoding | None = None
        if self.plan.encoder is not None:
            self.encoding = Encoding(store, self.plan.encoder, earlier_bundle, files)

    def perform(self, run: Run) -> Trained:
        from tagwright.training.gate import judge

        model, plan, production = self.lease.model, self.plan, self.production
        context = incumbent = None
        with run.store.database.read() as connection:
            pool, current = read_state(connection, model), read_scheme(connection, model)
            spec = self._spec(current)
            reader = PoolReader(connection, model, scheme_of(spec))
            data = self._read(run, reader)
            if plan.promote and production is not None:
                context = gate_context(run, reader, production, plan, data, self.lease.retrains)
                incumbent = load_if_whole(run, model, production.version)
        tagger = self._fit(run, data, spec)
        pool = pool if self.lease.retrains else pool._replace(base=self.lease.change or 0)
        trained = Trained(tagger.info, *self._save(run, tagger, data), plan.settings(), pool=pool)
        trained.data, trained.warnings = self._origin(data, pool.last_change), self._warnings()
        if tagger.scheme.described != current.described:
            trained.scheme = tagger.scheme.described
        if plan.promote:
            run.progress("comparing", 1)
            result = judge(tagger, data.dataset, incumbent, context, job_cores(run.settings))
            if plan.is_gated:
                trained.comparison, trained.passed = result.comparison, result.promote
            else:
                trained.warning_if_promoted = result.warning
        if data.unlabelled:
            trained.to_ask = _rows_to_ask(tagger, data)
        if tagger.info.report:
            trained.suspects = tagger.suspects(_SUSPECTS_TO_OFFER).suspects
        return trained

    def publish(self, store: Store, lease: Lease, result: Trained) -> bool:
        bundle = self.folder / "bundle.zip"
        if self.encoding and (details := result.info.encoder_details):
            self.encoding.publish(store, details.checksum, lease.id)
        if bundle.exists():  # Otherwise an earlier try has stored it.
            store.leases.write_bundle(lease, bundle)
            bundle.unlink(missing_ok=True)
        return store.leases.publish(lease, result)

    def _spec(self, current: Scheme) -> TrainSpec:
        if self.lease.retrains:
            return self.plan.spec(
                retraining_scheme(current, self.plan, self.lease.spec or {}).described
            )
        return self.plan.spec(self.plan.scheme or current.described)

    def _read(self, run: Run, reader: PoolReader) -> TrainingData:
        lease, absent, parts = (
            self.lease,
            self.plan.absent_labels,
            list(map(load_dataset, self.parts)),
        )
        if not lease.retrains:
            data = sent_rows(reader, lease.change or 0, parts, absent)
        else:
            if not parts:
                check_retrainable(reader, self.production)
            if self.production is None:
                layouts = list(reader.layouts().values())
                columns = layouts[0].columns if layouts else parts[0].columns
            else:
                columns = version_columns(run.store, lease.model, self.production.version)
            check_columns(reader, columns)
            if (found := pooled_rows(reader, columns, parts, absent)) is None:
                raise NotFoundError(
                    f"Model {lease.model!r} has no rows to learn from. Add some first."
                )
            data = found
        known = data.dataset.summary.warnings
        data.dataset = data.dataset.warn(*(each for each in lease.warnings if each not in known))
        return data

    def _fit(self, run: Run, data: TrainingData, spec: TrainSpec) -> "Tagger":
        from tagwright.training import check_trainable, fit_tagger

        network = files = None
        if self.encoding:
            network, files = self.encoding.start(run, to_tune=spec.fine_tune)
        size = network.nbytes if network else None
        check_trainable(
            data.dataset, spec, memory_limit=job_memory(run.settings), encoder_bytes=size
        )
        with run.cluster_or_cores() as n_jobs:
            tagger = fit_tagger(
                data.dataset,
                spec,
                n_jobs=n_jobs,
                progress=run.progress,
                network=network,
                encoder_files=files,
                arrival=data.arrival,
                weights=data.weights,
            )
        if self.encoding and network and self.plan.keep_data and not spec.fine_tune:
            self.encoding.keep_embeddings(network, data.dataset)
        return tagger

    def _save(self, run: Run, tagger: "Tagger", data: TrainingData) -> tuple[int, str]:
        """The bundle's size and checksum."""
        run.progress("saving", 1)
        if said := data.corrections:
            tagger = tagger.with_corrections(said.rows, said.accepted, said.rejected)
        tagger.save(bundle := self.folder / "bundle.zip")
        with bundle.open("rb") as file:
            return bundle.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest()

    def _origin(self, data: TrainingData, last_change: int) -> VersionData:
        before = self.production if self.lease.retrains else None
        earlier = before.data.datasets if before and before.data and before.data.kept else []
        return VersionData(
            datasets=list(dict.fromkeys([*earlier, *self.lease.uploads])),
            absent_labels=self.plan.absent_labels,
            n_feedback=len(data.corrections.rows) if data.corrections else 0,
            retrained_from=before and before.version,
            kept=not self.parts,
            last_change=last_change,
        )

    def _warnings(self) -> list[str]:
        before, warnings = self.production, []
        if self.lease.retrains and before and not has_kept_rows(before):
            warnings.append(
                f"Version {before.version} has no kept rows, so this one was trained only on the "
                "pool and the data given."
            )
        if self.lease.retrains and before and before.settings is None:
            warnings.append(
                f"Version {before.version} was imported, so `params` and `scaling` have their "
                "defaults unless they were given."
            )
        return warnings


def _rows_to_ask(tagger: "Tagger", data: TrainingData) -> ReviewRows:
    """The unlabelled rows that would teach most."""
    from tagwright.training import rows_to_ask

    inputs = [row.merged.shown.inputs for row in data.unlabelled]
    positions, suggested = rows_to_ask(tagger, joined_rows(inputs, tagger.columns)[1], _ROWS_TO_ASK)
    return ReviewRows([data.unlabelled[each].number for each in positions], suggested)
