"""The examples of `/docs`. Each runs as it stands against a server started with `--demo`."""

from typing import Any

import numpy as np

from tagwright.training.demo import DIGITS

_SONGS = "songs"
_TICKETS = [
    ("My refund has not arrived", ["billing"]),
    ("I was charged twice and need a refund", ["billing"]),
    ("The invoice shows the wrong amount", ["billing"]),
    ("The parcel has not arrived", ["delivery"]),
    ("The courier lost my parcel", ["delivery"]),
    ("Refund the parcel that never came", ["billing", "delivery"]),
    ("I cannot log in to see my invoice", ["account", "billing"]),
    ("Please reset my password", ["account"]),
    ("My password no longer lets me log in", ["account"]),
]


def body_examples() -> dict[str, dict[str, Any]]:
    """JSON bodies by operation id."""
    digits = DIGITS.rows()
    rows = np.asarray(digits.rows.numbers[:3]).tolist()
    labels = [
        [digits.label_names[label] for label in np.flatnonzero(row)]
        for row in digits.labels[:3].toarray()
    ]
    one = {"model": DIGITS.model, "features": rows[:1]}
    texts, tags = zip(*_TICKETS, strict=True)
    bodies = {
        "predict": {
            "One row": one,
            "The two best labels": {**one, "ids": ["first"], "max_labels": 2, "max_scores": 2},
            "The paper's rule": {**one, "decision": "gamma"},
        },
        "explain": {"One row": one},
        "train": {
            "Feature vectors": _songs(),
            "Texts": {"model": "tickets", "texts": texts, "labels": tags},
        },
        "evaluate": {"Three rows": {"model": DIGITS.model, "features": rows, "labels": labels}},
        "set_alias": {"The newest version": {"version": "latest"}},
    }
    return {
        operation: {name: {"value": body} for name, body in named.items()}
        for operation, named in bodies.items()
    }


def parameter_example(operation: str, name: str) -> str | None:
    # What deletes or replaces a version is shown on the model that the /train example makes.
    on_songs = operation in ("delete_model", "delete_version", "import_version", "rollback")
    model = _SONGS if on_songs else DIGITS.model
    return {"name": model, "version": "1", "alias": "staging"}.get(name)


def _songs() -> dict[str, Any]:
    rows = [[tempo, brightness] for tempo in range(60, 180, 15) for brightness in (0.1, 0.4, 0.9)]
    labels = [
        ["calm" if tempo < 120 else "lively", *(["happy"] if brightness > 0.5 else [])]
        for tempo, brightness in rows
    ]
    return {
        "model": _SONGS,
        "feature_names": ["tempo", "brightness"],
        "features": rows,
        "labels": labels,
    }
