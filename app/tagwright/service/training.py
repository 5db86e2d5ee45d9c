"""Queueing trainings and evaluations. What can be checked at once is checked first."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np
from sqlalchemy import Connection

from tagwright.errors import ConflictError, InvalidInputError
from tagwright.pretrained.table import require_tuning
from tagwright.readers import align, fingerprint, join
from tagwright.rows.dataset import Dataset
from tagwright.rows.labels import check_label_count
from tagwright.rows.scheme import amended, scheme_of
from tagwright.schemas.jobs import Job
from tagwright.schemas.requests import EvaluateOptions, RetrainOptions, TrainOptions, TrainPlan
from tagwright.service.access import Call, Role, use_case
from tagwright.service.intake import (
    Received,
    add_to_pool,
    admitted,
    datasets_of,
    find_destination,
    version_columns,
)
from tagwright.service.plans import check_retrainable, retraining_plan, retraining_scheme
from tagwright.service.resources import job_memory
from tagwright.store.jobs.jobs import NewJob
from tagwright.store.jobs.repeats import Repeatable
from tagwright.store.models.catalog import require_model
from tagwright.store.pool.labels import read_scheme
from tagwright.store.pool.reading import PoolReader
from tagwright.store.pool.snapshot import check_columns
from tagwright.store.pool.writing import Write, Written, feedback_totals, write_rows


@use_case(Role.ADMIN)
def check_room(call: Call) -> None:
    call.store.jobs.check_room(models=call.caller.models)


@use_case(Role.ADMIN)
def train(call: Call, received: Received[TrainOptions]) -> Job:
    """Its rows wait in the pool, and become the model's file rows if the version is promoted."""
    from tagwright.training import check_trainable

    options, settings, model = received.options, call.settings, received.options.model
    call.caller.require(Role.ADMIN, model)
    plan = TrainPlan(**{name: getattr(options, name) for name in TrainPlan.model_fields})
    described = plan.model_dump(mode="json", exclude_defaults=True, exclude={"promote"})
    # A release that promoted by default gave a request with no `promote` this digest.
    promote = plan.promote if "promote" in options.model_fields_set else True
    asked = _repeatable(["train", model, described, promote], received)
    if first := _repeated(call, model, asked):
        return first
    dataset = join(datasets_of(call, received), plan.absent_labels)
    with call.store.database.read() as connection:
        current = read_scheme(connection, model).described
    if dataset.parents:
        plan.scheme = amended(plan.scheme or current, parents=dataset.parents)
    spec = plan.spec(plan.scheme or current)
    scheme_of(spec).check_incoming(dataset.label_names)
    _check_encoder(call, plan)
    check_label_count(len(dataset.label_names), settings.max_labels)
    # With workers elsewhere, this machine's memory says nothing. Each checks for itself.
    is_known = settings.embedded_worker or settings.job_memory_bytes
    check_trainable(dataset, spec, memory_limit=job_memory(settings) if is_known else None)
    with _new_training(call, model, plan, received, dataset) as new:
        kept = dataset if plan.keep_data else dataset.take(np.empty(0, int))
        write = Write(
            model, "train", call.caller.name, kept, replace=None, filename=received.filename
        )
        new = replace(new, spec=plan.model_dump(mode="json"), repeatable=asked)
        return write_rows(call.store.database, write, lambda c, done: _queue(call, c, new, done))


@use_case(Role.ADMIN)
def retrain(call: Call, model: str, received: Received[RetrainOptions] | None = None) -> Job:
    """Any rows join the pool at once. The job takes the pool and `production` as it finds them."""
    received = received or Received(RetrainOptions(), [])
    options, store, changes = received.options, call.store, received.options.changes()
    if "model" in options.model_fields_set and options.model != model:
        raise InvalidInputError(f"The path names the model {model!r}. Leave out `model`.")
    request = ["train.again", model, changes, *filter(None, [options.id_prefix, options.replace])]
    asked = replace(_repeatable(request, received), skip_unchanged=options.skip_unchanged)
    if first := _repeated(call, model, asked):
        return first
    to = find_destination(call, model)
    production = None if to.version is None else store.models.version(model, to.version)
    plan, parts = retraining_plan(production, changes), datasets_of(call, received)
    _check_encoder(call, plan)
    to = replace(to, scheme=retraining_scheme(to.scheme, plan, changes))
    dataset = admitted(call, join(parts, plan.absent_labels), to, options) if parts else None
    with store.database.read() as connection:
        require_model(connection, model)
        reader = PoolReader(connection, model)
        if dataset is None:
            check_retrainable(reader, production)
        if to.columns is not None:
            check_columns(reader, to.columns)
    with _new_training(call, model, plan, received, dataset) as new:
        new = replace(new, spec=changes, retrains=True, in_turn=True, repeatable=asked)
        if dataset is None or not plan.keep_data:
            with store.database.write() as connection:
                return store.jobs.add(connection, new)
        closed, who = plan.absent_labels == "negative", call.caller.name
        write = Write(
            model, "rows", who, dataset, closed, options.replace, received.filename, to.version
        )
        return add_to_pool(
            call, write, lambda connection, done: _queue(call, connection, new, done)
        )


