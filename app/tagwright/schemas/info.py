"""What a fitted model says about itself. A bundle's manifest holds this."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from tagwright.schemas.encoders import EncoderDetails
from tagwright.schemas.params import Algorithm
from tagwright.schemas.report import Report
from tagwright.schemas.scheme import LabelScheme
from tagwright.schemas.spec import Objective


class InputColumn(BaseModel):
    name: str
    type: Literal["numeric", "categorical", "text"]
    categories: list[str] | None = Field(None, description="The commonest in training first.")
    all_categories: bool = Field(False, description="Whether the model knows no others.")
    optional: bool = Field(False, description="A record may leave it out, as one in training did.")
    decimal: Literal[".", ","] | None = Field(None, description="What settles a string like 1,234.")


class ModelInfo(BaseModel):
    algorithm: Algorithm
    params: dict[str, Any] = Field(description="As used; for `auto`, with each member's own.")
    scaling: str | dict[str, str] = Field(description="As picked; for `auto`, by member.")
    budgets: dict[str, int] = Field(description="The budgets that applied. Empty: an exact fit.")
    optimize: Objective
    seed: int
    description: str | None
    labels: list[str]
    shortlist: int | None = Field(
        None, description="The labels that a row's scores have, if not all."
    )
    cuts: dict[str, float] | None = Field(description="Null for a model with no probabilities.")
    n_rows: int
    n_features: int = Field(description="Input columns, before encoding.")
    columns: list[InputColumn] | None = Field(description="Null if the features have no names.")
    ignore_labels: list[str] = []
    label_map: dict[str, str] = {}
    label_descriptions: dict[str, str] = {}
    scheme: LabelScheme | None = Field(None, description="What its answers obey.")
    encoder: str | None = Field(None, description="The pretrained text model, if it has one.")
    fine_tune: bool = Field(False, description="Whether the encoder was tuned on the rows.")
    encoder_details: EncoderDetails | None = None
    ignored_columns: list[str]
    report: Report | None = Field(description="Null if there were too few rows to hold any out.")
    warnings: list[str]
    data_fingerprint: str
    training_seconds: float
