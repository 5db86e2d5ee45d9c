"""Throughput beyond one dense row: a text, a batch of embeddings, and two server processes.

It needs what `benchmarks.serve` does, and the extra `encoders` for the embeddings.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import httpx
import numpy as np
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks import serving_peers as peers
from benchmarks.harness import print_table
from benchmarks.labelled import text_records
from benchmarks.load import KEY, rates_in_turns, requests_a_second, set_review
from tagwright.pretrained.loading import start_locally
from tests.support.server import running_server

CONNECTIONS, BATCH_CONNECTIONS, BATCH_ROWS, SECONDS, ROUNDS = 16, 2, 1000, 4, 3

_Comparison = tuple[str, float, str, float]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlserver", type=Path, help="its virtual environment; else left out")
    parser.add_argument("--requests", nargs="+", default=["text", "batch"])
    parser.add_argument("--no-review", action="store_true", help="and so no precision")
    options = parser.parse_args()
    texts, labels = ([each[key] for each in text_records("banking")] for key in ("text", "labels"))
    rows = []
    with tempfile.TemporaryDirectory() as name:
        if "text" in options.requests:
            rows += _one_text(options, Path(name), texts, labels)
        if "batch" in options.requests:
            rows += _batch(options, Path(name), texts, labels)
    print_table(
        ["Request", "Requests/s", "Against", "Its requests/s", "Ratio"],
        ([what, f"{a:,.1f}", peer, f"{b:,.1f}", f"{a / b:.2f}"] for what, a, peer, b in rows),
    )


def _one_text(
    options: argparse.Namespace, folder: Path, texts: list[str], labels: list[list[str]]
) -> Iterator[_Comparison]:
    text = sorted(texts, key=len)[len(texts) // 2]
    body = {"model": "text", "texts": [text]}
    with running_server(folder, admin_keys=KEY) as server:
        server.train(model="text", texts=texts, labels=labels)
        set_review(server, "text", not options.no_review)
        one = requests_a_second(f"{server.url}/predict", body, CONNECTIONS, SECONDS)
    with running_server(folder, admin_keys=KEY, workers=2) as server:
        two = requests_a_second(f"{server.url}/predict", body, CONNECTIONS, SECONDS)
    if options.mlserver:
        best = _mlserver_rate(options.mlserver.absolute(), folder, texts, labels, text)
        yield "One text", one, "MLServer's best set-up", best
    yield "One text, two processes", two, "One process", one


def _batch(
    options: argparse.Namespace, folder: Path, texts: list[str], labels: list[list[str]]
) -> Iterator[_Comparison]:
    vectors = start_locally("english", lambda _: None).embed(texts).astype(float).round(6).tolist()
    body = {"model": "vectors", "features": vectors[:BATCH_ROWS]}
    with (
        running_server(folder, admin_keys=KEY) as server,
        peers.asgi_server("uvicorn", peers.floor_app) as floor,
    ):
        server.train(model="vectors", features=vectors, labels=labels)
        set_review(server, "vectors", not options.no_review)
        reply = server.http.post("/predict", json=body).json()
        httpx.put(f"{floor}/reply", json=reply, trust_env=False).raise_for_status()
        targets = {kind: (f"{floor}/{kind}", body) for kind in ("json", "msgspec")}
        targets["ours"] = (f"{server.url}/predict", body)
        rates = rates_in_turns(targets, BATCH_CONNECTIONS, SECONDS, ROUNDS)
    ours = rates.pop("ours")
    for kind, rate in rates.items():
        yield "1,000 rows of 384 numbers", ours, f"Parse and reply, {kind}", rate


def _mlserver_rate(
    environment: Path, folder: Path, texts: list[str], labels: list[list[str]], text: str
) -> float:
    folder = folder / "mlserver"
    folder.mkdir()
    peers.fit_mlserver_model(
        environment, folder, np.array(texts), MultiLabelBinarizer().fit_transform(labels)
    )
    rates = []
    for setup in peers.MLSERVER_SETUPS:
        with peers.mlserver(environment, folder, setup) as url:
            rates.append(requests_a_second(url, peers.mlserver_body(text), CONNECTIONS, SECONDS))
    return max(rates)


if __name__ == "__main__":
    main()
