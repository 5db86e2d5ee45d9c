"""A program that follows the first release's documentation of the client still works."""

import numpy as np
import pytest
from scipy import sparse

import tagwright
from tagwright.errors import JobFailedError, ResponseError
from tests.support.server import running_server
from tests.support.tickets import tickets, write_csv


def raised(kind, call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except kind as error:
        return error
    raise AssertionError(f"{call.__name__} raised no {kind.__name__}")


def use_numbers(client):
    rows = np.random.default_rng(0).random((60, 4))
    labelled = {"labels": rows[:, :3] > 0.5, "label_names": ["calm", "happy", "sad"]}
    for algorithm in ("bilas", "tmlc", "auto"):
        job = client.train(
            model="old-songs", algorithm=algorithm, features=rows, promote=True, **labelled
        )
        assert job.promoted
        assert client.version("old-songs").algorithm == algorithm
        [explained] = client.explain(model="old-songs", features=[1, 0, 0, 0.5]).predictions
        assert "calm" in explained.labels
        assert set(explained.explanation) == set(explained.labels)
    dense = client.predict(model="old-songs", features=rows, ids=range(60))
    batches = client.predict_batches(model="old-songs", sparse=sparse.csr_array(rows))
    batched = [each.labels for reply in batches for each in reply.predictions]
    assert batched == [each.labels for each in dense.predictions]
    assert client.predict(model="old-songs", features=rows, decision="gamma").decision == "gamma"
    job = client.evaluate(model="old-songs", version=1, features=rows, **labelled)
    assert (job.version, job.result.method) == (1, "evaluation")


def use_files(client):
    upload = client.upload("tickets.csv", ignore_columns=["plan", "seats"])
    assert upload.labels == ["billing", "login", "shipping"]
    assert client.dataset(upload.id) == upload
    assert upload in client.datasets()
    queued = client.train(model="old-tickets", dataset=upload.id, wait=False)
    assert client.wait(queued.id).version == 1
    client.delete_dataset(upload.id)
    assert raised(ResponseError, client.dataset, upload.id).status == 404
    [answer] = client.predict(model="old-tickets", texts="password reset fails").predictions
    assert answer.labels == ["login"]
    assert not client.train("tickets.csv", model="old-tickets", promote=False).promoted
    assert client.evaluate("tickets.csv", model="old-tickets").result.metrics.micro_f1 > 0.9
    record = {"text": "delivery is late", "plan": "pro", "seats": 3}
    [answer] = client.predict(model="old-tickets", version=2, records=[record]).predictions
    assert answer.labels == ["shipping"]


def move_versions(client):
    assert client.promote("old-songs", 1).aliases["production"] == 1
    assert client.rollback("old-songs").aliases["production"] == 3
    assert client.promote("old-songs", 2, alias="staging").aliases["staging"] == 2
    assert raised(ResponseError, client.delete_version, "old-songs", 2).status == 409
    client.delete_alias("old-songs", "staging")
    client.delete_version("old-songs", 2)
    assert [each.version for each in client.model("old-songs").versions] in ([1, 3], [3, 1])
    bundle = client.export_version("old-songs", "songs.zip")
    assert client.import_version("old-copy", bundle).version == 1
    client.delete_model("old-copy", force=True)
    assert "old-copy" not in [model.name for model in client.models()]


def cancel_a_job(client):
    # The second job waits behind the first, so there is time to cancel it.
    first = client.train("tickets.csv", model="old-tickets", algorithm="auto", wait=False)
    second = client.train("tickets.csv", model="old-tickets", algorithm="auto", wait=False)
    client.cancel(second.id)
    assert raised(JobFailedError, client.wait, second).code == "cancelled"
    assert client.wait(first).status == "succeeded"


def read_everything(client):
    """What others have put on the server must parse too."""
    for model in client.models():
        for summary in client.model(model.name).versions:
            assert client.version(model.name, summary.version).version == summary.version
    for upload in client.datasets():
        assert client.dataset(upload.id) == upload
    assert {client.job(job.id).kind for job in client.jobs()} == {"train", "evaluate"}


@pytest.mark.system
def test_every_call_of_the_first_release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "tickets.csv", tickets())
    with running_server(tmp_path) as server, tagwright.Client(server.url, batch_size=25) as client:
        for step in (use_numbers, use_files, move_versions, cancel_a_job, read_everything):
            step(client)
