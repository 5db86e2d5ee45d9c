"""A real `tagwright serve` process on a free port of the loopback interface."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import numpy as np

PATIENCE_SECONDS = 240  # the first start compiles kernels, perhaps on a busy machine


def eventually(probe, seconds=PATIENCE_SECONDS):
    """Call `probe` until it returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"not within {seconds} seconds"
        time.sleep(0.05)
    return result


def songs(n_rows=40, names=("calm", "happy", "sad"), seed=0):
    """Rows of four features for `/train`, where each label follows one feature."""
    features = np.random.default_rng(seed).random((n_rows, 4)).round(4)
    labels = [[name for name, x in zip(names, row, strict=False) if x > 0.5] for row in features]
    return {"features": features.tolist(), "labels": labels}


def environment(**settings):
    """This process's variables, with `settings` as the only ones of Tagwright's."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TAGWRIGHT_")}
    return kept | {f"TAGWRIGHT_{name.upper()}": str(value) for name, value in settings.items()}


class Server:
    """`http` sends the first admin key, if there is one."""

    def __init__(self, folder, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.store = folder / "store"
        self._log_path = folder / f"server-{time.monotonic_ns()}.log"
        # At the lowest priority a job would starve behind the other tests.
        settings = {"store": self.store, "port": 0, "job_low_priority": False, **settings}
        with self._log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "tagwright", "serve"],
                env=environment(**settings),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        key = settings.get("admin_keys", "").partition(",")[0]
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(headers=headers, timeout=PATIENCE_SECONDS, trust_env=False)

    def wait_until_ready(self):
        self.url = self.http.base_url = eventually(self._announced_url)
        eventually(self._is_ready)

    def log(self):
        return self._log_path.read_text()

    def log_lines(self):
        lines = self.log().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]

    def finish(self, reply):
        """The job of a 202 reply, once it has ended."""
        assert reply.status_code == 202, reply.text
        return self.http.get(reply.headers["Location"], params={"wait": PATIENCE_SECONDS}).json()

    def train(self, **body):
        """Train, on `songs()` unless `body` has data, and return the job, which has succeeded."""
        data = {} if "labels" in body or "dataset" in body else songs()
        job = self.finish(self.http.post("/train", json=data | body))
        assert job["status"] == "succeeded", job
        return job

    def stop(self):
        self.http.close()
        self.process.send_signal(signal.SIGTERM)
        try:
            self.process.wait(60)
        finally:
            self.process.kill()

    def _announced_url(self):
        assert self.process.poll() is None, self.log()
        return next((line["url"] for line in self.log_lines() if "url" in line), None)

    def _is_ready(self):
        assert self.process.poll() is None, self.log()
        try:
            return self.http.get("/health/ready").is_success
        except httpx.TransportError:
            return False


@contextmanager
def running_server(folder, **settings):
    """A ready server with its store in `folder`. A later call with that folder restarts it."""
    server = Server(folder, **settings)
    try:
        server.wait_until_ready()
        yield server
    finally:
        server.stop()
