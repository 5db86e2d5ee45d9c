"""Replies as the models of `tagwright.schemas`, even from a server that is newer than they are."""

from contextlib import suppress
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import httpx
from pydantic import BaseModel, ValidationError, create_model, model_validator

from tagwright.errors import ResponseError

Reply = TypeVar("Reply", bound=BaseModel)


def parse(response: httpx.Response, kind: type[Reply]) -> Reply:
    with suppress(ValidationError):
        return kind.model_validate_json(response.content)
    try:
        return _tolerant(kind).model_validate_json(response.content)
    except ValidationError as error:
        raise ResponseError(
            f"The reply to {response.request.url.path} is not one that Tagwright gives. "
            "Check the server's address.",
            code="unexpected_reply",
            status=response.status_code,
        ) from error


@cache
def _tolerant(kind: type[Reply]) -> type[Reply]:
    """A subclass that takes any name where `kind` lists names, and passes over unknown fields."""
    fields: dict[str, Any] = {
        name: (_widened(field.annotation), field) for name, field in kind.model_fields.items()
    }

    def known(data: Any) -> Any:
        return {k: v for k, v in data.items() if k in fields} if isinstance(data, dict) else data

    validators: dict[str, Any] = {"_known": model_validator(mode="before")(known)}
    return create_model(kind.__name__, __base__=kind, __validators__=validators, **fields)


def _widened(annotation: Any) -> Any:
    origin: Any = get_origin(annotation)
    if origin is Literal:
        return annotation | str
    if origin is not None:
        return (Union if origin is UnionType else origin)[*map(_widened, get_args(annotation))]
    is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    return _tolerant(annotation) if is_model else annotation
