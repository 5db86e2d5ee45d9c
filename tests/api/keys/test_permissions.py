"""Every route, with every role, in and out of scope, against the table below."""

import pytest

from tests.support.replies import ROW
from tests.support.server import songs

pytestmark = pytest.mark.system

ROLES = ("predict", "feedback", "review", "admin")
# What a key for other models gets, when the request is about `payroll` or a thing of its team.
REFUSED, ABSENT, ANSWERED = 403, 404, 200

# The least role, and that reply. A reviewer may also read and explain a row that it was handed, and
# take back its own feedback. Here it has neither.
TABLE = {
    "GET /health/live": (None, ANSWERED),
    "GET /health/ready": (None, ANSWERED),
    "GET /metrics": ("predict", ANSWERED),
    "GET /encoders": ("predict", ANSWERED),
    "POST /predict": ("predict", REFUSED),
    "POST /explain": ("admin", REFUSED),
    "POST /train": ("admin", REFUSED),
    "POST /evaluate": ("admin", REFUSED),
    "GET /jobs": ("admin", ANSWERED),
    "GET /jobs/{id}": ("admin", ABSENT),
    "GET /jobs/{id}/labels": ("admin", ABSENT),
    "POST /jobs/{id}/cancel": ("admin", ABSENT),
    "POST /datasets": ("admin", 201),
    "GET /datasets": ("admin", ANSWERED),
    "GET /datasets/{id}": ("admin", ABSENT),
    "DELETE /datasets/{id}": ("admin", ABSENT),
    "POST /keys": ("admin", REFUSED),
    "GET /keys": ("admin", ANSWERED),
    "GET /keys/me": ("predict", ANSWERED),
    "DELETE /keys/{id}": ("admin", ABSENT),
    "GET /events": ("admin", ANSWERED),
    "GET /models": ("predict", ANSWERED),
    "GET /models/{name}": ("predict", REFUSED),
    "DELETE /models/{name}": ("admin", REFUSED),
    "POST /models/{name}/retrain": ("admin", REFUSED),
    "POST /models/{name}/rollback": ("admin", REFUSED),
    "PUT /models/{name}/aliases/{alias}": ("admin", REFUSED),
    "DELETE /models/{name}/aliases/{alias}": ("admin", REFUSED),
    "POST /models/{name}/versions": ("admin", REFUSED),
    "GET /models/{name}/versions/{version}": ("predict", REFUSED),
    "DELETE /models/{name}/versions/{version}": ("admin", REFUSED),
    "GET /models/{name}/versions/{version}/labels": ("predict", REFUSED),
    "GET /models/{name}/versions/{version}/bundle": ("admin", REFUSED),
    "GET /models/{name}/versions/{version}/suspects": ("admin", REFUSED),
    "POST /models/{name}/versions/{version}/rows": ("feedback", REFUSED),
    "GET /models/{name}/traffic": ("predict", REFUSED),
    "POST /models/{name}/feedback": ("feedback", REFUSED),
    "GET /models/{name}/feedback": ("admin", REFUSED),
    "DELETE /models/{name}/feedback": ("admin", REFUSED),
    "DELETE /models/{name}/feedback/{id}": ("admin", REFUSED),
    "POST /models/{name}/rows": ("admin", REFUSED),
    "GET /models/{name}/rows": ("admin", REFUSED),
    "GET /models/{name}/rows/{id}": ("admin", REFUSED),
    "DELETE /models/{name}/rows/{id}": ("admin", REFUSED),
    "GET /models/{name}/changes": ("admin", REFUSED),
    "DELETE /models/{name}/changes/{id}": ("admin", REFUSED),
    "GET /models/{name}/scheme": ("predict", REFUSED),
    "PUT /models/{name}/scheme": ("admin", REFUSED),
    "GET /models/{name}/policy": ("predict", REFUSED),
    "PATCH /models/{name}/policy": ("admin", REFUSED),
    "GET /models/{name}/quality": ("predict", REFUSED),
    "POST /models/{name}/queue/next": ("review", REFUSED),
    "POST /models/{name}/queue/skip": ("review", REFUSED),
    "GET /models/{name}/queue": ("predict", REFUSED),
    "GET /label-studio/{name}/health": ("predict", REFUSED),
    "POST /label-studio/{name}/setup": ("predict", REFUSED),
    "POST /label-studio/{name}/predict": ("predict", REFUSED),
    "POST /label-studio/{name}/webhook": ("feedback", REFUSED),
    "GET /v2": ("predict", ANSWERED),
    "GET /v2/health/live": (None, ANSWERED),
    "GET /v2/health/ready": (None, ANSWERED),
    "GET /v2/models/{name}": ("predict", REFUSED),
    "GET /v2/models/{name}/ready": ("predict", REFUSED),
    "POST /v2/models/{name}/infer": ("predict", REFUSED),
    "GET /v2/models/{name}/versions/{version}": ("predict", REFUSED),
    "GET /v2/models/{name}/versions/{version}/ready": ("predict", REFUSED),
    "POST /v2/models/{name}/versions/{version}/infer": ("predict", REFUSED),
}
FILE = {"files": {"file": ("rows.csv", b"x,tags\n1,a\n2,b\n3,a\n")}}


