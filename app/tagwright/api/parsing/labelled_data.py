"""Spooled bodies and files to datasets. Parser processes import this, so keep it light."""

from pathlib import Path
from typing import Any, TypeVar

from tagwright.readers import read_file, read_inline
from tagwright.readers.requests.decoding import decode_object
from tagwright.rows.dataset import Columns, Dataset
from tagwright.schemas.datasets import ReadOptions
from tagwright.schemas.feedback import FeedbackRequest
from tagwright.schemas.requests import EvaluateRequest, LabelledRows, RetrainRequest, TrainRequest
from tagwright.settings import Settings

_Body = TypeVar("_Body", bound=LabelledRows)
Data = Dataset | list[str]


def read_training(
    path: Path, schema: type[_Body], columns: Columns | None, settings: Settings
) -> tuple[_Body, Data]:
    """Rows are read in a model's `columns` where those are known, unless they bring their own."""
    body = _read_body(path, schema, settings)
    if not (fields := body.inline_fields()):
        return body, body.uploads
    names = getattr(body, "feature_names", None)
    if names is not None or "n_features" in fields or "sparse" in fields:
        columns = None
    dataset = read_inline(
        columns,
        **fields,
        feature_names=names,
        empty_tags=body.empty_tags,
        max_labels=settings.max_labels,
        labels_required=schema is TrainRequest,
    )
    return body.without_rows().model_copy(update={"feature_names": None}), dataset


def read_evaluation_target(path: Path, settings: Settings) -> EvaluateRequest:
    """The request without its rows, which can be read only once its version is known."""
    return _read_body(path, EvaluateRequest, settings).without_rows()


def read_evaluation_rows(path: Path, columns: Columns, settings: Settings) -> Dataset:
    body = _read_body(path, EvaluateRequest, settings)
    fields = body.inline_fields()
    return read_inline(
        columns, **fields, empty_tags=body.empty_tags, max_labels=settings.max_labels
    )


def read_feedback(path: Path, columns: Columns, settings: Settings) -> tuple[FeedbackRequest, Data]:
    body = _read_body(path, FeedbackRequest, settings)
    if not body.has_rows:
        return body, body.uploads
    fields: dict[str, Any] = body.inline_fields() | {"empty_tags": body.empty_tags or "none"}
    dataset = read_inline(columns, **fields, max_labels=settings.max_labels)
    return body.without_rows(), dataset


def read_upload(
    path: Path, filename: str, options: ReadOptions, settings: Settings, labels_required: bool
) -> Dataset:
    return read_file(
        path,
        options,
        filename=filename,
        max_unpacked_bytes=settings.max_unpacked_bytes,
        max_labels=settings.max_labels,
        labels_required=labels_required,
    )


def _read_body(path: Path, schema: type[_Body], settings: Settings) -> _Body:
    content = path.read_bytes()
    if schema is RetrainRequest and not content.strip():
        return schema()
    return schema.parse(decode_object(content, settings.max_json_depth))
