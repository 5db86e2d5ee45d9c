"""How well a model does on rows that it was not fitted on."""

from typing import Literal

from pydantic import BaseModel, Field


class Metrics(BaseModel):
    """A metric that the rows leave undefined is null."""

    hamming_loss: float
    example_precision: float | None
    coverage: float | None
    ranking_loss: float | None
    average_precision: float | None
    macro_auc: float | None
    micro_f1: float | None
    macro_f1: float | None
    example_f1: float | None
    calibration_error: float | None


class LabelReport(BaseModel):
    support: int
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None


class Baseline(BaseModel):
    """The figures for giving every row the commonest training labels."""

    labels: list[str]
    metrics: Metrics


class CalibrationBin(BaseModel):
    probability: float = Field(description="Mean probability of the (row, label) pairs in it.")
    frequency: float = Field(description="Share of those pairs that are true.")
    count: int


class CutPoint(BaseModel):
    """Micro-averaged figures with one `threshold` for every label."""

    threshold: float
    precision: float | None
    recall: float | None
    micro_f1: float | None


class MemberReport(BaseModel):
    """One member of an `auto` model, on its own."""

    name: str
    kept: bool
    average_precision: float | None


class Report(BaseModel):
    method: Literal["cross_validation", "holdout", "evaluation"]
    n_rows: int = Field(description="Rows that the figures come from.")
    metrics: Metrics
    labels: dict[str, LabelReport]
    baseline: Baseline
    calibration: list[CalibrationBin] = []
    cut_curve: list[CutPoint] = []
    members: list[MemberReport] = []
    unseen_labels: dict[str, int] = Field(
        {}, description="Labels that the model was not trained on, with their row counts."
    )
    warnings: list[str] = []
