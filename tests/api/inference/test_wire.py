"""The bytes and headers that Triton's client is too forgiving to check."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagwright.api.inference.inputs import read_inputs
from tagwright.api.inference.tensors import split_body
from tagwright.errors import InvalidInputError
from tagwright.rows.dataset import Columns
from tagwright.settings import Settings
from tests.support.server import running_server

INFER = "/v2/models/demo/infer"
LENGTH = "Inference-Header-Content-Length"
ROW = [1.0] * 128
FEATURES = {"name": "features", "datatype": "FP32", "shape": [1, 128], "data": ROW}


def post(server, body, tail=b"", length=None):
    """With no Content-Type, as Triton's client sends it."""
    head = json.dumps(body).encode()
    headers = {LENGTH: str(len(head) if length is None else length)} if tail else {}
    return server.http.post(INFER, content=head + tail, headers=headers)


def as_bytes(size, **changes):
    return FEATURES | {"data": None, "parameters": {"binary_data_size": size}, **changes}


def test_readiness_suits_both_the_specification_and_kserve(server):
    assert server.http.get("/v2/health/ready").json() == {"live": True, "ready": True}
    assert server.http.get("/v2/models/demo/ready").json() == {"name": "demo", "ready": True}
    assert server.http.get("/v2/").json() == server.http.get("/v2").json()


def test_a_binary_reply_has_its_header_and_an_outputs_own_choice_wins(server):
    outputs = [
        {"name": "gamma"},
        {"name": "label_names", "parameters": {"binary_data": False}},
        {"name": "labels"},
    ]
    body = {"inputs": [FEATURES], "outputs": outputs}
    reply = post(server, body | {"parameters": {"binary_data_output": True}})
    assert reply.headers["Content-Type"] == "application/octet-stream"
    end = int(reply.headers[LENGTH])
    gamma, names, labels = json.loads(reply.content[:end])["outputs"]
    assert [one["parameters"]["binary_data_size"] for one in (gamma, labels)] == [80, 10]
    assert names["data"] == list("0123456789")

    plain = post(server, body)
    assert LENGTH not in plain.headers
    gamma, _, labels = (output["data"] for output in plain.json()["outputs"])
    assert reply.content[end:] == np.array(gamma, "<f8").tobytes() + bytes(labels)


@pytest.mark.parametrize(
    "change",
    [
        {"data": [ROW]},
        {"shape": [128]},
        {"parameters": None},
        {"name": "input-1"},
        {"name": "x", "shape": [128]},
    ],
)
def test_other_spellings_of_a_row_agree(server, change):
    expected = post(server, {"inputs": [FEATURES]}).json()
    assert post(server, {"inputs": [FEATURES | change], "model_name": "demo"}).json() == expected


