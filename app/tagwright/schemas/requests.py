"""The bodies of the routes that take rows or move an alias.

Rows and labels are typed for the documentation only. `tagwright.datasets` validates them, since
it can name the row and the column, and needs no copy to do so.
"""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, SkipValidation, model_validator

from tagwright.schemas.base import DEFAULT_MODEL, PRODUCTION, Alias, ModelName, Request
from tagwright.schemas.datasets import ReadOptions
from tagwright.schemas.prediction import PredictOptions
from tagwright.schemas.spec import TrainSpec

ROW_FIELDS = ("features", "sparse", "records", "texts")

DatasetId = Annotated[str, Field(min_length=1, max_length=200)]
VersionNumber = Annotated[int, Field(ge=1, lt=2**31, strict=True)]


def _digits_are_a_number(value: Any) -> Any:
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 20:
        return int(value)
    return value


VersionReference = Annotated[VersionNumber | Alias, BeforeValidator(_digits_are_a_number)]


class SparseRow(BaseModel):
    indices: list[int] = Field(description="From 0, each at most once.")
    values: list[float | None]


class RowFields(Request):
    """Rows come in exactly one of these fields."""

    features: SkipValidation[list[list[float | None]] | list[float | None] | None] = Field(
        None, description="One list a row, or one flat vector. `null` is a missing value."
    )
    sparse: SkipValidation[list[SparseRow] | None] = Field(
        None, description="The values that are not zero."
    )
    records: SkipValidation[list[dict[str, float | str | bool | None]] | None] = Field(
        None, description="By column name, in any order."
    )
    texts: SkipValidation[list[str | None] | None] = Field(
        None, description="For a model with one text column."
    )

    def row_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ROW_FIELDS}


class LabelledRows(RowFields):
    """Rows with their labels, or the id of an upload that has both."""

    labels: SkipValidation[list[list[str | int]] | None] = Field(
        None, description="One list of names a row, or 0/1 rows beside `label_names`."
    )
    label_names: SkipValidation[list[str | int] | None] = None
    dataset: DatasetId | None = Field(None, description="An upload, in place of rows and labels.")

    @model_validator(mode="after")
    def _take_one_source(self) -> Self:
        inline = (*ROW_FIELDS, "labels", "label_names", "n_features")
        given = [name for name in inline if getattr(self, name, None) is not None]
        if self.dataset is not None and given:
            raise ValueError(f"`dataset` has its own rows and labels. Leave out `{given[0]}`.")
        if self.dataset is None and not given:
            raise ValueError(
                "There are no rows. Give `labels` with one of `features`, `sparse`, `records` "
                "and `texts`, or the id of an upload as `dataset`."
            )
        return self


class TrainOptions(TrainSpec):
    """How to train, and where the version goes. The multipart form has these fields too."""

    model: ModelName = DEFAULT_MODEL
    promote: bool = Field(True, description="Whether the new version takes `production`.")
    feature_names: SkipValidation[list[str] | None] = None

    def spec(self) -> TrainSpec:
        return TrainSpec(**{name: getattr(self, name) for name in TrainSpec.model_fields})


class TrainRequest(LabelledRows, TrainOptions):
    n_features: Annotated[int, Field(ge=1, lt=2**31, strict=True)] | None = Field(
        None, description="The width of `sparse` rows. By default the highest index plus one."
    )


class VersionChoice(Request):
    model: ModelName = DEFAULT_MODEL
    version: VersionReference | None = Field(PRODUCTION, description="A number or an alias.")

    @property
    def reference(self) -> int | str:
        return PRODUCTION if self.version is None else self.version


class EvaluateRequest(LabelledRows, VersionChoice):
    pass


class PredictRequest(PredictOptions, RowFields, VersionChoice):
    pass


class DataForm(ReadOptions):
    """The fields beside a form's `file`."""

    dataset: DatasetId | None = Field(None, description="An upload, in place of `file`.")

    def read_options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(include=set(ReadOptions.model_fields)))


class TrainForm(DataForm, TrainOptions):
    pass


class EvaluateForm(DataForm, VersionChoice):
    pass


class AliasRequest(Request):
    version: VersionReference = Field(description="A number, or an alias to copy.")
