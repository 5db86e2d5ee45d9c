"""Two teams on one server: what each may make, and what each sees of the other."""

from datetime import UTC, datetime, timedelta

import pytest

from tagwright.client import Client
from tests.support.replies import ROW, metric, refusal
from tests.support.server import eventually, songs

pytestmark = pytest.mark.system

CSV = b"a,b,c,d,tags\n" + b"1,0,1,0,calm\n0,1,0,1,sad\n" * 5


def soon(**span):
    return (datetime.now(UTC) + timedelta(**span)).isoformat()


def upload(client):
    return client.post("/datasets", files={"file": ("rows.csv", CSV)}).json()["id"]


def test_a_key_is_shown_once_and_stored_as_a_hash(shared, calling):
    with Client(shared.url, key="root-key") as root:
        made = root.create_key("shop", "feedback", models=["songs"], expires_at="2999-01-01")
        client = calling(shared, made.key)
        assert client.get("/keys/me").json() == {
            "name": "shop",
            "role": "feedback",
            "models": ["songs"],
            "expires_at": "2999-01-01T00:00:00Z",
        }
        assert (root.keys()[0].id, root.keys()[0].created_by) == (made.id, root.own_key().name)
        stored = b"".join(path.read_bytes() for path in shared.store.glob("tagwright.db*"))
        listed = shared.http.get("/keys").text + shared.http.get("/events").text
        assert made.key[-32:].encode() not in stored + (listed + shared.log()).encode()

        root.delete_key(made.id)
        refusal(client.get("/keys/me"), 401)
        actions = [(one.action, one.details["id"]) for one in root.events(model="songs", limit=2)]
        assert actions == [("delete_key", made.id), ("create_key", made.id)]


@pytest.mark.parametrize(
    "fields",
    [
        {"name": " "},
        {"name": "(operator)"},
        {"name": "two\nlines"},
        {"role": "owner"},
        {"models": []},
        {"models": ["Not a name"]},
        {"expires_at": "2001-01-01"},
        {"expires_at": "9999-12-31T23:59:59-12:00"},
    ],
    ids=str,
)
def test_a_bad_field_is_named(shared, fields):
    reply = shared.http.post("/keys", json={"name": "shop", "role": "predict"} | fields)
    assert refusal(reply, 422).startswith(*fields)


def test_a_key_expires(shared, with_key):
    client = with_key(shared, "predict", expires_at=soon(seconds=2))
    eventually(lambda: client.get("/keys/me").status_code == 401)
    assert "expired" in refusal(client.get("/models"), 401)


def test_basic_authentication_takes_the_key_as_its_password(shared, calling):
    stranger = calling(shared, None)
    assert stranger.get("/models", auth=("anyone", "root-key")).is_success
    refusal(stranger.get("/models", auth=("root-key", "")), 401)


def test_a_key_makes_no_wider_key(shared, with_key):
    maker = with_key(shared, "admin", "songs", "films", expires_at=soon(days=2))

    def make(**fields):
        return maker.post("/keys", json={"name": "made", "role": "admin", **fields})

    refusal(make(), 403)
    refusal(make(models=["songs", "payroll"]), 403)
    refusal(make(models=["songs"], expires_at=soon(days=3)), 403)
    own_end = maker.get("/keys/me").json()["expires_at"]
    assert make(models=["films"]).json()["expires_at"] == own_end


def test_an_upload_is_for_keys_with_all_of_its_makers_models(shared, with_key):
    one, both = with_key(shared, "admin", "songs"), with_key(shared, "admin", "songs", "payroll")
    clients = [one, both, shared.http]
    uploads = [upload(client) for client in clients]
    for n_seen, client in enumerate(clients, 1):
        page = client.get("/datasets").json()
        assert {each["id"] for each in page["datasets"]} & set(uploads) == set(uploads[:n_seen])
        assert page["total"] == len(page["datasets"])
    for path in ("/train", "/evaluate", "/models/songs/retrain"):
        refusal(one.post(path, json={"model": "songs", "dataset": uploads[1]}), 404)
    for path in ("/models/songs/feedback", "/models/songs/rows"):
        refusal(one.post(path, json={"dataset": uploads[1]}), 404)


