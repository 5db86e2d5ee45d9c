"""Keys, origins and limits, on one server with keys and low limits."""

import gzip
import resource
import socket
import time
import zlib
from contextlib import ExitStack

import httpx
import psutil
import pytest

from tests.support.replies import ROW, add_version, predict, refusal
from tests.support.server import eventually, running_server, songs

pytestmark = pytest.mark.system

ADMIN = "admin-secret-1"
MIB = 2**20
IN_FLIGHT = 6


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, songs_bundle):
    with running_server(
        tmp_path_factory.mktemp("guarded"),
        admin_keys=f"{ADMIN}, another",
        embedded_worker=False,
        max_body_bytes="2MiB",
        max_buffered_bytes="3MiB",
        max_upload_bytes="3MiB",
        max_unpacked_bytes="4MiB",
        max_prediction_cells=300,
        max_labels=5,
        max_queued_jobs=2,
        max_requests_in_flight=IN_FLIGHT,
        body_timeout_seconds=3,
    ) as server:
        add_version(server, "songs", songs_bundle)
        if hasattr(resource, "prlimit"):
            # The bodies below are larger than this room, so buffering one would be fatal.
            cap = psutil.Process(server.process.pid).memory_info().data + 400 * MIB
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield server


def call(server, method, path, key):
    request = server.http.build_request(method, path, json={"model": "songs", "features": ROW})
    del request.headers["Authorization"]
    if key:
        request.headers["Authorization"] = key
    return server.http.send(request)


def begin_request(server, length, expected=b"100"):
    """A connection that has sent its headers, and has been told whether to send the body."""
    address = httpx.URL(server.url)
    connection = socket.create_connection((address.host, address.port), timeout=30)
    head = f"POST /predict HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN}\r\n"
    connection.sendall(f"{head}Content-Length: {length}\r\nExpect: 100-continue\r\n\r\n".encode())
    assert connection.recv(1000).split()[1] == expected
    return connection


@pytest.mark.parametrize("key", [f"Bearer {ADMIN}x", "Bearer", f"Basic {ADMIN}", ADMIN])
def test_a_wrong_key_is_refused(guarded, key):
    reply = call(guarded, "POST", "/predict", key)
    assert ADMIN not in refusal(reply, 401, "unauthorized")
    assert reply.headers["WWW-Authenticate"] == "Bearer"


def test_the_log_has_request_ids_and_no_keys_or_values(guarded):
    call(guarded, "POST", "/predict", "Bearer wrong-secret")
    guarded.http.post("/predict", json={"model": "songs", "features": ["0.987654321"]})
    body = {"model": "songs", "features": [0.987654321] * 4}
    guarded.http.post("/predict", json=body, headers={"X-Request-ID": "trace-1"})
    (line,) = eventually(
        lambda: [line for line in guarded.log_lines() if line.get("request_id") == "trace-1"]
    )
    assert (line["path"], line["status"], line["model"]) == ("/predict", 200, "songs")
    assert "secret" not in guarded.log()
    assert "987654321" not in guarded.log()


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({"Origin": "http://elsewhere.test"}, False),
        ({"Origin": "null"}, False),
        ({"Origin": "http://localhost:1", "Host": "localhost:2"}, False),
        ({"Sec-Fetch-Site": "same-site"}, False),
        ({"Origin": "http://rebound.test", "Host": "rebound.test"}, False),
        ({"Origin": "http://localhost:2", "Host": "localhost:2"}, True),
        ({"Origin": "http://[::1]:2", "Host": "[::1]:2", "Sec-Fetch-Site": "same-origin"}, True),
    ],
)
def test_other_origins_cannot_change_anything(server, headers, allowed):
    reply = server.http.post("/models/absent/rollback", headers=headers)
    refusal(reply, *((404, "not_found") if allowed else (403, "cross_origin")))


@pytest.mark.parametrize("method", ["GET", "HEAD", "OPTIONS", "DELETE"])
@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({"User-Agent": "Mozilla/5.0 Firefox/140.0", "Accept-Language": "en"}, False),
        ({"User-Agent": "curl/8", "Accept-Language": "*"}, False),  # a page may set both
        ({"Sec-Fetch-Site": "same-origin"}, False),
        ({}, True),
        ({"User-Agent": "node", "Accept-Language": "*", "Sec-Fetch-Mode": "cors"}, True),
        ({"User-Agent": "Mozilla/5.0 (Windows NT 10.0) PowerShell/7.5"}, True),
    ],
)
def test_with_no_keys_only_programs_may_use_any_name(server, method, headers, allowed):
    for host in ("tagwright:8000", "rebound.test", "127.0.0.1.rebound.test"):
        path = "/models/absent/versions/1/bundle"
        reply = server.http.request(method, path, headers={**headers, "Host": host})
        assert reply.status_code in ((404, 405) if allowed else (403,))


