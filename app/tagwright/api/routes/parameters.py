"""Path and query parameters that several routes share. An unknown query parameter is refused."""

from typing import Annotated

from fastapi import Path
from pydantic import Field

from tagwright.schemas.base import ALIAS_PATTERN, NAME_PATTERN, VERSION_PATTERN, Request

NamePath = Annotated[str, Path(pattern=NAME_PATTERN)]
AliasPath = Annotated[str, Path(pattern=ALIAS_PATTERN)]
VersionPath = Annotated[str, Path(pattern=VERSION_PATTERN, description="A number or an alias.")]


class Paging(Request):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, lt=2**31)


class Waiting(Request):
    labels: bool = Field(True, description="False leaves the labels out of a job's report.")
    wait: float = Field(
        0, ge=0, le=3600, description="Hold the reply until the job ends or these seconds pass."
    )
