"""The bodies of the routes that take rows or move an alias.

Rows and labels are typed for the documentation only. `tagwright.readers` validates them, since
it can name the row and the column, and needs no copy to do so.
"""

from typing import Annotated, Any, Final, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SkipValidation, model_validator

from tagwright.errors import InvalidInputError
from tagwright.schemas.base import DEFAULT_MODEL, PRODUCTION, Alias, ModelName, Request
from tagwright.schemas.datasets import EmptyTags, ReadOptions
from tagwright.schemas.models import AbsentLabels
from tagwright.schemas.prediction import ChoiceOptions, PredictOptions
from tagwright.schemas.scheme import LabelScheme
from tagwright.schemas.spec import TrainSpec

ROW_FIELDS = ("features", "sparse", "records", "texts")
_LABEL_FIELDS = ("labels", "label_names", "accepted", "rejected")
_INLINE_FIELDS = (*ROW_FIELDS, *_LABEL_FIELDS, "ids", "times", "groups", "n_features")
IF_BETTER: Final = "if_better"

UNLESS_WORSE: Final = "unless_worse"
Promote = bool | Literal["unless_worse", "if_better"]
_Names = SkipValidation[list[list[str | int]] | None]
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


class Uploads(Request):
    dataset: DatasetId | None = Field(None, description="An upload, in place of rows or a file.")

    @property
    def uploads(self) -> list[str]:
        several = getattr(self, "datasets", None)
        if several and self.dataset:
            raise InvalidInputError("Give `dataset` or `datasets`, and not both.")
        return several or ([self.dataset] if self.dataset else [])


class LabelledRows(Uploads, RowFields):
    """Rows with their labels, or the id of an upload that has both."""

    labels: SkipValidation[list[list[str | int | None]] | None] = Field(
        None, description="One list of names a row, or rows of 0, 1 and null beside `label_names`."
    )
    label_names: SkipValidation[list[str | int] | None] = None
    ids: SkipValidation[list[str | int | None] | None] = Field(None, description="One a row.")
    empty_tags: EmptyTags | None = Field(None, description="What a row with an empty list is.")

    def inline_fields(self) -> dict[str, Any]:
        """What was given of the fields that hold something for each row, or describe the rows."""
        values = {name: getattr(self, name, None) for name in _INLINE_FIELDS}
        return {name: value for name, value in values.items() if value is not None}

    def without_rows(self) -> Self:
        return self.model_copy(update=dict.fromkeys(self.inline_fields()))

    @property
    def needs_rows(self) -> bool:
        return True

    @model_validator(mode="after")
    def _take_one_source(self) -> Self:
        given = list(self.inline_fields())
        if self.uploads and given:
            raise ValueError(f"`dataset` has its own rows and labels. Leave out `{given[0]}`.")
        if self.needs_rows and not self.uploads and not given:
            raise ValueError(
                "There are no rows. Give `labels` with one of `features`, `sparse`, `records` "
                "and `texts`, or the id of an upload as `dataset`."
            )
        return self


class TrainPlan(TrainSpec):
    """How to train, and what becomes of the version and its rows."""

    promote: Promote = Field(UNLESS_WORSE, description="When the new version takes `production`.")
    absent_labels: AbsentLabels = Field(
        "negative", description="What a label is on the rows of an upload that never uses it."
    )
    keep_data: bool = Field(True, description="Keeps the rows in the pool, for retraining.")

    @property
    def is_gated(self) -> bool:
        return isinstance(self.promote, str)

    def spec(self, scheme: LabelScheme) -> TrainSpec:
        """`scheme` is the model's, with whatever this plan says of the labels."""
        return TrainSpec(
            **{name: getattr(self, name) for name in TrainSpec.model_fields} | {"scheme": scheme}
        )

    def settings(self) -> dict[str, object]:
        """What a retraining takes over."""
        return self.model_dump(mode="json", include={*TrainSpec.model_fields, "keep_data"})


class IdOptions(Request):
    """These settle an `id_clash`."""

    id_prefix: Annotated[str, Field(max_length=100)] | None = Field(
        None, description="Put before each id, for a file that is numbered like another."
    )
    replace: bool = Field(False, description="Rows take the place of others that have their ids.")


class RowsOptions(IdOptions):
    absent_labels: AbsentLabels = Field(
        "negative", description="What a label in use is on whole sets in a file that never has it."
    )
    datasets: Annotated[list[DatasetId], Field(max_length=1000)] | None = Field(
        None, description="Uploads to join, in place of `dataset`."
    )
    feature_names: SkipValidation[list[str] | None] = None


