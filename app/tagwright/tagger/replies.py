"""Decisions as plain data, in the shape of `schemas.prediction.Predictions`.

Building Pydantic models here would take longer than the scoring does.
"""

from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from itertools import repeat, starmap
from typing import Any, NotRequired, TypedDict

import msgspec
import numpy as np

from tagwright.schemas.params import Algorithm
from tagwright.schemas.prediction import Decision, PrecisionBasis
from tagwright.tagger.decision import Decided, chosen_first

_ScoreMap = dict[str, float] | msgspec.Struct
# The first reply waits while its struct's type is made, for about a microsecond a field.
_MOST_FIELDS = 2000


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
    shortlisted: bool


class RowReply(TypedDict):
    id: NotRequired[str | int]
    labels: list[str]
    gamma: _ScoreMap
    gamma_threshold: float
    probabilities: _ScoreMap | None
    familiarity: float | None
    novel: bool | None
    corrected: bool
    review: NotRequired[list[str]]
    automatic: NotRequired[bool]
    set_aside: NotRequired[list[dict[str, str]]]
    explanation: NotRequired[dict[str, LabelReply]]


class Reply(TypedDict):
    algorithm: Algorithm
    decision: Decision
    precision_cut: NotRequired[float | None]
    precision_basis: NotRequired[PrecisionBasis | None]
    predictions: list[RowReply]


def row_replies(
    decided: Decided, names: list[str], max_scores: int | None, to_encode: bool = False
) -> list[RowReply]:
    """`to_encode` allows structs for the maps of scores. They take a tenth of a dict's time."""
    scores, n_rows = decided.scores, len(decided.chosen)
    gamma, probabilities, shown = scores.gamma, scores.probabilities, scores.labels
    if max_scores is not None:
        best = (
            np.arange(n_rows)[:, None],
            chosen_first(decided.ranked, decided.chosen)[:, :max_scores],
        )
        gamma, shown = gamma[best], best[1] if shown is None else shown[best]
        probabilities = None if probabilities is None else probabilities[best]
    keys: list[list[str]] | None = None
    if shown is not None:
        keys = [list(map(names.__getitem__, labels)) for labels in shown.tolist()]
    struct = _struct_of(*names) if to_encode and not keys and len(names) <= _MOST_FIELDS else None

    def maps(values: np.ndarray) -> list[_ScoreMap]:
        if struct is not None:
            return list(starmap(struct, values.tolist()))
        return list(map(dict, map(zip, keys or repeat(names), values.tolist())))

    probability_maps = [None] * n_rows if probabilities is None else maps(probabilities)
    familiarity = novel = [None] * n_rows
    if decided.familiarity is not None and decided.novel is not None:
        familiarity, novel = decided.familiarity.tolist(), decided.novel.tolist()
    labels, gamma_maps = _best_first(decided, decided.chosen, names), maps(gamma)
    replies: list[RowReply] = [
        {
            "labels": labels[row],
            "gamma": gamma_maps[row],
            "gamma_threshold": threshold,
            "probabilities": probability_maps[row],
            "familiarity": familiarity[row],
            "novel": novel[row],
            "corrected": row in decided.corrections,
        }
        for row, threshold in enumerate(scores.gamma_threshold.tolist())
    ]
    if decided.review is not None:
        reviews, automatic = _best_first(decided, decided.review, names), decided.automatic()
        for reply, review, is_automatic in zip(replies, reviews, automatic.tolist(), strict=True):
            reply["review"], reply["automatic"] = review, is_automatic
    return replies


def hide_rows(explanation: LabelReply, hidden: Container[int]) -> None:
    """Leave training rows out of an explanation. Its parts still add up to Γ."""
    rows: list[Any] = explanation.get("rows", [])
    if gone := [row for row in rows if row["row"] in hidden]:
        explanation["rows"] = [row for row in rows if row["row"] not in hidden]
        if not explanation.get("votes"):
            lost = sum(row["weight"] for row in gone)
            explanation["remainder"] = explanation.get("remainder", 0) + lost


def _best_first(decided: Decided, marks: np.ndarray, names: list[str]) -> list[list[str]]:
    """The names that are marked in each row. They are few, so only they are sorted."""
    rows, labels = decided.marked(marks)
    order = (-decided.ranked[marks]).argsort(kind="stable")
    lists: list[list[str]] = [[] for _ in range(len(marks))]
    for row, label in zip(rows[order].tolist(), labels[order].tolist(), strict=True):
        lists[row].append(names[label])
    return lists


@lru_cache(256)
def _struct_of(*names: str) -> type[msgspec.Struct] | None:
    """What is encoded as an object with these keys. msgspec takes none that JSON must escape."""
    fields = {f"label_{position}": name for position, name in enumerate(names)}
    try:
        return msgspec.defstruct("ScoreMap", list(fields), rename=fields, gc=False)
    except ValueError:
        return None
