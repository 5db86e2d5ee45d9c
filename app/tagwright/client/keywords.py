"""The keyword arguments that several methods of the client share, for type checkers and editors.

The server validates them. What each means is in `tagwright.schemas`.
"""

from os import PathLike
from typing import Any, Literal, TypedDict

from tagwright.schemas.datasets import Format
from tagwright.schemas.label_lists import LabelOrder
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
    feature_columns: list[str] | str | None
    id_column: str | None
    time_column: str | None
    group_column: str | None
    day_first: bool | None
    label_path: str | None
    merge_rows: bool | None
    unknown_labels: list[str] | str | None
    header: bool | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    format: Format | None
    sheet: str | None
    index_base: int | None


class RowKeywords(TypedDict, total=False):
    features: Any
    sparse: Any
    records: Any
    texts: Any
    ids: Any


class LabelledKeywords(RowKeywords, ReadKeywords, total=False):
    labels: Any
    label_names: Any
    dataset: str | None


class TrainingKeywords(LabelledKeywords, total=False):
    times: Any
    groups: Any
    feature_names: Any
    n_features: int | None
    datasets: list[str] | None
    algorithm: Algorithm
    params: dict[str, Any]
    scaling: Scaling
    optimize: Objective
    promote: bool | Literal["if_better"]
    seed: int
    description: str | None
    absent_labels: Literal["negative", "unknown"]
    min_label_count: int
    ignore_labels: list[str]
    label_map: dict[str, str]
    keep_data: bool
    audit: bool
    snippets: bool
    encoder: str | None
    shortlist: int | Literal[False] | None
    label_descriptions: dict[str, str]


class TrainKeywords(TrainingKeywords, total=False):
    model: str


class RetrainKeywords(TrainingKeywords, total=False):
    skip_unchanged: bool


class LabelKeywords(TypedDict, total=False):
    search: str
    min_support: int
    sort: LabelOrder
    descending: bool | None
    limit: int
    offset: int


class ChoiceKeywords(TypedDict, total=False):
    model: str
    version: int | str | None
    decision: Decision | None
    threshold: float | dict[str, float] | None
    precision: float | None
    min_familiarity: float
    min_labels: int
    max_labels: int | None


class EvaluateKeywords(LabelledKeywords, ChoiceKeywords, total=False):
    against: int | str | None
    feedback: bool


class PredictKeywords(RowKeywords, ChoiceKeywords, total=False):
    max_scores: int | None
    explain_labels: list[str] | None


class FeedbackKeywords(LabelledKeywords, total=False):
    accepted: Any
    rejected: Any
    training_rows: Any
    version: int | str | None
