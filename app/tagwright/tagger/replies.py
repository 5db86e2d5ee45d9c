"""Decisions as plain data, in the shape of `schemas.prediction.Predictions`.

Building Pydantic models here would take longer than the scoring does.
"""

from itertools import compress
from typing import NotRequired, TypedDict

import numpy as np

from tagwright.schemas.params import Algorithm
from tagwright.schemas.prediction import Decision
from tagwright.tagger.decision import Decided, chosen_first


class RowReply(TypedDict):
    id: NotRequired[str | int]
    labels: list[str]
    gamma: dict[str, float]
    gamma_threshold: float
    probabilities: dict[str, float] | None
    explanation: NotRequired[dict[str, dict[str, object]]]


class Reply(TypedDict):
    algorithm: Algorithm
    decision: Decision
    predictions: list[RowReply]


def row_replies(decided: Decided, names: list[str], max_scores: int | None) -> list[RowReply]:
    scores, shown = decided.scores, None
    if max_scores is not None:
        shown = chosen_first(decided.ranked, decided.chosen)[:, :max_scores]
    gammas = _by_name(scores.gamma, names, shown)
    probabilities: list[dict[str, float]] | list[None] = [None] * len(gammas)
    if scores.probabilities is not None:
        probabilities = _by_name(scores.probabilities, names, shown)
    labels = _best_first(decided.chosen, decided.ranked, names)
    thresholds = scores.gamma_threshold.tolist()
    return [
        {"labels": own, "gamma": gamma, "gamma_threshold": threshold, "probabilities": chances}
        for own, gamma, threshold, chances in zip(
            labels, gammas, thresholds, probabilities, strict=True
        )
    ]


def _best_first(marked: np.ndarray, ranked: np.ndarray, names: list[str]) -> list[list[str]]:
    """The names that are marked in each row. They are few, so only they are sorted."""
    lists = []
    for marks, values in zip(marked.tolist(), ranked.tolist(), strict=True):
        positions = sorted(compress(range(len(names)), marks), key=values.__getitem__, reverse=True)
        lists.append([names[label] for label in positions])
    return lists


def _by_name(
    values: np.ndarray, names: list[str], shown: np.ndarray | None
) -> list[dict[str, float]]:
    """`shown` has the positions of the labels to list for each row; None lists all."""
    if shown is None:
        return [dict(zip(names, row, strict=True)) for row in values.tolist()]
    rows = np.take_along_axis(values, shown, axis=1).tolist()
    return [
        dict(zip(map(names.__getitem__, labels), row, strict=True))
        for labels, row in zip(shown.tolist(), rows, strict=True)
    ]