def test_a_file_sent_to_train_is_its_teams_upload(shared, with_key):
    ours, theirs = with_key(shared, "admin", "songs"), with_key(shared, "admin", "payroll")
    job = ours.post("/train", files={"file": ("rows.csv", CSV)}, data={"model": "songs"}).json()
    assert ours.get(f"/datasets/{job['dataset']}").is_success
    refusal(theirs.get(f"/datasets/{job['dataset']}"), 404)


def test_jobs_tell_nothing_of_another_teams(shared, with_key):
    ours, theirs = with_key(shared, "admin", "ours"), with_key(shared, "admin", "theirs")
    same_key = {"Idempotency-Key": "nightly"}
    for headers in (same_key, {}):
        theirs.post("/train", json={"model": "theirs", **songs()}, headers=headers)
    job = ours.post("/train", json={"model": "ours", **songs()}, headers=same_key).json()
    assert (job["model"], job["queue_position"]) == ("ours", 1)
    assert ours.get("/jobs").json() == {"jobs": [job], "total": 1}
    refusal(ours.get("/jobs", params={"model": "theirs"}), 403)

    dataset = upload(ours)
    other = shared.http.post("/train", json={"model": "theirs", "dataset": dataset}).json()
    assert other["id"] not in ours.delete(f"/datasets/{dataset}").text


def test_only_a_keys_own_models_are_suggested(shared, with_key):
    for models, suggested in [(("payrol", "payroll"), True), (("payrol",), False), ((), True)]:
        client = with_key(shared, "predict", *models)
        for reply in (
            client.get("/models/payrol"),
            client.get("/v2/models/payrol"),
            client.post("/predict", json={"model": "payrol", "features": ROW}),
        ):
            assert (reply.status_code, "payroll" in reply.text) == (404, suggested)


def test_lists_and_metrics_keep_to_a_keys_models(shared, with_key):
    for model in ("songs", "payroll"):
        shared.http.post("/predict", json={"model": model, "features": ROW}).raise_for_status()
    client = with_key(shared, "predict", "songs")
    page = client.get("/models").json()
    assert ([model["name"] for model in page["models"]], page["total"]) == (["songs"], 1)
    for name in ("tagwright_predicted_rows_total", "tagwright_requests_total"):
        assert 0 < metric(client, name) == metric(client, name, model="songs")
    assert metric(client, "tagwright_database_up") == 1
    assert "payroll" in shared.http.get("/metrics").text
    assert "payroll" not in client.get("/metrics").text


def test_events_say_who_did_what(shared, with_key, songs_bundle):
    ana = with_key(shared, "admin", "films", name="ana")
    for _ in range(2):
        ana.post("/models/films/versions", content=songs_bundle)
    ana.put("/models/films/aliases/production", json={"version": 2})
    refusal(ana.post("/models/films/rollback", params={"to": 2}), 409)
    ana.post("/models/films/rollback", params={"to": 1})
    ana.get("/models/films/versions/2/bundle")
    refusal(ana.delete("/models/films/versions/1"), 409)
    ana.delete("/models/films/versions/2")
    ana.delete("/models/films", params={"force": True})

    events = ana.get("/events").json()["events"][::-1]
    assert {event["model"] for event in events} == {"films"}
    assert [(e["action"], e["details"].get("version")) for e in events if e["who"] == "ana"] == [
        ("import", 1),
        ("promote", 1),
        ("import", 2),
        ("promote", 2),
        ("rollback", 1),
        ("export", 2),
        ("delete_version", 2),
        ("delete_model", None),
    ]
    refusal(ana.get("/events", params={"model": "songs"}), 403)
