"""What a version has been predicting, beside what its held-out rows led one to expect."""

from datetime import datetime

from pydantic import BaseModel, Field

KEPT_HOURS = 30 * 24


class LabelTraffic(BaseModel):
    share: float | None = Field(description="Of the rows, by the default rule.")
    expected: float | None = Field(description="Of the held-out rows; null if not on record.")


class TrafficHour(BaseModel):
    hour: datetime = Field(description="When it began.")
    n_rows: int
    novel_share: float | None
    empty_share: float | None
    labels: dict[str, float] = Field(description="Shares of the drifting and commonest labels.")


class Traffic(BaseModel):
    """A share is null where there are no rows, or where the version cannot tell."""

    model: str
    version: int
    hours: int
    n_rows: int
    novel_share: float | None
    empty_share: float | None = Field(description="Rows that the default rule gave no label.")
    expected_novel_share: float | None
    expected_empty_share: float | None
    labels: dict[str, LabelTraffic] = Field(description="The drifting first, then the commonest.")
    drift: bool
    reasons: list[str] = Field(description="Why `drift` is true. Empty if it is not.")
    series: list[TrafficHour] = Field(description="Every hour of the period, oldest first.")
