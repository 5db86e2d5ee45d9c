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
    precision_at: dict[str, float] | None = Field(None, description="Of a row's best 1, 3 and 5.")
    recall_at: dict[str, float] | None = None
    ndcg_at: dict[str, float] | None = None


class LabelReport(BaseModel):
    support: int
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None
    n_given: int | None = Field(
        None, description="Rows that the model gave the label. Null if these rows cannot tell."
    )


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


class PrecisionLevel(BaseModel):
    """What the option `precision` does to the report's rows at one level."""

    cut: float | None = Field(description="Null if no cut is good enough.")
    recall: float | None
    precision: float | None
    automatic_share: float = Field(description="Of rows: those that need no person.")


class NewRows(BaseModel):
    """An evaluation's figures without the rows that the version trained on."""

    n_rows: int
    metrics: Metrics


class Report(BaseModel):
    method: Literal["cross_validation", "holdout", "evaluation"]
    split: Literal["random", "time", "group"] | None = Field(
        None, description="How rows were held out. Null in an evaluation."
    )
    n_rows: int = Field(description="Rows that the figures come from.")
    metrics: Metrics
    labels: dict[str, LabelReport]
    baseline: Baseline
    beats_baseline: bool | None = Field(None, description="By more than chance, at its `optimize`.")
    calibration: list[CalibrationBin] = []
    cut_curve: list[CutPoint] = []
    precision_levels: dict[str, PrecisionLevel] | None = None
    precision_basis: Literal["held_out", "latest_rows"] | None = Field(
        None, description="The rows that chose a precision's cut. Null before release 0.2.0."
    )
    n_near_copies: int | None = Field(
        None, description="Training rows that have a copy or a near copy among the others."
    )
    empty_share: float | None = Field(None, description="Of rows: those given no label.")
    novel_share: float | None = None
    automatic_share: float | None = Field(
        None, description="With `precision`, the share of rows that needed no review."
    )
    precision: float | None = Field(None, description="Of all the labels given, those correct.")
    recall: float | None = None
    n_trained_on: int | None = Field(
        None, description="In an evaluation: rows with the inputs of one of the training rows."
    )
    new_rows: NewRows | None = Field(None, description="Null unless only some were trained on.")
    members: list[MemberReport] = []
    unseen_labels: dict[str, int] = Field(
        {}, description="Labels that the model was not trained on, with their row counts."
    )
    warnings: list[str] = []
