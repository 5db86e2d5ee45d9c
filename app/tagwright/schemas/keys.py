"""Named keys, and the log of events."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field, field_validator

from tagwright.schemas.base import ModelName, Request

RoleName = Literal["predict", "feedback", "review", "admin"]

_LAST_YEAR = 9000  # a later time may not survive a change of time zone


class KeyRequest(Request):
    name: str = Field(
        min_length=1,
        max_length=100,
        description="Who uses it, as events will say. A key and its successor may share a name.",
    )
    role: RoleName = Field(description="Each role may do what those before it may.")
    models: list[ModelName] | None = Field(
        None,
        min_length=1,
        max_length=1000,
        description="Left out: every model. They need not exist yet.",
    )
    expires_at: datetime | None = Field(
        None, description="In UTC unless it has a zone. Left out: when the key that makes it does."
    )

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        # The server's own callers, such as `(operator)`, have their names in brackets.
        if not name.isprintable() or name.strip()[:1] in ("", "("):
            raise ValueError("A name is one line of text that does not start with a bracket")
        return name.strip()

    @field_validator("expires_at")
    @classmethod
    def _check_expiry(cls, time: datetime | None) -> datetime | None:
        if time is None:
            return None
        time = time.replace(tzinfo=time.tzinfo or UTC)
        if time <= datetime.now(UTC) or time.year > _LAST_YEAR:
            raise ValueError(f"Give a time in the future, up to the year {_LAST_YEAR}")
        return time


class KeyInfo(BaseModel):
    id: str
    name: str
    role: RoleName
    models: list[str] | None = Field(description="Null: every model.")
    expires_at: datetime | None
    created_by: str
    created_at: datetime


class NewKey(KeyInfo):
    key: str = Field(description="It is shown this once: the server keeps only a hash.")


class KeyList(BaseModel):
    keys: list[KeyInfo]
    total: int


class Identity(BaseModel):
    """The caller, as the server knows it."""

    name: str
    role: RoleName
    models: list[str] | None = Field(description="Null: every model.")
    expires_at: datetime | None


class Event(BaseModel):
    id: int
    who: str = Field(description="The key's name. A name in brackets is not a stored key's.")
    action: str
    model: str | None
    details: dict[str, bool | int | str] = Field(description="Numbers and ids, never inputs.")
    created_at: datetime


class EventList(BaseModel):
    events: list[Event]
    total: int
