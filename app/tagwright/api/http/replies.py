"""Replies that are made piece by piece."""

from collections.abc import AsyncIterator

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

_WHOLE_BYTES = 4 * 2**20


async def check_caller(request: Request) -> None:
    if await request.is_disconnected():
        raise ClientDisconnect


class LongReply(StreamingResponse):
    """Looks for its caller before each piece.

    Starlette's way is to cancel a task, which leaves the request's rows or its open file in a
    reference cycle, and a server's collector seldom runs.
    """

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        head = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **head})
        async for piece in self.body_iterator:
            await check_caller(request)
            await send({"type": "http.response.body", "body": piece, "more_body": True})
        await send({"type": "http.response.body"})


async def json_reply(request: Request, pieces: AsyncIterator[bytes]) -> Response:
    """A short reply whole, and a long one in chunks, made no faster than the caller reads them."""
    gathered, size = [], 0
    async for piece in pieces:
        gathered.append(piece)
        size += len(piece)
        if size > _WHOLE_BYTES and request.scope["http_version"] != "1.0":  # 1.0 has no chunks
            return LongReply(_drained(gathered, pieces), media_type="application/json")
    return Response(b"".join(gathered), media_type="application/json")


def sized_reply(pieces: list[bytes], media_type: str, headers: dict[str, str]) -> Response:
    """A reply that is complete. A long one is not joined, which would double its memory."""
    size = sum(map(len, pieces))
    if size <= _WHOLE_BYTES:
        return Response(b"".join(pieces), 200, headers, media_type)
    headers = {**headers, "Content-Length": str(size)}
    return LongReply(_drained(pieces), 200, headers, media_type)


async def _drained(
    ready: list[bytes], later: AsyncIterator[bytes] | None = None
) -> AsyncIterator[bytes]:
    ready.reverse()
    while ready:
        yield ready.pop()  # and so let go of it
    if later is not None:
        async for piece in later:
            yield piece
