"""The servers that Tagwright's is compared with: a bare FastAPI route, Granian and MLServer."""

import gc
import json
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import msgspec
import numpy as np
import psutil
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from benchmarks.harness import load_matrices
from tagwright.api.app import create_app
from tagwright.api.http.logs import configure_logging
from tagwright.settings import Settings
from tests.support.server import environment as variables
from tests.support.server import eventually

# Each is (the server's settings, the model's).
MLSERVER_SETUPS = {
    "in process": ({"parallel_workers": 0}, {}),
    "in process, batching": (
        {"parallel_workers": 0},
        {"max_batch_size": 16, "max_batch_time": 0.001},
    ),
    "worker pool, batching": (
        {"parallel_workers": 1},
        {"max_batch_size": 16, "max_batch_time": 0.001},
    ),
}

_FIT_LOGISTIC = """
import joblib, numpy
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
data = numpy.load("data.npz")
model = OneVsRestClassifier(LogisticRegression(max_iter=1000)).fit(data["X"], data["Y"])
joblib.dump(model, "model.joblib")
"""

# MLServer hands a model its texts as a column, which the vectoriser does not take.
_FIT_TEXT = """
import joblib, numpy
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
data = numpy.load("data.npz")
steps = FunctionTransformer(numpy.ravel), TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
model = make_pipeline(*steps, OneVsRestClassifier(LogisticRegression(C=10)))
joblib.dump(model.fit(data["X"], data["Y"]), "model.joblib")
"""


class _Body(BaseModel):
    model: str
    features: list[list[float]]


def floor_app() -> FastAPI:
    """The same route written both usual ways. The faster one is the floor.

    For batches, two more routes only parse a body and write a reply that was given to them.
    """
    X, Y = load_matrices("yeast")
    weights = Y.T @ X
    app = FastAPI()

    @app.post("/raw")
    async def raw(request: Request) -> JSONResponse:
        body = await request.json()
        return JSONResponse({"scores": (weights @ np.array(body["features"][0])).tolist()})

    @app.post("/typed")
    async def typed(body: _Body) -> dict[str, list[float]]:
        return {"scores": (weights @ np.array(body.features[0])).tolist()}

    replies: list[object] = []

    @app.put("/reply")
    async def set_reply(request: Request) -> None:
        replies[:] = [await request.json()]

    @app.post("/json")
    async def with_json(request: Request) -> JSONResponse:
        await request.json()
        return JSONResponse(replies[0])

    @app.post("/msgspec")
    async def with_msgspec(request: Request) -> Response:
        msgspec.json.decode(await request.body())
        return Response(msgspec.json.encode(replies[0]), media_type="application/json")

    return app


def tagwright_app() -> FastAPI:
    """As `tagwright serve` sets it up, for another server. It lacks the limits on connections."""
    configure_logging(settings := Settings())
    gc.set_threshold(50_000)
    return create_app(settings, None, threading.Event())


@contextmanager
def asgi_server(server: str, factory: Callable[[], FastAPI], **settings: object) -> Iterator[str]:
    """One process of uvicorn or Granian, and its URL."""
    (port,) = _free_ports(1)
    command = [sys.executable, "-m", server, "--factory", f"{__name__}:{factory.__name__}"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--no-access-log"]
    command += ["--interface=asgi", "--http=1"] if server == "granian" else ["--no-proxy-headers"]
    url = f"http://127.0.0.1:{port}"
    env = variables(**settings) if settings else None
    with _running(command, Path.cwd(), f"{url}/openapi.json", env):
        yield url


def fit_mlserver_model(environment: Path, folder: Path, X: np.ndarray, Y: np.ndarray) -> None:
    """Fit with MLServer's own scikit-learn, since a pickle suits only the one that wrote it."""
    np.savez(folder / "data.npz", X=X, Y=Y)
    program = _FIT_TEXT if X.dtype.kind == "U" else _FIT_LOGISTIC
    subprocess.run([environment / "bin" / "python", "-c", program], cwd=folder, check=True)


@contextmanager
def mlserver(environment: Path, folder: Path, setup: str) -> Iterator[str]:
    """Its inference URL. Its debug log, compression and metrics are off, all to its advantage."""
    ports = dict(zip(("http_port", "grpc_port", "metrics_port"), _free_ports(3), strict=True))
    server, model = MLSERVER_SETUPS[setup]
    server = {**server, **ports, "host": "127.0.0.1"}
    server |= {"debug": False, "gzip_enabled": False, "metrics_endpoint": None}
    model = {**model, "name": "peer", "implementation": "mlserver_sklearn.SKLearnModel"}
    model["parameters"] = {"uri": "model.joblib"}
    (folder / "settings.json").write_text(json.dumps(server))
    (folder / "model-settings.json").write_text(json.dumps(model))
    url = f"http://127.0.0.1:{ports['http_port']}/v2/models/peer"
    with _running([environment / "bin" / "mlserver", "start", "."], folder, f"{url}/ready"):
        yield f"{url}/infer"


def mlserver_body(row: list[float] | str) -> dict:
    if isinstance(row, str):
        texts = {"name": "x", "shape": [1, 1], "datatype": "BYTES", "data": [row]}
        return {"inputs": [texts | {"parameters": {"content_type": "str"}}]}
    return {"inputs": [{"name": "x", "shape": [1, len(row)], "datatype": "FP64", "data": row}]}


@contextmanager
def _running(
    command: list, folder: Path, ready_url: str, env: dict | None = None
) -> Iterator[None]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=folder, env=env, stdout=quiet, stderr=quiet) as process:

        def is_ready() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"{command[0]} stopped with status {process.returncode}.")
            try:
                return httpx.get(ready_url, trust_env=False).is_success
            except httpx.TransportError:
                return False

        try:
            eventually(is_ready)
            yield
        finally:
            # MLServer's worker pool can hang when it is asked to stop.
            for each in (*psutil.Process(process.pid).children(recursive=True), process):
                each.kill()


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in held]
