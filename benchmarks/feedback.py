"""The drift verdict, the cost of counting traffic, and whether feedback outlasts kills.

All three go through a real server. The cost needs wrk.

    python -m benchmarks.feedback [drift] [cost] [kills]
"""

import argparse
import gzip
import itertools
import json
import os
import signal
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest import mock

import httpx
import numpy as np

import tagwright
from benchmarks.harness import data_folder, load_matrices, print_table, train_matrices
from benchmarks.load import requests_a_second
from tests.support.replies import add_version
from tests.support.server import Server, running_server, songs

N_ROWS = 500
ROWS_A_REQUEST = 3

# One process serves both sides of the comparison, so that only the counting differs.
_SWITCH = """
import signal
def switch(*_):
    from tagwright.runtime.serving.counting import TrafficCounter as Counter
    other = getattr(Counter, "other", lambda *_: None)
    Counter.count, Counter.other = other, Counter.count
signal.signal(signal.SIGUSR1, switch)
"""


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["drift", "cost", "kills"])
    parser.add_argument("--runs", type=int, default=20, help="for drift, each with its own model")
    parser.add_argument("--rounds", type=int, default=8, help="runs of wrk on each side")
    parser.add_argument("--kills", type=int, default=50)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if "drift" in options.parts:
            header = ["Trained on", "Foreign rows", "Runs", "Drift, none foreign", "Drift, a fifth"]
            print_table(header, _drift(Path(name, "drift"), options.runs))
        if "cost" in options.parts:
            header = ["Requests a second, not counted", "Counted", "Median ratio", "Its range"]
            print_table(header, [_cost(Path(name, "cost"), options.rounds)])
        if "kills" in options.parts:
            header = ["Kills", "Requests acknowledged", "Of those, lost", "Stored in part"]
            print_table(header, [_kills(Path(name, "kills"), options.kills)])


def _drift(folder: Path, n_runs: int) -> Iterator[list[object]]:
    (texts, labels), (cooking, _) = _texts("banking"), _texts("cooking-test")
    X, Y = load_matrices("yeast")
    permuted = X[:, np.random.default_rng(0).permutation(X.shape[1])]

    def on_texts(rows: np.ndarray) -> tagwright.Tagger:
        return tagwright.train(texts=texts[rows].tolist(), labels=[labels[row] for row in rows])

    def on_numbers(rows: np.ndarray) -> tagwright.Tagger:
        return train_matrices(X[rows], Y[rows])

    cases = [
        ("banking", 300, on_texts, "texts", texts, "cooking questions", cooking),
        ("banking", 1200, on_texts, "texts", texts, "cooking questions", cooking),
        ("yeast", 1200, on_numbers, "features", X, "its columns permuted", permuted),
    ]
    with running_server(folder, embedded_worker=False) as server:
        for name, n_train, train, field, own, foreign_name, foreign in cases:
            alarms = np.zeros(2, int)
            for seed in range(n_runs):
                generator = np.random.default_rng(seed)
                order = generator.permutation(len(own))
                bundle = _bundle(train(order[:n_train]), folder)
                usual = own[order[-N_ROWS:]]
                strangers = generator.permutation(foreign)[: N_ROWS // 5]
                mixed = np.concatenate([strangers, usual[len(strangers) :]])
                alarms += [
                    _drifts(server, bundle, {field: rows.tolist()}) for rows in (usual, mixed)
                ]
            yield [f"{name}, {n_train:,} rows", foreign_name, n_runs, *alarms]


def _drifts(server: Server, bundle: bytes, rows: dict[str, object]) -> bool:
    add_version(server, "default", bundle)
    server.http.post("/predict", json=rows | {"max_scores": 1}).raise_for_status()
    traffic = server.http.get("/models/default/traffic").json()
    assert traffic["n_rows"] == N_ROWS
    server.http.delete("/models/default?force=true").raise_for_status()
    return traffic["drift"]


def _cost(folder: Path, n_rounds: int) -> list[object]:
    X, Y = load_matrices("yeast")
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(_SWITCH)
    bundle, body = _bundle(train_matrices(X, Y), folder), {"features": [X[0].round(6).tolist()]}
    rates: dict[bool, list[float]] = {True: [], False: []}
    with (
        mock.patch.dict(os.environ, PYTHONPATH=str(folder)),
        running_server(folder, embedded_worker=False) as server,
    ):
        add_version(server, "default", bundle)
        counting, n_counted = True, 0
        # On, off, off, on: a machine that is slowing down then favours neither.
        for wanted in itertools.islice(itertools.cycle([True, False, False, True]), 2 * n_rounds):
            if wanted != counting:
                server.process.send_signal(signal.SIGUSR1)
                time.sleep(0.2)
                counting = wanted
            rates[counting].append(requests_a_second(f"{server.url}/predict", body, 16, 3))
            time.sleep(0.2)
            before, n_counted = (
                n_counted,
                server.http.get("/models/default/traffic").json()["n_rows"],
            )
            assert (n_counted > before) == counting
    ratios = np.divide(rates[True], rates[False])
    medians = [f"{statistics.median(rates[side]):,.0f}" for side in (False, True)]
    return [*medians, f"{np.median(ratios):.3f}", f"{ratios.min():.3f} to {ratios.max():.3f}"]


def _kills(folder: Path, n_kills: int) -> list[object]:
    folder.mkdir()
    bundle, generator = _bundle(tagwright.train(**songs()), folder), np.random.default_rng(0)
    acknowledged: set[str] = set()
    for kill in range(n_kills):
        with running_server(folder, embedded_worker=False) as server, ThreadPoolExecutor(3) as pool:
            if kill == 0:
                add_version(server, "default", bundle)
            senders = [pool.submit(_send, server, f"{kill}.{sender}") for sender in range(3)]
            time.sleep(generator.uniform(0.1, 0.4))
            server.process.kill()
            acknowledged.update(*(sender.result() for sender in senders))
    stored: Counter[str] = Counter()
    with running_server(folder, embedded_worker=False) as server:
        for offset in itertools.count(0, 1000):
            page = server.http.get(f"/models/default/feedback?limit=1000&offset={offset}").json()
            if not page["feedback"]:
                break
            stored.update(each["id"].partition("/")[0] for each in page["feedback"])
    assert stored.total() == page["total"]
    n_partial = sum(n_rows != ROWS_A_REQUEST for n_rows in stored.values())
    return [n_kills, len(acknowledged), len(acknowledged - stored.keys()), n_partial]


def _send(server: Server, sender: str) -> list[str]:
    """Send feedback until the server dies. Returns the requests that it acknowledged."""
    acknowledged = []
    with suppress(httpx.TransportError):
        for number in itertools.count():
            request = f"{sender}.{number}"
            body = songs(ROWS_A_REQUEST) | {
                "ids": [f"{request}/{i}" for i in range(ROWS_A_REQUEST)]
            }
            server.http.post("/models/default/feedback", json=body).raise_for_status()
            acknowledged.append(request)
    return acknowledged


def _bundle(tagger: tagwright.Tagger, folder: Path) -> bytes:
    tagger.save(folder / "bundle.zip")
    return (folder / "bundle.zip").read_bytes()


def _texts(name: str) -> tuple[np.ndarray, list[list[str]]]:
    with gzip.open(data_folder() / "texts" / f"{name}.jsonl.gz", "rt") as lines:
        rows = list(map(json.loads, lines))
    return np.array([row["text"] for row in rows], object), [row["labels"] for row in rows]


if __name__ == "__main__":
    main()
