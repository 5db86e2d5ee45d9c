"""Request bodies as bytes: decompressed, and counted against their limit as they arrive."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal

from starlette.requests import ClientDisconnect, Request

from tagwright.api.context import context, header
from tagwright.api.http.decoding import decode_json
from tagwright.api.http.problems import StalledBodyError, UnsupportedBodyError
from tagwright.errors import BusyError, InvalidInputError, TooLargeError

__all__ = ["decode_json", "pour", "read_body", "scratch", "spool"]

Limit = Literal["max_body_bytes", "max_upload_bytes"]

_PIECE_BYTES = 2**20
# Below this a body is covered by the limit on requests in flight.
_UNCOUNTED_BYTES = 2**16


async def read_body(request: Request) -> bytes:
    """The whole body, in memory."""
    shared = context(request)
    declared = header(request, b"content-length")
    small = declared and int(declared) <= min(_UNCOUNTED_BYTES, shared.settings.max_body_bytes)
    if small and not header(request, b"content-encoding"):
        # Nearly every prediction comes this way, and the parser holds it to its declared length.
        body, more = await _receive(request, shared.settings.body_timeout_seconds)
        while more:
            data, more = await _receive(request, shared.settings.body_timeout_seconds)
            body += data
        return body
    pieces, size = [], 0
    async for piece in _pieces(request, "max_body_bytes"):
        pieces.append(piece)
        size += len(piece)
        if size > _UNCOUNTED_BYTES:
            # The gateway gives these bytes back when the request ends.
            shared.buffered_bytes += size - request.scope.get("buffered_bytes", 0)
            request.scope["buffered_bytes"] = size
            if shared.buffered_bytes > max(size, shared.settings.max_buffered_bytes):
                raise BusyError(
                    "Other large requests hold all the memory set aside for bodies "
                    "(TAGWRIGHT_MAX_BUFFERED_BYTES). Try again shortly."
                )
    return b"".join(pieces)


async def pour(request: Request, sink: Callable[[bytes], object], limit: Limit) -> None:
    """Pass the body to a blocking `sink`, piece by piece, in a thread."""
    pending = bytearray()
    async for piece in _pieces(request, limit):
        pending += piece
        if len(pending) >= _PIECE_BYTES:
            await context(request).call(sink, bytes(pending))
            pending.clear()
    if pending:
        await context(request).call(sink, bytes(pending))


async def spool(request: Request, path: Path, limit: Limit) -> Path:
    with path.open("wb") as file:
        await pour(request, file.write, limit)
    return path


@asynccontextmanager
async def scratch(request: Request) -> AsyncIterator[Path]:
    """A temporary folder of the store's, made and removed away from the event loop."""
    shared = context(request)
    manager = shared.store.scratch()
    folder = await shared.call(manager.__enter__)
    try:
        yield folder
    except BaseException as error:
        await shared.call(manager.__exit__, type(error), error, error.__traceback__)
        raise
    await shared.call(manager.__exit__, None, None, None)


async def _pieces(request: Request, limit: Limit) -> AsyncIterator[bytes]:
    settings = context(request).settings
    max_bytes: int = getattr(settings, limit)
    if int(header(request, b"content-length") or 0) > max_bytes:
        raise _too_large(limit, max_bytes)
    encoding = header(request, b"content-encoding")
    inflater = _Inflater(encoding) if encoding and encoding.lower() != b"identity" else None
    sent = size = 0
    more = True
    while more:
        data, more = await _receive(request, settings.body_timeout_seconds)
        sent += len(data)
        for piece in inflater.feed(data) if inflater else (data,):
            size += len(piece)
            if size > max_bytes or sent > max_bytes:
                raise _too_large(limit, max_bytes)
            yield piece
            if inflater:
                await asyncio.sleep(0)  # a little input can unpack for long
    if inflater:
        inflater.finish()


async def _receive(request: Request, seconds: float) -> tuple[bytes, bool]:
    try:
        async with asyncio.timeout(seconds):
            message = await request.receive()
    except TimeoutError:
        raise StalledBodyError(
            f"No more of the body came for {seconds:g} seconds (TAGWRIGHT_BODY_TIMEOUT_SECONDS). "
            "Check that Content-Length is right, and send it again."
        ) from None
    if message["type"] == "http.disconnect":
        raise ClientDisconnect
    return message.get("body", b""), message.get("more_body", False)


def _too_large(limit: Limit, max_bytes: int) -> TooLargeError:
    fix = "Send fewer rows at a time, upload a file," if limit == "max_body_bytes" else "Send less"
    return TooLargeError(
        f"The body is more than {max_bytes:,} bytes, as sent or once unpacked. "
        f"{fix} or raise TAGWRIGHT_{limit.upper()}."
    )


class _Inflater:
    """Undoes gzip or deflate a bounded piece at a time, so that the limit applies in time."""

    _ZLIB_OR_GZIP = zlib.MAX_WBITS | 32

    def __init__(self, encoding: bytes) -> None:
        self._name = encoding.decode("latin-1").lower()[:40]
        if self._name not in ("gzip", "x-gzip", "deflate"):
            raise UnsupportedBodyError(
                f"Content-Encoding {self._name!r} is not supported. Use gzip, deflate or none."
            )
        self._stream = zlib.decompressobj(self._ZLIB_OR_GZIP)

    def feed(self, data: bytes) -> Iterator[bytes]:
        while data:
            if self._stream.eof:  # gzip allows one member after another
                self._stream = zlib.decompressobj(self._ZLIB_OR_GZIP)
            try:
                yield self._stream.decompress(data, _PIECE_BYTES)
            except zlib.error:
                raise InvalidInputError(
                    f"The body is not {self._name} data, although Content-Encoding says so. "
                    "Compress it, or leave the header out."
                ) from None
            data = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail

    def finish(self) -> None:
        if not self._stream.eof:
            raise InvalidInputError(f"The {self._name} body is cut short. Send all of it.")
