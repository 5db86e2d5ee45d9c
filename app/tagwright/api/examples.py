"""The examples of `/docs`. Each runs as it stands against a server started with `--demo`."""

from itertools import compress

import numpy as np

from tagwright.datasets import Dataset
from tagwright.training.demo import DIGITS, TICKETS

_SONGS = "songs"


def body_examples() -> dict[str, dict[str, object]]:
    """JSON bodies by operation id."""
    digits, tickets = DIGITS.rows(), TICKETS.rows()
    rows = np.asarray(digits.rows.numbers[:3]).tolist()
    texts = tickets.rows.strings["text"][:12]
    one = {"model": DIGITS.model, "features": rows[:1]}
    return {
        "predict": {
            "One row": one,
            "The two best labels": {**one, "ids": ["first"], "max_labels": 2, "max_scores": 2},
            "The paper's rule": {**one, "decision": "gamma"},
        },
        "explain": {"One row": one},
        "train": {
            "Feature vectors": _songs(),
            "Texts": {"model": "tickets", "texts": texts, "labels": _labels(tickets, len(texts))},
        },
        "evaluate": {"Three rows": {**one, "features": rows, "labels": _labels(digits, 3)}},
        "set_alias": {"The newest version": {"version": "latest"}},
    }


def parameter_example(operation: str, name: str) -> str | None:
    # What deletes or replaces a version is shown on the model that the /train example makes.
    on_songs = operation in ("delete_model", "delete_version", "import_version", "rollback")
    model = _SONGS if on_songs else DIGITS.model
    return {"name": model, "version": "1", "alias": "staging"}.get(name)


def _labels(data: Dataset, n_rows: int) -> list[list[str]]:
    return [list(compress(data.label_names, row)) for row in data.labels[:n_rows].toarray()]


def _songs() -> dict[str, object]:
    rows = [[tempo, brightness] for tempo in range(60, 180, 15) for brightness in (0.1, 0.4, 0.9)]
    labels = [
        ["calm" if tempo < 120 else "lively", *(["happy"] if brightness > 0.5 else [])]
        for tempo, brightness in rows
    ]
    names = ["tempo", "brightness"]
    return {"model": _SONGS, "feature_names": names, "features": rows, "labels": labels}
