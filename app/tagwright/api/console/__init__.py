"""The web console: static files that talk to the public API and to nothing else."""

from pathlib import PurePosixPath

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from tagwright.errors import NotFoundError

router = APIRouter(include_in_schema=False)

_FILES = StaticFiles(packages=[(__name__, "static")])
# Stated here because the system's own table can be wrong, and browsers refuse a mistyped module.
_MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    # With Trusted Types required and no policy allowed, no string can ever become markup.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # Revalidated on every load, so that an upgrade never mixes old modules with new.
    "Cache-Control": "no-cache",
}


@router.api_route("/", methods=["GET", "HEAD"])
async def page(request: Request) -> Response:
    return await asset(request, "index.html")


@router.api_route("/console/{path:path}", methods=["GET", "HEAD"])
async def asset(request: Request, path: str) -> Response:
    media_type = _MEDIA_TYPES.get(PurePosixPath(path).suffix)
    if media_type is None:
        raise NotFoundError("The console has no such file. Its page is at /.")
    response = await _FILES.get_response(path, request.scope)
    response.headers.update({**_HEADERS, "Content-Type": media_type})
    return response
