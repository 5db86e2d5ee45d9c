"""A long reply that ends early is counted truly, and leaves nothing in the server."""

import gc
import io
import json
import os
import socket
import threading
import zipfile
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from starlette.responses import Response

from tagwright.api.app import create_app
from tagwright.api.http.connections import Connection
from tagwright.runtime.serving.predictor import Answering
from tagwright.settings import Settings
from tests.support.replies import add_version, metric
from tests.support.server import eventually

N_ROWS = 200_000
ROWS = [[0, 1, 0, 1]] * N_ROWS
TENSOR = {"name": "features", "datatype": "FP64", "shape": [N_ROWS, 4], "data": ROWS}
HEALTH_CHECK = b"GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.fixture(scope="module")
def within(tmp_path_factory, songs_bundle):
    """A server in this process, so that its objects can be counted, with a bundle of 32 MiB."""
    bundle = io.BytesIO(songs_bundle)
    with zipfile.ZipFile(bundle, "a") as archive:
        archive.writestr("padding", bytes(2**25))
    store = tmp_path_factory.mktemp("within")
    app = create_app(Settings(store=store), None, threading.Event())
    server = uvicorn.Server(uvicorn.Config(app, http=Connection, ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{address[1]}", timeout=120, trust_env=False
            ) as http:
                running = SimpleNamespace(http=http, address=address, store=store)
                add_version(running, "songs", bundle.getvalue())
                yield running
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def no_collector(within):
    """A server's collector seldom runs, so memory must go without it."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize(
    ("line", "document"),
    [
        ("POST /predict", {"model": "songs", "features": ROWS}),
        ("POST /v2/models/songs/infer", {"inputs": [TENSOR]}),
        ("GET /models/songs/versions/1/bundle", None),
    ],
    ids=["prediction", "tensors", "bundle"],
)
@pytest.mark.parametrize("behind", [b"", HEALTH_CHECK], ids=["alone", "pipelined"])
def test_a_caller_that_leaves_a_long_reply_leaves_nothing(
    within, no_collector, caplog, line, document, behind
):
    def n_left():
        return metric(within.http, "tagwright_requests_total", status="499")

    def n_held():
        return sum(issubclass(type(each), Response | Answering) for each in gc.get_objects())

    before = n_left()
    body = json.dumps(document).encode() if document else b""
    head = f"{line} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    with socket.create_connection(within.address, 120) as connection:
        connection.sendall(head.encode() + body + behind)
        assert connection.recv(12) == b"HTTP/1.1 200"
        assert n_held()
    eventually(lambda: n_left() > before, seconds=60)
    eventually(lambda: not n_held(), seconds=10)
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []


@pytest.mark.parametrize("size", [0, 2**26], ids=["shorter", "longer"])
def test_a_reply_that_the_server_cannot_end_counts_as_its_failure(within, size):
    def n_failed():
        return metric(within.http, "tagwright_requests_total", status="500")

    [file] = within.store.glob("bundles/*")
    content, before = file.read_bytes(), n_failed()
    try:
        with within.http.stream("GET", "/models/songs/versions/1/bundle") as reply:
            assert reply.status_code == 200
            os.truncate(file, size)
            with pytest.raises(httpx.TransportError):
                reply.read()
    finally:
        file.write_bytes(content)
    eventually(lambda: n_failed() == before + 1, seconds=10)
