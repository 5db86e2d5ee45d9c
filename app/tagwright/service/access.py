"""Who is calling, and the one place that says what they may do."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast

from tagwright.errors import ForbiddenError
from tagwright.settings import Settings
from tagwright.store import Store
from tagwright.store.access.events import OPERATOR_NAME

_P = ParamSpec("_P")
_T = TypeVar("_T", covariant=True)

_MODELS_NAMED = 10


class Role(IntEnum):
    """Each may do what those before it may."""

    PREDICT = 1
    FEEDBACK = 2
    REVIEW = 3
    ADMIN = 4


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    models: frozenset[str] | None
    """None stands for all."""
    expires_at: datetime | None = None
    key_id: str = ""
    """Of a stored key. Keys may share a name, so this says whose a held row or a change is."""

    def require(self, role: Role, model: str | None = None) -> None:
        """A refusal is the same whether or not the model exists."""
        if self.role < role:
            raise ForbiddenError(
                f"This key has the role `{self.role.name.lower()}`, and this takes "
                f"`{role.name.lower()}`. Ask an admin for such a key."
            )
        if model is not None and self.models is not None and model not in self.models:
            own = ", ".join(sorted(self.models)[:_MODELS_NAMED])
            more = " and others" if len(self.models) > _MODELS_NAMED else ""
            raise ForbiddenError(
                f"This key is only for {own}{more}. Name one of its models, or use another key."
            )

    def sees(self, model: str) -> bool:
        return self.models is None or model in self.models

    def covers(self, models: Collection[str] | None) -> bool:
        """Whether it has every one of these models, where None stands for all."""
        return self.models is None or (models is not None and self.models.issuperset(models))


OPERATOR = Caller(OPERATOR_NAME, Role.ADMIN, None)
"""The server itself, and whoever can open its store."""


@dataclass(frozen=True)
class Call:
    """What every use case is given."""

    store: Store
    settings: Settings
    caller: Caller


class UseCase(Protocol[_P, _T]):
    role: Role
    """With it a route can refuse before it reads a body."""

    def __call__(self, call: Call, /, *args: _P.args, **kwargs: _P.kwargs) -> _T: ...


def use_case(role: Role) -> Callable[[Callable[Concatenate[Call, _P], _T]], UseCase[_P, _T]]:
    """The caller must have `role`, and the model in the parameter `model` if there is one."""

    def guard(function: Callable[Concatenate[Call, _P], _T]) -> UseCase[_P, _T]:
        signature = inspect.signature(function)

        @wraps(function)
        def guarded(call: Call, /, *args: Any, **kwargs: Any) -> _T:
            call.caller.require(role, signature.bind(call, *args, **kwargs).arguments.get("model"))
            return function(call, *args, **kwargs)

        case = cast(UseCase[_P, _T], guarded)
        case.role = role
        return case

    return guard