def arguments(route, model):
    """Enough of a request to reach the check of its model, and to be sound where that is easy."""
    return {
        "POST /predict": {"json": {"model": model, "features": ROW}},
        "POST /explain": {"json": {"model": model, "features": ROW}},
        "POST /train": {"json": {"model": model, **songs()}},
        "POST /evaluate": {"json": {"model": model, **songs()}},
        "POST /datasets": FILE,
        "POST /keys": {"json": {"name": "new", "role": "predict", "models": [model]}},
        "PUT /models/{name}/aliases/{alias}": {"json": {"version": 1}},
        "DELETE /models/{name}/feedback": {"params": {"all": True}},
        "POST /label-studio/{name}/webhook": {"json": {"action": "ANNOTATION_CREATED"}},
        "POST /models/{name}/queue/skip": {"json": {"ids": ["1"]}},
    }.get(route, {} if route.startswith(("GET", "DELETE")) else {"json": {}})


@pytest.fixture(scope="module")
def send(shared, with_key):
    owner = with_key(shared, "admin", "payroll")
    made = {
        "jobs": owner.post("/train", **arguments("POST /train", "payroll")),
        "datasets": owner.post("/datasets", **FILE),
        "keys": owner.post("/keys", **arguments("POST /keys", "payroll")),
    }
    ids = {kind: reply.raise_for_status().json()["id"] for kind, reply in made.items()}

    def send(client, route, model="payroll"):
        method, template = route.split()
        thing = ids.get(template.split("/")[1], "1")
        path = template.format(name=model, version=1, alias="staging", id=thing)
        return client.request(method, path, **arguments(route, model))

    send.secrets = ["payroll", *ids.values()]
    return send


def test_the_table_has_every_route_and_no_other(shared):
    paths = shared.http.get("/openapi.json").json()["paths"]
    assert {f"{method.upper()} {path}" for path in paths for method in paths[path]} == set(TABLE)


@pytest.mark.parametrize("key", [None, "wrong"])
def test_a_stranger_gets_only_the_health_checks(shared, calling, send, key):
    client = calling(shared, key)
    found = {route: send(client, route).status_code for route in TABLE}
    assert found == {route: 401 if least else 200 for route, (least, _) in TABLE.items()}


def may(role, least):
    return least is None or ROLES.index(role) >= ROLES.index(least)


@pytest.mark.parametrize("role", ROLES)
def test_a_key_for_other_models(shared, with_key, send, role):
    client = with_key(shared, role, "songs")
    replies = {route: send(client, route) for route in TABLE}
    assert {route: reply.status_code for route, reply in replies.items()} == {
        route: status if may(role, least) else REFUSED for route, (least, status) in TABLE.items()
    }
    for route, reply in replies.items():
        if reply.status_code == REFUSED:
            # It cannot tell a model that exists from one that does not.
            assert reason(reply) == reason(send(client, route, "absent")), route
        told = [one for one in send.secrets if one in reply.text and one not in str(reply.url)]
        assert not told, route


def reason(reply):
    return reply.json().get("detail") or reply.json()["error"]


@pytest.mark.parametrize("models", [("payroll",), ()], ids=["limited", "unlimited"])
@pytest.mark.parametrize("role", ROLES)
def test_a_key_for_the_model(shared, with_key, send, role, models):
    client = with_key(shared, role, *models)
    found = {route: send(client, route).status_code for route in TABLE}
    refused = {route for route, status in found.items() if status == REFUSED}
    assert refused == {route for route, (least, _) in TABLE.items() if not may(role, least)}
    assert not {route for route, status in found.items() if status == 401 or status >= 500}
