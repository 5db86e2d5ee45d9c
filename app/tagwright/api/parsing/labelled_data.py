"""Spooled bodies and files to datasets. Parser processes import this, so keep it light."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from tagwright.api.http.decoding import decode_object
from tagwright.errors import InvalidInputError
from tagwright.readers import read_file, read_inline, read_labelled
from tagwright.rows.dataset import Columns, Dataset
from tagwright.schemas.datasets import ColumnReading, ReadOptions
from tagwright.schemas.feedback import FeedbackRequest
from tagwright.schemas.requests import EvaluateRequest, LabelledRows, RetrainRequest, TrainRequest
from tagwright.settings import Settings

_Body = TypeVar("_Body", bound=LabelledRows)
_Training = TypeVar("_Training", bound=TrainRequest)
_Source = Dataset | list[str]
"""The rows that a request holds, or else the uploads that it names."""


def read_training(
    path: Path, schema: type[_Training], settings: Settings
) -> tuple[_Training, _Source]:
    body = _read_body(path, schema, settings)
    if not body.inline_fields():
        return body, body.uploads
    dataset = read_inline(
        **body.inline_fields(), feature_names=body.feature_names, max_labels=settings.max_labels
    )
    return body.without_rows().model_copy(update={"feature_names": None}), dataset


def read_evaluation_target(path: Path, settings: Settings) -> EvaluateRequest:
    """The request without its rows, which can be read only once its version is known."""
    return _read_body(path, EvaluateRequest, settings).without_rows()


def read_evaluation_rows(path: Path, columns: Columns, settings: Settings) -> Dataset:
    body = _read_body(path, EvaluateRequest, settings)
    return read_labelled(columns, **body.inline_fields(), max_labels=settings.max_labels)


def read_feedback(
    path: Path, columns: Columns, settings: Settings
) -> tuple[FeedbackRequest, _Source]:
    body = _read_body(path, FeedbackRequest, settings)
    if not body.has_rows:
        return body, body.uploads
    dataset = read_labelled(columns, **body.inline_fields(), max_labels=settings.max_labels)
    return body.without_rows(), dataset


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
    if not (
        isinstance(names, list)
        and all(isinstance(name, str) and name for name in names)
        and len(names) == len(set(names)) == columns.n_numeric
    ):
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


def _read_body(path: Path, schema: type[_Body], settings: Settings) -> _Body:
    content = path.read_bytes()
    if schema is RetrainRequest and not content.strip():
        return schema()
    return schema.parse(decode_object(content, settings.max_json_depth))
