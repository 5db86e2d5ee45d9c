"""Request bodies as bytes: decompressed, and counted against their limit as they arrive."""

import asyncio
import io
import time
import zlib
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Literal

from fastapi.concurrency import contextmanager_in_threadpool
from starlette.requests import ClientDisconnect, Request

from tagwright.api.context import context, header
from tagwright.api.http.problems import StalledRequestError, UnsupportedBodyError
from tagwright.errors import BusyError, InvalidInputError, TooLargeError

Limit = Literal["max_body_bytes", "max_upload_bytes"]

_PIECE_BYTES = 2**18
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32
# Below this a body is covered by the limit on requests in flight.
_UNCOUNTED_BYTES = 2**16


async def read_body(request: Request) -> bytes:
    """The whole body, in memory."""
    shared = context(request)
    body, size = io.BytesIO(), 0  # which gives up its bytes with no copy
    async for piece in body_pieces(request, "max_body_bytes"):
        size += body.write(piece)
        if size > _UNCOUNTED_BYTES:
            # The gateway gives these bytes back when the request ends.
            shared.buffered_bytes += size - request.scope.get("buffered_bytes", 0)
            request.scope["buffered_bytes"] = size
            if shared.buffered_bytes > max(size, shared.settings.max_buffered_bytes):
                raise BusyError(
                    "Other large requests hold all the memory set aside for bodies "
                    "(TAGWRIGHT_MAX_BUFFERED_BYTES). Try again shortly."
                )
    return body.getvalue()


async def spool(request: Request, path: Path, limit: Limit) -> Path:
    with path.open("wb") as file:
        async for piece in body_pieces(request, limit):
            await context(request).call(file.write, piece)
    return path


def scratch(request: Request) -> AbstractAsyncContextManager[Path]:
    """A temporary folder of the store's, made and removed away from the event loop."""
    return contextmanager_in_threadpool(context(request).store.scratch())


def body_pieces(request: Request, limit: Limit) -> AsyncIterator[bytes]:
    max_bytes: int = getattr(context(request).settings, limit)
    _check_size(int(header(request, b"content-length") or 0), limit, max_bytes)
    pieces = _as_sent(request, limit, max_bytes)
    encoding = (header(request, b"content-encoding") or b"identity").decode("latin-1").lower()
    if encoding == "identity":
        return pieces
    if encoding not in ("gzip", "x-gzip", "deflate"):
        raise UnsupportedBodyError(
            f"Content-Encoding {encoding[:40]!r} is not supported. Use gzip, deflate or none."
        )
    return _unpacked(pieces, encoding, limit, max_bytes)


async def _as_sent(request: Request, limit: Limit, max_bytes: int) -> AsyncIterator[bytes]:
    settings = context(request).settings
    size, more, patience = 0, True, settings.body_timeout_seconds
    while more:
        began = time.monotonic()
        try:
            if "body_has_come" in request.scope:  # so no timer need be paid for
                message = await request.receive()
            else:
                async with asyncio.timeout(patience):
                    message = await request.receive()
        except TimeoutError:
            raise StalledRequestError(
                f"The body fell {settings.body_timeout_seconds:g} seconds behind a pace of "
                f"{settings.min_bytes_per_second:,} bytes a second. Check Content-Length and "
                "send it again, or raise TAGWRIGHT_BODY_TIMEOUT_SECONDS."
            ) from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        piece, more = message.get("body", b""), message.get("more_body", False)
        size += len(piece)
        _check_size(size, limit, max_bytes)
        # Waiting uses patience up and bytes earn it back, so a trickle ends as a stall does.
        patience += len(piece) / settings.min_bytes_per_second - (time.monotonic() - began)
        patience = min(patience, settings.body_timeout_seconds)
        yield piece


async def _unpacked(
    pieces: AsyncIterator[bytes], encoding: str, limit: Limit, max_bytes: int
) -> AsyncIterator[bytes]:
    """Undo gzip or deflate a bounded piece at a time, so that the limit applies in time."""
    stream, size = zlib.decompressobj(_ZLIB_OR_GZIP), 0
    async for data in pieces:
        while data:
            if stream.eof:  # gzip allows one member after another
                stream = zlib.decompressobj(_ZLIB_OR_GZIP)
            try:
                piece = stream.decompress(data, _PIECE_BYTES)
            except zlib.error:
                raise InvalidInputError(
                    f"The body is not {encoding} data, although Content-Encoding says so. "
                    "Compress it, or leave the header out."
                ) from None
            data = stream.unused_data or stream.unconsumed_tail
            size += len(piece)
            _check_size(size, limit, max_bytes)
            yield piece
            await asyncio.sleep(0)  # a little input can unpack for long
    if not stream.eof:
        raise InvalidInputError(f"The {encoding} body is cut short. Send all of it.")


def _check_size(size: int, limit: Limit, max_bytes: int) -> None:
    if size > max_bytes:
        fix = "Send fewer rows at a time, upload a file," if "body" in limit else "Send less"
        raise TooLargeError(
            f"The body is more than {max_bytes:,} bytes, as sent or once unpacked. "
            f"{fix} or raise TAGWRIGHT_{limit.upper()}."
        )
