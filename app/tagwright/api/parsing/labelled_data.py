"""Spooled bodies and files to datasets. Parser processes import this, so keep it light."""

from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from tagwright.api.http.decoding import decode_object
from tagwright.datasets import read_file, read_inline, read_labelled
from tagwright.datasets.dataset import Columns, Dataset
from tagwright.errors import InvalidInputError
from tagwright.schemas.datasets import ColumnReading, ReadOptions
from tagwright.schemas.requests import ROW_FIELDS, EvaluateRequest, LabelledRows, TrainRequest
from tagwright.settings import Settings

_Body = TypeVar("_Body", bound=LabelledRows)

_DATA_FIELDS = (*ROW_FIELDS, "labels", "label_names")


def read_training(path: Path, settings: Settings) -> tuple[TrainRequest, Dataset | str]:
    """The request without its rows, and the dataset that it holds or names."""
    body = TrainRequest.parse(decode_object(path.read_bytes(), settings.max_json_depth))
    if body.dataset is not None:
        return body, body.dataset
    dataset = read_inline(
        **_data(body),
        feature_names=body.feature_names,
        n_features=body.n_features,
        max_labels=settings.max_labels,
    )
    return _without(body, *_DATA_FIELDS, "feature_names"), dataset


def read_evaluation_target(path: Path, settings: Settings) -> EvaluateRequest:
    """The request without its rows, which can be read only once its version is known."""
    body = EvaluateRequest.parse(decode_object(path.read_bytes(), settings.max_json_depth))
    return _without(body, *_DATA_FIELDS)


def read_evaluation_rows(path: Path, columns: Columns, settings: Settings) -> Dataset:
    body = EvaluateRequest.parse(decode_object(path.read_bytes(), settings.max_json_depth))
    return read_labelled(columns, **_data(body), max_labels=settings.max_labels)


def read_upload(path: Path, filename: str, options: ReadOptions, settings: Settings) -> Dataset:
    return read_file(
        path,
        options,
        filename=filename,
        max_unpacked_bytes=settings.max_unpacked_bytes,
        max_labels=settings.max_labels,
    )


def name_features(dataset: Dataset, names: object) -> Dataset:
    """Apply `feature_names` to an upload, whose format may have had no place for names."""
    columns, summary = dataset.columns, dataset.summary
    if columns.n_features != columns.n_numeric:
        raise InvalidInputError(
            "feature_names is for data that is all numbers. Name the columns in the file's header."
        )
    valid = isinstance(names, list) and all(isinstance(name, str) and name for name in names)
    if not valid or not len(names) == len(set(names)) == columns.n_numeric:
        raise InvalidInputError(
            f"feature_names must be {columns.n_numeric:,} different names, one for each feature."
        )
    readings = [ColumnReading(name=name, role="feature", type="numeric") for name in names]
    readings += [reading for reading in summary.columns if reading.role != "feature"]
    taken = set(names)
    ignored = tuple(name for name in columns.ignored if name not in taken)
    return replace(
        dataset,
        columns=replace(columns, numeric=tuple(names), ignored=ignored),
        summary=summary.model_copy(update={"columns": readings}),
    )


def _data(body: LabelledRows) -> dict[str, Any]:
    return {name: getattr(body, name) for name in _DATA_FIELDS}


def _without(body: _Body, *names: str) -> _Body:
    return body.model_copy(update=dict.fromkeys(names))
