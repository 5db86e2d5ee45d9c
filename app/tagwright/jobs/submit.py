"""Checks what can be checked at once, then queues the job."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import TYPE_CHECKING

from tagwright.datasets import Dataset, fingerprint
from tagwright.schemas.jobs import Job
from tagwright.schemas.spec import TrainSpec
from tagwright.store import Store
from tagwright.store.jobs import Idempotency, NewJob

if TYPE_CHECKING:
    from tagwright.training.demo import Demo


def submit(
    store: Store,
    request: Sequence[object],
    data: Dataset | str,
    check: Callable[[Dataset], NewJob],
    idempotency_key: str | None,
    keep_as: str | None,
) -> Job:
    """Queue the job that `check` returns. `request` tells a repeat from another use of the key.

    `data` is a dataset or the id of an upload. A dataset is stored, so that its job can start
    again, and goes when the job ends unless `keep_as` gives a file name to list it under.
    """
    idempotency = None
    if idempotency_key is not None:
        source = data if isinstance(data, str) else fingerprint(data)
        idempotency = Idempotency(_digest(idempotency_key), _digest([*request, source]))
        if first := store.jobs.replay(idempotency):
            return first
    store.jobs.check_room()
    dataset = store.datasets.load(data) if isinstance(data, str) else data
    new = replace(check(dataset), idempotency=idempotency)
    if isinstance(data, str):
        return store.jobs.add(new, data)
    with store.datasets.staged(data) as staged:
        return store.jobs.add(new, staged, keep_as=keep_as)


def submit_demo(store: Store, demo: "Demo") -> Job | None:
    """Queue a demo model unless it exists or is on its way."""
    if store.jobs.is_taken(demo.model):
        return None
    spec = TrainSpec(description=demo.description)
    with store.datasets.staged(demo.rows()) as staged:
        return store.jobs.add_first(NewJob("train", demo.model, spec=spec, promote=True), staged)


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
