import gzip
import json
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.replies import ROW, predict, refusal

pytestmark = pytest.mark.usefixtures("songs_bundle")

MODEL = "base-songs"
BODY = json.dumps({"model": MODEL, "features": ROW}).encode()


def post(server, fields, **options):
    return server.http.post("/predict", content=f'{{"model": "{MODEL}", {fields}}}', **options)


def test_a_reply_names_its_version_and_scores_every_label(server):
    reply = predict(server, MODEL, ids=["a"])
    (prediction,) = reply.pop("predictions")
    assert reply == {"model": MODEL, "version": 1, "algorithm": "bilas", "decision": "probability"}
    assert prediction["id"] == "a"
    assert set(prediction["labels"]) == {"calm", "sad"}
    assert set(prediction["gamma"]) == set(prediction["probabilities"]) == {"calm", "happy", "sad"}


@pytest.mark.parametrize("version", [1, "1", "production", "latest", None])
def test_a_version_is_a_number_or_an_alias(server, version):
    assert predict(server, MODEL, version=version)["version"] == 1


@pytest.mark.parametrize(
    "cell", ["NaN", '"NaN"', "1e999", "1e39", "true", "9" * 400, "9" * 5000, "[1]"], ids=str.__len__
)
def test_a_bad_cell_is_refused_with_row_and_column(server, cell):
    detail = refusal(post(server, f'"features": [[1, 1, 1, 1], [1, 1, {cell}, 1]]'), 422)
    assert "row 1" in detail
    assert "column 2" in detail


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('"features": [[1, 2]]', "4"),
        ('"features": [1]', "there is 1 column,"),
        ('"features": [[1, 2, 3, 4], [1]]', "row 1"),
        ('"sparse": [{"indices": [4], "values": [1]}]', "row 0"),
        ('"sparse": [{"indices": [1, 1], "values": [1, 1]}]', "row 0"),
        ('"featurs": [1, 2, 3, 4]', "Did you mean 'features'?"),
        ('"features": [1, 2, 3, 4], "threshold": NaN', "threshold"),
        ('"features": [1, 2, 3, 4], "version": 99999999999999999999', "version"),
        ('"features": [1, 2, 3, 4], "ids": [1, 2]', "ids"),
        ('"features": [1, 2, 3, 4], "ids": ["\\ud800"]', "surrogate"),
        ('"features": [1, 2, 3, 4], "\\u0000": 1', "Unknown field"),
        ('"max_labels": 1', "features"),
        ('"features": ' + "[" * 100_000, "nested"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_input_is_refused_with_the_cause(server, fields, cause):
    assert cause in refusal(post(server, fields), 422)


@pytest.mark.parametrize("name", ["../x", "Songs", "x" * 300, "a\0b", "a\n", ""], ids=str.__len__)
def test_a_bad_model_name_is_refused_with_the_rule(server, name):
    reply = server.http.post("/predict", json={"model": name, "features": ROW})
    assert "lower-case" in refusal(reply, 422)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"model": "base-song"}, MODEL), ({"version": 7}, "7"), ({"version": "prod"}, "prod")],
)
def test_what_is_missing_is_named(server, fields, cause):
    reply = server.http.post("/predict", json={"model": MODEL, "features": ROW, **fields})
    assert cause in refusal(reply, 404, "not_found")


@pytest.mark.parametrize(
    ("content", "headers"),
    [
        (BODY, {}),
        (BODY, {"Content-Type": "application/x-www-form-urlencoded"}),
        (gzip.compress(BODY), {"Content-Encoding": "gzip"}),
        (gzip.compress(BODY[:9]) + gzip.compress(BODY[9:]), {"Content-Encoding": "gzip"}),
        (gzip.compress(BODY + b" " * 3_000_000), {"Content-Encoding": "GZIP"}),
        (zlib.compress(BODY), {"Content-Encoding": "deflate"}),
    ],
    ids=["no type", "form type", "gzip", "two members", "long", "deflate"],
)
def test_json_is_read_however_it_is_wrapped(server, content, headers):
    reply = server.http.post("/predict", content=content, headers=headers)
    assert reply.json() == predict(server, MODEL)


