"""Corrections, as they are sent and as they are kept."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from tagwright.schemas.requests import (
    ROW_FIELDS,
    DataForm,
    IdOptions,
    LabelledRows,
    Verdicts,
    VersionReference,
)
from tagwright.schemas.rows import WriteReceipt

MAX_ROWS_A_REQUEST = 50_000

_Position = Annotated[int, Field(ge=0, lt=2**31, strict=True)]


class FeedbackRequest(LabelledRows, Verdicts, IdOptions):
    """To judge a row that the pool or the queue has, leave its inputs out and give its id."""

    training_rows: list[_Position] | None = Field(None, description="Each a suspect's `row`.")
    version: VersionReference | None = Field(
        None, description="Whose training rows are meant. By default `production`'s."
    )

    @property
    def has_rows(self) -> bool:
        return any(getattr(self, name) is not None for name in ROW_FIELDS)

    @model_validator(mode="after")
    def _name_rows_and_labels_once(self) -> Self:
        named_otherwise = self.has_rows or self.ids is not None or self.dataset is not None
        if self.training_rows is not None and named_otherwise:
            raise ValueError("`training_rows` names the rows. Leave out the rows and `ids`.")
        if self.dataset is not None:
            return self
        if not named_otherwise and self.training_rows is None:
            raise ValueError(
                "There are no rows. Give one of `features`, `sparse`, `records` and `texts`, or "
                "the `ids` of rows that the model has."
            )
        in_part = self.accepted is not None or self.rejected is not None
        if in_part == (self.labels is not None):
            raise ValueError(
                "Give either `labels`, each row's whole set, or `accepted` and `rejected`."
            )
        return self


class FeedbackForm(DataForm, IdOptions):
    pass


class FeedbackReceipt(WriteReceipt):
    stored: int
    total: int = Field(description="The model's rows that have feedback.")


class Feedback(BaseModel):
    id: str
    row: dict[str, Any] = Field(description="One of `/predict`'s row fields, with the one row.")
    labels: list[str] | None = Field(description="The row's whole set; null if judged in part.")
    accepted: list[str] | None
    rejected: list[str] | None
    version: int | None = Field(description="`production` when it arrived.")
    created_at: datetime


class FeedbackList(BaseModel):
    feedback: list[Feedback]
    total: int
