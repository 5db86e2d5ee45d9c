"""What every request shares: names, and the refusal of unknown fields."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator

from tagwright.errors import InvalidInputError

ModelName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9._-]{0,62}$")]
Alias = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9._-]{0,62}$")]

DEFAULT_MODEL = "default"
PRODUCTION = "production"
LATEST = "latest"


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, or nothing if none is near."""
    nearest = get_close_matches(name[:100], list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def describe_errors(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings as one sentence each, without the values that were sent."""
    sentences = []
    for error in list(errors)[:5]:
        place = ".".join(str(part)[:80] for part in error["loc"])
        message = error["msg"].removeprefix("Value error, ").rstrip(".")
        end = "" if message.endswith("?") else "."
        sentences.append(f"{place}: {message}{end}" if place else message + end)
    return " ".join(sentences)


class Request(BaseModel):
    """Input from a caller. An unknown field is refused, so that a typing slip never passes."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, data: Any) -> Any:
        if isinstance(data, dict):
            known = cls.__pydantic_fields__
            for name in data:
                if name not in known:
                    hint = suggest(str(name), known) or f" The fields are {', '.join(known)}."
                    raise ValueError(f"Unknown field {str(name)[:80]!r}.{hint}")
        return data

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate `data`, raising Tagwright's own error."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InvalidInputError(describe_errors(error.errors())) from None
