"""Assertions and shorthands for the service's replies."""

from prometheus_client.parser import text_string_to_metric_families

ROW = [0.9, 0.1, 0.9, 0.5]


def refusal(reply, status, code=None):
    """The `detail` of a problem document with that status."""
    assert reply.status_code == status, reply.text
    assert reply.headers["Content-Type"] == "application/problem+json"
    problem = reply.json()
    assert problem["status"] == status
    assert problem["request_id"] == reply.headers["X-Request-ID"]
    assert code in (None, problem["code"])
    return problem["detail"]


def predict(server, model, **fields):
    """The reply of a model that was trained on `songs()`."""
    reply = server.http.post("/predict", json={"model": model, "features": ROW, **fields})
    assert reply.status_code == 200, reply.text
    return reply.json()


def add_version(server, model, bundle, **query):
    """Import a bundle, which is far quicker than training, and return the version's number."""
    reply = server.http.post(f"/models/{model}/versions", content=bundle, params=query)
    assert reply.status_code == 201, reply.text
    return reply.json()["version"]


def metric(http, name, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(http.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())
