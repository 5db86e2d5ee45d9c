"""A file's first rows, as a version would be sent them."""

from pydantic import BaseModel, Field

from tagwright.schemas.requests import SparseRow


class FileRows(BaseModel):
    """Exactly one of the four row fields is present, and `/predict` takes it as it is."""

    features: list[list[float | None]] | None = None
    sparse: list[SparseRow] | None = None
    records: list[dict[str, float | str | None]] | None = None
    texts: list[str] | None = None
    ids: list[str] | None = Field(None, description="From `id_column`, or a column named `id`.")
    more: bool = Field(description="Whether the file goes on past these rows.")
    warnings: list[str]
