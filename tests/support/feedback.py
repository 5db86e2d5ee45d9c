"""Short ways to correct and retrain a model on a server."""

import numpy as np

from tests.support.server import songs


def with_ids(n_rows, seed=0, **options):
    return songs(n_rows, seed=seed, **options) | {"ids": [f"{seed}-{i}" for i in range(n_rows)]}


def shuffled(data):
    order = np.random.default_rng(0).permutation(len(data["labels"]))
    return data | {"labels": [data["labels"][row] for row in order]}


def send(server, model, **body):
    reply = server.http.post(f"/models/{model}/feedback", json=body)
    assert reply.status_code == 201, reply.text
    return reply.json()


def retrain(server, model, **body):
    job = server.finish(server.http.post(f"/models/{model}/retrain", json=body or None))
    assert (job["kind"], job["status"]) == ("train", "succeeded"), job
    return job, server.http.get(f"/models/{model}/versions/{job['version']}").json()
