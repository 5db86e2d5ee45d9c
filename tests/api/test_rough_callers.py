"""Callers that wait, trickle, leave or never read, on a server with low limits behind a proxy."""

import json
import re
import select
import socket
import time
from contextlib import ExitStack

import httpx
import pytest

from tests.support.replies import ROW, add_version, metric, predict, refusal
from tests.support.server import eventually, running_server, songs

pytestmark = pytest.mark.system

IN_FLIGHT, WAITING = 4, 8
PREFIX = "/tags"
MANY_ROWS = json.dumps({"model": "songs", "features": [[0, 1, 0, 1]] * 300_000}).encode()


@pytest.fixture(scope="module")
def tight(tmp_path_factory, songs_bundle):
    with running_server(
        tmp_path_factory.mktemp("tight"),
        embedded_worker=False,
        root_path=f"{PREFIX}/",
        allowed_hosts="Tags.test, *.inner.test",
        max_requests_in_flight=IN_FLIGHT,
        max_waiting_requests=WAITING,
        max_header_bytes="8KiB",
        max_row_bytes="64KiB",
        header_timeout_seconds=1,
        body_timeout_seconds=2,
    ) as server:
        add_version(server, "songs", songs_bundle)
        yield server


def connect(server, sent=b""):
    connection = socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=60)
    connection.sendall(sent)
    return connection


def head(path, length):
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def trickle(connection, byte):
    """Send a byte now and then, and return the start of the reply."""
    connection.settimeout(0.1)
    for _ in range(600):
        connection.sendall(byte)
        try:
            return connection.recv(12)
        except TimeoutError:
            continue
    raise AssertionError("the trickle was never ended")


def left_early(server):
    return metric(server.http, "tagwright_requests_total", route="/predict", status="499")


def test_waiting_callers_take_no_places_and_have_a_limit_of_their_own(tight):
    job = f"/jobs/{tight.http.post('/train', json=songs()).json()['id']}"
    wait = f"GET {job}?wait=600 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    with ExitStack() as stack:
        waiting = [stack.enter_context(connect(tight, wait)) for _ in range(WAITING + 1)]
        [one_too_many], _, _ = select.select(waiting, [], [], 60)
        assert one_too_many.recv(12) == b"HTTP/1.1 429"
        waiting.remove(one_too_many)
        assert "MAX_WAITING" in refusal(tight.http.get("/jobs?wait=1"), 429, "busy")
        assert tight.http.post("/train?wait=600", json=songs()).json()["status"] == "queued"
        assert tight.http.get("/models").is_success
        predict(tight, "songs")
        assert tight.http.post(f"{job}/cancel").json()["status"] == "cancelled"
        assert {connection.recv(12) for connection in waiting} == {b"HTTP/1.1 200"}


def test_predictions_and_cancelling_pass_when_slow_bodies_hold_every_place(tight):
    with ExitStack() as stack:
        # The server asks for a body once the request has its place. A poll could take that place.
        asking = head("/predict", 10).replace(b"\r\n\r\n", b"\r\nExpect: 100-continue\r\n\r\n")
        for _ in range(IN_FLIGHT):
            slow = stack.enter_context(connect(tight, asking))
            assert slow.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        refusal(tight.http.get("/models"), 429, "busy")
        predict(tight, "songs")
        refusal(tight.http.post("/jobs/absent/cancel"), 404)
        with connect(tight, head("/predict", 10)) as one_more:
            assert one_more.recv(12) == b"HTTP/1.1 429"
        assert slow.recv(12) == b"HTTP/1.1 408"


@pytest.mark.parametrize(
    "start",
    [b"GET /models HTTP/1.1\r\nX-Slow: ", head("/predict", 10**6), head("/train", 10**6)],
    ids=["head", "prediction", "training"],
)
def test_a_trickle_is_ended(tight, start):
    with connect(tight, start) as connection:
        assert trickle(connection, b" ") == b"HTTP/1.1 408"


def test_a_connection_that_says_nothing_is_closed(tight):
    with connect(tight) as connection:
        assert connection.recv(12) == b""


