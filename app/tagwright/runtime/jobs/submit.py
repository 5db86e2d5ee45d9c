"""Checks what can be checked at once, then queues the job."""

import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from hashlib import sha256
from typing import TYPE_CHECKING

from tagwright.readers import fingerprint
from tagwright.rows.dataset import Dataset
from tagwright.schemas.jobs import Job
from tagwright.schemas.spec import TrainSpec
from tagwright.store import Store
from tagwright.store.jobs.jobs import NewJob
from tagwright.store.jobs.repeats import Idempotency, Routine
from tagwright.store.uploads import StagedDataset

if TYPE_CHECKING:
    from tagwright.training.demo import Demo

Data = Dataset | str | Sequence[Dataset | str]
"""New rows, an upload's id, or several of either."""


def submit(
    store: Store,
    model: str,
    request: Sequence[object],
    data: Data | Callable[[], Dataset],
    check: Callable[[list[Dataset]], NewJob],
    idempotency_key: str | None,
    keep_as: str | None,
    skip_unchanged: bool | None = None,
) -> Job:
    """Queue the job that `check` returns, unless an earlier job answers `request`.

    New rows are stored, so that their job can start again; `keep_as` also lists them as an upload
    with that file name. Rows from a function are no part of the request. A request that gives
    `skip_unchanged` is a `Routine`.
    """
    sources = _listed(data)
    idempotency = routine = None
    if idempotency_key is not None:
        idempotency = Idempotency(_digest(idempotency_key), _request_digest(request, sources))
    if skip_unchanged is not None:
        routine = Routine(_request_digest(request, sources), skip_unchanged)
    if first := store.jobs.repeated(model, idempotency, routine):
        return first
    store.jobs.check_room()
    if callable(data):
        sources = [data()]
    datasets = [store.datasets.load(each) if isinstance(each, str) else each for each in sources]
    new = replace(check(datasets), idempotency=idempotency, routine=routine)
    with ExitStack() as staging:
        inputs: list[StagedDataset | str] = []
        for source in sources:
            if isinstance(source, Dataset):
                inputs.append(staging.enter_context(store.datasets.staged(source)))
            else:
                inputs.append(source)
        return store.jobs.add(new, *inputs, keep_as=keep_as)


def submit_demo(store: Store, demo: "Demo") -> Job | None:
    """Queue a demo model unless it exists or is on its way."""
    if store.jobs.is_taken(demo.model):
        return None
    spec = TrainSpec(description=demo.description).model_dump(mode="json")
    with store.datasets.staged(demo.rows()) as staged:
        return store.jobs.add_first(NewJob("train", demo.model, spec=spec, promote=True), staged)


def _listed(data: Data | Callable[[], Dataset]) -> list[Dataset | str]:
    if isinstance(data, Dataset | str):
        return [data]
    return [] if callable(data) else list(data)


def _request_digest(request: Sequence[object], sources: list[Dataset | str]) -> str:
    marks = [each if isinstance(each, str) else fingerprint(each) for each in sources]
    return _digest([*request, *marks])


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
