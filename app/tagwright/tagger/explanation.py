"""The parts of a label's Γ, in the shape of `schemas.prediction.Explanation`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tagwright.algorithms.bilas.model import PairModel
from tagwright.algorithms.member import ScaledRows
from tagwright.algorithms.stored import Sparse
from tagwright.algorithms.tmlc.model import TopicModel
from tagwright.datasets.dataset import Columns, Rows
from tagwright.tagger.ensemble import Ensemble
from tagwright.tagger.replies import RowReply
from tagwright.tagger.scaling import NOTHING_KNOWN

_MOST_VOTES = 200
_MOST_PARTS = 5

_Parts = dict[str, Any]


class Explainer:
    def __init__(self, ensemble: Ensemble, columns: Columns, labels: list[str]) -> None:
        self._strings, self._view = ensemble.strings, ensemble.views[0]
        self._columns, self._labels = columns, labels
        self._positions = {label: position for position, label in enumerate(labels)}

    def explain(self, rows: Rows, predictions: list[RowReply], gamma: np.ndarray) -> None:
        """Add an `explanation` of its chosen labels to each prediction of one block of rows."""
        batch = self._view.batch(rows.numbers, self._strings.encode(rows))
        chosen = [[self._positions[label] for label in each["labels"]] for each in predictions]
        member = self._view.members[0]
        if isinstance(member, PairModel):
            explained = self._explain_votes(member, batch, chosen)
        else:
            assert isinstance(member, TopicModel)
            explained = self._explain_topics(member, batch, chosen)
        for prediction, scores, labels, parts in zip(
            predictions, gamma, chosen, explained, strict=True
        ):
            prediction["explanation"] = {
                self._labels[u]: {"gamma": float(scores[u]), **each}
                for u, each in zip(labels, parts, strict=True)
            }

    def _explain_votes(
        self, model: PairModel, batch: ScaledRows, chosen: list[list[int]]
    ) -> Iterator[list[_Parts]]:
        margins = model.margins(batch.distances)
        for row, labels in enumerate(chosen):
            yield [self._votes(model, batch.distances[row], margins[row], u) for u in labels]

    def _votes(
        self, model: PairModel, distances: np.ndarray, margins: np.ndarray, label: int
    ) -> _Parts:
        prototypes = self._view.prototypes
        assert prototypes is not None
        contests = model.contests(distances, margins, label)
        # The virtual label first, then from the worst defeat up.
        order = np.lexsort((contests.margins, np.arange(len(self._labels)) != label))
        order = order[contests.weights[order] > 0]
        listed, others = order[:_MOST_VOTES], order[_MOST_VOTES:]
        votes = [
            {
                "against": None if v == label else self._labels[v],
                "won": bool(contests.won[v]),
                "weight": float(contests.weights[v]),
                "margin": float(contests.margins[v]),
            }
            for v in listed
        ]
        pulls = contests.pulls * _column(prototypes.labels, label)
        rows = self._rows(_largest(pulls.clip(0)), pulls, prototypes.rows, prototypes.labels)
        remainder = float(contests.weights[others] @ contests.won[others])
        return {"votes": votes, "topics": [], "rows": rows, "remainder": remainder}

    def _explain_topics(
        self, model: TopicModel, batch: ScaledRows, chosen: list[list[int]]
    ) -> Iterator[list[_Parts]]:
        mixed = model.mixed_topics(batch.X)
        for topics, weights, labels in zip(mixed, model.sample_weights(mixed), chosen, strict=True):
            yield [self._topics(model, topics, weights, u) for u in labels]

    def _topics(
        self, model: TopicModel, mixed: np.ndarray, weights: np.ndarray, label: int
    ) -> _Parts:
        from_topics = model.topic_labels[label] * mixed
        from_rows = weights * _column(model.sample_labels, label)
        best_topics, best_rows = _largest(from_topics), _largest(from_rows)
        topics = [
            {
                "topic": int(topic),
                "share": float(mixed[topic] / mixed.sum()),
                "contribution": float(from_topics[topic]),
                "labels": [self._labels[u] for u in _largest(model.topic_labels[:, topic])],
                "features": [
                    self._feature_name(model.features[f])
                    for f in _largest(model.topic_features[:, topic])
                ],
            }
            for topic in best_topics
        ]
        rows = self._rows(best_rows, from_rows, model.sample_rows, model.sample_labels)
        remainder = (
            np.delete(from_topics, best_topics).sum() + np.delete(from_rows, best_rows).sum()
        )
        return {"votes": [], "topics": topics, "rows": rows, "remainder": float(remainder)}

    def _rows(
        self, picked: np.ndarray, weights: np.ndarray, rows: np.ndarray, labels: Sparse
    ) -> list[_Parts]:
        return [
            {
                "row": int(rows[i]),
                "weight": float(weights[i]),
                "labels": [self._labels[u] for u in labels.row_indices(i)],
            }
            for i in picked
        ]

    def _feature_name(self, position: int) -> str:
        scaler, names = self._view.scaler, self._columns.numeric
        if position >= scaler.width:
            return self._strings.feature_name(position - scaler.width)
        if position == len(kept := scaler.columns):
            return NOTHING_KNOWN
        return names[kept[position]] if names else f"feature {kept[position]}"


def _column(labels: Sparse, label: int) -> np.ndarray:
    return labels.csr @ (np.arange(labels.width) == label)


def _largest(values: np.ndarray) -> np.ndarray:
    """The positions of the few values that are furthest from 0, the furthest first."""
    sizes = np.abs(values)
    few = np.argpartition(-sizes, _MOST_PARTS)[:_MOST_PARTS] if len(sizes) > _MOST_PARTS else None
    positions = np.arange(len(sizes)) if few is None else np.sort(few)
    positions = positions[sizes[positions] > 0]
    return positions[np.argsort(-sizes[positions], kind="stable")]
