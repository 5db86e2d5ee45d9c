"""Every field of a valid request, replaced in turn by values that have broken servers."""

import json

import pytest

from tagwright.schemas.params import PARAMS
from tagwright.schemas.requests import EvaluateRequest, PredictRequest, TrainForm, TrainRequest
from tests.support.replies import ROW, add_version
from tests.support.server import running_server, songs

pytestmark = pytest.mark.slow

ATOMS = [None, True, -1, 0, 10**30, 10**350, 1e308, float("nan"), "", "\0", "é" * 300, [], {}]
VALUES = [
    *ATOMS,
    *([atom] for atom in ATOMS),
    *([[atom] * 4] * 4 for atom in ATOMS),
    *({"calm": atom} for atom in ATOMS),
    *([{"indices": [atom], "values": [atom]}] * 4 for atom in ATOMS),
    *([{"a": atom, "\0": 1}] * 4 for atom in ATOMS),
]
TEXTS = [
    "\0",
    "-1",
    "9" * 5000,
    "nan",
    "[",
    '["a", 1]',
    "[]",
    "{}",
    "first:0",
    "last:99",
    "\n",
    "idna",
]


@pytest.fixture(scope="module")
def idle(tmp_path_factory, songs_bundle):
    """A server with no worker, where the requests that are accepted cost nothing."""
    folder = tmp_path_factory.mktemp("idle")
    with running_server(folder, embedded_worker=False, max_queued_jobs=10_000) as server:
        add_version(server, "default", songs_bundle)
        yield server


def variants(body, fields, values=VALUES):
    for field in fields:
        base = {**body, "features": None} if field in ("sparse", "records", "texts") else body
        yield from ({**base, field: value} for value in values)


@pytest.mark.parametrize(
    ("path", "body", "kind"),
    [
        ("/predict", {"features": [ROW]}, PredictRequest),
        ("/explain", {"features": [ROW]}, PredictRequest),
        ("/train", songs(4), TrainRequest),
        ("/evaluate", songs(4), EvaluateRequest),
    ],
)
def test_no_json_value_gives_a_server_error(idle, path, body, kind):
    assert idle.http.post(path, json=body).is_success
    bodies = map(json.dumps, variants(body, kind.model_fields))
    assert [one[-200:] for one in bodies if idle.http.post(path, content=one).is_server_error] == []


@pytest.mark.parametrize("algorithm", PARAMS)
def test_no_parameter_gives_a_server_error(idle, algorithm):
    for params in variants({}, PARAMS[algorithm].model_fields, ATOMS):
        body = json.dumps({**songs(4), "algorithm": algorithm, "params": params})
        assert not idle.http.post("/train", content=body).is_server_error, params


def test_no_form_value_gives_a_server_error(idle):
    files = {"file": ("a\0.csv", b"x,y,tags\n1,2,a\n2,3,b\n3,1,a|b\n")}
    assert idle.http.post("/train", files=files).is_success
    forms = [{field: text} for field in TrainForm.model_fields for text in TEXTS]
    failed = [
        one for one in forms if idle.http.post("/train", files=files, data=one).is_server_error
    ]
    assert failed == []
    assert idle.http.get("/jobs", params={"limit": 1000}).is_success
    assert idle.http.get("/datasets", params={"limit": 1000}).is_success
