"""The keyword arguments that several methods of the client share, for type checkers and editors.

The server validates them. What each means is in `tagwright.schemas`.
"""

from os import PathLike
from typing import Any, Literal, TypedDict

from tagwright.schemas.datasets import Format
from tagwright.schemas.params import Algorithm
from tagwright.schemas.prediction import Decision
from tagwright.schemas.spec import Objective, Scaling


class ReadKeywords(TypedDict, total=False):
    label_columns: list[str] | str | None
    label_separator: str | None
    label_file: str | PathLike[str] | None
    text_columns: list[str] | str | None
    categorical_columns: list[str] | str | None
    ignore_columns: list[str] | str | None
    header: bool | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    format: Format | None
    sheet: str | None
    index_base: int | None


class RowKeywords(TypedDict, total=False):
    model: str
    features: Any
    sparse: Any
    records: Any
    texts: Any


class LabelledKeywords(RowKeywords, ReadKeywords, total=False):
    labels: Any
    label_names: Any
    dataset: str | None


class TrainKeywords(LabelledKeywords, total=False):
    algorithm: Algorithm
    params: dict[str, Any]
    scaling: Scaling
    optimize: Objective
    promote: bool
    seed: int
    feature_names: Any
    n_features: int | None
    description: str | None


class EvaluateKeywords(LabelledKeywords, total=False):
    version: int | str | None


class PredictKeywords(RowKeywords, total=False):
    version: int | str | None
    decision: Decision | None
    threshold: float | dict[str, float] | None
    min_labels: int
    max_labels: int | None
    max_scores: int | None
    ids: Any
