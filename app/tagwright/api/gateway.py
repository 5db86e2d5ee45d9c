"""The one middleware: request ids, admission, errors, metrics and the request log.

It is plain ASGI and does little, because it is on the path of every prediction.
"""

import asyncio
import logging
import random
import re
import time
import traceback
from collections.abc import Iterator

from starlette.requests import ClientDisconnect, Request
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagwright.api.context import Context
from tagwright.api.http.access import check_host, check_origin, offered_key
from tagwright.api.http.problems import error_reply
from tagwright.api.routes.predict import predict
from tagwright.errors import (
    BusyError,
    NotFoundError,
    TagwrightError,
    TooLargeError,
    UnavailableError,
    UnknownModelError,
)
from tagwright.runtime.keyring import Keyring
from tagwright.schemas.base import suggest

_log = logging.getLogger("tagwright.api")

_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_PROBES = frozenset(
    {"/health/live", "/health/ready", "/metrics", "/v2/health/live", "/v2/health/ready"}
)
_URGENT = ("/predict", "/infer", "/cancel")
_SPARE_SECONDS = 1
_REQUEST_ID = re.compile(rb"[\w.:=/+-]{1,128}")
_BEFORE_ROW_ID = re.compile(r"/models/[^/]+/(rows|feedback)/")
_CLIENT_GONE = 499  # nginx's number for a caller that left before the reply


class Gateway:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began = time.perf_counter()
        context: Context = scope["state"]["context"]
        scope["header_map"] = headers = dict(scope["headers"])
        request_id = headers.get(b"x-request-id", b"")
        if not request_id or not _REQUEST_ID.fullmatch(request_id):
            request_id = b"%016x" % random.getrandbits(64)
        scope["request_id"] = request_id.decode()
        root = scope["root_path"]
        if scope["path"].endswith("/") and not _has_route(scope):
            # In place of a redirect, which could not know the scheme that a proxy speaks.
            scope["path"] = scope["path"][:-1]
        scope["own_path"] = path = scope["path"][len(root) :]
        status, ended = 0, False

        async def send_marked(message: Message) -> None:
            nonlocal status, ended
            if message["type"] == "http.response.start":
                status = message["status"]
                sent = _under_root(message["headers"], root) if root else message["headers"]
                message["headers"] = [*sent, (b"x-request-id", request_id)]
            await send(message)
            ended = message["type"] == "http.response.body" and not message.get("more_body")

        keyring: Keyring = scope["state"]["keyring"]
        scope["key"] = key = offered_key(headers)
        if key is not None:
            await keyring.expect(key)  # before it counts as in flight: anyone can make it wait
        context.requests_in_flight += 1
        try:
            check_host(headers, context.settings, is_open=keyring.is_open)
            if scope["method"] not in _SAFE_METHODS:
                check_origin(headers)
            n_working = context.requests_in_flight - context.requests_waiting
            if n_working <= context.settings.max_requests_in_flight or path in _PROBES:
                await self._handle(scope, receive, send_marked)
            else:
                await self._handle_when_full(scope, receive, send_marked, n_working)
        except ClientDisconnect:
            pass
        except (Exception, asyncio.CancelledError) as error:
            if status:
                status, ended = 500, True
                raise  # the reply has begun, so only a broken connection can tell the caller
            await error_reply(scope, _explained(error, scope))(scope, receive, send_marked)
        finally:
            context.requests_in_flight -= 1
            context.buffered_bytes -= scope.get("buffered_bytes", 0)
            seconds = time.perf_counter() - began
            self._record(scope, context, status if ended else _CLIENT_GONE, seconds)

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "POST" and scope["own_path"] == "/predict":
            reply = await predict(Request(scope, receive))  # routing costs more than the model
            await reply(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _handle_when_full(
        self, scope: Scope, receive: Receive, send: Send, n_working: int
    ) -> None:
        """Slow callers may hold every place. What is urgent then gets a spare one, for a moment."""
        limit = scope["state"]["context"].settings.max_requests_in_flight
        busy = BusyError(
            f"The server has {limit} requests in flight, which is its limit "
            "(TAGWRIGHT_MAX_REQUESTS_IN_FLIGHT). Try again shortly."
        )
        urgent = scope["method"] == "POST" and scope["own_path"].endswith(_URGENT)
        if not urgent or n_working > 2 * limit:
            raise busy

        async def send_in_time(message: Message) -> None:
            moment.reschedule(None)  # a reply that has begun is not cut off
            await send(message)

        try:
            async with asyncio.timeout(_SPARE_SECONDS) as moment:
                await self._handle(scope, receive, send_in_time)
        except TimeoutError:
            raise busy from None

    def _record(self, scope: Scope, context: Context, status: int, seconds: float) -> None:
        method, path, model = scope["method"], scope["own_path"], scope.get("model", "")
        route = path if path == "/predict" else getattr(scope.get("route"), "path", "(other)")
        context.metrics.count_request(method, route, status, model, seconds)
        if status == 200 and path in _PROBES:
            return
        context.request_log.write(
            {
                "request_id": scope["request_id"],
                "method": method,
                "path": _without_row_id(path)[:200],
                "status": status,
                "ms": int(seconds * 1e6) / 1e3,
                "model": model or None,
                "code": scope.get("error_code"),
            }
        )


def _without_row_id(path: str) -> str:
    """A row's id is the user's own, and may be an e-mail address."""
    return match[0] + "{id}" if (match := _BEFORE_ROW_ID.match(path)) else path


def _has_route(scope: Scope) -> bool:
    return any(route.matches({**scope})[0] is not Match.NONE for route in scope["app"].routes)


def _under_root(headers: list[tuple[bytes, bytes]], root: str) -> Iterator[tuple[bytes, bytes]]:
    for name, value in headers:
        yield name, root.encode() + value if name == b"location" else value


def _explained(error: BaseException, scope: Scope) -> TagwrightError:
    if isinstance(error, UnknownModelError) and (caller := scope.get("caller")):
        known = filter(caller.sees, scope["state"]["context"].registry.model_names)
        return NotFoundError(error.detail + suggest(error.model, known))
    if isinstance(error, TagwrightError):
        return error
    if isinstance(error, asyncio.CancelledError):  # a shutdown has run out of time to drain
        return UnavailableError("The server shut down before it could answer. Try again.")
    if isinstance(error, MemoryError):
        return TooLargeError("The server has too little memory for this request. Send less.")
    # An exception's message may quote the caller's data, so it is logged only for debugging.
    frames = "".join(traceback.format_tb(error.__traceback__))
    _log.error(
        "A request failed with %s.",
        type(error).__name__,
        exc_info=error if _log.isEnabledFor(logging.DEBUG) else None,
        extra={"request_id": scope["request_id"], "traceback": frames},
    )
    return TagwrightError(
        f"The server failed unexpectedly. Its log has the cause under {scope['request_id']}."
    )
