"""Throughput and latency of /predict on yeast: one row a request, one server process.

Keys, metrics, the request log, the counting of traffic and review are on. It needs wrk, the extra
`benchmark` and, for that peer, MLServer in an environment of its own:

    python -m venv /tmp/mlserver
    /tmp/mlserver/bin/pip install mlserver mlserver-sklearn "uvloop==0.21.*"
    python -m benchmarks.serve --mlserver /tmp/mlserver
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import serving_peers as peers
from benchmarks.harness import load_matrices, print_table
from benchmarks.load import KEY, Caller, rates_in_turns, set_review
from tests.support.server import Server, eventually, running_server

PACE = 200


def main() -> None:
    options = _options()
    X, Y = load_matrices("yeast")
    X, Y = X[: options.rows], Y[: options.rows]
    row = X[0].round(6).tolist()
    bodies = {name: {"model": name, "features": [row]} for name in options.algorithms}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with _tagwright(folder) as server:
            dataset = _upload(server, folder, X, Y)
            for algorithm in bodies:
                _train_twice(server, algorithm, dataset)
                set_review(server, algorithm, not options.no_review)
        if "rates" in options.tables:
            ours, floors = _own_rates(options, folder, bodies)
            others = _mlserver_rates(options, folder, X, Y, row) if options.mlserver else {}
            _print_rates(options.connections, floors, others, ours)
        if "latency" not in options.tables:
            return
        seconds = options.latency_seconds
        header = ["Model", "Median, ms", "First after start", "First after switch"]
        header += [f"p99 at {PACE}/s, idle, ms", "p99 while training, ms", "Training / idle"]
        print_table(header, (_latencies(folder, one, dataset, seconds) for one in bodies.values()))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--mlserver", type=Path, help="its virtual environment; else left out")
    parser.add_argument("--algorithms", nargs="+", default=["bilas", "tmlc", "auto"])
    parser.add_argument("--tables", nargs="+", default=["rates", "latency"])
    parser.add_argument("--connections", nargs="+", type=int, default=[1, 16])
    parser.add_argument("--seconds", type=int, default=2, help="for each run of wrk")
    parser.add_argument("--rounds", type=int, default=3, help="of wrk, whose median counts")
    parser.add_argument("--no-review", action="store_true", help="and so no precision")
    parser.add_argument("--latency-seconds", type=float, default=10, help="for each p99")
    parser.add_argument("--rows", type=int, help="train on only this many")
    return parser.parse_args()


def _tagwright(folder: Path) -> AbstractContextManager[Server]:
    return running_server(folder, admin_keys=KEY, job_low_priority=True)


def _upload(server: Server, folder: Path, X: np.ndarray, Y: np.ndarray) -> str:
    np.savez(folder / "yeast.npz", X=X, Y=Y)
    files = {"file": ("yeast.npz", (folder / "yeast.npz").read_bytes())}
    return server.http.post("/datasets", files=files).raise_for_status().json()["id"]


def _train_twice(server: Server, algorithm: str, dataset: str) -> None:
    """Version 2 is a copy of version 1 with no alias, so that a switch to it has to load it."""
    server.train(model=algorithm, algorithm=algorithm, dataset=dataset)
    bundle = server.http.get(f"/models/{algorithm}/versions/1/bundle").content
    server.http.post(f"/models/{algorithm}/versions", content=bundle).raise_for_status()


def _rates(options: argparse.Namespace, targets: dict) -> dict[str, list[float]]:
    columns = [
        rates_in_turns(targets, connections, options.seconds, options.rounds)
        for connections in options.connections
    ]
    return {name: [column[name] for column in columns] for name in targets}


def _own_rates(options: argparse.Namespace, folder: Path, bodies: dict) -> tuple[dict, dict]:
    """Those of Tagwright and of all that runs on Granian, and those of the floor on uvicorn."""
    with ExitStack() as stack:
        url = stack.enter_context(_tagwright(folder)).url
        floor, granian_floor, granian = map(
            stack.enter_context,
            [
                peers.asgi_server("uvicorn", peers.floor_app),
                peers.asgi_server("granian", peers.floor_app),
                peers.asgi_server(
                    "granian", peers.tagwright_app, store=folder / "store", admin_keys=KEY
                ),
            ],
        )
        first = next(iter(bodies.values()))
        floors = {
            f"Bare FastAPI, {kind} body": (f"{floor}/{kind}", first) for kind in ("raw", "typed")
        }
        targets = {f"Tagwright {name}": (f"{url}/predict", body) for name, body in bodies.items()}
        targets["Bare FastAPI on Granian, typed body"] = (f"{granian_floor}/typed", first)
        for name, body in bodies.items():
            targets[f"Tagwright {name} on Granian"] = (f"{granian}/predict", body)
        rates = _rates(options, floors | targets)
    return {name: rates[name] for name in targets}, {name: rates[name] for name in floors}


def _mlserver_rates(
    options: argparse.Namespace, folder: Path, X: np.ndarray, Y: np.ndarray, row: list[float]
) -> dict[str, list[float]]:
    folder = folder / "mlserver"
    folder.mkdir()
    environment = options.mlserver.absolute()
    peers.fit_mlserver_model(environment, folder, X, Y)
    rates = {}
    for setup in peers.MLSERVER_SETUPS:
        with peers.mlserver(environment, folder, setup) as url:
            rates |= _rates(options, {f"MLServer, {setup}": (url, peers.mlserver_body(row))})
    return rates


def _print_rates(counts: list[int], floors: dict, others: dict, ours: dict) -> None:
    """Ratios are to the best of a peer's setups at the same number of connections."""
    baselines = {"× floor": floors, "× MLServer": others}
    best = {name: np.max([*rates.values()], axis=0) for name, rates in baselines.items() if rates}
    header = ["Server"]
    for connections in counts:
        header += [f"Requests/s, {connections} conn.", *best]
    table = []
    for server, rates in (floors | others | ours).items():
        cells = [server]
        for column, rate in enumerate(rates):
            cells += [f"{rate:,.0f}", *(f"{rate / top[column]:.2f}" for top in best.values())]
        table.append(cells)
    print_table(header, table)


