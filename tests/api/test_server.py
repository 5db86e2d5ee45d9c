"""`serve` as a process: start, restart, shutdown, and several processes as one server."""

import json
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psutil
import pytest
import uvicorn

from tagwright.api import server as serving
from tagwright.errors import SettingsError
from tagwright.settings import Settings
from tests.support.replies import ROW, add_version, metric, predict
from tests.support.server import Server, eventually, running_server, songs

pytestmark = pytest.mark.system


def failure_to_start(folder, **settings):
    server = Server(folder, **settings)
    try:
        assert server.process.wait(60) != 0
    finally:
        server.stop()
    assert "Traceback" not in server.log()
    return " ".join(server.log().split())


def test_with_no_keys_only_loopback_is_allowed(tmp_path):
    assert "TAGWRIGHT_ADMIN_KEYS" in failure_to_start(tmp_path, host="192.0.2.1")  # RFC 5737
    assert not (tmp_path / "store").exists()


def test_a_port_in_use_is_reported(tmp_path, server):
    assert "in use" in failure_to_start(tmp_path, port=httpx.URL(server.url).port)


def test_uvicorns_supervisor_still_works_as_the_server_assumes(monkeypatch):
    """It calls `terminate_all` as it stops, and keeps the exit status of each process."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # the test runner keeps its handlers
    monkeypatch.setattr(serving, "_config", lambda *_: uvicorn.Config("absent:app", workers=2))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with pytest.raises(SettingsError, match="could not start"):
            serving._several_processes(Settings(), listener)()
        assert listener.fileno() == -1


def test_the_port_variable_of_a_kubernetes_service_is_ignored(monkeypatch):
    monkeypatch.setenv("TAGWRIGHT_PORT", "tcp://127.0.0.1:80")
    assert Settings().port == 8000


def test_metrics_count_rows_and_take_no_labels_from_callers(server, songs_bundle):
    add_version(server, "counted", songs_bundle)
    predict(server, "counted", features=[ROW] * 3)
    predict(server, "counted", features=[ROW] * 2, max_labels=0)
    server.http.post("/predict", json={"model": "made-up", "features": ROW})
    server.http.request("PROPFIND", "/made-up")
    server.http.get("/models/made-up")
    assert metric(server.http, "tagwright_predicted_rows_total", model="counted") == 5
    assert metric(server.http, "tagwright_empty_predictions_total", model="counted") == 2
    assert metric(server.http, "tagwright_request_duration_seconds_count", model="counted") == 2
    assert (
        metric(server.http, "tagwright_requests_total", route="/models/{name}", status="404") >= 1
    )
    assert metric(server.http, "tagwright_jobs", model="demo", status="succeeded") >= 1
    text = server.http.get("/metrics").text
    assert "made-up" not in text
    assert "PROPFIND" not in text


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_finishes_requests_and_ends_waits(tmp_path, songs_bundle, workers):
    with running_server(tmp_path, workers=workers, embedded_worker=False) as server:
        add_version(server, "songs", songs_bundle)
        job = server.http.post("/train", json=songs()).headers["Location"]
        body = json.dumps({"model": "songs", "features": ROW}).encode()
        address = ("127.0.0.1", httpx.URL(server.url).port)
        with (
            socket.create_connection(address, 60) as slow,
            socket.create_connection(address, 60) as waiting,
        ):
            waiting.sendall(f"GET {job}?wait=3000 HTTP/1.1\r\nHost: x\r\n\r\n".encode())
            head = f"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n"
            slow.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
            assert b"100" in slow.recv(100)
            server.process.send_signal(signal.SIGTERM)
            assert waiting.recv(12) == b"HTTP/1.1 200"
            slow.sendall(body)
            assert slow.recv(12) == b"HTTP/1.1 200"
        assert server.process.wait(30) == 0
        assert len(server.log_lines()) == len(server.log().splitlines())


def test_a_request_that_outlasts_the_drain_gets_503(tmp_path):
    with running_server(tmp_path, embedded_worker=False, drain_seconds=1) as server:
        assert server.http.head("/health/live").status_code == 200
        with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), 60) as slow:
            slow.sendall(
                b"POST /predict HTTP/1.1\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n"
            )
            assert b"100" in slow.recv(100)
            server.process.send_signal(signal.SIGTERM)
            assert slow.recv(12) == b"HTTP/1.1 503"
        assert server.process.wait(30) == 0


def test_a_restart_gives_the_same_answers_and_no_second_demo(tmp_path, odd_bundle):
    with running_server(tmp_path, demo=True, workers=2) as server:
        add_version(server, "odd", odd_bundle)
        before = predict(server, "odd")
    with running_server(tmp_path, demo=True) as server:
        assert predict(server, "odd") == before
        assert predict(server, "demo", features=[0] * 128)["version"] == 1
        assert server.http.get("/jobs").json()["total"] == 3


def test_several_processes_act_as_one_server(tmp_path, songs_bundle, odd_bundle):
    with running_server(tmp_path, workers=2) as server:
        eventually(lambda: server.log().count("Ready.") == 2)
        for bundle in (songs_bundle, odd_bundle):
            add_version(server, "songs", bundle)
        expected = {version: predict(server, "songs", version=version) for version in (1, 2)}
        processes = [
            psutil.Process(line["pid"])
            for line in server.log_lines()
            if line.get("message") == "Ready."
        ]
        first, second = (connected_to(server, process, processes) for process in processes)
        stop = threading.Event()

        def ask(caller):
            reply = caller.post("/predict", json={"model": "songs", "features": ROW}).json()
            assert reply == expected[reply["version"]]
            return reply["version"]

        def load():
            count = 0
            while not stop.is_set():
                count += bool(ask(server.http))
            return count

        with ThreadPoolExecutor() as pool, closing(first), closing(second):
            background = pool.submit(load)
            try:
                for version in [2, 1] * 10:
                    first.put("/models/songs/aliases/production", json={"version": version})
                    assert (ask(second), ask(first)) == (version, version)
            finally:
                stop.set()
            total = 2 + 40 + background.result()
            for caller in (first, second):
                assert metric(caller, "tagwright_predicted_rows_total") == total
        assert server.log().count("Worker started") == 1
        family = psutil.Process(server.process.pid).children(recursive=True)
        server.process.kill()
        eventually(lambda: not any(map(is_running, family)), seconds=30)


def connected_to(server, process, processes):
    """A client whose one connection that process accepted, as the others were paused."""
    others = [other for other in processes if other != process]
    client = httpx.Client(
        base_url=server.url, timeout=60, trust_env=False, limits=httpx.Limits(keepalive_expiry=60)
    )
    for other in others:
        other.suspend()
    try:
        client.get("/health/live")
    finally:
        for other in others:
            other.resume()
    return client


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
