"""Queues the job that a parsed request asks for. Every call blocks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from tagwright.api.parsing.labelled_data import name_features
from tagwright.errors import InvalidInputError
from tagwright.rows.dataset import Dataset
from tagwright.runtime.jobs.kinds.evaluate import submit_evaluation
from tagwright.runtime.jobs.kinds.retrain import submit_retraining
from tagwright.runtime.jobs.kinds.train import submit_training
from tagwright.runtime.jobs.submit import Data
from tagwright.runtime.parsers import SpooledDataset
from tagwright.schemas.datasets import DatasetInfo
from tagwright.schemas.jobs import Job
from tagwright.schemas.requests import EvaluateOptions, RetrainOptions, TrainOptions
from tagwright.settings import Settings
from tagwright.store import Store

_Done = TypeVar("_Done")
_Options = TypeVar("_Options", covariant=True)


@dataclass(frozen=True)
class Received(Generic[_Options]):
    options: _Options
    """The request, without its rows."""
    data: Data
    filename: str | None = None
    idempotency_key: str | None = None


def with_own_store(
    use: Callable[[Store, Settings, Received], _Done], settings: Settings, received: Received
) -> _Done:
    """For a parser process, which shares no store with the server."""
    if isinstance(received.data, SpooledDataset):
        received = replace(received, data=received.data.load())
    with Store.open(settings) as store:
        return use(store, settings, received)


def keep_upload(store: Store, _: Settings, received: Received[None]) -> DatasetInfo:
    assert isinstance(received.data, Dataset)
    return store.datasets.add(received.data, filename=received.filename)


def queue_training(store: Store, settings: Settings, received: Received[TrainOptions]) -> Job:
    options = received.options
    return submit_training(
        store,
        settings,
        model=options.model,
        spec=options.spec(),
        data=_named(store, received),
        promote=options.promote,
        absent_labels=options.absent_labels,
        keep_data=options.keep_data,
        idempotency_key=received.idempotency_key,
        keep_as=received.filename,
    )


def queue_retraining(
    store: Store, settings: Settings, received: Received[RetrainOptions], model: str
) -> Job:
    options = received.options
    if "model" in options.model_fields_set and options.model != model:
        raise InvalidInputError(f"The path names the model {model!r}. Leave out `model`.")
    return submit_retraining(
        store,
        settings,
        model=model,
        changes=options.changes(),
        data=_named(store, received),
        skip_unchanged=options.skip_unchanged,
        idempotency_key=received.idempotency_key,
        keep_as=received.filename,
    )


def queue_evaluation(store: Store, _: Settings, received: Received[EvaluateOptions]) -> Job:
    options = received.options
    return submit_evaluation(
        store,
        model=options.model,
        version=options.reference,
        data=None if options.feedback else received.data,
        options=options.choice(),
        against=options.against,
        idempotency_key=received.idempotency_key,
        keep_as=received.filename,
    )


def _named(store: Store, received: Received[TrainOptions]) -> Data:
    data, names = received.data, received.options.feature_names
    if names is None:
        return data
    if isinstance(data, Dataset):
        return name_features(data, names)
    return [name_features(store.datasets.load(str(upload)), names) for upload in data]
