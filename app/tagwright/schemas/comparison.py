"""Two versions, judged on the same rows."""

from typing import Literal

from pydantic import BaseModel, Field

Metric = Literal["micro_f1", "macro_f1", "example_f1", "hamming_loss"]
Verdict = Literal["better", "same", "worse", "unknown"]


class PairedFigures(BaseModel):
    """The figures are null where there was no row that both versions could be judged on."""

    n_rows: int = Field(0, description="Rows with an answer from a model not fitted on them.")
    candidate: float | None = None
    incumbent: float | None = None
    difference: float | None = Field(None, description="`candidate` less `incumbent`.")
    interval: tuple[float, float] | None = Field(
        None, description="A paired 95% interval of the difference."
    )


class Comparison(PairedFigures):
    against: int | None = Field(description="The incumbent's version, if there is one.")
    metric: Metric = Field(description="What the candidate's cuts were tuned for.")
    verdict: Verdict
    reason: str
    labels: dict[str, float] = Field({}, description="The largest changes of a label's F1.")
    on_incumbent_rows: PairedFigures | None = Field(
        None, description="The gate's second look: the rows that the model had before."
    )
    harmful_changes: list[int] = Field(
        [], description="The changes whose labels fit the other rows worst, the worst first."
    )
