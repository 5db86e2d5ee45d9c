"""A version with a shortlist, through the routes, the client and the command line."""

import csv
import json

import pytest

from tagwright import Client
from tests.support.problems import catalogue

pytestmark = pytest.mark.slow

TEXTS, TAGS = catalogue(400, 120)
MODEL = "many-labels"


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as client:
        client.train(model=MODEL, texts=TEXTS, labels=TAGS, shortlist=10)
        yield client


def test_a_reports_labels_are_paged_filtered_or_left_out(client, run):
    whole, (job,) = client.version(MODEL), client.jobs(model=MODEL, labels=False)[-1:]
    assert (job.result.labels, job.result.metrics) == ({}, whole.report.metrics)
    assert client.job(job.id).result.labels == whole.report.labels
    bare = client.version(MODEL, labels=False)
    assert (bare.labels, bare.cuts, bare.report.labels, bare.n_labels) == ([], {}, {}, 120)

    pages = [client.labels(MODEL, limit=50, offset=start) for start in (0, 50, 100)]
    listed = [label for page in pages for label in page.labels]
    assert sorted(label.name for label in listed) == sorted(whole.labels)
    assert [label.support for label in listed] == sorted(label.support for label in listed)[::-1]
    worst = client.job_labels(job.id, sort="f1", min_support=5).labels
    assert [each.f1 for each in worst] == sorted(each.f1 for each in listed if each.support >= 5)
    name = whole.labels[7]
    assert [each.name for each in client.labels(MODEL, search=name[1:].upper()).labels] == [name]
    assert name in run("models", "labels", MODEL, "--search", name).stdout


def test_the_inference_protocol_names_each_rows_labels(client, server):
    body = {"inputs": [{"name": "texts", "shape": [2], "datatype": "BYTES", "data": TEXTS[:2]}]}
    reply = server.http.post(f"/v2/models/{MODEL}/infer", json=body).json()
    outputs = {each["name"]: each for each in reply["outputs"]}
    assert outputs["label_names"]["shape"] == outputs["probabilities"]["shape"] == [2, 10]
    answers = client.predict(model=MODEL, texts=TEXTS[:2]).predictions
    pairs = zip(outputs["label_names"]["data"], outputs["probabilities"]["data"], strict=True)
    assert list(pairs) == [pair for each in answers for pair in each.probabilities.items()]


def test_a_file_trains_and_is_scored_by_rank(run, client, tmp_path):
    lines = [
        json.dumps({"text": text, "labels": tags}) for text, tags in zip(TEXTS, TAGS, strict=True)
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(lines))
    run("train", "rows.jsonl", "-m", "many-from-file", "--shortlist", 3)
    run("predict", "rows.jsonl", "-m", "many-from-file", "--scores", "--record", "-o", "out.csv")
    first = next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    (answer,) = client.predict(model="many-from-file", texts=TEXTS[:1]).predictions
    ranked = [(first[f"label:{rank}"], float(first[f"probability:{rank}"])) for rank in (1, 2, 3)]
    assert ranked == list(answer.probabilities.items())
    shares = client.traffic("many-from-file").labels
    assert max(shares, key=lambda name: shares[name].share) == client.labels(MODEL).labels[0].name
    run("evaluate", "rows.jsonl", "-m", "many-from-file", "--require", "ndcg_at.5=0.8")


def test_feedback_teaches_a_new_label(client):
    client.train(model="many-again", texts=TEXTS, labels=TAGS, shortlist=10)
    texts = [f"sailing boats with a keel, part {number}" for number in range(12)]
    client.send_feedback("many-again", texts=texts, accepted=[["yachts"]] * 12)
    client.retrain("many-again", promote=True)
    (answer,) = client.predict(model="many-again", texts=["boats with a keel"]).predictions
    assert (answer.labels, len(answer.gamma)) == (["yachts"], 10)
    job = client.retrain("many-again", algorithm="tmlc", params={"n_topics": 4, "fit_steps": 2})
    assert client.version("many-again", job.version).shortlist is None
