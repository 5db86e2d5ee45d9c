"""The one place where errors become HTTP replies."""

from collections.abc import Mapping
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Scope

from tagwright import errors
from tagwright.schemas.problem import Problem

MEDIA_TYPE = "application/problem+json"


class UnsupportedBodyError(errors.TagwrightError):
    """The body's type or encoding is not one that the route reads."""

    code = "unsupported_media_type"


class StalledBodyError(errors.TagwrightError):
    """The caller stopped sending in the middle of a body."""

    code = "request_timeout"


_STATUSES: Mapping[type, int] = {
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    StalledBodyError: 408,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    UnsupportedBodyError: 415,
    errors.InvalidInputError: 422,
    errors.BusyError: 429,
    errors.UnavailableError: 503,
    errors.StorageFullError: 507,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "2"},
    503: {"Retry-After": "2"},
}


def error_reply(scope: Scope, error: errors.TagwrightError) -> Response:
    status = next((_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), 500)
    return _reply(scope, status, error.code, error.detail, _HEADERS.get(status))


async def routing_reply(request: Request, error: HTTPException) -> Response:
    """For what the framework refuses before a handler runs."""
    scope = request.scope
    path = scope["path"][:200]
    detail = {
        404: f"There is nothing at {path!r}. /docs lists the routes.",
        405: f"{path!r} does not take {scope['method']}. /docs lists its methods.",
    }.get(error.status_code, error.detail)
    code = HTTPStatus(error.status_code).name.lower()
    return _reply(scope, error.status_code, code, detail, error.headers)


def _reply(
    scope: Scope, status: int, code: str, detail: str, headers: Mapping[str, str] | None
) -> Response:
    scope["error_code"] = code
    detail = detail.encode(errors="backslashreplace").decode()
    if f"{scope['path']}/".startswith("/v2/"):
        # The Open Inference Protocol has its own form of error, and 400 for bad input.
        return JSONResponse({"error": detail}, 400 if status == 422 else status, headers)
    problem = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        code=code,
        detail=detail,
        request_id=scope.get("request_id"),
    )
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)