@pytest.mark.parametrize(
    ("content", "encoding", "status"),
    [(BODY, "gzip", 422), (gzip.compress(BODY)[:-9], "gzip", 422), (BODY, "br", 415)],
    ids=["not gzip", "cut short", "unknown"],
)
def test_a_broken_encoding_is_refused(server, content, encoding, status):
    reply = server.http.post("/predict", content=content, headers={"Content-Encoding": encoding})
    assert encoding in refusal(reply, status)


@pytest.mark.parametrize("path", ["/predict", "/explain"])
def test_a_file_is_refused_with_the_way_to_label_one(server, path):
    reply = server.http.post(path, data={"model": MODEL}, files={"file": b"a,b\n1,2\n"})
    assert "tagwright predict" in refusal(reply, 415)


def test_a_bad_request_fails_alone(server):
    rows = [[number / 40, 0.2, 0.7, 0.1] if number % 5 else [1] for number in range(40)]

    def ask(row):
        reply = server.http.post("/predict", json={"model": MODEL, "features": row})
        return reply.json().get("predictions", reply.status_code)

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(ask, rows))
    assert together == [ask(row) for row in rows]
    assert together.count(422) == 8


def test_a_batch_of_several_blocks_keeps_each_row_with_its_id(server):
    rows = np.random.default_rng(0).random((17_000, 4)).round(3).tolist()
    batch = predict(server, MODEL, features=rows, ids=list(range(len(rows))))["predictions"]
    assert [prediction["id"] for prediction in batch] == list(range(len(rows)))
    (last,) = predict(server, MODEL, features=rows[-1])["predictions"]
    assert batch[-1]["gamma"] == pytest.approx(last["gamma"])
    short = server.http.post("/predict", json={"model": MODEL, "features": rows, "ids": [1]})
    assert "ids" in refusal(short, 422)


def test_explain_adds_the_parts_of_each_chosen_label(server):
    (prediction,) = server.http.post("/explain", content=BODY).json()["predictions"]
    assert set(prediction["explanation"]) == set(prediction["labels"]) != set()


def test_unknown_routes_and_methods_get_problem_documents(server):
    assert "/docs" in refusal(server.http.get("/nowhere"), 404, "not_found")
    wrong = server.http.get("/predict")
    refusal(wrong, 405, "method_not_allowed")
    assert wrong.headers["Allow"] == "POST"
    assert list(server.http.get("/v2/nowhere").json()) == ["error"]


@pytest.mark.parametrize("padding", [0, 2**20], ids=["short", "long"])
def test_a_records_id_is_echoed_unless_ids_are_given(server, padding):
    def ids(records, **fields):
        body = json.dumps({"model": "demo-tickets", "records": records, **fields})
        reply = server.http.post(
            "/predict", content=body.replace("}, {", "}," + " " * padding + "{")
        )
        return [prediction.get("id") for prediction in reply.json()["predictions"]]

    records = [{"text": "a"}, {"id": 7, "text": "b"}, {"text": "c"}, {"id": "x", "text": "d"}]
    assert ids(records) == [None, 7, None, "x"]
    assert ids(records, ids=[1, 2, 3, 4]) == [1, 2, 3, 4]
    assert ids(records[3]) == ["x"]


def test_explain_takes_the_labels_to_explain_and_predict_does_not(server):
    body = {"model": "demo-tickets", "texts": ["I was charged twice"], "explain_labels": ["login"]}
    [prediction] = server.http.post("/explain", json=body).json()["predictions"]
    assert "login" not in prediction["labels"]
    assert list(prediction["explanation"]) == ["login"]
    assert "/explain" in refusal(server.http.post("/predict", json=body), 422)
