"""Predictions on yeast from two server processes, while aliases move and jobs train.

    python -m benchmarks.soak [--predictions 100000 | --short]

Every reply must succeed and equal the answer of the version that it names.
"""

import argparse
import json
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.harness import load_matrices, print_table
from benchmarks.load import KEY, Caller
from tests.support.server import Server, running_server

CALLERS = 4
STAGES = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--predictions", type=int, default=100_000)
    parser.add_argument(
        "--short", dest="predictions", action="store_const", const=10_000, help="a tenth as many"
    )
    parser.add_argument("--rows", type=int, default=600, help="rows for each training job")
    options = parser.parse_args()
    X, Y = load_matrices("yeast")
    names = [f"class{number}" for number in range(Y.shape[1])]
    data = {"features": X[: options.rows].tolist(), "labels": Y[: options.rows].tolist()}
    data["label_names"] = names
    body = {"model": "soak", "features": [X[-1].tolist()]}
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(Path(folder), workers=2, admin_keys=KEY) as server,
    ):
        for algorithm in ("bilas", "tmlc"):
            server.train(model="soak", algorithm=algorithm, **data)
        soak = _Soak(server, body, data)
        header = ["Predictions", "Failed", "Wrong", "From version 1", "Switches", "Jobs"]
        print_table([*header, "Seconds", "Server memory, MB"], soak.run(options.predictions))
    if soak.counts["failed"] or soak.counts["wrong"]:
        sys.exit("Some predictions failed or were wrong.")


class _Soak:
    def __init__(self, server: Server, body: dict, data: dict) -> None:
        self._server, self._body, self._data = server, body, data
        self._stop = threading.Event()
        self._switches = self._jobs = 0
        self.counts: Counter[str | int] = Counter()
        self._expected = {
            version: server.http.post("/predict", json={**body, "version": version}).json()
            for version in (1, 2)
        }
        # Each line of the log names its process, and only server processes load versions.
        loaders = {line["pid"] for line in server.log_lines() if line["logger"].endswith("serving")}
        self._processes = [psutil.Process(pid) for pid in loaders]

    def run(self, predictions: int):
        """Running totals after each tenth."""
        share, began = predictions // (STAGES * CALLERS), time.monotonic()
        with ThreadPoolExecutor(CALLERS + 2) as pool:
            background = [pool.submit(self._switch), pool.submit(self._train)]
            try:
                for _ in range(STAGES):
                    self.counts = sum(pool.map(self._predict, [share] * CALLERS), self.counts)
                    memory = sum(process.memory_info().rss for process in self._processes)
                    counts = [self.counts[key] for key in ("all", "failed", "wrong", 1)]
                    seconds = round(time.monotonic() - began)
                    yield [*counts, self._switches, self._jobs, seconds, round(memory / 1e6)]
            finally:
                self._stop.set()
            for task in background:
                task.result()

    def _predict(self, n_requests: int) -> Counter:
        counts: Counter[str | int] = Counter(all=n_requests)
        with closing(Caller(f"{self._server.url}/predict", self._body)) as caller:
            for _ in range(n_requests):
                status, raw = caller.call()
                reply = json.loads(raw)
                if status != 200:
                    counts["failed"] += 1
                else:
                    right = reply == self._expected[reply["version"]]
                    counts[reply["version"] if right else "wrong"] += 1
        return counts

    def _switch(self) -> None:
        while not self._stop.wait(0.1):
            target = {"version": 1 + self._switches % 2}
            self._server.http.put("/models/soak/aliases/production", json=target).raise_for_status()
            self._switches += 1

    def _train(self) -> None:
        """Each job's version is promoted, so loaded, and the one before it is deleted."""
        while not self._stop.is_set():
            version = self._server.train(model="churn", seed=self._jobs, **self._data)["version"]
            if version > 1:
                self._server.http.delete(f"/models/churn/versions/{version - 1}").raise_for_status()
            self._jobs += 1


if __name__ == "__main__":
    main()
