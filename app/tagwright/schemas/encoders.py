"""Pretrained text models: those that a server offers, and the one that a version uses."""

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

Pooling = Literal["mean", "cls", "max"]
LONGEST_WINDOW = 1024


@dataclass(frozen=True)
class EncoderDetails:
    """All that decides a text's embedding. Bundles store it, so a new field needs a default."""

    checksum: str
    """SHA-256 over the model's files."""
    hub_id: str | None
    """None for a folder."""
    pooling: Pooling
    prefix: str
    """Put before every text."""
    window: int
    """The tokens that are read at once."""
    space_joins_text: bool = False
    """Whether the space that ends the prefix belongs to the text's first token."""
    pools_prefix: bool = True
    lower_case: bool = False
    tuned: str | None = None
    """SHA-256 over the weights that `fine_tune` gave it, which are in the version's bundle."""

    def __post_init__(self) -> None:
        # It comes from a bundle too, and the checksum becomes a file's name.
        if not re.fullmatch("[0-9a-f]{64}", self.checksum):
            raise ValueError("an encoder's checksum is no SHA-256")
        if not 0 < self.window <= LONGEST_WINDOW or len(self.prefix) > LONGEST_WINDOW:
            raise ValueError("an encoder's window or prefix is out of range")


class Encoder(BaseModel):
    name: str = Field(description="What `encoder` takes on `/train`.")
    hub_id: str | None = Field(description="Null for a folder.")
    description: str | None
    license: str | None
    checksum: str | None = Field(description="Null until the files of an added entry are stored.")
    stored: bool = Field(description="Whether the store has its files, so that none is downloaded.")


class EncoderList(BaseModel):
    encoders: list[Encoder]
    total: int
    available: bool = Field(description="False if this server lacks the extra `encoders`.")
    can_tune: bool = Field(
        False, description="False if this server's own worker lacks the extra `tuning`."
    )