class TrainOptions(TrainPlan):
    """The multipart form has these fields too."""

    model: ModelName = DEFAULT_MODEL
    datasets: Annotated[list[DatasetId], Field(max_length=1000)] | None = Field(
        None, description="Uploads to join. A later row replaces an earlier one with its id."
    )
    feature_names: SkipValidation[list[str] | None] = None


def _hide_defaults(schema: dict[str, Any]) -> None:
    # A form that was filled with them would override what `production` was trained with.
    for field in schema["properties"].values():
        field.pop("default", None)


class RetrainOptions(TrainOptions, IdOptions):
    """A setting that is left out is `production`'s.

    But `promote` is then `unless_worse`, and `absent_labels` is `unknown`.
    """

    model_config = ConfigDict(json_schema_extra=_hide_defaults)

    skip_unchanged: bool = Field(
        False, description="Return the last such job if `production` and the pool are as then."
    )

    @model_validator(mode="after")
    def _suit_the_algorithm(self) -> Self:
        return self  # The algorithm is not known until `production`'s settings are.

    def changes(self) -> dict[str, object]:
        return self.model_dump(mode="json", include=set(TrainPlan.model_fields), exclude_unset=True)


class TrainingRows(LabelledRows):
    n_features: Annotated[int, Field(ge=1, lt=2**31, strict=True)] | None = Field(
        None, description="The width of `sparse` rows. By default the highest index plus one."
    )
    times: SkipValidation[list[float | str | None] | None] = Field(
        None, description="A date or a number for each row. The latest rows are held out."
    )
    groups: SkipValidation[list[str | int | None] | None] = Field(
        None, description="One a row. A group is held out whole."
    )


class TrainRequest(TrainingRows, TrainOptions):
    pass


class Verdicts(Request):
    accepted: _Names = Field(None, description="In place of `labels`: labels that each row has.")
    rejected: _Names = Field(None, description="Labels that each row lacks. The rest are unknown.")


class RowsRequest(TrainingRows, Verdicts, RowsOptions):
    """Rows with no `labels`, `accepted` or `rejected` are unlabelled."""


class RetrainRequest(RetrainOptions, TrainRequest):
    @property
    def needs_rows(self) -> bool:
        return False


class VersionChoice(Request):
    model: ModelName = DEFAULT_MODEL
    version: VersionReference | None = Field(PRODUCTION, description="A number or an alias.")

    @property
    def reference(self) -> int | str:
        return PRODUCTION if self.version is None else self.version


class EvaluateOptions(ChoiceOptions, VersionChoice):
    model_config = ConfigDict(strict=False)  # A form has only text.

    against: VersionReference | None = Field(None, description="A version to compare it with.")
    feedback: bool = Field(False, description="The model's feedback, in place of rows.")

    def choice(self) -> ChoiceOptions:
        return ChoiceOptions(**{name: getattr(self, name) for name in ChoiceOptions.model_fields})


class EvaluateRequest(LabelledRows, EvaluateOptions):
    @property
    def needs_rows(self) -> bool:
        return not self.feedback

    @model_validator(mode="after")
    def _take_feedback_alone(self) -> Self:
        if self.feedback and (self.uploads or self.inline_fields()):
            raise ValueError("`feedback` stands in place of rows. Leave out the one or the other.")
        return self


class PredictRequest(PredictOptions, RowFields, VersionChoice):
    pass


class DataForm(Uploads, ReadOptions):
    """The fields beside a form's `file`."""

    def takes_file(self, *, sent: bool) -> bool:
        return not self.uploads

    def read_options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(include=set(ReadOptions.model_fields)))


class TrainForm(DataForm, TrainOptions):
    pass


class RowsForm(DataForm, RowsOptions):
    pass


class RetrainForm(DataForm, RetrainOptions):
    def takes_file(self, *, sent: bool) -> bool:
        return sent and not self.uploads


class EvaluateForm(DataForm, EvaluateOptions):
    def takes_file(self, *, sent: bool) -> bool:
        if self.feedback and self.uploads:
            raise InvalidInputError("Give `dataset` or `feedback`, and not both.")
        return not self.feedback and not self.uploads


class AliasRequest(Request):
    version: VersionReference = Field(description="A number, or an alias to copy.")
