"""A proxy before a real server, which records requests and fails in the ways that networks do."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx

LOSE_REPLY = "lose the reply"
CUT_REPLY = "cut the reply short"


class Proxy(HTTPServer):
    """Each request takes the next of `faults`: None, a status, one of the above, or a function to
    call before passing it on."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = upstream
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.faults = []
        self.requests = []


class _Handler(BaseHTTPRequestHandler):
    def _relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path.partition("?")[0]))
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            self.send_error(fault)
            return
        if callable(fault):
            fault()
        reply = self.server.upstream.request(
            self.command, self.path, content=body, headers=self.headers.items()
        )
        if fault == LOSE_REPLY:
            return
        self.send_response(reply.status_code)
        self.send_header("Content-Length", str(len(reply.content)))
        self.end_headers()
        self.wfile.write(reply.content[:10] if fault == CUT_REPLY else reply.content)

    do_GET = do_POST = do_PUT = do_DELETE = _relay

    def log_message(self, *_):
        """Stay out of the tests' output."""


@contextmanager
def running_proxy(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=120) as http, Proxy(http) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
