"""Decisions as plain data, in the shape of `schemas.prediction.Predictions`.

Building Pydantic models here would take longer than the scoring does.
"""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NotRequired, TypedDict

import numpy as np

from tagwright.schemas.params import Algorithm
from tagwright.schemas.prediction import Decision
from tagwright.tagger.decision import Decided, chosen_first


class LabelReply(TypedDict, total=False):
    probability: float | None
    cut: float | None
    words: list[dict[str, object]]
    features: list[dict[str, object]]
    gamma: float
    votes: Sequence[Mapping[str, object]]
    topics: list[dict[str, object]]
    rows: list[dict[str, object]]
    remainder: float


class RowReply(TypedDict):
    id: NotRequired[str | int]
    labels: list[str]
    gamma: dict[str, float]
    gamma_threshold: float
    probabilities: dict[str, float] | None
    familiarity: float | None
    novel: bool | None
    review: NotRequired[list[str]]
    explanation: NotRequired[dict[str, LabelReply]]


class Reply(TypedDict):
    algorithm: Algorithm
    decision: Decision
    precision_cut: NotRequired[float | None]
    predictions: list[RowReply]


def row_replies(decided: Decided, names: list[str], max_scores: int | None) -> list[RowReply]:
    scores, n_rows = decided.scores, len(decided.chosen)
    shown = None
    if max_scores is not None:
        shown = chosen_first(decided.ranked, decided.chosen)[:, :max_scores]
    probabilities: Sequence[dict[str, float] | None] = [None] * n_rows
    if scores.probabilities is not None:
        probabilities = _by_name(scores.probabilities, names, shown)
    familiarity = novel = [None] * n_rows
    if decided.familiarity is not None and decided.novel is not None:
        familiarity, novel = decided.familiarity.tolist(), decided.novel.tolist()
    labels = _best_first(decided.chosen, decided.ranked, names)
    gamma, thresholds = _by_name(scores.gamma, names, shown), scores.gamma_threshold.tolist()
    replies: list[RowReply] = [
        {
            "labels": labels[row],
            "gamma": gamma[row],
            "gamma_threshold": thresholds[row],
            "probabilities": probabilities[row],
            "familiarity": familiarity[row],
            "novel": novel[row],
        }
        for row in range(n_rows)
    ]
    if decided.review is not None:
        reviews = _best_first(decided.review, decided.ranked, names)
        for reply, review in zip(replies, reviews, strict=True):
            reply["review"] = review
    return replies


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
