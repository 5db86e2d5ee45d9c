import pytest

from tests.support.replies import ROW, add_version, predict, refusal


def labels_of(reply):
    return set(reply["predictions"][0]["gamma"])


def test_an_import_answers_as_the_export_did(server, odd_bundle):
    reply = server.http.post("/models/copied/versions", files={"file": ("m.zip", odd_bundle)})
    assert server.http.get(reply.headers["Location"]).json() == reply.json()
    assert predict(server, "copied")["predictions"] == predict(server, "base-odd")["predictions"]


def test_only_a_first_import_is_promoted_unasked(server, songs_bundle, odd_bundle):
    add_version(server, "imports", songs_bundle)
    add_version(server, "imports", odd_bundle)
    assert labels_of(predict(server, "imports")) == {"calm", "happy", "sad"}
    assert labels_of(predict(server, "imports", version="latest")) == {"z", "10", "2", "a"}
    add_version(server, "imports", odd_bundle, promote=True)
    assert predict(server, "imports")["version"] == 3
    assert predict(server, "imports", version="latest")["version"] == 3
    assert labels_of(predict(server, "imports", version=1)) == {"calm", "happy", "sad"}


def test_ten_comes_after_nine(server, songs_bundle):
    for _ in range(10):
        add_version(server, "ten", songs_bundle)
    assert server.http.get("/models/ten").json()["latest"] == 10
    assert predict(server, "ten", version="latest")["version"] == 10


def test_aliases_and_rollbacks_apply_to_the_next_prediction(server, songs_bundle):
    for _ in range(3):
        add_version(server, "moves", songs_bundle, promote=True)
    staged = server.http.put("/models/moves/aliases/staging", json={"version": 2}).json()
    assert staged["aliases"] == {"production": 3, "staging": 2}
    assert predict(server, "moves", version="staging")["version"] == 2
    refusal(server.http.delete("/models/moves/versions/2"), 409)
    assert server.http.delete("/models/moves/aliases/staging").status_code == 204
    assert server.http.delete("/models/moves/versions/2").status_code == 204
    for gone in ("staging", 2):
        body = {"model": "moves", "version": gone, "features": ROW}
        refusal(server.http.post("/predict", json=body), 404)
    assert server.http.post("/models/moves/rollback").json()["aliases"] == {"production": 1}
    assert predict(server, "moves")["version"] == 1
    refusal(server.http.post("/models/moves/rollback"), 409)


def test_a_deleted_model_never_answers_for_its_successor(server, songs_bundle, odd_bundle):
    add_version(server, "reborn", songs_bundle)
    predict(server, "reborn")
    refusal(server.http.delete("/models/reborn"), 409)
    assert "force" in refusal(server.http.delete("/models/reborn?forse=true"), 422)
    assert server.http.delete("/models/reborn?force=true").status_code == 204
    refusal(server.http.post("/predict", json={"model": "reborn", "features": ROW}), 404)
    assert add_version(server, "reborn", odd_bundle) == 2
    assert labels_of(predict(server, "reborn")) == {"z", "10", "2", "a"}


@pytest.mark.parametrize("keep", [0, 0.5])
def test_a_damaged_bundle_is_not_imported(server, songs_bundle, keep):
    cut = songs_bundle[: int(len(songs_bundle) * keep)]
    refusal(server.http.post("/models/damaged/versions", content=cut), 422, "invalid_bundle")
    refusal(server.http.get("/models/damaged"), 404)


@pytest.mark.usefixtures("songs_bundle")
@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("Songs/aliases/staging", {"version": 1}, 422),
        ("base-songs/aliases/latest", {"version": 1}, 422),
        ("base-songs/aliases/1st", {"version": 1}, 422),
        ("base-songs/aliases/staging", {"version": True}, 422),
        ("base-songs/aliases/staging", [1], 422),
        ("base-songs/aliases/staging", {"version": 99}, 404),
    ],
)
def test_a_bad_alias_changes_nothing(server, path, body, status):
    refusal(server.http.put(f"/models/{path}", json=body), status)
    assert server.http.get("/models/base-songs").json()["aliases"] == {"production": 1}


def test_lists_are_paged(server, songs_bundle, odd_bundle):
    everything = server.http.get("/models").json()
    page = server.http.get("/models?limit=1&offset=1").json()
    assert page == {"models": everything["models"][1:2], "total": len(everything["models"])}
