"""A pool of a million short rows beside one of 10,000, and long writes that are killed.

Both go through a real server on SQLite.

    python -m benchmarks.pool [size] [kills]
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.harness import print_table
from tests.support.server import Server, running_server

SMALL, ROWS_A_FILE, N_CALLS = 10_000, 100_000, 60
WORDS = np.array([f"word{number}" for number in range(5000)])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["size", "kills"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--kills", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if "size" in options.parts:
            header = ["", f"{SMALL:,} rows", f"{options.rows:,} rows", "Ratio"]
            print_table(header, _size(Path(name, "size"), options.rows))
        if "kills" in options.parts:
            header = ["Kills", "Writes acknowledged", "Of those, lost", "Stored in part"]
            print_table(header, [_kills(Path(name, "kills"), options.kills)])


def _rows(start: int, n_rows: int) -> dict[str, list]:
    generator = np.random.default_rng(start)
    return {
        "ids": list(range(start, start + n_rows)),
        "texts": [" ".join(each) for each in generator.choice(WORDS, (n_rows, 6)).tolist()],
        "labels": [[f"tag{each}"] for each in generator.integers(20, size=n_rows).tolist()],
    }


def _size(folder: Path, n_large: int) -> Iterator[list[object]]:
    def row(what: str, small: float, large: float) -> list[object]:
        return [what, f"{small:,.1f}", f"{large:,.1f}", f"{large / small:.2f}"]

    with running_server(folder, embedded_worker=False) as server:
        sizes, memory, first_bytes, exports = {"small": SMALL, "large": n_large}, [], [], []
        for model, n_rows in sizes.items():
            for start in range(0, n_rows, ROWS_A_FILE):
                body = _rows(start, min(ROWS_A_FILE, n_rows - start))
                server.http.post(f"/models/{model}/rows", json=body).raise_for_status()
            first, whole = _export(server, model, n_rows)
            first_bytes.append(first * 1e3)
            exports.append(whole / n_rows * 1e6)
            memory.append(_peak_megabytes(server))
        generator = np.random.default_rng(0)

        def any_id(model: str) -> int:
            return int(generator.integers(sizes[model]))

        def correct(model: str) -> httpx.Response:
            body = {"ids": [any_id(model)], "accepted": [["urgent"]]}
            return server.http.post(f"/models/{model}/feedback", json=body)

        calls: dict[str, Callable[[str], httpx.Response]] = {
            "A page of 100, in ms": lambda model: server.http.get(f"/models/{model}/rows"),
            "One row, in ms": lambda model: server.http.get(
                f"/models/{model}/rows/{any_id(model)}"
            ),
            "One correction, in ms": correct,
        }
        seconds: dict[tuple[str, str], list[float]] = {}
        for _ in range(N_CALLS):
            for what, call in calls.items():
                for model in sizes:
                    began = time.perf_counter()
                    call(model).raise_for_status()
                    seconds.setdefault((what, model), []).append(time.perf_counter() - began)
        for what in calls:
            yield row(what, *(statistics.median(seconds[what, model]) * 1e3 for model in sizes))
        yield row("An export's first byte, in ms", *first_bytes)
        yield row("An export, in µs a row", *exports)
        yield row("The server's peak memory, in MB", *memory)
        new = _rows(0, 20_000) | {"ids": None, "labels": [[f"new{each}"] for each in range(20_000)]}
        server.http.post("/models/small/feedback", json=new).raise_for_status()
        yield [
            "The same after feedback with 20,000 new labels",
            "",
            f"{_peak_megabytes(server):,.1f}",
            "",
        ]


def _export(server: Server, model: str, n_rows: int) -> tuple[float, float]:
    began, first, n_lines = time.perf_counter(), 0.0, 0
    with server.http.stream("GET", f"/models/{model}/rows?format=jsonl") as reply:
        for piece in reply.iter_bytes():
            first, n_lines = first or time.perf_counter() - began, n_lines + piece.count(b"\n")
    assert n_lines == n_rows
    return first, time.perf_counter() - began


def _peak_megabytes(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def _kills(folder: Path, n_kills: int) -> list[object]:
    """One caller sends files that take several transactions, and another single corrections."""
    sent: dict[str, int] = {}
    acknowledged: dict[str, int] = {}
    generator, starts = np.random.default_rng(0), count(0, 4500)

    def send(server: Server, route: str, n_rows: int) -> None:
        with suppress(httpx.TransportError):
            while True:
                body = _rows(start := next(starts), n_rows)
                sent[tag := f"write{start}"] = n_rows
                body["labels"] = [[tag]] * n_rows
                server.http.post(f"/models/pool/{route}", json=body).raise_for_status()
                acknowledged[tag] = n_rows

    for kill in range(n_kills):
        with running_server(folder, embedded_worker=False) as server, ThreadPoolExecutor(2) as pool:
            if kill == 0:
                server.http.post("/models/pool/rows", json={"texts": ["first"]}).raise_for_status()
            senders = [
                pool.submit(send, server, *each) for each in (("rows", 4500), ("feedback", 1))
            ]
            time.sleep(generator.uniform(1.5, 3))
            server_process = psutil.Process(server.process.pid)
            for process in (server_process, *server_process.children(recursive=True)):
                process.kill()
            for sender in senders:
                sender.result()
    with running_server(folder, embedded_worker=False) as server:
        stored = server.http.put(
            "/models/pool/scheme?dry_run=true",
            json={"labels": {tag: {"retired": True} for tag in sent}},
        ).json()["touched"]
    n_lost = sum(stored.get(tag) != n_rows for tag, n_rows in acknowledged.items())
    return [n_kills, len(acknowledged), n_lost, sum(stored[tag] != sent[tag] for tag in stored)]


if __name__ == "__main__":
    main()
