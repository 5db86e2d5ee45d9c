"""The options of a prediction, and what comes back for each row."""

from collections.abc import Sized
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from tagwright.errors import InvalidInputError
from tagwright.schemas.base import Request
from tagwright.schemas.params import Algorithm

Decision = Literal["probability", "gamma"]
PrecisionBy = Literal["overall", "label"]
PrecisionBasis = Literal["held_out", "latest_rows", "spot_checks"]
MIN_FAMILIARITY = 0.05
_MOST_EXPLAINED = 100
_Probability = Annotated[float, Field(ge=0, le=1)]
_Count = Annotated[int, Field(ge=0, le=10**9)]


def check_ids(ids: Sized | None, n_rows: int) -> None:
    if ids is not None and len(ids) != n_rows:
        raise InvalidInputError(
            f"Give one id a row: `ids` has {len(ids):,}, and the rows are {n_rows:,}."
        )


class ChoiceOptions(Request):
    """How labels are chosen from scores. An evaluation takes these too."""

    model_config = ConfigDict(strict=True)

    decision: Decision | None = Field(
        None, description="`probability` by default; `gamma` is the paper's rule."
    )
    threshold: _Probability | dict[str, _Probability] | None = Field(
        None, description="Replaces the cuts on probabilities, for all labels or by label."
    )
    precision: Annotated[float, Field(gt=0, lt=1)] | None = Field(
        None, description="Keeps in `labels` what is at least this precise; the rest is `review`."
    )
    precision_by: PrecisionBy = Field(
        "overall", description="With `label`, each label must reach the precision by itself."
    )
    min_familiarity: _Probability = Field(
        MIN_FAMILIARITY, description="A row that is less familiar is `novel`."
    )
    min_labels: _Count = 0
    max_labels: _Count | None = None
    only_labels: Annotated[list[str], Field(min_length=1)] | None = Field(
        None, description="Give no other labels. List each one's parents too."
    )
    exclude_labels: list[str] | None = Field(
        None, description="Never give these labels, or those below them in the scheme."
    )

    @field_validator("threshold", mode="wrap")
    @classmethod
    def _name_the_bad_cut(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        # Left alone, Pydantic would also complain that a map is not a number.
        try:
            return validate(value)
        except ValidationError as error:
            *_, last = error.errors()
            if not isinstance(value, dict):
                raise ValueError("Give a number from 0 to 1, or such a number by label") from None
            label = str(last["loc"][-1])[:80]
            raise ValueError(f"The cut for {label!r} must be a number from 0 to 1") from None

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.max_labels is not None and self.min_labels > self.max_labels:
            raise ValueError("min_labels is more than max_labels.")
        if self.threshold is not None and self.precision is not None:
            raise ValueError("precision picks its own cut; leave out threshold or precision.")
        if self.decision == "gamma" and (self.threshold, self.precision) != (None, None):
            option = "threshold" if self.precision is None else "precision"
            raise ValueError(f"{option} cuts probabilities; leave it out with decision `gamma`.")
        return self


class PredictOptions(ChoiceOptions):
    max_scores: _Count | None = Field(
        None, description="Trims the score maps to this many labels, even if more are chosen."
    )
    ids: list[str | int] | None = Field(None, description="One a row, echoed as `id`.")
    explain_labels: Annotated[list[str], Field(max_length=_MOST_EXPLAINED)] | None = Field(
        None, description="For an explanation: the labels to explain, chosen or not."
    )
    record: bool = Field(True, description="With false, the rows are neither counted nor kept.")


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
    id: str | None = None
    snippet: str | None = Field(None, description="The start of its text.")
    weight: float
    labels: list[str]


class WordPart(BaseModel):
    text: str = Field(description="As the row has it.")
    weight: float = Field(description="How far the label's log-odds fall without it.")
    column: str


class FeaturePart(BaseModel):
    name: str
    weight: float = Field(description="How far the label's log-odds fall without its value.")


class Explanation(BaseModel):
    """Why a label was given or not, and the parts of its Γ.

    BiLAS: the weights of the votes won and `remainder` add up to `gamma`, and `rows` are the
    prototypes that pulled hardest for the label. TMLC: the topics' contributions, the rows'
    weights and `remainder` add up to `gamma`.
    """

    probability: float | None = None
    cut: float | None = Field(None, description="What the probability had to reach.")
    words: list[WordPart] = Field([], description="Strongest first, for and against.")
    features: list[FeaturePart] = Field([], description="The same for the other columns.")
    gamma: float
    votes: list[Vote] = []
    topics: list[TopicPart] = []
    rows: list[RowPart] = []
    remainder: float = Field(0, description="What the parts that are not listed add.")
    shortlisted: bool | None = Field(
        None, description="With a shortlist: whether the label is on it. If not, its scores are 0."
    )


class SetAsidePart(BaseModel):
    column: str
    kind: Literal["markup", "headers", "quote", "signature", "notice"]
    text: str = Field(description="Its first 2,000 characters; for markup, the tags.")


class Prediction(BaseModel):
    id: str | int | None = None
    labels: list[str] = Field(description="Best first.")
    gamma: dict[str, float]
    gamma_threshold: float
    probabilities: dict[str, float] | None
    familiarity: float | None = Field(
        None, description="The share of held-out training rows that looked no more familiar."
    )
    novel: bool | None = None
    review: list[str] | None = Field(
        None, description="With `precision`: the default rule's labels that a person should check."
    )
    automatic: bool | None = Field(None, description="With `precision`: the row needs no person.")
    corrected: bool = Field(
        False, description="`labels` follow feedback on these inputs. The scores are the model's."
    )
    explanation: dict[str, Explanation] | None = None
    set_aside: list[SetAsidePart] | None = Field(
        None, description="With an explanation: the parts of the texts that were not read."
    )


class Predictions(BaseModel):
    algorithm: Algorithm
    decision: Decision
    precision_cut: float | None = Field(
        None, description="With `precision`: the cut that `labels` passed. Null if none is enough."
    )
    precision_basis: PrecisionBasis | None = Field(
        None, description="With `precision`: the rows that the cut was found on, if there are any."
    )
    predictions: list[Prediction]


class PredictResponse(Predictions):
    model: str
    version: int
