"""Why a row got a label or did not, in the shape of `schemas.prediction.Explanation`."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from tagwright.algorithms.gamma_parts import MOST_PARTS, GammaParts, KeptRow, Topic, largest
from tagwright.rows.dataset import Rows
from tagwright.tagger.decision import Decided
from tagwright.tagger.effects import Effects, measure_effects
from tagwright.tagger.encoders.tf_idf import NOTHING_KNOWN
from tagwright.tagger.fitted import Fitted
from tagwright.tagger.history import NO_NOTE
from tagwright.tagger.replies import LabelReply

_WORDS_A_SIDE = 5


class Explainer:
    def __init__(self, fitted: Fitted, labels: list[str]) -> None:
        self._fitted, self._labels = fitted, labels
        self._notes = fitted.history.notes if fitted.history else {}
        self._prototypes = fitted.ensemble.views[0].prototypes
        # By column, to find the prototypes of one label quickly.
        self._holders = self._prototypes.labels.csr.tocsc() if self._prototypes else None
        self._topic_features: dict[int, list[str]] = {}

    def explain(
        self, rows: Rows, decided: Decided, labels: list[list[int]]
    ) -> list[dict[str, LabelReply]]:
        """For each row of one block, an explanation of each of its listed `labels`."""
        scaled = decided.scores.scaled
        assert scaled is not None
        gamma_parts = self._fitted.ensemble.members[0].explain_gamma(scaled, labels)
        explanations = []
        for row, own in enumerate(labels):
            explained = {}
            decisions = self._decisions(rows, decided, row, own)
            for label, decision, parts in zip(own, decisions, gamma_parts[row], strict=True):
                gamma: LabelReply = {"gamma": _score(decided, decided.scores.gamma, row, label)}
                explained[self._labels[label]] = decision | gamma | self._named(parts, label)
            explanations.append(explained)
        return explanations

    def set_aside(self, rows: Rows) -> list[list[dict[str, str]]]:
        """For each row, the parts of its texts that were not read."""
        preparation = self._fitted.preparation
        return [
            [
                {"column": column, "kind": kind, "text": text}
                for column in self._fitted.columns.text
                if preparation
                for kind, text in preparation.set_aside(rows.strings[column][row] or "")
            ]
            for row in range(len(rows))
        ]

    def _decisions(
        self, rows: Rows, decided: Decided, row: int, labels: list[int]
    ) -> list[LabelReply]:
        """What decided each label of one row."""
        probabilities = decided.scores.probabilities
        if not labels or probabilities is None:
            return [{"probability": None, "cut": None, "words": [], "features": []}] * len(labels)
        effects = measure_effects(self._fitted, rows, decided.scores, row, labels)
        most_words = _WORDS_A_SIDE if self._fitted.preparation else len(effects.pieces)
        decisions = []
        for place, label in enumerate(labels):
            cuts = decided.cuts
            cut = None if cuts is None or np.isinf(cuts[label]) else float(cuts[label])
            probability = _score(decided, probabilities, row, label)
            decision: LabelReply = {"probability": probability, "cut": cut}
            decisions.append(decision | _strongest_first(effects, place, most_words))
        return decisions

    def _named(self, parts: GammaParts, label: int) -> LabelReply:
        names = self._labels
        votes = [
            {
                "against": None if against is None else names[against],
                "won": won,
                "weight": weight,
                "margin": margin,
            }
            for against, won, weight, margin in parts.votes
        ]
        topics = []
        for topic in parts.topics:
            named = {"labels": self._names(topic.labels), "features": self._features(topic)}
            topics.append(topic._asdict() | named)
        kept = parts.rows
        if parts.anchor_pulls is not None:
            kept = self._pullers(parts.anchor_pulls, label)
        rows = [self._row(each) for each in kept]
        reply = LabelReply(votes=votes, topics=topics, rows=rows, remainder=parts.remainder)
        if parts.shortlisted is not None:
            reply["shortlisted"] = parts.shortlisted
        return reply

    def _features(self, topic: Topic) -> list[str]:
        if topic.topic not in self._topic_features:
            ensemble, columns = self._fitted.ensemble, self._fitted.columns
            names = (ensemble.feature_name(position, columns) for position in topic.features)
            # A version of format 1 has no history, and answers as it always did.
            shown = _readable(names) if self._fitted.history else names
            self._topic_features[topic.topic] = list(islice(shown, MOST_PARTS))
        return self._topic_features[topic.topic]

    def _pullers(self, pulls: np.ndarray, label: int) -> list[KeptRow]:
        """The prototypes with the label that pulled hardest for it."""
        prototypes, by_label = self._prototypes, self._holders
        assert prototypes is not None
        assert by_label is not None
        holders = by_label.indices[by_label.indptr[label] : by_label.indptr[label + 1]]
        return [
            KeptRow(
                int(prototypes.rows[i]), float(pulls[i]), prototypes.labels.row_indices(i).tolist()
            )
            for i in holders[largest(pulls[holders])]
        ]

    def _row(self, kept: KeptRow) -> dict[str, object]:
        note = self._notes.get(kept.row, NO_NOTE)
        return {
            "row": kept.row,
            "id": note.id,
            "snippet": note.snippet,
            "weight": kept.weight,
            "labels": self._names(kept.labels),
        }

    def _names(self, labels: list[int]) -> list[str]:
        return [self._labels[label] for label in labels]


def _score(decided: Decided, scores: np.ndarray, row: int, label: int) -> float:
    place = decided.scores.place(row, label)
    return 0.0 if place is None else float(scores[row, place])


def _strongest_first(effects: Effects, place: int, most_words: int) -> LabelReply:
    """`most_words` for the label, and as many against it."""
    room = {True: most_words, False: most_words}
    words: list[dict[str, object]] = []
    features: list[dict[str, object]] = []
    weighed = zip(effects.weights[place].tolist(), effects.pieces, strict=True)
    for weight, piece in sorted(weighed, key=lambda each: -abs(each[0])):
        # Anything less is the rounding of a batch.
        if abs(weight) < 1e-6:
            break
        if not piece.is_word:
            features.append({"name": piece.name, "weight": weight})
        elif room[weight > 0]:
            room[weight > 0] -= 1
            words.append({"text": piece.name, "weight": weight, "column": piece.column})
    return {"words": words, "features": features}


def _readable(names: Iterable[str]) -> Iterator[str]:
    """Leave out runs of characters, punctuation, and phrases that bring no new word."""
    seen: set[tuple[str, str]] = set()
    for name in names:
        column, _, term = name.rpartition(": ")
        words = {(column, word) for word in re.findall(r"\w+", term)}
        is_whole = "…" not in term and term != NOTHING_KNOWN
        if is_whole and (not column or words - seen):
            seen |= words
            yield name
