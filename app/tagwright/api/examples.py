"""The examples of `/docs`. Each runs as it stands against a server started with `--demo`.

An example may be run on a live service, so whatever changes anything does so on a model of its own.
"""

from itertools import compress

import numpy as np

from tagwright.rows.dataset import Dataset
from tagwright.training.demo import DIGITS, TICKETS

_OWN_MODEL = "docs-example"


def body_examples() -> dict[str, dict[str, object]]:
    """JSON bodies by operation id."""
    digits, tickets = DIGITS.rows(), TICKETS.rows()
    rows = np.asarray(digits.rows.numbers[:3]).tolist()
    texts = tickets.rows.strings["text"][:12]
    one = {"model": DIGITS.model, "features": rows[:1]}
    ticket = {"model": TICKETS.model, "texts": ["I was charged twice this month."]}
    labelled_texts = {"texts": texts, "labels": _labels(tickets, len(texts))}
    calm = {"description": "slow and soft", "aliases": ["quiet"]}
    shape = [1, len(rows[0])]
    tensor = {"inputs": [{"name": "features", "datatype": "FP32", "shape": shape, "data": rows[0]}]}
    return {
        "predict": {
            "One row": one,
            "The two best labels": {**one, "ids": ["first"], "max_labels": 2, "max_scores": 2},
            "A text, at 90% precision": {**ticket, "precision": 0.9},
            "The paper's rule": {**one, "decision": "gamma"},
        },
        "explain": {"One row": one, "Why not this label?": {**ticket, "explain_labels": ["bug"]}},
        "train": {
            "Feature vectors": _songs(),
            "Texts": {"model": f"{_OWN_MODEL}-texts", **labelled_texts},
        },
        "evaluate": {"Three rows": {**one, "features": rows, "labels": _labels(digits, 3)}},
        "set_alias": {"The newest version": {"version": "latest"}},
        "send_feedback": {
            "One row": {"ids": ["song-1"], "features": [[118, 0.2]], "labels": [["lively"]]}
        },
        "retrain": {"With all the feedback": {}},
        "add_rows": {"One with no labels yet": {"ids": ["song-2"], "features": [[95, 0.7]]}},
        "put_scheme": {"A description and an alias": {"labels": {"calm": calm}}},
        "change_policy": {"Review what is under 90%": {"precision": 0.9, "review": True}},
        "next_rows": {"Five rows": {"limit": 5}},
        "skip_rows": {"One row": {"ids": ["song-2"]}},
        "create_key": {"An admin, which closes an open server": {"name": "ana", "role": "admin"}},
        "model_infer": {"One row": tensor},
        "version_infer": {"One row": tensor},
    }


def parameter_example(method: str, path: str, name: str) -> str | None:
    """The value of a path's parameter. Only what changes nothing is shown on a model in use."""
    model = DIGITS.model if method == "get" or path.startswith("/v2/") else _OWN_MODEL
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
    return {"model": _OWN_MODEL, "feature_names": names, "features": rows, "labels": labels}
