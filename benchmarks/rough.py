"""One-row predictions and health beside rough callers, and the memory that each body adds.

Every caller is bounded in number and time, and calls a server on loopback that this starts.
Keys and review are on.

    python -m benchmarks.rough
"""

import argparse
import gzip
import io
import json
import multiprocessing
import resource
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import psutil

from benchmarks.harness import print_table
from benchmarks.load import KEY, Caller, set_review
from tests.support.server import Server, running_server, songs

MIB = 2**20
PACE = 100
HEADERS = f"Host: localhost\r\nAuthorization: Bearer {KEY}\r\n"
ROW = [0.9, 0.1, 0.9, 0.5]


class Body(NamedTuple):
    path: str
    content: bytes
    unpacked_bytes: int
    headers: dict[str, str]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="beside each rough caller")
    parser.add_argument("--scale", type=float, default=1, help="of bodies and crowds")
    parser.add_argument("--tables", nargs="+", default=["latency", "memory"])
    parser.add_argument("--beside", nargs="+", help="only the callers with these in their names")
    parser.add_argument("--no-review", action="store_true", help="and so no precision")
    options = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 4096), most_files))
    bodies = _bodies(options.scale)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with running_server(folder, demo=True, admin_keys=KEY) as server:
            server.train(model="songs")
            for model in ("songs", "demo", "demo-tickets"):
                set_review(server, model, not options.no_review)
        if "latency" in options.tables:
            header = ["Beside", "Calls", "Failed", "Predict p99, ms", "Health p99, ms"]
            header += ["50 rows, slowest, ms", "Within 10 × idle or 50 ms"]
            print_table(header, _latency_rows(folder, bodies, options))
        if "memory" in options.tables:
            header = ["Body", "Unpacked, MB", "Status", "Seconds", "Added, MB", "Added / unpacked"]
            header += ["Within 10 × and 1 GB"]
            print_table(header, _memory_rows(folder, bodies))


