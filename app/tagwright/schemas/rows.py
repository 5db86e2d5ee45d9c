"""A model's pool of rows, and the changes that have made it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from tagwright.schemas.base import Request
from tagwright.schemas.scheme import LabelScheme

Source = Literal["file", "feedback", "traffic"]
ExportFormat = Literal["csv", "jsonl", "parquet"]
ChangeKind = Literal["rows", "train", "feedback", "scheme", "delete_feedback", "erase"]
ChangeState = Literal["in_force", "displaced", "taken_back"]


class JudgedRow(BaseModel):
    inputs: dict[str, Any] = Field(
        description="By column name. Numbers with no names are under `features` or `sparse`."
    )
    labels: list[str] = Field(description="Judged present.")
    rejected: list[str] = Field(description="Judged absent.")
    complete: bool = Field(description="Whether the other labels in use then are absent too.")
    time: float | None = Field(description="Seconds since 1970, or the number that was given.")
    group: str | None
    source: Source


class Row(JudgedRow):
    """A row's judgements, merged and read through the scheme."""

    id: str
    updated_at: datetime


class HistoryEntry(JudgedRow):
    """What one change said of a row, as it was sent."""

    change: int
    state: ChangeState
    who: str
    created_at: datetime


class RowDetail(Row):
    history: list[HistoryEntry] = Field(description="Oldest first.")


class RowList(BaseModel):
    rows: list[Row] = Field(description="In the order of their arrival.")
    total: int


class RowFilter(Request):
    q: str = Field("", max_length=1000, description="Words that its texts or its id all have.")
    label: str | None = Field(None, max_length=1000, description="A label that it has.")
    source: Source | None = None
    labelled: bool | None = Field(None, description="Whether anything has been judged of it.")


class WriteReceipt(BaseModel):
    change: int = Field(description="Deleting this change takes the write back.")
    added: int
    changed: int
    unchanged: int
    ids: list[str | None] = Field(description="One a row, for up to 50,000. Null if erased.")
    new_labels: list[str] = Field(description="Those that the model does not have yet.")
    warnings: list[str] = []


class SchemeReceipt(LabelScheme):
    change: int | None = Field(None, description="Null for a dry run.")
    touched: dict[str, int] | None = Field(
        None, description="For a dry run: by label, the rows that would gain or lose it."
    )


class Erasure(BaseModel):
    """What still holds something of an erased row, until it is deleted."""

    id: str
    change: int
    versions: list[int]
    datasets: list[str]


class Change(BaseModel):
    id: int
    kind: ChangeKind
    state: ChangeState = Field(description="`displaced`: a later `/train` has taken its place.")
    who: str = Field(description="The name of the caller's key.")
    created_at: datetime
    n_rows: int
    added: int
    changed: int
    unchanged: int
    filename: str | None = None
    version: int | None = Field(None, description="`production` then, or the version it made.")
    reversible: bool = Field(description="Whether it can be taken back.")


class ChangeList(BaseModel):
    changes: list[Change] = Field(description="Newest first.")
    total: int
