"""The one place where errors become HTTP replies."""

from collections.abc import Iterator, Mapping
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Match
from starlette.types import Scope

from tagwright import errors
from tagwright.readers import LayoutError
from tagwright.schemas.layout import FileLayout
from tagwright.schemas.problem import Problem

MEDIA_TYPE = "application/problem+json"


class UnsupportedBodyError(errors.TagwrightError):
    """The body's type or encoding is not one that the route reads."""

    code = "unsupported_media_type"


class StalledRequestError(errors.TagwrightError):
    """The caller stopped sending, or all but stopped, in the middle of a request."""

    code = "request_timeout"


class HeadTooLargeError(errors.TooLargeError):
    """A request's address and headers are past their limit."""


_STATUSES: Mapping[type, int] = {
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    StalledRequestError: 408,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    UnsupportedBodyError: 415,
    errors.InvalidInputError: 422,
    errors.BusyError: 429,
    HeadTooLargeError: 431,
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
    layout = error.layout if isinstance(error, LayoutError) else None
    return _reply(scope, status, error.code, error.detail, _HEADERS.get(status), layout)


async def routing_reply(request: Request, error: HTTPException) -> Response:
    """For what the framework refuses before a handler runs."""
    scope = request.scope
    path = scope["path"][:200]
    detail = {
        404: f"There is nothing at {path!r}. /docs lists the routes.",
        405: f"{path!r} does not take {scope['method']}. /docs lists its methods.",
    }.get(error.status_code, error.detail)
    code, headers = HTTPStatus(error.status_code).name.lower(), error.headers
    if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
        headers = {"Allow": ", ".join(_allowed_methods(request))}
    return _reply(scope, error.status_code, code, detail, headers)


def _allowed_methods(request: Request) -> Iterator[str]:
    """The framework names only those of the first route with this path."""
    for method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"):
        asked = {**request.scope, "method": method}
        if any(route.matches(asked)[0] is Match.FULL for route in request.app.routes):
            yield method


def _reply(
    scope: Scope,
    status: int,
    code: str,
    detail: str,
    headers: Mapping[str, str] | None,
    layout: FileLayout | None = None,
) -> Response:
    scope["error_code"] = code
    detail = detail.encode(errors="backslashreplace").decode()
    if f"{scope.get('own_path')}/".startswith("/v2/"):
        # The Open Inference Protocol has its own form of error, and 400 for bad input.
        return JSONResponse({"error": detail}, 400 if status == 422 else status, headers)
    problem = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        code=code,
        detail=detail,
        request_id=scope.get("request_id"),
        layout=layout,
    )
    body = problem.model_dump_json(exclude=None if layout else {"layout"})
    return Response(body, status, headers, MEDIA_TYPE)
