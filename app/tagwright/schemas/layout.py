"""What a file has to choose from, so that a caller can offer the choice that mends a refusal."""

from pydantic import BaseModel, Field


class FileLayout(BaseModel):
    """As far as the file could be read."""

    columns: list[str] | None = None
    likely_labels: list[str] = Field([], description="With `labels_not_found`: the best guesses.")
    sheets: list[str] | None = Field(None, description="Null unless the file is a workbook.")
    sheet: str | None = Field(None, description="The one that was read.")
