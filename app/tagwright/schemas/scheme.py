"""A model's labels: their names, their parents, and the groups that they form."""

from typing import Annotated

from pydantic import Field

from tagwright.schemas.base import Request

Description = Annotated[str, Field(max_length=2000)]


class LabelEntry(Request):
    description: Description | None = Field(None, description="Text models use it as evidence.")
    parent: str | None = Field(None, description="The label that this one implies.")
    aliases: list[str] = Field(default_factory=list, description="Names that are read as this one.")
    retired: bool = Field(False, description="It is neither learnt nor given.")
    reuses_name: bool = Field(
        False,
        description="Its name is also an alias of another label, which is what the name means in "
        "files and feedback. A `label_map` that swaps two names sets this.",
    )


class LabelGroup(Request):
    labels: list[str] = Field(min_length=1)
    min: int = Field(0, ge=0, lt=2**31, description="The fewest of them that a row gets.")
    max: int | None = Field(None, ge=1, lt=2**31, description="The most. Null sets no limit.")


class LabelScheme(Request):
    labels: dict[str, LabelEntry] = Field(default_factory=dict)
    groups: dict[str, LabelGroup] = Field(default_factory=dict)
    closed: bool = Field(False, description="Refuse incoming labels that are not listed.")
