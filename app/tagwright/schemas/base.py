"""What every request shares: names, and the refusal of unknown fields."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from itertools import islice
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator

from tagwright.errors import InvalidInputError

NAME_PATTERN = r"^[a-z0-9][a-z0-9._-]{0,62}$"
ALIAS_PATTERN = r"^[a-z][a-z0-9._-]{0,62}$"
VERSION_PATTERN = r"^([0-9]{1,10}|[a-z][a-z0-9._-]{0,62})$"

ModelName = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
Alias = Annotated[str, StringConstraints(pattern=ALIAS_PATTERN)]

DEFAULT_MODEL = "default"
PRODUCTION = "production"
LATEST = "latest"

_NAME_RULE = "1 to 63 lower-case letters, digits, dots, hyphens and underscores"
_PATTERNS_IN_WORDS = {
    NAME_PATTERN: f"A model name is {_NAME_RULE}, and starts with a letter or a digit",
    ALIAS_PATTERN: f"An alias is {_NAME_RULE}, and starts with a letter",
    VERSION_PATTERN: "A version is a number or an alias",
}
# Pydantic adds the member of a union to a place, as in `constrained-int` or `list[str]`.
_UNION_MEMBER = re.compile(r"constrained-\w+|str|int|float|bool|[a-z-]+\[.*\]")


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, or nothing if none is near."""
    spellings = {each.lower(): each for each in known}
    nearest = get_close_matches(name[:100].lower(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""


def plain(value: Any) -> Any:
    """A Python caller's arguments as JSON would have them: no tuples, arrays or NumPy scalars."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: plain(each) for name, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list | tuple | range) else value


def describe_errors(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings as one sentence each, without the values that were sent."""
    findings: dict[str, list[str]] = {}
    for error in islice(errors, 5):
        parts = [str(part)[:80] for part in error["loc"]]
        place = ".".join(part for part in parts if not _UNION_MEMBER.fullmatch(part))
        message = _PATTERNS_IN_WORDS.get(error.get("ctx", {}).get("pattern"), error["msg"])
        message = message.removeprefix("Value error, ").rstrip(".")
        messages = findings.setdefault(place, [])
        messages.append(message.replace("Input should be", "or") if messages else message)
    sentences = []
    for place, messages in findings.items():
        message = ", ".join(messages)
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
