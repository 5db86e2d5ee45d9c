"""Large bodies, which are decoded, checked and answered in pieces."""

import gzip
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagwright.errors import InvalidInputError, TooLargeError
from tagwright.readers.requests.long_lists import RUN_BYTES, LongList, decode_request
from tagwright.settings import Settings
from tests.readers.test_decoding import VALUES
from tests.support.replies import ROW, predict, refusal

SMALL = Settings(max_row_bytes=4096)
ROWS = np.random.default_rng(0).random((30_000, 4)).tolist()  # more than two runs


def whole(value):
    if isinstance(value, LongList | list):
        return [whole(item) for item in value]
    return {key: whole(item) for key, item in value.items()} if isinstance(value, dict) else value


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(VALUES, max_size=8), VALUES, st.integers(1, 60), st.sampled_from([None, 1]))
def test_a_body_in_runs_is_the_body_whole_whatever_its_strings_hold(rows, other, size, indent):
    body = {"before": other, "rows": [*rows, *["x" * 999] * 5], "in": [{"rows": rows}], "n": '"'}
    decoded = decode_request(json.dumps(body, indent=indent).encode(), SMALL, ["rows"], size)
    assert isinstance(decoded["rows"], LongList)
    assert whole(decoded) == body


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize("end", ["1,]}", "1,,2]}", "1}}", "1", '"1]}', "[1]}", "1]", "1]}]", "x]}"])
def test_malformed_json_is_refused_wherever_the_runs_are_cut(end, size):
    raw = ('{"rows": [' + ('"' + "x" * 999 + '",') * 5 + end).encode()
    with pytest.raises(InvalidInputError, match="not valid JSON"):
        whole(decode_request(raw, SMALL, ["rows"], size))


@pytest.mark.parametrize("place", [{"rows": [0, "LONG", 0]}, {"rows": [], "more": "LONG"}, "LONG"])
@pytest.mark.parametrize("long", ["x" * 5000, [0] * 5000, {"a": [[0]] * 5000}], ids=type)
def test_one_row_or_the_rest_is_limited(place, long):
    raw = json.dumps(place).replace('"LONG"', json.dumps(long)).encode()
    with pytest.raises(TooLargeError, match="MAX_ROW_BYTES"):
        decode_request(raw, SMALL, ["rows"])


def test_a_lone_records_column_may_have_the_name_of_a_field():
    body = {"rows": {"rows": [0] * RUN_BYTES}}
    assert decode_request(json.dumps(body).encode(), Settings(), ["rows"]) == body


@pytest.mark.usefixtures("songs_bundle")
def test_a_long_batch_is_answered_as_its_rows_are_alone(server):
    ids = list(range(len(ROWS)))
    answers = predict(server, "base-songs", features=ROWS, ids=ids)["predictions"]
    assert [answer["id"] for answer in answers] == ids
    for row in (0, 14_999, -1):
        alone = predict(server, "base-songs", features=ROWS[row], ids=[ids[row]])["predictions"]
        assert alone[0]["labels"] == answers[row]["labels"]
        assert alone[0]["gamma"] == pytest.approx(answers[row]["gamma"])
    for data in (ROWS, np.ravel(ROWS).tolist()):
        tensor = {"name": "features", "datatype": "FP64", "shape": [len(ROWS), 4], "data": data}
        reply = server.http.post("/v2/models/base-songs/infer", json={"inputs": [tensor]})
        gamma = reply.json()["outputs"][1]["data"]
        assert np.allclose(gamma, [value for one in answers for value in one["gamma"].values()])


@pytest.mark.usefixtures("songs_bundle")
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"features": [*ROWS, [0, 1, "x", 3]]}, "row 30000, column 2"),
        ({"features": [*ROWS, [0, 1e39, 2, 3]]}, "row 30000, column 1"),
        ({"features": [*ROWS, [0]]}, "row 30000:"),
        ({"sparse": [{"indices": [1], "values": [1]}] * 50_000 + [{}]}, "row 50000:"),
        ({"features": ROWS, "ids": [1] * 29_999}, "29,999"),
        ({"features": ROWS, "ids": [None] * 30_000}, "ids"),
        ({"features": ROWS, "texts": ["a"]}, "more than one"),
        ({"features": ROWS, "threshold": {"clam": 0.5}}, "'calm'"),
        ({"features": [0] * RUN_BYTES}, "the model takes 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_late_in_a_long_batch_is_refused_with_its_place(server, fields, cause):
    reply = server.http.post("/predict", json={"model": "base-songs", **fields})
    assert cause in refusal(reply, 422)


@pytest.mark.usefixtures("songs_bundle")
@pytest.mark.parametrize("path", ["/predict", "/explain"])
def test_one_huge_row_is_refused(server, path):
    zeros = "0," * 3 * 2**20 + "0"
    body = f'{{"model": "base-songs", "sparse": [{{"indices": [{zeros}], "values": [{zeros}]}}]}}'
    headers = {"Content-Encoding": "gzip"}
    reply = server.http.post(path, content=gzip.compress(body.encode(), 1), headers=headers)
    assert "MAX_ROW_BYTES" in refusal(reply, 413, "too_large")
    predict(server, "base-songs", features=ROW)


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [("texts", "a", 1), ("records", {"text": "a"}, {"txet": "a"}), ("records", {"text": "a"}, 1)],
    ids=["text", "key", "record"],
)
def test_a_late_text_or_record_is_refused_with_its_place(server, field, good, bad):
    reply = server.http.post(
        "/predict", json={"model": "demo-tickets", field: [good] * 30_000 + [bad]}
    )
    assert f"{field}, row 30000:" in refusal(reply, 422)


def test_a_text_is_limited_on_every_route(server):
    text = "x" * (Settings().max_text_characters + 1)
    for rows in ({"texts": ["a", text]}, {"records": [{"text": "a"}, {"text": text}]}):
        reply = server.http.post("/predict", json={"model": "demo-tickets", **rows})
        assert "Row 1, column 'text'" in refusal(reply, 413, "too_large")
    tensor = {"name": "texts", "datatype": "BYTES", "shape": [1], "data": [text]}
    reply = server.http.post("/v2/models/demo-tickets/infer", json={"inputs": [tensor]})
    assert reply.status_code == 413
    assert "MAX_TEXT_CHARACTERS" in reply.json()["error"]