@use_case(Role.ADMIN)
def evaluate(call: Call, received: Received[EvaluateOptions]) -> Job:
    from tagwright.tagger.decision import check_options

    options, store, model = received.options, call.store, received.options.model
    call.caller.require(Role.ADMIN, model)
    choice = options.choice().model_dump(mode="json", exclude_defaults=True)
    references = [options.reference, *filter(None, [options.against])]
    asked = _repeatable(
        ["evaluate", model, *map(str, references), *sorted(choice.items())], received
    )
    if first := _repeated(call, model, asked):
        return first
    numbers, parts = (
        [store.models.bundle_id(model, each)[0] for each in references],
        datasets_of(call, received),
    )
    dataset = join(parts, "negative") if parts else None
    for number in numbers:
        columns = version_columns(store, model, number)
        if dataset is not None:
            align(dataset, columns)
        if choice:
            check_options(store.models.version(model, number), options.choice())
    with store.database.read() as connection:
        if not parts and not feedback_totals(connection, model)[0]:
            raise ConflictError(
                f"Model {model!r} has no feedback. Send some first, or give labelled rows.",
                code="no_feedback",
            )
    spec: dict[str, Any] = {"options": choice, "against": numbers[1] if numbers[1:] else None}
    warnings = [warning for part in parts for warning in part.summary.warnings]
    new = NewJob("evaluate", model, spec, version=numbers[0], repeatable=asked, warnings=warnings)
    with (
        _with_data(call, new, received, received.data) as new,
        store.database.write() as connection,
    ):
        return store.jobs.add(connection, new)


def _repeatable(request: Sequence[object], received: Received[object]) -> Repeatable:
    """The digests are stored with jobs, so how they are made must not change."""
    data, key = received.data, received.idempotency_key
    marks = [fingerprint(data)] if isinstance(data, Dataset) else data
    return Repeatable(_digest([*request, *marks]), key and _digest(key))


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _repeated(call: Call, model: str, asked: Repeatable) -> Job | None:
    first = call.store.jobs.repeated(model, asked, models=call.caller.models)
    if first is None:
        check_room(call)
    return first


def _check_encoder(call: Call, plan: TrainPlan) -> None:
    if plan.encoder is not None:
        call.store.encoders.table.find(plan.encoder)
    if plan.fine_tune and call.settings.embedded_worker:
        require_tuning()


@contextmanager
def _new_training(
    call: Call, model: str, plan: TrainPlan, received: Received[object], dataset: Dataset | None
) -> Iterator[NewJob]:
    """A file is listed as an upload. Rows that are not to be kept are the job's, until it ends."""
    data = received.data
    if not plan.keep_data:
        received, data = replace(received, filename=None), dataset or []
    elif isinstance(data, Dataset) and received.filename is None:
        data = []
    new = NewJob(
        "train",
        model,
        promote=bool(plan.promote),
        # A comparison with a version that an earlier job is about to replace would be wasted.
        in_turn=plan.is_gated,
        pooled=plan.keep_data,
        warnings=dataset.summary.warnings if dataset else (),
    )
    with _with_data(call, new, received, data) as new:
        yield new


@contextmanager
def _with_data(
    call: Call, new: NewJob, received: Received[object], data: Dataset | list[str]
) -> Iterator[NewJob]:
    with ExitStack() as staging:
        new = replace(
            new, keep_as=received.filename, who=call.caller.name, scope=call.caller.models
        )
        if isinstance(data, Dataset):
            yield replace(new, data=[staging.enter_context(call.store.datasets.staged(data))])
        else:
            yield replace(new, data=data)


def _queue(call: Call, connection: Connection, new: NewJob, written: Written) -> Job:
    warnings = [*new.warnings, *written.warnings]
    return call.store.jobs.add(connection, replace(new, change=written.change, warnings=warnings))
