"""How a file is to be read, and how it was understood."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from tagwright.schemas.base import Request

Format = Literal[
    "csv",
    "tsv",
    "xlsx",
    "xls",
    "ods",
    "parquet",
    "json",
    "jsonl",
    "arff",
    "svmlight",
    "npz",
    "mat",
    "fasttext",
]
ColumnType = Literal[
    "numeric", "boolean", "categorical", "text", "date", "id", "empty", "indicator", "tags"
]

EmptyTags = Literal["unlabelled", "none"]

_CHARACTERS = {"comma": ",", "semicolon": ";", "pipe": "|", "space": " ", "tab": "\t", "\\t": "\t"}


class ReadOptions(Request):
    """Needed only where the file does not say.

    Columns are named by header or, with no header, by position from 1. A list of columns may
    also come as one comma-separated string.
    """

    label_columns: list[str] | str | None = Field(None, description="Names, first:N or last:N.")
    label_path: str | None = Field(
        None, description="Keys that lead to the tags in nested data, as in `reviews.topics.name`."
    )
    merge_rows: bool | None = Field(None, description="Whether the file has one row a tag.")
    label_separator: str | None = Field(None, description="What separates tags in a cell.")
    label_file: str | None = Field(None, description="Mulan's XML. `label_columns` wins.")
    text_columns: list[str] | str | None = None
    categorical_columns: list[str] | str | None = None
    ignore_columns: list[str] | str | None = None
    feature_columns: list[str] | str | None = Field(None, description="Only these are inputs.")
    id_column: str | None = Field(None, description="A column named `id` is taken by itself.")
    time_column: str | None = Field(None, description="The latest rows are the held-out ones.")
    group_column: str | None = Field(None, description="A group is held out whole.")
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is in February.")
    unknown_labels: list[str] | str | None = Field(
        None, description="Values, such as `?`, `-1` or `blank`, that mean 'not judged'."
    )
    empty_tags: EmptyTags | None = Field(
        None, description="Whether a row with no tag is one that nobody has tagged yet."
    )
    label_threshold: float | None = Field(
        None, gt=0, description="Where labels are shares of votes: the least that means yes."
    )
    header: bool | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = Field(None, description="A Python codec, such as `cp1251`.")
    format: Format | None = None
    sheet: str | None = Field(None, description="A name, or a position from 1.")
    index_base: int | None = Field(None, ge=0, le=1, description="svmlight's first index.")

    @field_validator("*", mode="before")
    @classmethod
    def _blank_is_unset(cls, value: Any) -> Any:
        # An HTML form sends the fields that were left empty too.
        return None if value == "" else value

    @field_validator("unknown_labels", mode="before")
    @classmethod
    def _numbers_as_text(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [str(item) for item in value]
        return str(value) if isinstance(value, int | float) else value

    @field_validator("delimiter", "label_separator")
    @classmethod
    def _spell_out(cls, value: str | None) -> str | None:
        # Shells and forms mangle these characters, so each also has a name.
        return _CHARACTERS.get(value, value) if value else None

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value and (len(value) > 1 or not value.isascii() or value in '"\r\n\0'):
            raise ValueError(f"Use one ASCII character, or one of {', '.join(_CHARACTERS)}.")
        return value


class ColumnReading(BaseModel):
    name: str
    role: Literal["feature", "label", "ignored"]
    type: ColumnType
    missing: int = 0


class DatasetSummary(BaseModel):
    format: str
    n_rows: int
    n_features: int = Field(description="Input columns, before encoding.")
    labels: list[str]
    label_counts: dict[str, int]
    columns: list[ColumnReading] = Field(description="Features with no names are not listed.")
    warnings: list[str]
    sheets: list[str] | None = Field(None, description="Null unless the file is a workbook.")
    sheet: str | None = Field(None, description="The one that was read.")


class DatasetInfo(DatasetSummary):
    id: str
    filename: str | None
    size_bytes: int
    created_at: datetime


class DatasetList(BaseModel):
    datasets: list[DatasetInfo]
    total: int
