"""Throughput beyond one dense row: a text, a batch of embeddings, and two server processes.

It needs what `benchmarks.serve` does, and the extra `encoders` for the embeddings.
"""

import argparse
import tempfile
from pathlib import Path

import httpx
import numpy as np
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks import serving_peers as peers
from benchmarks.harness import print_table
from benchmarks.labelled import text_records
from benchmarks.load import KEY, requests_a_second
from tagwright.pretrained.loading import start_locally
from tests.support.server import running_server

CONNECTIONS, BATCH_CONNECTIONS, BATCH_ROWS, SECONDS = 16, 2, 1000, 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlserver", type=Path, help="its virtual environment; else left out")
    environment = parser.parse_args().mlserver
    texts, labels = ([each[key] for each in text_records("banking")] for key in ("text", "labels"))
    text = sorted(texts, key=len)[len(texts) // 2]
    vectors = start_locally("english", lambda _: None).embed(texts).astype(float).round(6).tolist()
    one = {"model": "text", "texts": [text]}
    batch = {"model": "vectors", "features": vectors[:BATCH_ROWS]}
    rows: list[tuple[str, float, str, float]] = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with running_server(folder, admin_keys=KEY) as server:
            server.train(model="text", texts=texts, labels=labels)
            server.train(model="vectors", features=vectors, labels=labels)
            reply, url = server.http.post("/predict", json=batch).json(), f"{server.url}/predict"
            texts_rate = requests_a_second(url, one, CONNECTIONS, SECONDS)
            batch_rate = requests_a_second(url, batch, BATCH_CONNECTIONS, SECONDS)
        with running_server(folder, admin_keys=KEY, workers=2) as server:
            two = requests_a_second(f"{server.url}/predict", one, CONNECTIONS, SECONDS)
        if environment:
            best = _mlserver_rate(environment.absolute(), folder, texts, labels, text)
            rows.append(("One text", texts_rate, "MLServer's best set-up", best))
    rows.append(("One text, two processes", two, "One process", texts_rate))
    with peers.floor_server() as url:
        httpx.put(f"{url}/reply", json=reply, trust_env=False).raise_for_status()
        for kind in ("json", "msgspec"):
            floor = requests_a_second(f"{url}/{kind}", batch, BATCH_CONNECTIONS, SECONDS)
            rows.append(
                ("1,000 rows of 384 numbers", batch_rate, f"Parse and reply, {kind}", floor)
            )
    print_table(
        ["Request", "Requests/s", "Against", "Its requests/s", "Ratio"],
        ([what, f"{a:,.1f}", peer, f"{b:,.1f}", f"{a / b:.2f}"] for what, a, peer, b in rows),
    )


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