@pytest.mark.parametrize(
    ("tensor", "tail", "cause"),
    [
        (FEATURES | {"data": [*ROW, 1.0]}, b"", "more elements"),
        (FEATURES | {"datatype": "BYTES"}, b"", "FP32 or FP64"),
        (FEATURES | {"datatype": "FLOAT"}, b"", "FP32, FP64"),
        (FEATURES | {"shape": [2, 128]}, b"", "128 elements"),
        (FEATURES | {"shape": [2, 64]}, b"", "the model takes 128"),
        (FEATURES | {"shape": [-1, 128]}, b"", "shape"),
        (FEATURES | {"shape": [0, 128], "data": []}, b"", "shape"),
        (FEATURES | {"shape": [2**60, 128]}, b"", "TAGWRIGHT_MAX_PREDICTION_CELLS"),
        (FEATURES | {"shape": [2, 128], "data": [ROW + ROW, []]}, b"", "row 0"),
        (FEATURES | {"data": [*ROW[1:], True]}, b"", "row 0, column 127"),
        (FEATURES | {"data": None}, b"", "needs a list"),
        (as_bytes(512), b"", "512 bytes, but 0"),
        (as_bytes(512), bytes(513), "512 bytes, but 513"),
        (as_bytes(511), bytes(511), "takes 512"),
        (as_bytes(512, data=ROW), bytes(512), "both"),
        (as_bytes(512), np.full(128, np.inf, "<f4").tobytes(), "row 0, column 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_tensor_is_a_400_in_the_protocols_form(server, tensor, tail, cause):
    reply = post(server, {"inputs": [tensor]}, tail)
    assert (reply.status_code, list(reply.json())) == (400, ["error"])
    assert cause in reply.json()["error"]


def test_a_lone_tensor_may_have_any_name_but_several_may_not(server):
    def infer(*names):
        tensor = {"datatype": "BYTES", "shape": [1, 1], "data": ["My parcel is late"]}
        body = {"inputs": [tensor | {"name": name} for name in names]}
        return server.http.post("/v2/models/demo-tickets/infer", json=body).json()

    assert infer("input-1")["outputs"] == infer("texts")["outputs"]
    assert "Send 'texts'" in infer("input-1", "input-2")["error"]


@pytest.mark.parametrize("length", ["-1", "x", "99999", "9" * 5000], ids=len)
def test_a_bad_json_length_is_named(server, length):
    reply = post(server, {"inputs": [as_bytes(512)]}, bytes(512), length)
    assert reply.status_code == 400
    assert LENGTH in reply.json()["error"]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    columns=st.sampled_from([Columns(2), Columns(0, (), text=("a",)), Columns(1, ("a",))]),
    name=st.sampled_from(["features", "texts", "a"]),
    datatype=st.sampled_from(["FP16", "FP32", "UINT8", "BOOL", "BYTES"]),
    shape=st.lists(st.integers(1, 2), min_size=1, max_size=2),
    data=st.lists(st.sampled_from([0, 1, 255]), max_size=8).map(bytes)
    | st.recursive(st.none() | st.floats() | st.text("a"), lambda s: st.lists(s, max_size=2)),
    gaps=st.booleans(),
)
def test_any_tensor_gives_rows_or_a_clear_error(columns, name, datatype, shape, data, gaps):
    tail = data if isinstance(data, bytes) else b""
    content = {"parameters": {"binary_data_size": len(tail)}} if data is tail else {"data": data}
    tensor = {"name": name, "datatype": datatype, "shape": shape, **content}
    head = json.dumps({"inputs": [tensor]}).encode()
    try:
        request, binaries = split_body(head + tail, b"%d" % len(head), Settings())
        [rows] = read_inputs(columns, request.inputs, binaries, nan_is_missing=gaps)
    except InvalidInputError:
        return
    assert len(rows) == (
        1 if columns.n_numeric and name not in columns.names and len(shape) == 1 else shape[0]
    )


def test_rows_are_counted_in_the_metrics(server):
    def counted():
        lines = server.http.get("/metrics").text.splitlines()
        rows = [line for line in lines if "rows_total{" in line and '"demo"' in line]
        return sum(float(line.split()[-1]) for line in rows if "label" not in line)

    before = counted()
    post(server, {"inputs": [FEATURES | {"shape": [3, 128], "data": ROW * 3}]})
    assert counted() == before + 3


@pytest.mark.system
def test_only_the_servers_health_needs_no_key(tmp_path):
    with running_server(tmp_path, admin_keys="admin", predict_keys="reader") as server:
        del server.http.headers["Authorization"]
        routes = server.http.get("/openapi.json").json()["paths"]
        for route in (route for route in routes if route.startswith("/v2")):
            [method] = routes[route]
            path = route.format(name="absent", version=1)
            reply = server.http.request(method, path)
            assert reply.status_code == (200 if "/health/" in path else 401), path
            keyed = server.http.request(method, path, headers={"Authorization": "Bearer reader"})
            assert keyed.status_code in (200, 400, 404), path
