"""Training labels that are probably wrong."""

from pydantic import BaseModel, Field


class Suspect(BaseModel):
    id: str | None = Field(description="Null if the training row had none.")
    row: int = Field(description="Position in the training data, from 0.")
    label: str
    given: bool = Field(description="Whether the row has the label.")
    probability: float = Field(description="Of the label, from a model not fitted on the row.")
    snippet: str | None


class SuspectList(BaseModel):
    suspects: list[Suspect] = Field(description="Worst first.")
    total: int
