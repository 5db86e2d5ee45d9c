"""Replies that are made piece by piece."""

from collections.abc import AsyncIterator

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse

_WHOLE_BYTES = 4 * 2**20


async def check_caller(request: Request) -> None:
    if await request.is_disconnected():
        raise ClientDisconnect


async def json_reply(request: Request, pieces: AsyncIterator[bytes]) -> Response:
    """A short reply whole, and a long one in chunks, made no faster than the caller reads them."""
    gathered, size = [], 0
    async for piece in pieces:
        gathered.append(piece)
        size += len(piece)
        if size > _WHOLE_BYTES and request.scope["http_version"] != "1.0":  # 1.0 has no chunks
            return StreamingResponse(_drained(gathered, pieces), media_type="application/json")
    return Response(b"".join(gathered), media_type="application/json")


def sized_reply(pieces: list[bytes], media_type: str, headers: dict[str, str]) -> Response:
    """A reply that is complete. A long one is not joined, which would double its memory."""
    size = sum(map(len, pieces))
    if size <= _WHOLE_BYTES:
        return Response(b"".join(pieces), 200, headers, media_type)
    headers = {**headers, "Content-Length": str(size)}
    return StreamingResponse(_drained(pieces), 200, headers, media_type)


async def _drained(
    ready: list[bytes], later: AsyncIterator[bytes] | None = None
) -> AsyncIterator[bytes]:
    ready.reverse()
    while ready:
        yield ready.pop()  # and so let go of it
    if later is not None:
        async for piece in later:
            yield piece
