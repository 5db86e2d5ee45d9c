"""The keyword arguments that several methods of the client share, for type checkers and editors.

The server validates them. What each means is in `tagwright.schemas`.
"""

from os import PathLike
from typing import Any, Literal, TypedDict

from tagwright.schemas.datasets import EmptyTags, Format
from tagwright.schemas.label_lists import LabelOrder
from tagwright.schemas.models import AbsentLabels
from tagwright.schemas.params import Algorithm
from tagwright.schemas.prediction import Decision, PrecisionBy
from tagwright.schemas.requests import Promote
from tagwright.schemas.rows import Source
from tagwright.schemas.scheme import LabelScheme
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
    empty_tags: EmptyTags | None
    label_threshold: float | None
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


class IdKeywords(TypedDict, total=False):
    id_prefix: str | None
    replace: bool


class VerdictKeywords(IdKeywords, total=False):
    accepted: Any
    rejected: Any


class DataKeywords(LabelledKeywords, total=False):
    times: Any
    groups: Any
    feature_names: Any
    n_features: int | None
    datasets: list[str] | None
    absent_labels: AbsentLabels


class RowsKeywords(DataKeywords, VerdictKeywords):
    pass


class TrainingKeywords(DataKeywords, total=False):
    algorithm: Algorithm
    params: dict[str, Any]
    scaling: Scaling
    optimize: Objective
    promote: Promote
    seed: int
    description: str | None
    min_label_count: int
    ignore_labels: list[str]
    label_map: dict[str, str]
    keep_data: bool
    audit: bool
    snippets: bool
    encoder: str | None
    fine_tune: bool
    shortlist: int | Literal[False] | None
    label_descriptions: dict[str, str]
    scheme: LabelScheme | dict[str, Any] | None
    clean_text: bool
    trusted_columns: list[str]


class TrainKeywords(TrainingKeywords, total=False):
    model: str


class RetrainKeywords(TrainingKeywords, IdKeywords, total=False):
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
    precision_by: PrecisionBy
    only_labels: list[str] | None
    exclude_labels: list[str] | None


class EvaluateKeywords(LabelledKeywords, ChoiceKeywords, total=False):
    against: int | str | None
    feedback: bool


class PredictKeywords(RowKeywords, ChoiceKeywords, total=False):
    max_scores: int | None
    explain_labels: list[str] | None
    record: bool


class FeedbackKeywords(LabelledKeywords, VerdictKeywords, total=False):
    training_rows: Any
    version: int | str | None


class FilterKeywords(TypedDict, total=False):
    q: str
    label: str | None
    source: Source | None
    labelled: bool | None


class PolicyKeywords(TypedDict, total=False):
    precision: float | None
    review: bool
    spot_check: float
    keep_days: float
    retrain_after: int | None
    keep_versions: int | None
