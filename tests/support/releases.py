"""The stores that releases wrote, and a way to read all that a server says of one.

A fixture is a store folder, and in `expected.json` what its release answered. Add one for each
release that changes what is stored, and never write an old one again. All the data is made up.
"""

from pathlib import Path

import pytest

RELEASES = Path(__file__).parents[1] / "fixtures/releases"

_NUMBERS = {"features": [[0.9, 0.1, 0.8, 0.5], [0.2, 0.7, None, 0.0], [0, 0, 0, 0]]}
QUESTIONS = {
    **dict.fromkeys(("songs", "topics", "stack", "linear", "tiny"), _NUMBERS),
    "sparse": {
        "sparse": [{"indices": [0, 2], "values": [0.9, 0.8]}, {"indices": [], "values": []}]
    },
    "tickets": {"texts": ["Refund my invoice, please", "pässword crash", ""]},
    "mixed": {
        "records": [
            {"title": "refund for a parcel", "plan": "pro", "seats": 3},
            {"title": None, "plan": "unheard of", "seats": None},
        ]
    },
}


def everything(server):
    """All that a caller can read of models, jobs and uploads, by where it was read."""

    def get(path):
        seen[path] = server.http.get(path).raise_for_status().json()
        return seen[path]

    seen = {}
    get("/jobs")
    get("/datasets")
    for model in [each["name"] for each in get("/models")["models"]]:
        get(f"/models/{model}/feedback")
        for summary in get(f"/models/{model}")["versions"]:
            get(path := f"/models/{model}/versions/{summary['version']}")
            body = {"model": model, "version": summary["version"], **QUESTIONS[model]}
            seen[f"{path}/predict"] = (
                server.http.post("/predict", json=body).raise_for_status().json()
            )
    return seen


def assert_holds(actual, expected, place="store"):
    """A later release may add fields, and another machine may round differently."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{place}.{key}"
            assert_holds(actual[key], value, f"{place}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), place
        for position, value in enumerate(expected):
            assert_holds(actual[position], value, f"{place}[{position}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=0, abs=1e-4), place
    else:
        assert actual == expected, place
