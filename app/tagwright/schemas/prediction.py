"""The options of a prediction, and what comes back for each row."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tagwright.errors import InvalidInputError
from tagwright.schemas.base import Request
from tagwright.schemas.params import Algorithm

Decision = Literal["probability", "gamma"]
_Probability = Annotated[float, Field(ge=0, le=1)]
_Count = Annotated[int, Field(ge=0, le=10**9)]


def check_ids(ids: list | None, n_rows: int) -> None:
    if ids is not None and len(ids) != n_rows:
        raise InvalidInputError(
            f"Give one id a row: `ids` has {len(ids):,}, and the rows are {n_rows:,}."
        )


class PredictOptions(Request):
    model_config = ConfigDict(strict=True)

    decision: Decision | None = Field(
        None, description="`probability` by default; `gamma` is the paper's rule."
    )
    threshold: _Probability | dict[str, _Probability] | None = Field(
        None, description="Replaces the cuts on probabilities, for all labels or by label."
    )
    min_labels: _Count = 0
    max_labels: _Count | None = None
    max_scores: _Count | None = Field(None, description="Trims the score maps to the best labels.")
    ids: list[str | int] | None = Field(None, description="One a row, echoed as `id`.")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.max_labels is not None and self.min_labels > self.max_labels:
            raise ValueError("min_labels is more than max_labels.")
        if self.threshold is not None and self.decision == "gamma":
            raise ValueError("threshold cuts probabilities; leave it out with decision `gamma`.")
        return self


class Vote(BaseModel):
    against: str | None = Field(description="The other label; null is the virtual label.")
    won: bool
    weight: float = Field(description="What a win adds to Γ.")
    margin: float


class TopicPart(BaseModel):
    topic: int
    share: float = Field(description="The topic's share of the row.")
    contribution: float = Field(description="What it adds to Γ.")
    labels: list[str]
    features: list[str]


class RowPart(BaseModel):
    row: int = Field(description="Position in the training data, from 0.")
    weight: float
    labels: list[str]


class Explanation(BaseModel):
    """The parts of one label's Γ.

    BiLAS: the weights of the votes won and `remainder` add up to `gamma`, and `rows` are the
    prototypes that pulled hardest for the label. TMLC: the topics' contributions, the rows'
    weights and `remainder` add up to `gamma`.
    """

    gamma: float
    votes: list[Vote] = []
    topics: list[TopicPart] = []
    rows: list[RowPart] = []
    remainder: float = Field(0, description="What the parts that are not listed add.")


class Prediction(BaseModel):
    id: str | int | None = None
    labels: list[str] = Field(description="Best first.")
    gamma: dict[str, float]
    gamma_threshold: float
    probabilities: dict[str, float] | None
    explanation: dict[str, Explanation] | None = None


class Predictions(BaseModel):
    algorithm: Algorithm
    decision: Decision
    predictions: list[Prediction]


class PredictResponse(Predictions):
    model: str
    version: int
