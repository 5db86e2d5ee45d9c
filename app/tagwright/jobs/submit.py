"""Checks what can be checked at once, then queues the job.

`data` is a dataset or the id of an upload. A dataset is stored like an upload, so that its job
can start again, and goes when the job ends unless `keep_as` gives a file name to list it under.
"""

import json
from hashlib import sha256

from tagwright.datasets import Dataset, align, fingerprint
from tagwright.jobs.resources import job_memory
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.jobs import Job
from tagwright.schemas.spec import TrainSpec
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.catalog import check_model_name
from tagwright.store.jobs import Idempotency, NewJob
from tagwright.training import check_trainable
from tagwright.training.demo import Demo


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
    check_model_name(model)
    spec = TrainSpec(**{field: getattr(spec, field) for field in TrainSpec.model_fields})
    request = ["train", model, spec.model_dump(mode="json", exclude_defaults=True), promote]
    idempotency = _idempotency(idempotency_key, request, data)
    if idempotency and (first := store.jobs.replay(idempotency)):
        return first
    store.jobs.check_room()
    # With workers elsewhere, this machine's memory says nothing. Each checks for itself.
    known = settings.embedded_worker or settings.job_memory_bytes
    check_trainable(
        _loaded(store, data), spec, memory_limit=job_memory(settings) if known else None
    )
    new = NewJob("train", model, spec=spec, promote=promote, idempotency=idempotency)
    return _queue(store, new, data, keep_as)


def submit_evaluation(
    store: Store,
    *,
    model: str,
    version: int | str = PRODUCTION,
    data: Dataset | str,
    idempotency_key: str | None = None,
    keep_as: str | None = None,
) -> Job:
    idempotency = _idempotency(idempotency_key, ["evaluate", model, str(version)], data)
    if idempotency and (first := store.jobs.replay(idempotency)):
        return first
    store.jobs.check_room()
    number, bundle_id = store.models.bundle_id(model, version)
    align(_loaded(store, data), store.bundles.load(bundle_id).columns)
    new = NewJob("evaluate", model, version=number, idempotency=idempotency)
    return _queue(store, new, data, keep_as)


def submit_demo(store: Store, demo: Demo) -> Job | None:
    """Queue a demo model unless it exists or is on its way."""
    if store.jobs.is_taken(demo.model):
        return None
    spec = TrainSpec(description=demo.description)
    with store.datasets.staged(demo.rows()) as staged:
        return store.jobs.add_first(NewJob("train", demo.model, spec=spec, promote=True), staged)


def _idempotency(key: str | None, request: list[object], data: Dataset | str) -> Idempotency | None:
    if key is None:
        return None
    return Idempotency(
        key=_digest(key),
        request=_digest([*request, data if isinstance(data, str) else fingerprint(data)]),
    )


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _loaded(store: Store, data: Dataset | str) -> Dataset:
    return store.datasets.load(data) if isinstance(data, str) else data


def _queue(store: Store, new: NewJob, data: Dataset | str, keep_as: str | None) -> Job:
    if isinstance(data, str):
        return store.jobs.add(new, data)
    with store.datasets.staged(data) as staged:
        return store.jobs.add(new, staged, keep_as=keep_as)
