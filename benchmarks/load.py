"""Load on a loopback server: wrk for throughput, and a thin client for latency."""

import json
import re
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from tests.support.server import Server

KEY = "benchmark-key"


def requests_a_second(
    url: str, body: object, connections: int, seconds: int, key: str = KEY, warm: bool = False
) -> float:
    """wrk's rate, after a second of warm-up unless `warm`. A run with any error is no result."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "post.lua"
        script.write_text(
            'wrk.method = "POST"\n'
            'wrk.headers["Content-Type"] = "application/json"\n'
            f'wrk.headers["Authorization"] = "Bearer {key}"\n'
            f"wrk.body = [==[{json.dumps(body)}]==]\n"
        )
        for duration in [seconds] if warm else [1, seconds]:
            command = ["wrk", "-t1", f"-c{connections}", f"-d{duration}s", "-s", script, url]
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in output or "Socket errors" in output:
        raise RuntimeError(f"wrk saw errors from {url}:\n{output}")
    return float(re.search(r"Requests/sec:\s+([\d.]+)", output)[1])


def rates_in_turns(
    targets: dict[str, tuple[str, object]], connections: int, seconds: int, rounds: int
) -> dict[str, float]:
    """The median rate of each URL and body. They take turns, so that a slow spell hits them all."""
    rates = [
        [requests_a_second(*each, connections, seconds, warm=n > 0) for each in targets.values()]
        for n in range(rounds)
    ]
    return dict(zip(targets, np.median(rates, axis=0).tolist(), strict=True))


def set_review(server: Server, model: str, on: bool = True) -> None:
    """With review come a promised precision, spot checks of 5% and the queue of unsure rows."""
    policy = {"review": on, "precision": 0.8 if on else None}
    server.http.patch(f"/models/{model}/policy", json=policy).raise_for_status()


class Caller:
    """One kept-alive connection that repeats one request. httpx would add more than it measures."""

    def __init__(self, url: str, body: object) -> None:
        address, payload = urlsplit(url), json.dumps(body).encode()
        self._request = (
            f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\n"
            f"Authorization: Bearer {KEY}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(payload)}\r\n\r\n"
        ).encode() + payload
        self._socket = socket.create_connection((address.hostname, address.port), timeout=60)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._replies = self._socket.makefile("rb")

    def call(self) -> tuple[int, bytes]:
        self._socket.sendall(self._request)
        status, length = int(self._replies.readline().split()[1]), 0
        while (line := self._replies.readline()).strip():
            if line.lower().startswith(b"content-length:"):
                length = int(line.partition(b":")[2])
        return status, self._replies.read(length)

    def latency(self) -> float:
        began = time.perf_counter()
        status, reply = self.call()
        if status != 200:
            raise RuntimeError(f"{status}: {reply!r}")
        return time.perf_counter() - began

    def paced_latencies(self, rate: int, seconds: float) -> list[float]:
        """A request that a slow reply held up is timed from when it was due."""
        latencies, start = [], time.perf_counter()
        for number in range(int(rate * seconds)):
            early = start + number / rate - time.perf_counter()
            time.sleep(max(early, 0))
            latencies.append(self.latency() + max(-early, 0))
        return latencies

    def close(self) -> None:
        self._replies.close()
        self._socket.close()
