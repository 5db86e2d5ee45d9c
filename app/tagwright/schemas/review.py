"""A model's policy, its review queue, and the quality that spot checks show."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tagwright.schemas.base import VERSION_PATTERN, Request

HOLD_SECONDS = 15 * 60
KEPT_DAYS = 366

Reason = Literal["spot_check", "unsure", "unlabelled", "suspect"]
Verdict = Literal["holds", "short", "unknown"]


class PolicyChange(Request):
    """A field that is left out stays as it is. Null clears one that may be null."""

    model_config = ConfigDict(strict=True)

    precision: Annotated[float, Field(gt=0, lt=1)] | None = Field(
        None, description="What `/predict` uses when a request chooses no rule of its own."
    )
    review: bool = Field(False, description="Keeps rows that are not `automatic`, for the queue.")
    spot_check: float = Field(
        0.05, ge=0, le=1, description="With `review`: the share of all rows drawn for the queue."
    )
    keep_days: float = Field(
        30, gt=0, le=3650, description="A row of traffic that nobody judged expires after this."
    )
    retrain_after: Annotated[int, Field(ge=1, le=10**9)] | None = Field(
        None, description="Queues a retraining after this many rows have changed."
    )
    keep_versions: Annotated[int, Field(ge=1, le=10**9)] | None = Field(
        None, description="Deletes older ones, but not `rollback_to` or one that an alias names."
    )


class Policy(PolicyChange):
    """What a model does by itself."""

    @model_validator(mode="after")
    def _review_needs_precision(self) -> Self:
        if self.review and self.precision is None:
            raise ValueError("`review` needs a `precision`. Set one, or turn `review` off.")
        return self


class QueueSize(BaseModel):
    waiting: int = Field(description="The rows in the queue that nobody holds.")


class NextRequest(Request):
    limit: int = Field(10, ge=1, le=1000, strict=True)


class QueuedRow(BaseModel):
    id: str = Field(description="The caller's, if the row had one. Feedback for it ends the hold.")
    inputs: dict[str, Any]
    suggested: list[str] = Field(description="The model's labels, sure or not, best first.")
    reason: Reason


class QueuedRows(QueueSize):
    rows: list[QueuedRow] = Field(description="Held for the caller for 15 minutes.")


class SkipRequest(Request):
    ids: list[str | int] = Field(max_length=1000)


class SkipReceipt(QueueSize):
    skipped: int = Field(description="Those of the ids that were in the queue, and have left it.")


class QualityQuery(Request):
    days: int = Field(30, ge=1, le=KEPT_DAYS)
    version: str | None = Field(
        None, pattern=VERSION_PATTERN, description="A number or an alias. By default, all."
    )


class Estimate(BaseModel):
    estimate: float | None = Field(description="Null if no spot check bears on it.")
    interval: tuple[float, float] = Field(description="At 95%.")


class Measured(BaseModel):
    n_checked: int = Field(description="The answered spot checks that this rests on.")
    precision: Estimate
    recall: Estimate


class LabelQuality(Measured):
    n_given: int = Field(description="The checked rows that were given the label.")
    verdict: Verdict


class QualityDay(Measured):
    day: date = Field(description="In UTC: when the rows were predicted.")
    n_rows: int
    automatic_share: float | None


class Quality(Measured, QueueSize):
    """The labels that callers were given, as random spot checks have judged them."""

    model: str
    version: int | None
    days: int
    promised: float | None = Field(description="The policy's `precision`.")
    verdict: Verdict
    n_rows: int = Field(description="The rows of traffic in the period, while `review` was on.")
    automatic_share: float | None = Field(description="Of those, the rows that needed no person.")
    labels: dict[str, LabelQuality] = Field(description="The most often given first.")
    series: list[QualityDay] = Field(description="Every day of the period, oldest first.")