def test_with_keys_a_browser_may_use_any_name(guarded):
    headers = {"Origin": "https://tags.test", "Host": "tags.test"}
    refusal(guarded.http.post("/models/absent/rollback", headers=headers), 404)


def test_a_declared_length_past_the_limit_is_refused_before_the_body(guarded):
    begin_request(guarded, 10**12, expected=b"413").close()


@pytest.fixture(scope="module")
def bomb():
    """Less than the limit as sent, and a gigabyte unpacked."""
    return gzip.compress(b" " * 16 * MIB) * 64


@pytest.mark.parametrize("path", ["/predict", "/train", "/evaluate", "/models/songs/versions"])
def test_chunked_and_compressed_bodies_are_counted(guarded, bomb, path):
    chunked = guarded.http.post(path, content=(b" " * MIB for _ in range(5)))
    assert "TAGWRIGHT_MAX_" in refusal(chunked, 413, "too_large")
    packed = guarded.http.post(path, content=bomb, headers={"Content-Encoding": "gzip"})
    refusal(packed, 413, "too_large")
    assert not list((guarded.store / "scratch").iterdir())
    predict(guarded, "songs")


def test_a_body_larger_than_memory_is_refused(guarded):
    refusal(guarded.http.post("/predict", content=(b" " * MIB for _ in range(500))), 413)
    predict(guarded, "songs")


def test_uploads_are_limited_as_sent_and_unpacked(guarded, bomb):
    refusal(guarded.http.post("/datasets", files={"file": ("a.csv", b"1" * 4 * MIB)}), 413)
    refusal(guarded.http.post("/datasets", files={"file": ("a.csv.gz", bomb)}), 413)


def test_rows_times_labels_are_limited(guarded):
    assert len(predict(guarded, "songs", features=[ROW] * 100)["predictions"]) == 100
    reply = guarded.http.post("/predict", json={"model": "songs", "features": [ROW] * 101})
    assert "at most 100 rows" in refusal(reply, 422, "too_many_rows")


def test_labels_are_limited(guarded):
    body = {"features": [[row] for row in range(6)], "labels": [[name] for name in "abcdef"]}
    assert "MAX_LABELS" in refusal(guarded.http.post("/train", json=body), 422)


def test_a_full_queue_says_when_to_retry(guarded):
    jobs = [guarded.http.post("/train", json=songs()).headers["Location"] for _ in range(2)]
    full = guarded.http.post("/train", json=songs())
    refusal(full, 429)
    assert int(full.headers["Retry-After"]) > 0
    assert guarded.http.get(jobs[0], params={"wait": 0.1}).json()["status"] == "queued"
    assert 'tagwright_queue_depth{model="default"} 2.0' in guarded.http.get("/metrics").text
    for job in jobs * 2:
        assert guarded.http.post(f"{job}/cancel").json()["status"] == "cancelled"


def test_stalled_requests_fill_the_server_only_until_they_time_out(guarded):
    with ExitStack() as stack:
        stalled = [stack.enter_context(begin_request(guarded, 10)) for _ in range(IN_FLIGHT)]
        refusal(guarded.http.get("/models"), 429, "busy")
        assert guarded.http.get("/health/live").status_code == 200
        assert {connection.recv(12) for connection in stalled} == {b"HTTP/1.1 408"}
    predict(guarded, "songs")


def test_large_bodies_share_a_budget_and_give_it_back(guarded):
    def status():
        padded = zlib.compress(b"{}" + b" " * (2 * MIB - 2))
        headers = {"Content-Encoding": "deflate"}
        return guarded.http.post("/predict", content=padded, headers=headers).status_code

    with begin_request(guarded, 2 * MIB) as connection:
        connection.sendall(b" " * (2 * MIB - 1))
        time.sleep(0.5)  # nothing tells when the server has read it, and a probe could cut in
        assert status() == 429
    eventually(lambda: status() == 404, seconds=10)
