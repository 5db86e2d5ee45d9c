"""The form of every error reply outside `/v2`."""

from pydantic import BaseModel, Field

from tagwright.schemas.layout import FileLayout


class Problem(BaseModel):
    """A problem document, as RFC 9457 defines it."""

    type: str = "about:blank"
    title: str = Field(description="The name of the HTTP status.")
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="The cause, the place and the fix.")
    request_id: str | None = Field(None, description="Finds the request in the server's log.")
    layout: FileLayout | None = Field(None, description="Only where a table was refused.")
