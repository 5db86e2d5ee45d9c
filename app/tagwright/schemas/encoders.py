"""Pretrained text models: those that a server offers, and the one that a version uses."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Pooling = Literal["mean", "cls", "max"]


class EncoderDetails(BaseModel):
    """All that decides a text's embedding."""

    model_config = ConfigDict(frozen=True)

    checksum: str = Field(pattern=r"^[0-9a-f]{64}$", description="SHA-256 over the model's files.")
    hub_id: str | None = Field(description="Null for a folder.")
    pooling: Pooling
    prefix: str = Field(max_length=1000, description="Put before every text.")
    window: int = Field(ge=8, le=1024, description="The tokens that are read at once.")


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
