"""Limits that only a connection can keep: on a request's head, and on a reply that is not read.

uvicorn has neither, and it loses the body of a request that offers another protocol. Its protocol
class is not part of its documented interface, so this is the one module that builds on it.
"""

import asyncio
from http import HTTPStatus
from typing import cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn._types import ASGI3Application
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from tagwright.api.http.problems import HeadTooLargeError, StalledRequestError, error_reply
from tagwright.errors import TagwrightError
from tagwright.settings import Settings

_CHECKS_A_TIMEOUT = 4


class _OneWrite:
    """A transport that holds a reply's head back until its body comes.

    uvicorn writes them apart, and a second packet costs a small prediction a tenth of its time.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._write, self.close, self.is_closing = (
            transport.write,
            transport.close,
            transport.is_closing,
        )
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None and data.startswith(b"HTTP/1.1 200"):
            self._head = data
        elif self._head:
            self._write(self._head + data)
            self._head = b""
        else:
            self._write(data)


class Connection(HttpToolsProtocol):
    """One timer a connection watches the clock, so that a request pays for none."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._settings: Settings = self.app_state["context"].settings
        self._head_bytes = 0
        self._head_began: float | None = self.loop.time()
        self._unsent_bytes, self._unsent_since = 0, self.loop.time()
        self._answering: RequestResponseCycle | None = None
        self._check_later()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: ASGI3Application) -> None:
        self._answering = cycle
        super()._start_asgi_task(cycle, app)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        # uvicorn tells only the newest request, which may be waiting behind this one.
        if self._answering is not None:
            self._answering.disconnected = True
            self._answering.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # With no request to answer, this is a new head or the rest of a body that was refused.
        if self._head_began is None and self.cycle.response_complete:
            self._head_began = self.loop.time()
        limit = self._settings.max_header_bytes
        while data and not self.transport.is_closing():
            # The parser would hold a header of any length, so it gets no more than the limit.
            room = limit - self._head_bytes
            piece, data = data[:room], data[room:]
            self._head_bytes += len(piece)
            self._parse(piece)
            if self._head_bytes >= limit:
                self._refuse(
                    HeadTooLargeError(
                        f"The address and headers are more than {limit:,} bytes. Send fewer, or "
                        "raise TAGWRIGHT_MAX_HEADER_BYTES."
                    )
                )

    def _parse(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while data:
            try:
                self.parser.feed_data(data)
                return
            except HttpParserUpgrade as offer:
                # Java's client offers HTTP/2 by default. The parser then stops short of the body.
                data = self._head_without_offer() + data[offer.args[0] :]
                self.parser = HttpRequestParser(self)  # the old one may take no further request
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn
            except HttpParserError:
                self.send_400_response("Invalid HTTP request received.")
                return

    def _head_without_offer(self) -> bytes:
        version = self.parser.get_http_version().encode()
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
        lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join([*lines, b"", b""])

    def on_headers_complete(self) -> None:
        if self.parser.get_method() == b"CONNECT":  # an upgrade, whatever its headers
            raise HttpParserError
        if not self.parser.should_upgrade():
            super().on_headers_complete()
            self._head_bytes, self._head_began = 0, None
            if self.url == b"/predict" and self.scope["method"] == "POST":
                self.cycle.transport = cast(asyncio.Transport, _OneWrite(self.transport))

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()
            cast(dict, self.scope)["body_has_come"] = True

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._head_bytes = 0

    def resume_writing(self) -> None:
        super().resume_writing()
        self._unsent_bytes = 0

    def _check_later(self) -> None:
        shortest = min(self._settings.header_timeout_seconds, self._settings.body_timeout_seconds)
        self._timer = self.loop.call_later(shortest / _CHECKS_A_TIMEOUT, self._check)

    def _check(self) -> None:
        self._check_later()
        now, seconds = self.loop.time(), self._settings.header_timeout_seconds
        if self._reply_is_unread(now):
            self.transport.abort()  # `close` would wait for the reply to be read
        elif self._head_began is not None and now - self._head_began > seconds:
            self._refuse(
                StalledRequestError(
                    f"The request's headers did not come within {seconds:g} seconds "
                    "(TAGWRIGHT_HEADER_TIMEOUT_SECONDS). Send it again."
                )
            )

    def _reply_is_unread(self, now: float) -> bool:
        unsent, waited = self.transport.get_write_buffer_size(), now - self._unsent_since
        taken = self._unsent_bytes - unsent
        if unsent and 0 <= taken < waited * self._settings.min_bytes_per_second:
            return waited > self._settings.body_timeout_seconds
        self._unsent_bytes, self._unsent_since = unsent, now
        return False

    def _refuse(self, error: TagwrightError) -> None:
        """Close the connection, with the reason if a head has begun and no reply is under way."""
        between_requests = self.cycle is None or self.cycle.response_complete
        if self._head_bytes and between_requests and not self.transport.is_closing():
            reply = error_reply({}, error)
            status = HTTPStatus(reply.status_code)
            lines = [f"HTTP/1.1 {status.value} {status.phrase}", "connection: close"]
            lines += [f"{name}: {value}" for name, value in reply.headers.items()]
            self.transport.write("\r\n".join([*lines, "", ""]).encode() + reply.body)
        self.transport.close()