def test_a_slow_body_that_keeps_the_pace_is_answered(tight):
    body = json.dumps({"model": "songs", "features": ROW}).encode().ljust(12_000)
    with connect(tight, head("/predict", len(body))) as connection:
        for start in range(0, len(body), 2000):
            time.sleep(0.45)  # longer in all than both timeouts
            connection.sendall(body[start : start + 2000])
        assert connection.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize(
    "request_",
    [
        {"headers": {"X-Long": "x" * 9000}},
        {"headers": {f"X-{number}": "x" for number in range(1000)}},
        {"params": {"limit": "1" * 9000}},
    ],
    ids=["one header", "many headers", "address"],
)
def test_a_long_head_is_refused_on_a_connection_in_use(tight, request_):
    assert tight.http.get("/models", headers={"X-Long": "x" * 7000}).is_success
    reply = tight.http.get("/models", **request_)
    assert reply.status_code == 431
    assert "MAX_HEADER_BYTES" in reply.json()["detail"]


@pytest.mark.parametrize("connection", ["Upgrade, HTTP2-Settings", "close, Upgrade"])
@pytest.mark.parametrize("chunked", [False, True])
def test_an_offer_of_http2_is_declined_and_the_body_is_read(tight, connection, chunked):
    offer = {"Connection": connection, "Upgrade": "h2c", "HTTP2-Settings": "AAEAAEAA"}
    body = json.dumps({"model": "songs", "features": ROW}).encode().ljust(20_000)
    expected = tight.http.post("/predict", content=body).json()["predictions"]
    for _ in range(2):
        reply = tight.http.post("/predict", content=[body] if chunked else body, headers=offer)
        assert reply.json()["predictions"] == expected
    assert tight.http.get("/models", headers=offer).is_success


def test_a_tunnel_is_refused(tight):
    with connect(tight, b"CONNECT / HTTP/1.1\r\nHost: localhost\r\n\r\n") as connection:
        assert connection.recv(12) == b"HTTP/1.1 400"


@pytest.mark.parametrize("leaves", [True, False], ids=["leaves", "never reads"])
def test_work_stops_when_nobody_takes_the_reply(tight, leaves):
    def n_rows():
        return metric(tight.http, "tagwright_predicted_rows_total", model="songs")

    rows_before, left_before = n_rows(), left_early(tight)
    with connect(tight, head("/predict", len(MANY_ROWS)) + MANY_ROWS) as connection:
        eventually(lambda: n_rows() > rows_before)
        if leaves:
            connection.close()
        eventually(lambda: left_early(tight) > left_before)
    assert n_rows() - rows_before < 200_000


def test_a_caller_of_http_1_0_gets_a_long_reply_without_chunks(tight):
    body = json.dumps({"model": "songs", "features": [ROW] * 30_000}).encode()
    with connect(tight, head("/predict", len(body)).replace(b"1.1", b"1.0") + body) as connection:
        reply = b"".join(iter(lambda: connection.recv(2**20), b""))
    assert len(reply) > 5 * 2**20
    assert len(json.loads(reply.partition(b"\r\n\r\n")[2])["predictions"]) == 30_000


@pytest.mark.parametrize(
    ("host", "status"),
    [("tags.test:80", 200), ("a.inner.test", 200), ("[::1]:1", 200), ("other.test", 403)],
)
def test_a_list_of_hosts_binds_every_caller(tight, host, status):
    assert tight.http.get("/models", headers={"Host": host}).status_code == status


def test_what_the_server_points_to_is_under_the_proxys_prefix(tight, songs_bundle):
    locations = [
        tight.http.post("/train", json=songs()).headers["Location"],
        tight.http.post("/models/moved/versions", content=songs_bundle).headers["Location"],
        *re.findall(r"""(?:src="|href="|url: ')([^"']+)""", tight.http.get("/docs").text),
    ]
    assert len(locations) == 6
    for location in locations:
        assert location.startswith(f"{PREFIX}/")
        assert tight.http.get(location.removeprefix(PREFIX)).status_code == 200, location
    assert tight.http.get("/openapi.json").json()["servers"] == [{"url": PREFIX}]
    assert list(tight.http.get("/v2/models/absent").json()) == ["error"]
    assert tight.http.get("/").status_code == tight.http.get("/console/main.js").status_code == 200