def _latencies(folder: Path, body: dict, dataset: str, seconds: float) -> list[str]:
    with _tagwright(folder) as server, closing(Caller(f"{server.url}/predict", body)) as caller:
        after_start = caller.latency()
        median = np.median([caller.latency() for _ in range(500)])
        alias = f"/models/{body['model']}/aliases/production"
        server.http.put(alias, json={"version": 2}).raise_for_status()
        after_switch = caller.latency()
        p99 = partial(_p99, caller, seconds)
        idle = p99()
        with _training(server, dataset):
            busy = p99()
    firsts = [f"{first / median:.1f} × median" for first in (after_start, after_switch)]
    tails = [f"{idle * 1e3:.2f}", f"{busy * 1e3:.2f}", f"{busy / idle:.2f}"]
    return [body["model"], f"{median * 1e3:.3f}", *firsts, *tails]


def _p99(caller: Caller, seconds: float) -> float:
    return float(np.percentile(caller.paced_latencies(PACE, seconds), 99))


@contextmanager
def _training(server: Server, dataset: str) -> Iterator[None]:
    """Keep the worker busy, on every core, for the whole of the block."""
    body = {"model": "background", "algorithm": "auto", "dataset": dataset, "promote": False}
    jobs = [server.http.post("/train", json=body).headers["Location"] for _ in range(10)]
    eventually(lambda: server.http.get(jobs[0]).json()["progress"]["fraction"] > 0)
    yield
    statuses = [server.http.post(f"{job}/cancel").json()["status"] for job in reversed(jobs)]
    if statuses[0] != "cancelled" or "failed" in statuses:
        raise RuntimeError(f"Training did not last through the measurement: {statuses}")


if __name__ == "__main__":
    main()
