"""A scheme and corrections, from the request that sets them to the routes that obey them."""

import pytest

SUBJECTS = {"refund": "money back", "invoice": "send the bill", "crash": "it stops", "fax": "beep"}
URGENCIES = {"low": "some day", "high": "right now"}
PAIRS = [(subject, urgency) for subject in SUBJECTS for urgency in URGENCIES] * 10
ROWS = {
    "texts": [f"{SUBJECTS[a]} {URGENCIES[b]} case{i}" for i, (a, b) in enumerate(PAIRS)],
    "labels": [list(pair) for pair in PAIRS],
}
SCHEME = {
    "labels": {"refund": {"parent": "billing"}, "billing": {}},
    "groups": {"urgency": {"labels": ["low", "high"], "min": 1, "max": 1}},
}


def retrain(server, model, **body):
    """The labels of the new version, which must have been promoted."""
    job = server.finish(server.http.post(f"/models/{model}/retrain", json=body))
    assert job["status"] == "succeeded", job
    production = server.http.get(f"/models/{model}/versions/production").json()
    assert production["version"] == job["version"], job
    return set(production["labels"])


def predict(server, model, text, **options):
    reply = server.http.post("/predict", json={"model": model, "texts": [text], **options})
    return reply.raise_for_status().json()["predictions"][0]


def test_an_old_name_never_returns_until_the_change_is_taken_back(server):
    http, path = server.http, "/models/old-names"
    server.train(model="old-names", **ROWS)
    labels = {
        "bug": {"aliases": ["crash"]},
        "billing": {"aliases": ["refund", "invoice"]},
        "fax": {"retired": True},
    }
    change = http.put(f"{path}/scheme", json={"labels": labels}).json()["change"]
    assert retrain(server, "old-names") == {"bug", "billing", "low", "high"}

    old = {"texts": ["it stops again", "beep beep"], "labels": [["crash"], ["fax"]]}
    http.post(f"{path}/feedback", json=old).raise_for_status()
    file = {"texts": ["money back today"], "labels": [["Refund"]]}
    assert retrain(server, "old-names", **file) == {"bug", "billing", "low", "high"}
    assert predict(server, "old-names", "it stops again")["labels"] == ["bug"]

    http.delete(f"{path}/changes/{change}").raise_for_status()
    assert {name.lower() for name in retrain(server, "old-names", promote=True)} == {
        *SUBJECTS,
        *URGENCIES,
    }


def test_a_swap_is_made_once_however_often_the_model_is_retrained(server):
    server.train(model="swapped", label_map={"low": "high", "high": "low"}, **ROWS)
    retrain(server, "swapped")
    assert set(predict(server, "swapped", "money back right now")["labels"]) == {"refund", "low"}
    stored = server.http.get("/models/swapped/scheme").json()
    assert server.http.put("/models/swapped/scheme", json=stored).is_success


@pytest.fixture(scope="module")
def nested(server):
    server.train(model="nested", scheme=SCHEME, **ROWS)
    said = {"texts": ["beep some day"], "accepted": [["refund", "high"]], "rejected": [["fax"]]}
    server.http.post("/models/nested/feedback", json=said).raise_for_status()
    retrain(server, "nested")
    return "nested"


def test_a_corrected_row_is_answered_as_corrected_within_the_scheme(server, nested):
    prediction = predict(server, nested, "beep some day", precision=0.9)
    assert set(prediction["labels"]) == {"refund", "billing", "high"}
    assert (prediction["corrected"], prediction["automatic"]) == (True, True)
    assert not predict(server, nested, "beep some other day")["corrected"]


def test_the_inference_protocol_obeys_the_scheme(server, nested):
    def infer(**parameters):
        text = {"name": "text", "shape": [1], "datatype": "BYTES", "data": ["money back right now"]}
        body = {"inputs": [text], "parameters": parameters}
        return server.http.post(f"/v2/models/{nested}/infer", json=body)

    def labels(**parameters):
        outputs = {each["name"]: each["data"] for each in infer(**parameters).json()["outputs"]}
        marks = zip(outputs["label_names"], outputs["labels"], strict=True)
        return {name for name, given in marks if given}

    assert labels() == {"refund", "billing", "high"}
    assert labels(threshold=1.0) == {"high"}
    assert labels(exclude_labels="billing,high") == {"low"}
    assert labels(only_labels='["billing", "high"]') == {"billing", "high"}
    assert "'urgency'" in infer(max_labels=0).json()["error"]
