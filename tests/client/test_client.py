import io
import subprocess
import sys

import httpx
import numpy as np
import pytest

from tagwright import Client, load
from tagwright.client import keywords
from tagwright.client.replies import parse
from tagwright.errors import InvalidInputError, JobFailedError, ResponseError
from tagwright.schemas.datasets import ReadOptions
from tagwright.schemas.feedback import FeedbackRequest
from tagwright.schemas.jobs import Job
from tagwright.schemas.models import VersionInfo
from tagwright.schemas.requests import (
    EvaluateRequest,
    PredictRequest,
    RetrainRequest,
    RowsRequest,
    TrainRequest,
)
from tagwright.schemas.review import Policy
from tagwright.schemas.rows import RowFilter
from tests.support.server import running_server, songs
from tests.support.tickets import tickets, write_csv


def test_a_model_through_its_whole_life(client, tmp_path):
    path = write_csv(tmp_path / "tickets.csv", tickets())
    upload = client.upload(path, ignore_columns=["id", "plan", "seats"], header=True)
    assert (upload.n_rows, upload.n_features) == (90, 1)
    assert client.dataset(upload.id) in client.datasets()

    seen = []
    first = client.train(model="client-life", dataset=upload.id, on_progress=seen.append)
    assert (first.version, first.promoted, seen[-1]) == (1, True, first)
    assert client.jobs(model="client-life") == [first]
    text = "the parcel never arrived"
    assert client.predict(model="client-life", texts=text).predictions[0].labels == ["shipping"]

    bundle = client.export_version("client-life", tmp_path / "life.zip")
    assert load(bundle).predict(texts=[text]).predictions[0].labels == ["shipping"]
    assert client.import_version("client-life", bundle).aliases.count("production") == 0
    assert client.promote("client-life", np.int64(2)).aliases == {"production": 2}
    assert client.rollback("client-life").aliases == {"production": 1}
    client.promote("client-life", "latest", alias="canary")
    assert client.evaluate(path, model="client-life", version="canary").version == 2

    client.delete_alias("client-life", "canary")
    client.delete_version("client-life", 2)
    assert [one.version for one in client.model("client-life").versions] == [1]
    client.delete_model("client-life", force=True)
    client.delete_dataset(upload.id)
    assert "client-life" not in [model.name for model in client.models()]


def test_reading_options_arrive_as_given(client, tmp_path):
    data = tmp_path / "data.arff"
    attributes = "@attribute 'é, b' {0,1}\n@attribute x numeric\n"
    data.write_text(f"@relation r\n{attributes}@data\n1,0.5\n0,0.7\n", "utf-8")
    xml = tmp_path / "labels.xml"
    xml.write_text('<labels><label name="é, b"/></labels>', "utf-16")
    assert client.upload(data, label_file=xml).labels == ["é, b"]
    assert client.upload(io.BytesIO(data.read_bytes()), label_columns=["é, b"]).labels == ["é, b"]


def test_an_error_carries_the_servers_words(client, server):
    problem = server.http.post("/predict", json={"model": "nowhere", "texts": ["a"]}).json()
    with pytest.raises(ResponseError) as caught:
        client.predict(model="nowhere", texts=["a"])
    error = caught.value
    assert (error.status, error.code, str(error)) == (404, problem["code"], problem["detail"])


@pytest.mark.parametrize("name", ["..", ".", "", "demo/versions/1"])
def test_a_name_cannot_lead_to_another_route(client, name):
    with pytest.raises(InvalidInputError, match="cannot be a name"):
        client.delete_alias("demo", name)


@pytest.mark.parametrize("url", ["ftp://localhost", "http://", "localhost:port", "localhost:99999"])
def test_a_bad_address_is_refused_at_once(url):
    with pytest.raises(InvalidInputError, match="address"):
        Client(url)


@pytest.mark.system
def test_keys_limits_and_a_job_that_never_starts(tmp_path, monkeypatch, client):
    bundle = client.export_version("demo", tmp_path / "demo.zip")
    settings = {"admin_keys": "secret", "max_prediction_cells": 70, "embedded_worker": False}
    with running_server(tmp_path, **settings) as server:
        with Client(server.url) as stranger, pytest.raises(ResponseError) as caught:
            stranger.models()
        assert caught.value.status == 401

        monkeypatch.setenv("TAGWRIGHT_URL", server.url)
        monkeypatch.setenv("TAGWRIGHT_KEY", "secret")
        with Client() as admin:
            admin.import_version("default", bundle)
            reply = admin.predict(features=np.zeros((30, 128)), ids=range(30))
            assert [one.id for one in reply.predictions] == list(range(30))

            job = admin.train(wait=False, **songs())
            with pytest.raises(TimeoutError, match="still queued"):
                admin.wait(job, timeout=0.1)
            admin.cancel(job.id)
            with pytest.raises(JobFailedError, match="cancelled"):
                admin.wait(job.id)


@pytest.mark.parametrize(
    ("typed", "schemas"),
    [
        (keywords.TrainKeywords, (TrainRequest, ReadOptions)),
        (keywords.EvaluateKeywords, (EvaluateRequest, ReadOptions)),
        (keywords.PredictKeywords, (PredictRequest,)),
        (keywords.FeedbackKeywords, (FeedbackRequest, ReadOptions)),
        (keywords.RowsKeywords, (RowsRequest, ReadOptions)),
        (keywords.FilterKeywords, (RowFilter,)),
        (keywords.PolicyKeywords, (Policy,)),
        (keywords.RetrainKeywords, (RetrainRequest, ReadOptions)),
    ],
)
def test_the_typed_keywords_are_the_fields_of_the_api(typed, schemas):
    by_position = {"model"} if typed is keywords.RetrainKeywords else set()
    fields = {name for one in schemas for name in one.model_fields}
    assert set(typed.__annotations__) == fields - by_position


def test_a_newer_servers_values_and_fields_are_accepted(server):
    def parsed(body, kind):
        request = httpx.Request("GET", server.url)
        return parse(httpx.Response(200, json=body, request=request), kind)

    version = server.http.get("/models/demo/versions/1").json()
    version["report"]["method"] = "bootstrap"
    version |= {"algorithm": "forest", "scheme": {"labels": {"a": {"colour": "red"}}}}
    info = parsed(version, VersionInfo)
    assert isinstance(info, VersionInfo)
    assert (info.algorithm, info.report.method) == ("forest", "bootstrap")
    assert list(info.model_dump(mode="json")["scheme"]["labels"]) == ["a"]
    assert parsed({"precision": 0.9, "new_field": 1}, Policy).precision == 0.9
    with pytest.raises(ResponseError, match="not one that Tagwright gives"):
        parsed(version, Job)


def test_importing_the_client_loads_no_heavy_library():
    code = "import sys; from tagwright import Client; Client(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "sklearn", "fastapi", "numpy", "scipy", "pandas"} & set(loaded)
