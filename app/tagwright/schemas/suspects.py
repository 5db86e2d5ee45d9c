"""Training labels that are probably wrong."""

from typing import Any

from pydantic import BaseModel, Field


class Suspect(BaseModel):
    id: str | None = Field(description="Null for a row that is in no pool, and had none.")
    row: int = Field(description="Position in the training data, from 0.")
    label: str
    given: bool = Field(description="Whether the row has the label.")
    probability: float = Field(description="Of the label, from a model not fitted on the row.")
    snippet: str | None
    inputs: dict[str, Any] | None = Field(None, description="The whole row, if the pool has it.")


class SuspectList(BaseModel):
    suspects: list[Suspect] = Field(description="Worst first.")
    total: int