def _bodies(scale: float) -> dict[str, Callable[[], Body]]:
    """Each is made when it is wanted, since together they are large."""

    def repeated(item: str, mebibytes: float) -> str:
        return ",".join([item] * int(mebibytes * scale * MIB / (len(item) + 1)))

    def rows(field: str, item: str, mebibytes: float, model: str = "songs") -> Body:
        return _packed("/predict", f'{{"model":"{model}","{field}":[{repeated(item, mebibytes)}]}}')

    def sparse_row() -> Body:
        zeros = repeated("0", 126)
        row = f'{{"indices":[{zeros}],"values":[{zeros}]}}'
        return _packed("/predict", f'{{"model":"songs","sparse":[{row}]}}')

    def texts(n_characters: int, n_texts: int) -> Body:
        words = np.random.default_rng(0).integers(10**6, size=n_characters // 6)
        text = " ".join(f"w{word}" for word in words)[:n_characters]
        body = {"model": "demo-tickets", "texts": [text] * n_texts}
        return _packed("/predict", json.dumps(body))

    def tensor() -> Body:
        n_rows = int(100_000 * scale)
        data = ",".join(["0.5"] * (n_rows * 128))
        head = f'"name":"features","datatype":"FP32","shape":[{n_rows},128]'
        return _packed("/v2/models/demo/infer", f'{{"inputs":[{{{head},"data":[{data}]}}]}}')

    wide = json.dumps(np.random.default_rng(0).random(128).tolist(), separators=(",", ":"))
    return {
        "One sparse row": sparse_row,
        "One text past the limit": partial(texts, 10**7, 1),
        "One text at the limit": partial(texts, 10**6, 1),
        "Many long texts": partial(texts, 10**5, int(100 * scale)),
        "Many wide rows": partial(rows, "features", wide, 250, "demo"),
        "Many short rows": partial(rows, "features", "[0,1,0,1]", 4),
        "Empty lists": partial(rows, "features", "[]", 250),
        "A /v2 tensor in JSON": tensor,
        "An npz of zeros, uploaded": partial(_zeros, "/datasets", scale),
        "An npz of zeros, to train on": partial(_zeros, "/train", scale),
    }


def _packed(path: str, text: str) -> Body:
    return Body(path, gzip.compress(text.encode(), 1), len(text), {"Content-Encoding": "gzip"})


def _zeros(path: str, scale: float) -> Body:
    X, file = np.zeros((int(10_000 * scale), 5000), np.uint8), io.BytesIO()
    np.savez_compressed(file, X=X, Y=np.arange(2 * len(X)).reshape(-1, 2) % 3 == 0)
    form = httpx.Request("POST", "http://localhost", files={"file": ("z.npz", file.getvalue())})
    return Body(path, form.read(), X.nbytes, {"Content-Type": form.headers["Content-Type"]})


def _request(body: Body) -> bytes:
    headers = {"Content-Length": len(body.content), **body.headers}
    lines = "".join(f"{name}: {text}\r\n" for name, text in headers.items())
    return f"POST {body.path} HTTP/1.1\r\n{HEADERS}{lines}\r\n".encode() + body.content


def _latency_rows(
    folder: Path, bodies: dict[str, Callable[[], Body]], options: argparse.Namespace
) -> Iterator[list[object]]:
    seconds, scale = options.seconds, options.scale
    with running_server(folder, embedded_worker=False, admin_keys=KEY) as server:
        job = server.http.post("/train", json=songs()).headers["Location"]
        batch, crowd = _request(bodies["Many short rows"]()), int(600 * scale)
        wait = f"GET {job}?wait=60 HTTP/1.1\r\n{HEADERS}\r\n".encode()
        body_head = f"POST /predict HTTP/1.1\r\n{HEADERS}Content-Length: 99999\r\n\r\n".encode()
        callers = {
            "Nothing": partial(_hold, b"", 0),
            "A huge sparse row": partial(_repeat, _request(bodies["One sparse row"]()), 1),
            "A 10 MB text": partial(_repeat, _request(bodies["One text past the limit"]()), 1),
            "Long texts": partial(_repeat, _request(bodies["Many long texts"]()), 1),
            "4 large batches": partial(_repeat, batch, 4),
            "4 batches that leave": partial(_repeat, batch, 4, patience=0.3),
            f"{crowd} that wait": partial(_hold, wait, crowd),
            f"{crowd} trickled heads": partial(_hold, b"GET / HTTP/1.1\r\nX: ", crowd, drip=b"x"),
            "A head with no end": partial(_repeat, b"GET / HTTP/1.1\r\nX: " + b"x" * 8 * MIB, 1),
            f"{crowd} trickled bodies": partial(_hold, body_head, crowd, drip=b" "),
            "8 unread replies": partial(_hold, batch, 8),
            "An npz of zeros": partial(_repeat, _request(_zeros("/datasets", scale)), 1),
        }
        idle = None
        for name, rough in callers.items():
            if idle is not None and not any(word in name for word in options.beside or [name]):
                continue
            calls, n_failed = _beside(server, rough, seconds)
            p99s = np.array([np.percentile(times, 99) for times in calls[:2]]) * 1e3
            idle = p99s if idle is None else idle
            met = not n_failed and (p99s <= np.maximum(10 * idle, 50)).all()
            figures = [f"{ms:.1f}" for ms in (*p99s, max(calls[2]) * 1e3)]
            yield [name, sum(map(len, calls)), n_failed, *figures, "yes" if met else "NO"]


def _beside(server: Server, rough: Callable, seconds: float) -> tuple[list[list[float]], int]:
    """The times of one-row, health and 50-row calls while `rough` runs, and how many failed."""
    address = ("127.0.0.1", httpx.URL(server.url).port)
    # In a process of its own, so that it does not hold up the callers that are timed.
    process = multiprocessing.get_context("fork").Process(target=rough, args=(address, seconds))
    with ExitStack() as stack:
        one, fifty = (
            stack.enter_context(closing(Caller(f"{server.url}/predict", body)))
            for body in (
                {"model": "songs", "features": ROW},
                {"model": "demo-tickets", "texts": ["I was charged twice"] * 50},
            )
        )
        calls = [
            (lambda: one.call()[0], PACE),
            (lambda: server.http.get("/health/ready").status_code, PACE // 4),
            (lambda: fifty.call()[0], 2),
        ]
        process.start()
        with ThreadPoolExecutor(len(calls)) as pool:
            results = list(pool.map(lambda call: _paced(*call, seconds), calls))
    process.kill()
    process.join()
    time.sleep(0.5)  # for the server to see its callers go
    return [times for times, _ in results], sum(n_failed for _, n_failed in results)


def _paced(call: Callable[[], int], rate: int, seconds: float) -> tuple[list[float], int]:
    """A call that a slow reply held up is timed from when it was due."""
    times, n_failed, start = [], 0, time.perf_counter()
    for number in range(max(1, int(rate * seconds))):
        due = start + number / rate
        time.sleep(max(0, due - time.perf_counter()))
        n_failed += call() != 200
        times.append(time.perf_counter() - due)
    return times, n_failed


def _repeat(
    request: bytes, n_callers: int, address: tuple, seconds: float, patience: float = 60
) -> None:
    """Each caller sends the request again and again, and reads for `patience` seconds at most."""
    deadline = time.monotonic() + seconds
    request = request.replace(b"\r\n", b"\r\nConnection: close\r\n", 1)

    def call() -> None:
        while time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(address, patience) as connection:
                leaves = time.monotonic() + patience
                connection.sendall(request)
                while connection.recv(MIB) and time.monotonic() < leaves:
                    pass
            time.sleep(0.01)

    with ThreadPoolExecutor(n_callers) as pool:
        for _ in range(n_callers):
            pool.submit(call)


def _hold(start: bytes, n_callers: int, address: tuple, seconds: float, drip: bytes = b"") -> None:
    """Each caller sends `start`, reads nothing, and then sends `drip` every half second."""
    connections = [socket.create_connection(address) for _ in range(n_callers)]
    for connection in connections:
        connection.sendall(start)
    for _ in range(int(2 * seconds) + 1):
        time.sleep(0.5)
        for connection in connections:
            with suppress(OSError):
                connection.sendall(drip)


def _memory_rows(folder: Path, bodies: dict[str, Callable[[], Body]]) -> Iterator[list[object]]:
    for name, make in bodies.items():
        body = make()
        # A new server each time, as memory that one body has freed would hide what the next takes.
        with running_server(folder, embedded_worker=False, admin_keys=KEY) as server:
            status, seconds, added = _send_and_watch(server, body)
        ratio = added / body.unpacked_bytes
        figures = [f"{body.unpacked_bytes / 1e6:.0f}", status, f"{seconds:.1f}"]
        met = "yes" if ratio <= 10 and added <= 1e9 else "NO"
        yield [name, *figures, f"{added / 1e6:.0f}", f"{ratio:.1f}", met]


def _send_and_watch(server: Server, body: Body) -> tuple[int, float, int]:
    """The status, the seconds, and the peak of the server process's memory over its start."""
    process, done = psutil.Process(server.process.pid), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.002):
            sizes.append(process.memory_info().rss)

    began = time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        sending = server.http.stream("POST", body.path, content=body.content, headers=body.headers)
        try:
            with sending as reply:
                for _ in reply.iter_raw():
                    pass
        finally:
            done.set()
    return reply.status_code, time.perf_counter() - began, max(sizes) - sizes[0]


if __name__ == "__main__":
    main()
