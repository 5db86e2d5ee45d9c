"""How a file is to be read, and how it was understood."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from tagwright.schemas.base import Request

Format = Literal["csv", "tsv", "xlsx", "parquet", "json", "jsonl", "arff", "svmlight", "npz", "mat"]


class ReadOptions(Request):
    """Needed only where the file does not say.

    Columns are named by header or, with no header, by position from 1. A list of columns may
    also come as one comma-separated string.
    """

    label_columns: list[str] | str | None = Field(None, description="Names, first:N or last:N.")
    label_separator: str | None = None
    label_file: str | None = Field(None, description="The text of Mulan's XML.")
    text_columns: list[str] | str | None = None
    categorical_columns: list[str] | str | None = None
    ignore_columns: list[str] | str | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    format: Format | None = None
    sheet: str | None = None


class ColumnReading(BaseModel):
    name: str
    role: Literal["feature", "label", "ignored"]
    type: Literal["numeric", "boolean", "categorical", "text", "date", "indicator", "tags"]
    missing: int = 0


class DatasetSummary(BaseModel):
    format: str
    n_rows: int
    n_features: int = Field(description="Input columns, before encoding.")
    labels: list[str]
    label_counts: dict[str, int]
    columns: list[ColumnReading] = Field(description="Features with no names are not listed.")
    warnings: list[str]


class DatasetInfo(DatasetSummary):
    id: str
    filename: str | None
    size_bytes: int
    created_at: datetime


class DatasetList(BaseModel):
    datasets: list[DatasetInfo]
    total: int
